import { type Audited, operationOf } from '../audit.js';
import { overrideOn } from '../decide/policy.js';
import type { RemovalClaim, RemovalRecord, RemovalSpec } from '../model.js';
import { isPod } from '../nodes.js';
import type { GuardEvent } from '../ports.js';
import { countVoters } from '../quorum.js';
import { isStatefulSet, type View } from '../view.js';
import { labelOf } from '../wording/members.js';
import { bounded, type Entry, type EtcdState, REMOVAL } from './entry.js';

/** The entries for all that the audit trail takes: verdicts, the companion's Events, and removals. */

export function stateOf({ quorum, etcd, members }: View): EtcdState {
  if (!etcd.reachable) return { quorum };
  const { voters, healthy } = countVoters(members);
  const unhealthy = members.filter(({ health }) => health !== 'healthy').map((member) => bounded(labelOf(member)));
  return { quorum, voters, healthyVoters: healthy, unhealthy };
}

function objectOf({ verdict: { host, view, particulars } }: Audited): string | undefined {
  if (host) return host.kind === 'Node' ? undefined : `${host.namespace ?? ''}/${host.name}`;
  return isStatefulSet(view) ? `${view.namespace}/${particulars?.volumeClaim ?? view.name}` : undefined;
}

/** `lastSeen` stands in for the view of a verdict that needed none. */
export function entryOfVerdict(audited: Audited, user: string, at: number, lastSeen?: View): Entry {
  const { verdict, decision, code, why, policy } = audited;
  const { host, target, view = lastSeen, particulars } = verdict;
  const place = host ?? target?.match.hosts[0];
  const reason = code === 'Overridden' || code === 'OverrideSet' ? overrideOn(verdict) : particulars?.lock?.reason;
  return {
    firstAt: at,
    at,
    count: 1,
    user,
    operation: operationOf(verdict),
    decision,
    code,
    node: place && isPod(place) ? place.nodeName : place?.name,
    object: objectOf(audited),
    member: target?.id,
    policy,
    message: bounded(why),
    reason: reason ? bounded(reason) : undefined,
    etcd: view && stateOf(view),
  };
}

/** Undefined for an Event that is no part of the audit trail. */
export function entryOfEvent({ about, code, message, audit }: GuardEvent, at: number, view?: View): Entry | undefined {
  const node = about.kind === 'Node' ? about.name : undefined;
  const etcd = view && stateOf(view);
  return audit && { firstAt: at, at, count: 1, ...audit, code, node, message: bounded(message), etcd };
}

/** An EtcdMemberRemoval as its author wrote it. */
export interface AskedRemoval {
  name: string;
  uid: string;
  spec: RemovalSpec;
}

type Facts = Omit<Entry, 'firstAt' | 'at' | 'operation' | 'decision' | 'code' | 'message'>;

function aboutRemoval({ uid, spec }: AskedRemoval, user: string, view: View | undefined): Facts {
  const { memberId, nodeName, requestedBy, reason } = spec;
  const host = view?.members.find(({ id }) => id === memberId)?.match.hosts[0];
  const node = host?.kind === 'Node' ? host.name : nodeName;
  const pod = view?.members.find(({ id }) => id === memberId)?.pod;
  return {
    count: 1,
    user,
    claimedUser: requestedBy === user || requestedBy === '' ? undefined : bounded(requestedBy),
    node: node === undefined ? undefined : bounded(node),
    object: isStatefulSet(view) ? `${view.namespace}/${pod ?? view.name}` : undefined,
    member: memberId,
    reason: reason === '' ? undefined : bounded(reason),
    etcd: view && stateOf(view),
    removal: `${uid}/${memberId}`,
  };
}

/** `before` is the spec that an update replaces. Whoever aims a removal at another member has asked for that one. */
export function entryOfRequest(
  asked: AskedRemoval & { before?: RemovalSpec },
  user: string,
  at: number,
  view?: View,
): Entry {
  const { name, spec, before } = asked;
  const about = aboutRemoval(asked, user, view);
  return {
    ...about,
    firstAt: at,
    at,
    operation: 'remove-member',
    decision: 'allowed',
    code: before ? 'RemovalAltered' : 'RemovalRequested',
    message: `the EtcdMemberRemoval ${name}, of member ${spec.memberId}, was ${before ? 'changed' : 'created'}.`,
    removal: before?.memberId === spec.memberId ? undefined : about.removal,
  };
}

/**
 * How a removal stands. The claim of a Node's delete or annotation has the user whom the webhook saw. That of a request
 * has only the record's own word, so its user comes from the request's entry.
 */
export function entryOfRemoval(record: RemovalRecord, claim?: RemovalClaim, view?: View): Entry {
  const { createdAt, status } = record;
  const { phase, code = phase, message = '', updatedAt = createdAt } = status;
  // A record that is deleted once its removal has begun is made again, and the claim keeps the first one's UID.
  const uid = claim?.intent === 'Requested' ? claim.object.uid : record.uid;
  return {
    ...aboutRemoval({ ...record, uid }, claim && claim.intent !== 'Requested' ? claim.user : '', view),
    firstAt: createdAt,
    at: updatedAt,
    operation: REMOVAL,
    decision: phase,
    code,
    message: bounded(message),
  };
}
