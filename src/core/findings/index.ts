import type { Member, RemovalList } from '../model.js';
import { isWanted, podNameOf } from '../ordinals.js';
import { isControlPlane, isSplit, isStatefulSet, type View } from '../view.js';
import { certificateFindings } from './certificates.js';
import { type DeletionHolds, stuckDeletionFinding, stuckNodes } from './deletion-holds.js';
import { clusterFindings, memberFinding } from './etcd.js';
import { bySeverity, type Finding } from './finding.js';
import { nodeFindings } from './nodes.js';
import { removalFindings } from './removals.js';
import { statefulSetFindings, unreadFinding } from './stateful-set.js';
import { vitalsFindings } from './vitals.js';

export interface FindingInputs {
  stuckLearnerAfter: number;
  stuckDeletionAfter: number;
  removals?: RemovalList;
  /** By Node name. */
  holds?: ReadonlyMap<string, DeletionHolds | undefined>;
}

/** Everything that needs an operator, the worst first. */
export function findingsOf(view: View, inputs: FindingInputs): Finding[] {
  const removals = inputs.removals ? removalFindings(view, inputs.removals) : [];
  if (view.topology !== 'Stacked') return isStatefulSet(view) ? [...removals, unreadFinding(view)] : removals;
  // Advice about one cluster's members could be advice to destroy the wrong cluster.
  if (isSplit(view)) return [...clusterFindings(view), ...removals];
  const { members } = view;
  const hostMayReturn = (member: Member): boolean =>
    isStatefulSet(view) ? isWanted(view, podNameOf(member)) : Boolean(view.hostsUnknown) || Boolean(member.offCluster);
  const findings = [
    ...clusterFindings(view),
    ...members.flatMap((member) => memberFinding(view, member, inputs.stuckLearnerAfter, hostMayReturn(member)) ?? []),
    ...vitalsFindings(view),
    ...certificateFindings(view),
    ...removals,
  ];
  if (isStatefulSet(view)) findings.push(...statefulSetFindings(view));
  if (isControlPlane(view) && !view.hostsUnknown) {
    const stuck = stuckNodes(view, inputs.stuckDeletionAfter).map((node) =>
      stuckDeletionFinding(view, node, inputs.holds?.get(node.name)),
    );
    findings.push(...nodeFindings(view, inputs.stuckLearnerAfter), ...stuck);
  }
  return findings.sort(bySeverity);
}
