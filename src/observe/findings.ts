import { type DeletionHolds, stuckNodes } from '../core/findings/deletion-holds.js';
import { bySeverity, type Finding, lacking } from '../core/findings/finding.js';
import { type FindingInputs, findingsOf } from '../core/findings/index.js';
import { memberlessNodes } from '../core/findings/nodes.js';
import type { NodeFacts, RemovalList } from '../core/model.js';
import { type Report, reportOf } from '../core/report.js';
import { isStatefulSet, nodeNamed, type View } from '../core/view.js';
import { readDeletionHolds } from '../kube/deletion-holds.js';
import type { Access } from './access.js';
import type { Observation } from './sources.js';

export interface FindingSources {
  timing: Pick<FindingInputs, 'stuckLearnerAfter' | 'stuckDeletionAfter'>;
  /** Without it, a stuck Node's finding names only its finalizers. */
  readHolds?(node: NodeFacts): Promise<DeletionHolds>;
}

/** The one place where findings are gathered, for the companion and for commands. */
export async function gatherFindings(view: View, removals: RemovalList, sources: FindingSources): Promise<Finding[]> {
  const stuck = stuckNodes(view, sources.timing.stuckDeletionAfter);
  const holds = await Promise.all(stuck.map(async (node) => [node.name, await sources.readHolds?.(node)] as const));
  return findingsOf(view, { ...sources.timing, removals, holds: new Map(holds) });
}

/** Whether what a timed finding is about is still so. Only a guard that has been watching knows for how long. */
function stillHolds(view: View, { code, subject }: Finding): boolean {
  if (code === 'CrdOutdated') return true;
  if (code === 'StuckLearner')
    return view.members.some(({ id, joiningSince }) => id === subject && joiningSince !== undefined);
  if (code === 'NodeWithoutMember') return memberlessNodes(view).some(({ name }) => name === subject);
  return code === 'NodeDeletionStuck' && nodeNamed(view, subject)?.deletedAt !== undefined;
}

/** The report on what a command has observed. */
export async function reportFor(
  { cluster, settings }: Access,
  { view, removals, guard, source }: Observation,
): Promise<Report> {
  const published = guard.state === 'running' ? guard.report : undefined;
  // Only the guard knows how etcd failed to answer it, and it alone may be allowed to read a StatefulSet.
  if (published && source === 'guard' && (!published.reachable || isStatefulSet(view))) return published;
  const own = await gatherFindings(view, removals, {
    timing: settings.timing,
    readHolds: (node) => readDeletionHolds(cluster.api, node),
  });
  const timed = (published?.findings ?? []).filter((each) => stillHolds(view, each));
  return reportOf(view, [...own, ...lacking(timed, own)].sort(bySeverity));
}
