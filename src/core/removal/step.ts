import { decide } from '../decide/decide.js';
import { ofMember } from '../decide/disruption.js';
import { NOBODY, type Policy } from '../decide/policy.js';
import { answers } from '../health.js';
import type { Member, Mode, RemovalClaim, RemovalRecord, RemovalSpec, RemovalStatus } from '../model.js';
import { overrideOf } from '../nodes.js';
import { isHealthyVoter, isLeaving } from '../quorum.js';
import { placeOf } from '../snapshots.js';
import { nodeNamed, type View } from '../view.js';
import { headlineOf } from '../wording/verdicts.js';
import {
  cancelled,
  copied,
  doubtAboutLiveMember,
  hasHappened,
  type RecordedJob,
  type RemovalJob,
  type RemovalTiming,
  restored,
  waiting,
  withdrawn,
} from './intent.js';
import { isFinished, type RemovalCall } from './records.js';

/** What one removal needs next. */
export type RemovalStep =
  | { do: 'wait' }
  | { do: 'release'; claim: RemovalClaim }
  | { do: 'withdraw'; claim: RemovalClaim }
  | { do: 'record'; claim: RemovalClaim; spec: RemovalSpec }
  | { do: 'report'; record: RemovalRecord; status: RemovalStatus }
  | { do: 'end'; record: RemovalRecord; status: RemovalStatus }
  | { do: 'reserve'; claim: RemovalClaim }
  | ({ do: 'move-leader' } & RemovalCall)
  | ({ do: 'remove' } & RemovalCall);

function beforeRecord(view: View, claim: RemovalClaim, lapsed: boolean): RemovalStep {
  const { intent, clusterId, memberId, memberName, object, user } = claim;
  if (claim.recorded && claim.phase === 'Reserved') return { do: 'withdraw', claim };
  if (claim.phase === 'Removing' || (intent !== 'Requested' && hasHappened(view, claim))) {
    const nodeName = object.kind === 'Node' ? object.name : undefined;
    const reason = {
      NodeDeleted: `Node ${object.name} was deleted`,
      RemoveAnnotation: `Node ${object.name} asked to leave etcd`,
      Requested: 'requested',
    }[intent];
    const allowHealthy = !claim.onlyIfSilent;
    const member = { quorum: view.quorum, clusterId, memberId, memberName, nodeName };
    return { do: 'record', claim, spec: { ...member, intent, allowHealthy, requestedBy: user, reason } };
  }
  const gone = view.etcd.reachable && view.etcd.quorate && !view.members.some(({ id }) => id === memberId);
  const node = nodeNamed(view, object.name);
  const overridden = node !== undefined && overrideOf(node) !== undefined;
  // A request whose record was deleted has been withdrawn.
  return intent === 'Requested' || gone || lapsed || overridden ? { do: 'release', claim } : { do: 'wait' };
}

function claimFor({ name, uid, spec }: RemovalRecord, now: number): RemovalClaim {
  const { clusterId, memberId, memberName, requestedBy, allowHealthy } = spec;
  return {
    name,
    intent: 'Requested',
    clusterId,
    memberId,
    memberName,
    object: { kind: 'EtcdMemberRemoval', name, uid },
    user: requestedBy,
    reservedAt: now,
    onlyIfSilent: !allowHealthy,
    phase: 'Reserved',
  };
}

function towardRemoval(view: View, { record, claim }: RecordedJob, target: Member, policy: Policy): RemovalStep {
  // A delete or an annotation met the policy when it was admitted. A request may have met no webhook at all. Rules are
  // about its author, who is known only to the webhook.
  const isUnjudged = record.spec.intent === 'Requested' && claim?.phase !== 'Removing';
  const settings = isUnjudged ? { ...policy, rules: undefined } : {};
  const verdict = decide(view, ofMember(view, 'remove-member', target.id, { allowHealthy: true }), settings, NOBODY);
  // The leader first, then a member that stays. Only a silent target can leave nothing but leaving members to ask.
  const rank = (member: Member): number => 2 * Number(isLeaving(member)) + Number(!member.leader);
  const [via] = view.members
    .filter((member) => isHealthyVoter(member) && member.id !== target.id)
    .sort((a, b) => rank(a) - rank(b));
  if (verdict.outcome === 'refuse' || !via)
    return { do: 'report', record, status: waiting(claim, verdict.code, headlineOf(verdict)) };
  if (!claim) {
    const isTaken = view.claims.some(
      ({ name, intent, memberId }) => name === record.name || (intent === 'Requested' && memberId === target.id),
    );
    return isTaken ? { do: 'wait' } : { do: 'reserve', claim: claimFor(record, view.now) };
  }
  // MoveLeader goes to the leader, and hangs on one that does not answer. It need not serve reads: on etcd 3.4 a new
  // leader's can be stuck for seconds.
  return { do: target.leader && answers(target) ? 'move-leader' : 'remove', record, claim, target, via };
}

/** The codes that a record can get without its member having been seen in etcd's list. */
const BLIND_CODES = [undefined, 'QuorumLost', 'EtcdUnreachable', 'RemovalInvalid'];

/** A mistyped ID is not in the list either, and must not be reported as removed. */
function withoutMember({ record, claim }: RecordedJob): RemovalStatus {
  const { memberId } = record.spec;
  const { snapshot, code } = record.status;
  const before = snapshot ? ` The snapshot from before is ${placeOf(snapshot)}.` : '';
  return claim || !BLIND_CODES.includes(code)
    ? { phase: 'Succeeded', code: 'MemberRemoved', message: `Member ${memberId} has left etcd.${before}` }
    : { phase: 'Cancelled', code: 'NoSuchMember', message: `etcd has no member ${memberId}; nothing was removed.` };
}

/** The status of a removal that has ended or must wait. Otherwise, the member to remove. */
function statusOrTarget(view: View, job: RecordedJob, timing: RemovalTiming, mode: Mode): RemovalStatus | Member {
  const { record, claim, watchedMs = 0 } = job;
  const { etcd, profile } = view;
  const { clusterId, memberId, intent } = record.spec;
  const committed = claim?.phase === 'Removing';
  const target = view.members.find(({ id }) => id === memberId);
  const current = etcd.reachable && etcd.quorate;
  const copy = committed ? undefined : copied(record);
  if (copy) return copy;
  if (current && etcd.clusterId !== clusterId)
    return cancelled('ClusterChanged', `this is etcd cluster ${etcd.clusterId}, and the request was for ${clusterId}`);
  if (current && !target) return withoutMember(job);
  const ended = (committed ? undefined : withdrawn(view, job, mode)) ?? (current ? restored(view, job) : undefined);
  if (ended) return ended;
  if (!etcd.reachable) return waiting(claim, 'EtcdUnreachable', `etcd cannot be read: ${etcd.cause}.`);
  if (!current || !target) return waiting(claim, 'QuorumLost', 'etcd has no working quorum.');
  const doubt = target.health === 'silent' ? undefined : doubtAboutLiveMember(view, job, target, timing);
  if (doubt) return doubt;
  if (mode === 'warn') return waiting(claim, 'WarnMode', 'The guard is in warn mode, which removes nothing.');
  const inGrace = Math.max(view.now - record.createdAt, watchedMs) < timing.distributionGrace;
  return inGrace && !committed && intent !== 'Requested' && profile.remover === 'distribution'
    ? { phase: 'Pending', code: 'AwaitingDistribution', message: `Waiting for ${profile.title} to remove the member.` }
    : target;
}

/**
 * What to do next for one removal. The view must be newer than the job, and must have read live every Node that a
 * claim names: a Node that is not among its hosts counts as gone.
 */
export function nextRemovalStep(
  view: View,
  job: RemovalJob,
  timing: RemovalTiming,
  mode: Mode,
  policy: Policy = {},
): RemovalStep {
  const { record, claim, watchedMs = 0 } = job;
  if (!record) return claim ? beforeRecord(view, claim, watchedMs > timing.reservationLapse) : { do: 'wait' };
  if (isFinished(record) && claim?.phase !== 'Removing') return claim ? { do: 'release', claim } : { do: 'wait' };
  const recorded = { ...job, record };
  const next = statusOrTarget(view, recorded, timing, mode);
  if (!('phase' in next)) return towardRemoval(view, recorded, next, policy);
  return { do: isFinished({ status: next }) ? 'end' : 'report', record, status: next };
}
