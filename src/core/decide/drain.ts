import { isLock } from '../claims/claim.js';
import { QUORUM_CRD } from '../findings/crds.js';
import { isNode } from '../nodes.js';
import { machineOf } from '../profiles/machines.js';
import { countVoters } from '../quorum.js';
import { allow, refuse, type Verdict, warn } from '../verdict.js';
import { aboutNode, type Case } from './case.js';

/** What sets a drain apart from any other stop of a host. */

/** The drains that no count may hold up, and the eviction that is no drain at all. */
export const checkTurn = aboutNode(({ view, disruption: { target }, user, asked }, node) => {
  if (!target) return undefined;
  const holdsLock = view.claims.some(
    (claim) => isLock(claim) && claim.memberId === target.id && claim.user === user.username,
  );
  if (holdsLock && target.leaving === 'locked') return allow('HoldsLock', asked);
  // A member that is down on a Ready Node may only be restarting, and so waits for its turn.
  if (target.health === 'silent' && !node.ready) return allow('MemberSilent', asked);
  if (!target.learner && countVoters(view.members).voters === 1) return warn('NoFaultTolerance', asked);
  // A turn ends with the uncordon, so on a Node that is not cordoned it would end at once.
  return node.cordoned ? undefined : refuse('NodeNotCordoned', asked);
});

/** A Machine's controller cordons and drains first, and removes the member while it still runs. */
export function mayShrinkToOne({ view, disruption: { subject } }: Case): boolean {
  const hasMachine = subject !== undefined && isNode(subject) && machineOf(subject) !== undefined;
  return hasMachine && countVoters(view.members).voters === 2;
}

/** Whether a refused eviction should be tried again. A drain waits for such a refusal to end, and fails at any other. */
export function mendsWithTime({ operation, code, check, view }: Verdict): boolean {
  if (operation !== 'drain') return operation === 'evict-pod';
  if (code === 'PolicyDenied' || code === 'NodeNotCordoned') return false;
  if (code === 'CannotReserve') return !view?.unusableCrds?.includes(QUORUM_CRD);
  const isGrowing = view?.members.some(({ learner }) => learner) === true;
  return !(check?.rule === 'stop' && check.voters === 2 && !isGrowing);
}
