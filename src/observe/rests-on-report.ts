import type { SetOnNode } from '../core/decide/node-safety.js';
import { membersOn, suspectedOn } from '../core/members.js';
import type { NodeFacts } from '../core/model.js';
import { looksLikeEtcdHost } from '../core/nodes.js';
import type { ControlPlaneView } from '../core/view.js';
import type { Observation } from './sources.js';

/**
 * Whether an answer about this Node rests on an unconfirmed report about a member that is, or could be, on it. The
 * guard's report trails reality. That may delay a "yes", but must never be the cause of one.
 */
export function restsOnReport(
  { view, source, isConfirmed }: Observation<ControlPlaneView>,
  node: NodeFacts,
  sets: SetOnNode[],
): boolean {
  const mayHostMember =
    looksLikeEtcdHost(node) || membersOn(view.members, node).length + suspectedOn(view.members, node).length > 0;
  return sets.length > 0 || (source === 'guard' && !isConfirmed && view.topology === 'Stacked' && mayHostMember);
}
