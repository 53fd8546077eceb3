import { isSeenRunning } from '../health.js';
import { membersOn } from '../members.js';
import type { NodeFacts } from '../model.js';
import { hasRoleLabel, isNode, isTerminating, runsApiServer } from '../nodes.js';
import { controlPlaneMachineOf, type Machine } from '../profiles/machines.js';
import { asksForRemoval } from '../profiles/profile.js';
import { isLeaving } from '../quorum.js';
import { allow, refuse } from '../verdict.js';
import { isListCurrent, nodesOf, type View } from '../view.js';
import { aboutNode, type Check } from './case.js';

/** What forbids taking a member out, however many voters there are to spare. */

/** The Machine whose controller owns this Node's member. */
export function machineController(view: View, node: NodeFacts): Machine | undefined {
  return view.topology === 'Unguarded' ? undefined : view.profile.controllingMachine?.(node);
}

/** The Machine that would be left waiting for ever, if this Node were retired from under it. */
export function retiredMachine(view: View, node: NodeFacts): Machine | undefined {
  return machineController(view, node) ?? controlPlaneMachineOf(node);
}

function isLastControlPlane(view: View, node: NodeFacts): boolean {
  const staying = nodesOf(view).filter(
    (other) =>
      other.name !== node.name &&
      !isTerminating(other) &&
      !asksForRemoval(view.profile, other) &&
      !membersOn(view.members, other).some(isLeaving),
  );
  const isServing = (candidate: NodeFacts): boolean => candidate.ready && runsApiServer(candidate);
  return (
    isServing(node) && !staying.some(isServing) && staying.some((other) => hasRoleLabel(other) && !runsApiServer(other))
  );
}

/** A Machine's controller deletes the Node last and tries only once, so nothing short of a member that runs may stop it. */
export const ownerOfDeletedNode = aboutNode(({ view, disruption: { target }, asked }, node) => {
  if (machineController(view, node))
    return (target && isSeenRunning(target) ? refuse : allow)('ManagedByClusterAPI', asked);
  return isLastControlPlane(view, node) ? refuse('LastControlPlane', asked) : undefined;
});

export const ownerOfRetiredNode = aboutNode(({ view, asked }, node) => {
  if (retiredMachine(view, node)) return refuse('ManagedByClusterAPI', asked);
  return isLastControlPlane(view, node) ? refuse('LastControlPlane', asked) : undefined;
});

export const ownerOfAnnotatedNode = aboutNode(({ view, disruption, asked }, node) =>
  disruption.target && isLastControlPlane(view, node) ? refuse('LastControlPlane', asked) : undefined,
);

export const ownerOfRunningMember: Check = ({ view, disruption: { target }, asked }) => {
  for (const host of target && target.health !== 'silent' ? target.match.hosts.filter(isNode) : []) {
    if (machineController(view, host)) return refuse('ManagedByClusterAPI', { ...asked, host });
    if (isLastControlPlane(view, host)) return refuse('LastControlPlane', { ...asked, host });
  }
  return undefined;
};

/** Counting quorum would pass every volume of a healthy set in turn: each goes only once its Pod next stops. */
export const ownerOfVolume: Check = ({ view, disruption: { target }, asked }) =>
  target && target.health !== 'silent' && isListCurrent(view) ? refuse('MemberIsLive', asked) : undefined;
