import type { LogPosition, RemovalRecord } from '../model.js';
import type { QuorumContent } from '../ports.js';
import { vitalsIn } from '../report.js';
import { isListCurrent, type View } from '../view.js';
import { isFinished } from './records.js';
import { isBehind, positionOf } from './restore.js';

/** The position in the EtcdQuorum dates the requests that have none: those that no guard had seen before a snapshot. */

/** Version 0.1.0 stored no position, but its report has each member's. */
function storedPosition({ position, report }: QuorumContent): QuorumContent['position'] {
  if (position || report?.clusterId === undefined) return position;
  const reported = positionOf(report.members.map((member) => ({ ...member, vitals: vitalsIn(member) })));
  return reported && { ...reported, clusterId: report.clusterId };
}

/** Where every cluster starts. Only one that has been restored is ever behind it. */
const FOUNDED: LogPosition = { raftIndex: 0, revision: 0 };

/** Where this cluster stood when the guard last wrote, or at its founding if the guard never has. */
export function lastPosition(stored: QuorumContent, { etcd }: View): LogPosition | undefined {
  if (!etcd.reachable) return undefined;
  const last = storedPosition(stored);
  if (!last) return FOUNDED;
  return etcd.clusterId === last.clusterId ? { raftIndex: last.raftIndex, revision: last.revision } : undefined;
}

export function isRestoredSince(stored: QuorumContent, view: View): boolean {
  return isBehind(view.members, lastPosition(stored, view));
}

/**
 * The position to store. After a restore the old one stays until every request has been dated by it. Then the new one is
 * urgent, or the next request would be taken for one that came back.
 */
export function nextPosition(
  stored: QuorumContent,
  view: View,
  records: RemovalRecord[],
): { position: QuorumContent['position']; isUrgent: boolean } {
  const now = positionOf(view.members);
  const isRestored = isRestoredSince(stored, view);
  const hasUndated = records.some((each) => each.spec.intent === 'Requested' && !isFinished(each) && !each.position);
  if (!now || !view.etcd.reachable || !isListCurrent(view) || (isRestored && hasUndated))
    return { position: storedPosition(stored), isUrgent: false };
  return { position: { ...now, clusterId: view.etcd.clusterId }, isUrgent: isRestored };
}
