import { isBackInService, needsGate } from '../gates.js';
import type { Claim, DrainClaim, NodeFacts, PodStopClaim, RemovalClaim, ScaleDownClaim } from '../model.js';
import { isPodBack, isTerminating } from '../nodes.js';
import { isScaledAway } from '../ordinals.js';
import { isControlPlane, isListCurrent, isStatefulSet, type View } from '../view.js';
import { isLock, isNodeUpdate, stateOfUpdate } from './claim.js';

/** `pending`: its request may still take effect. `active`: it has. `expired`: a lock has had its time. */
export type ClaimState = 'pending' | 'active' | 'expired' | 'over';

/** The view must have read the Pods live, and before the probe. */
function stateOfPodStop(view: View, { object, memberId }: PodStopClaim): ClaimState {
  if (!isStatefulSet(view)) return 'over';
  if (!view.set) return view.missing ? 'over' : 'active';
  const pod = view.hosts.find(({ name }) => name === object.name);
  if (pod?.uid === object.uid) return isTerminating(pod) ? 'active' : 'pending';
  if (!view.etcd.reachable || !view.etcd.quorate) return view.set.replicas === 0 ? 'over' : 'active';
  const member = view.members.find(({ id }) => id === memberId);
  const isBack = member?.health === 'healthy' && pod !== undefined && isPodBack(pod);
  // A Pod that has been scaled away does not come back, and its member does not count either way.
  return !member || isBack || isScaledAway(view, object.name) ? 'over' : 'active';
}

function stateOfScaleDown(view: View, { object, generation }: ScaleDownClaim): ClaimState {
  if (!isStatefulSet(view) || view.missing) return 'over';
  if (!view.set) return 'active';
  return view.set.uid === object.uid && (view.set.generation ?? 0) <= generation ? 'pending' : 'over';
}

/** The Node must be uncordoned both in the view, on which its gate was put back, and in a read since. */
function stateOfDrain(view: View, { object, memberId }: DrainClaim, node: NodeFacts | undefined): ClaimState {
  if (!isControlPlane(view) || view.topology !== 'Stacked' || node?.uid !== object.uid) return 'over';
  if (isListCurrent(view) && !view.members.some(({ id }) => id === memberId)) return 'over';
  const seen = view.hosts.find(({ uid }) => uid === object.uid);
  // Its member has turned out to be on another machine.
  if (seen && isListCurrent(view) && !needsGate(view, seen)) return 'over';
  return seen && isBackInService(view, seen) && !node.cordoned ? 'over' : 'active';
}

export interface ClaimFacts {
  view: View;
  /** For a lock, a drain or a cordon: its Node, read after `ageMs` was taken. */
  node?: NodeFacts;
  ageMs: number;
}

/** The rule for ending a claim to stop a member. A removal's claim ends with its removal steps. */
export function stateOfClaim(
  claim: Exclude<Claim, RemovalClaim>,
  { view, node, ageMs }: ClaimFacts,
  lapseMs: number,
): ClaimState {
  if (claim.intent === 'Drain') return stateOfDrain(view, claim, node);
  const state = isNodeUpdate(claim)
    ? stateOfUpdate(claim, node)
    : claim.intent === 'Evicted'
      ? stateOfPodStop(view, claim)
      : stateOfScaleDown(view, claim);
  if (state === 'pending') return ageMs > lapseMs ? 'over' : 'pending';
  if (state !== 'locked') return state;
  return isLock(claim) && ageMs >= 1000 * claim.ttlSeconds ? 'expired' : 'active';
}
