import { answers } from '../health.js';
import type { LogPosition, Member, Mode, RemovalClaim, RemovalRecord, RemovalStatus } from '../model.js';
import { isTerminating, overrideOf } from '../nodes.js';
import { asksForRemoval } from '../profiles/profile.js';
import { nodeNamed, type View } from '../view.js';
import { canTellRestore, isBehind, positionOf } from './restore.js';

/** Whether somebody still means a member to go. Each function gives the status of a removal that must end or wait. */

export interface RemovalTiming {
  reservationLapse: number;
  intentLifetime: number;
  distributionGrace: number;
}

/** One removal: the record, its claim, or both. */
export interface RemovalJob {
  record?: RemovalRecord;
  claim?: RemovalClaim;
  /** How long this process has seen the claim as it is. Another replica's clock may have dated it. */
  watchedMs?: number;
  /** Where etcd stood when the guard last wrote its EtcdQuorum. It stands in for a request that has no position of its own. */
  reported?: LogPosition;
  /** The claim's Node had gone before this process first looked. */
  goneBeforeStart?: boolean;
  /** The watch saw the claim's Node go, with the override on it. */
  wentWithOverride?: boolean;
}

export type RecordedJob = RemovalJob & { record: RemovalRecord };

export function cancelled(code: string, why: string): RemovalStatus {
  return { phase: 'Cancelled', code, message: `The member is kept: ${why}.` };
}

/** Once a removal has begun, it waits as `Removing`. */
export function waiting(claim: RemovalClaim | undefined, code: string, message: string): RemovalStatus {
  return { phase: claim?.phase === 'Removing' ? 'Removing' : 'Blocked', code, message };
}

/** Has the admitted request really taken effect? A review alone proves nothing: it may be refused later, or forged. */
export function hasHappened(view: View, claim: RemovalClaim): boolean {
  const node = nodeNamed(view, claim.object.name);
  if (claim.intent === 'NodeDeleted') return node?.uid !== claim.object.uid || isTerminating(node);
  return node?.uid === claim.object.uid && asksForRemoval(view.profile, node);
}

export function copied({ origin }: RemovalRecord): RemovalStatus | undefined {
  return origin === 'copy'
    ? cancelled('CopiedRecord', 'this is a copy of an earlier record, as from a backup, and a copy asks for nothing')
    : undefined;
}

/** A restore brings back the requests that stood when its snapshot was taken. It may be meant to undo them. */
export function restored({ members }: View, { record, claim, reported }: RecordedJob): RemovalStatus | undefined {
  if (!isBehind(members, claim?.position ?? record.position ?? reported)) return undefined;
  return canTellRestore(members)
    ? cancelled('EtcdRestored', 'etcd has been restored or rebuilt since this was asked for')
    : waiting(claim, 'EtcdRestored', 'etcd may have been restored since this was asked for; too few members answer.');
}

/**
 * What a request must be marked with before it waits or is acted on, if it lacks anything. One that is first seen on an
 * etcd that is behind the stored position may have come back with a restore, so it gets that position.
 */
export function markFor(
  { members, etcd }: View,
  { record, reported }: RemovalJob,
): { position?: LogPosition } | undefined {
  if (record?.spec.intent !== 'Requested' || record.origin === 'copy') return undefined;
  const isItsCluster = etcd.reachable && etcd.clusterId === record.spec.clusterId;
  const seen = isBehind(members, reported) ? reported : positionOf(members);
  const position = record.position ?? (isItsCluster ? seen : undefined);
  return record.origin === 'unmarked' || position !== record.position ? { position } : undefined;
}

/** The reasons to cancel that need no probe. */
export function withdrawn(
  view: View,
  { record, claim, wentWithOverride }: RecordedJob,
  mode: Mode,
): RemovalStatus | undefined {
  if (mode === 'warn') return cancelled('WarnMode', 'the guard is in warn mode, which removes nothing');
  if (record.spec.intent === 'Requested') return undefined;
  if (!claim) return cancelled('NoIntent', 'no reservation backs this removal');
  if (wentWithOverride) return cancelled('Overridden', `Node ${claim.object.name} had the override when it went`);
  const node = nodeNamed(view, claim.object.name);
  // Also on a Node that has registered again, under any name: it is the only object left on which to say "keep the member".
  const { hosts = [], lookAlikes = [] } = view.members.find(({ id }) => id === claim.memberId)?.match ?? {};
  const overridden = [node, ...hosts, ...lookAlikes].find((each) => each && overrideOf(each) !== undefined);
  if (overridden) return cancelled('Overridden', `Node ${overridden.name} has the override annotation`);
  if (node?.uid !== claim.object.uid || hasHappened(view, claim)) return undefined;
  return cancelled('Withdrawn', `Node ${node.name} no longer asks for the removal`);
}

function expired(
  { record, claim, watchedMs = 0 }: RecordedJob,
  now: number,
  timing: RemovalTiming,
): RemovalStatus | undefined {
  const askedAt = record.spec.intent === 'Requested' || !claim ? record.createdAt : claim.reservedAt;
  const age = Math.max(now - askedAt, watchedMs);
  if (age <= timing.intentLifetime) return undefined;
  // No call is sent past the lifetime. One that was sent just before it gets the lapse to commit or die.
  const mayStillCommit =
    claim?.phase === 'Removing' &&
    (age <= timing.intentLifetime + timing.reservationLapse || watchedMs <= timing.reservationLapse);
  return mayStillCommit
    ? waiting(claim, 'IntentExpired', 'The request is too old to send again; waiting in case an earlier call commits.')
    : cancelled('IntentExpired', 'it is running, and the request is too old to act on');
}

/** The member now belongs to a Node other than the one whose delete was admitted. */
function hasNewHost({ match }: Member, claim: RemovalClaim | undefined): boolean {
  return (
    claim?.object.kind === 'Node' && match.hosts.length > 0 && !match.hosts.some(({ uid }) => uid === claim.object.uid)
  );
}

export function hasLostNode(view: View, { object }: RemovalClaim): boolean {
  return object.kind === 'Node' && nodeNamed(view, object.name)?.uid !== object.uid;
}

/**
 * An override goes with its Node. If no guard saw the Node go, it may have had one. The webhook notes the request that
 * lets the Node go, but that request can fail afterwards, and the next one can pass while the guard is down. So the note
 * counts only for a process that was running when the Node went. On k3s and RKE2 it always counts: there the Node goes
 * first as a rule, and an override would not have kept the member.
 */
function hasVanishedUnseen(view: View, { claim, goneBeforeStart = false }: RemovalJob): boolean {
  if (!claim || claim.phase === 'Removing' || !hasLostNode(view, claim)) return false;
  return !claim.releaseSeen || (goneBeforeStart && view.profile.remover !== 'distribution');
}

/** Its Node has gone, and another looks like its machine. */
function hasOtherMachine({ match }: Member): boolean {
  return match.kind === 'none' && (match.lookAlikes ?? []).some(({ ready }) => ready);
}

/** Why the request does not cover a member that runs. */
function reasonToKeep(view: View, job: RecordedJob, target: Member): { code: string; why: string } | undefined {
  const { record, claim } = job;
  if (hasNewHost(target, claim)) return { code: 'NodeReturned', why: 'its Node has registered again' };
  if (!record.spec.allowHealthy || claim?.onlyIfSilent) {
    const why = record.spec.intent === 'Requested' ? 'allowHealthy is not set' : 'it was taken for dead';
    return { code: 'MemberIsLive', why };
  }
  return hasVanishedUnseen(view, job)
    ? { code: 'NodeVanished', why: 'its Node went while no guard could see whether it had the override' }
    : undefined;
}

/** A silent member is removed on any intent. For one that may be running, the intent must be recent and about a running member. */
export function doubtAboutLiveMember(
  view: View,
  job: RecordedJob,
  target: Member,
  timing: RemovalTiming,
): RemovalStatus | undefined {
  const { record, claim } = job;
  const tooOld = expired(job, view.now, timing);
  if (tooOld) return tooOld;
  const reason = reasonToKeep(view, job, target);
  if (reason)
    return answers(target) && claim?.phase !== 'Removing'
      ? cancelled(reason.code, `${reason.why}, and it answers`)
      : waiting(claim, reason.code, `The member may be running, and ${reason.why}.`);
  return record.spec.intent !== 'Requested' && (target.match.kind === 'ambiguous' || hasOtherMachine(target))
    ? waiting(claim, 'MemberAmbiguous', 'The member may be running, and it is not certain on which machine.')
    : undefined;
}
