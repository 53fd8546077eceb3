import { isLock, isRemoval, isTurn } from '../core/claims/claim.js';
import { stateOfClaim } from '../core/claims/ending.js';
import { formatDuration } from '../core/duration.js';
import { isCordoned } from '../core/members.js';
import type { Claim, LockClaim, NodeFacts } from '../core/model.js';
import { LOCK_ANNOTATION } from '../core/names.js';
import type { Membership, QuorumStore, ReadNode, StoredQuorum } from '../core/ports.js';
import { isHealthyVoter, isLeaving } from '../core/quorum.js';
import type { View } from '../core/view.js';
import { aboutNode, announce, type Announcer } from './announce.js';
import type { AgeOf } from './claim-ages.js';
import { transferLeadership } from './leader-transfer.js';
import type { NodeWriter } from './node-reconciler.js';

export interface ClaimKeeperOptions extends Announcer {
  quorums: QuorumStore;
  membership: Pick<Membership, 'moveLeader'>;
  nodes: Pick<NodeWriter, 'patchMetadata'>;
  readNode: ReadNode;
  reservationLapse: number;
}

/** On the version that was read, or a renewal that has just committed would go with it. False if the Node has changed. */
async function takeLockOff(
  options: ClaimKeeperOptions,
  { user, ttlSeconds }: LockClaim,
  node: NodeFacts,
): Promise<boolean> {
  const patch = { labels: {}, annotations: { [LOCK_ANNOTATION]: null }, onlyIfUnchanged: true };
  if (!(await options.nodes.patchMetadata(node, patch))) return false;
  const message = `The lock of ${user} on ${node.name} has lapsed after ${formatDuration(1000 * ttlSeconds)}.`;
  const audit = { decision: 'allowed', operation: 'unlock', user: 'etcd-guard' } as const;
  announce(
    options,
    { about: aboutNode(node), type: 'Warning', code: 'LockExpired', message, audit },
    { name: node.name },
  );
  return true;
}

async function moveLeaderOff(options: ClaimKeeperOptions, away: string[], { members }: View): Promise<boolean> {
  const from = members.find(({ id, leader, health }) => leader && health === 'healthy' && away.includes(id));
  const [to] = members
    .filter((member) => isHealthyVoter(member) && !isLeaving(member))
    .sort((a, b) => Number(isCordoned(a)) - Number(isCordoned(b)));
  return from !== undefined && to !== undefined && transferLeadership(options, from, to);
}

/**
 * Ends one etcd's evictions, locks, drains and cordons when they are over, and keeps its leadership off a member that is
 * locked or drained. True when something changed that calls for a new observation.
 */
export async function keepClaims(
  options: ClaimKeeperOptions,
  { stored, view, ageOf }: { stored: StoredQuorum; view: View; ageOf: AgeOf },
): Promise<boolean> {
  const { quorums, readNode, reservationLapse, log } = options;
  const ended: Claim[] = [];
  const away: string[] = [];
  for (const claim of stored.claims.filter((each) => !isRemoval(each))) {
    const node = claim.object.kind === 'Node' ? await readNode(claim.object.name) : undefined;
    const state = stateOfClaim(claim, { view, node, ageMs: ageOf(claim) }, reservationLapse);
    // Only its claim leads anyone back to the annotation, so an expired lock stays until that is off.
    const isTakenOff = state === 'expired' && isLock(claim) && node && (await takeLockOff(options, claim, node));
    if (state === 'over' || isTakenOff) ended.push(claim);
    else if (state === 'active' && isTurn(claim)) away.push(claim.memberId);
  }
  if (ended.length === 0) return moveLeaderOff(options, away, view);
  const written = await quorums.write(stored, { claims: stored.claims.filter((claim) => !ended.includes(claim)) });
  for (const { name, memberId } of written ? ended : [])
    log.info(
      { code: 'ReservationReleased', quorum: stored.name, member: memberId },
      `the reservation ${name} has ended`,
    );
  return true;
}
