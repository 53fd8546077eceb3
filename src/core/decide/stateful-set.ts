import { answers } from '../health.js';
import type { PodFacts } from '../model.js';
import { isPod } from '../nodes.js';
import { isScaledAway } from '../ordinals.js';
import { countVoters, majority } from '../quorum.js';
import { allow, refuse, warn } from '../verdict.js';
import { isStatefulSet, type StatefulSetView } from '../view.js';
import type { Case, Check } from './case.js';

/** The checks that only an etcd StatefulSet needs. */

/** With fewer voters than this none can be spared, so guarding them would block every drain for ever. */
const SMALLEST_GUARDED_SET = 3;

function aboutSet(check: (given: Case, view: StatefulSetView) => ReturnType<Check>): Check {
  return (given) => (isStatefulSet(given.view) ? check(given, given.view) : undefined);
}

/** One that is being deleted, or that was found and has never been read, holds up nothing. */
export const unlessGuarded = aboutSet(({ asked }, { missing, topology }) => {
  if (missing) return allow('NotAMember', asked);
  return topology === 'Unguarded' ? warn('NotGuarded', asked) : undefined;
});

/** Fewer replicas alone are not enough: the members of Pods that were scaled away still vote. */
export const unlessLargeEnough = aboutSet(({ asked }, { set, members, etcd, hosts, lastVoters = 0 }) => {
  const voters = etcd.reachable ? countVoters(members).voters : Math.max(lastVoters, hosts.length);
  const isSmall = set !== undefined && set.replicas < SMALLEST_GUARDED_SET && voters < SMALLEST_GUARDED_SET;
  const isAlone =
    etcd.reachable && !etcd.otherClusters && voters === 1 && members.every(({ pod }) => pod !== undefined);
  return isSmall || isAlone ? warn('NoFaultTolerance', asked) : undefined;
});

/**
 * A member that serves no reads may only be cut off from a majority that the guard cannot reach. Where that could be,
 * or etcd answers nobody, only its Pods can say that it is down. An unready Pod may still vote, so it counts as down
 * only if no Pod is Ready, or nothing answers and the Pod to be stopped is unready too.
 */
function hasLostQuorum({ etcd, set, hosts, members }: StatefulSetView, subject: PodFacts): boolean {
  if (etcd.reachable) {
    if (etcd.quorate) return false;
    const hidden = members.filter((member) => !member.learner && !answers(member) && member.health !== 'silent');
    if (hidden.length < majority(countVoters(members).voters)) return true;
  }
  const goesByReadiness = !hosts.some(({ ready }) => ready) || (!etcd.reachable && etcd.noAnswer && !subject.ready);
  const mayVote = (pod: PodFacts): boolean => (goesByReadiness ? pod.ready : pod.running && !pod.crashLooping);
  return set !== undefined && hosts.filter(mayVote).length < majority(set.replicas);
}

/** The deletes that are a repair, or that finish a scale-down which has been judged already. */
export const unlessRepair = aboutSet(({ disruption: { subject }, asked }, view) => {
  if (!subject || !isPod(subject)) return undefined;
  if (isScaledAway(view, subject.name)) return allow('AlreadyDeleting', asked);
  if (hasLostQuorum(view, subject)) return warn('QuorumLost', asked);
  return !view.etcd.reachable && !subject.running ? allow('MemberSilent', asked) : undefined;
});

/** Stopping every Pod together ends no quorum for good, unless their data or their members go with them. */
export const unlessPause = aboutSet(({ disruption: { particulars }, asked }, { set, hosts }) => {
  if (particulars?.replicas !== 0 || !set || set.scalingDeletesClaims) return undefined;
  const removesMembers = set.preStopRemovesMember || hosts.some((pod) => pod.preStopRemovesMember);
  return removesMembers ? undefined : warn('ScaledToZero', asked);
});

export const checkScaledClaims = aboutSet(({ disruption: { members }, asked }, { set }) =>
  set?.scalingDeletesClaims && members.some(({ health }) => health !== 'silent')
    ? refuse('MemberIsLive', asked)
    : undefined,
);

/** etcd can spare the member, but it will not simply come back. */
export const warnOfLoss = aboutSet(({ disruption: { subject, target }, asked }, { set }) => {
  if (!subject || !isPod(subject) || target?.health === 'silent') return undefined;
  if (subject.preStopRemovesMember ?? set?.preStopRemovesMember) return warn('PreStopRemovesMember', asked);
  return set?.losesDataWithPod || subject.terminatingClaim !== undefined ? warn('MemberLosesData', asked) : undefined;
});
