import { isEveryHostsAddress } from '../addresses.js';
import { hasAddress, machinesIn } from '../matching.js';
import type { Claim, Host, Intent, Member, NodeFacts, PodFacts, RemovalClaim } from '../model.js';
import { isNode } from '../nodes.js';
import { positionOf } from '../removal/restore.js';
import type { View } from '../view.js';
import { isNodeUpdate, stateOfUpdate } from './claim.js';
import type { LockRequest } from './locks.js';

/** Of one member. Each is kept until its update has committed or lapsed, and all must fit in the EtcdQuorum. */
const MAX_PENDING_UPDATES = 16;

/** What an admitted request claims. `subject` is as the request found it. */
export type ClaimRequest = { user: string } & (
  | { intent: Exclude<Intent, 'Requested'>; subject: NodeFacts; apiServer?: string }
  | { intent: 'Evicted'; subject: PodFacts }
  | { intent: 'ScaleDown'; subject: { kind: 'StatefulSet'; name: string; uid: string }; generation: number }
  | { intent: 'Cordon' | 'Drain'; subject: NodeFacts }
  | { intent: 'Lock'; subject: NodeFacts; lock: LockRequest }
);

function isAddressOf(host: Host, member: Member, address: string | undefined): boolean {
  if (address === undefined || isEveryHostsAddress(address) || !isNode(host)) return false;
  return hasAddress(host, [address]) || machinesIn(member.peerURLs).includes(address);
}

/**
 * Whether the request takes the place of an earlier claim. A retried delete or eviction renews its own. Of two updates
 * of one Node either may be the one that commits, and the request's Node may be older than the claim. So such a claim
 * is dropped only if the Node shows it to be over, or if both are cordons of one version, which are alike.
 */
function replaces({ intent, subject }: ClaimRequest, members: Member[], claim: Claim): boolean {
  if (claim.intent !== intent || claim.object.uid !== subject.uid) return false;
  if (!isNodeUpdate(claim) || subject.kind !== 'Node') return members.some(({ id }) => id === claim.memberId);
  const isAlike = claim.intent === 'Cordon' && claim.nodeVersion === subject.resourceVersion;
  return isAlike || stateOfUpdate(claim, subject) === 'over';
}

function claimOn(view: View, clusterId: string, member: Member, request: ClaimRequest, earlier?: Claim): Claim {
  const { subject, user } = request;
  const fields = {
    name: earlier?.name ?? `${member.id}-${subject.uid.slice(0, 4)}${view.now.toString(36)}`,
    clusterId,
    memberId: member.id,
    memberName: member.name,
    object: { kind: subject.kind, name: subject.name, uid: subject.uid },
    user,
    reservedAt: view.now,
    // A retry never takes back `Removing`.
    phase: earlier?.phase ?? 'Reserved',
  };
  switch (request.intent) {
    case 'Evicted':
      return { ...fields, intent: 'Evicted' };
    case 'ScaleDown':
      return { ...fields, intent: 'ScaleDown', generation: request.generation };
    case 'Drain':
      return { ...fields, name: `drain-${member.id}`, intent: 'Drain' };
    case 'Cordon': {
      const nodeVersion = request.subject.resourceVersion;
      return { ...fields, name: `cordon-${nodeVersion}-${member.id}`, intent: 'Cordon', nodeVersion };
    }
    case 'Lock': {
      const { id: lockId, ttlSeconds } = request.lock;
      const nodeVersion = request.subject.resourceVersion;
      return { ...fields, name: `lock-${lockId}-${member.id}`, intent: 'Lock', nodeVersion, lockId, ttlSeconds };
    }
    default: {
      const { intent } = request;
      const onlyIfSilent = member.health === 'silent';
      const claim: RemovalClaim = { ...fields, intent, onlyIfSilent, position: positionOf(view.members) };
      if (intent !== 'NodeDeleted') return claim;
      if (isAddressOf(request.subject, member, request.apiServer)) claim.callerOnHost = true;
      // With no finalizer it goes at once, just as it is now.
      if (request.subject.finalizers.length === 0) claim.releaseSeen = true;
      return claim;
    }
  }
}

/** The claims once this request is admitted for these members. */
export function withClaims(view: View, members: Member[], request: ClaimRequest): Claim[] {
  if (!view.etcd.reachable) throw new Error('a member of an etcd that cannot be read cannot be claimed');
  const { clusterId } = view.etcd;
  const replaced = view.claims.filter((claim) => replaces(request, members, claim));
  const kept = view.claims.filter((claim) => !replaced.includes(claim));
  const added = members.map((member) => {
    const earlier = replaced.find(({ memberId }) => memberId === member.id);
    const claim = claimOn(view, clusterId, member, request, earlier);
    const pending = kept.filter((other) => isNodeUpdate(other) && other.memberId === member.id);
    if (isNodeUpdate(claim) && pending.length >= MAX_PENDING_UPDATES)
      throw new Error(
        `${MAX_PENDING_UPDATES} earlier requests for this Node have not taken effect yet; try again later`,
      );
    return claim;
  });
  return [...kept, ...added];
}
