import { isStarted } from './health.js';
import { resembles } from './matching.js';
import type { Host, Member, NodeFacts } from './model.js';
import { isNode, isPod, overrideOf } from './nodes.js';

/** The voters that have started, and should be on a host but are on none that we know of. */
export function hostlessVoters<H extends Host>(members: Member<H>[]): Member<H>[] {
  return members.filter(
    (member) => !member.learner && member.match.kind === 'none' && !member.offCluster && isStarted(member),
  );
}

/** Those of them that may be running. */
export function unplacedVoters<H extends Host>(members: Member<H>[]): Member<H>[] {
  return hostlessVoters(members).filter(({ health }) => health !== 'silent');
}

/** The members that may be running on this Node's machine, though they were not matched to it. */
export function suspectedOn<H extends Host>(members: Member<H>[], host: Pick<Host, 'name' | 'ready'>): Member<H>[] {
  return members.filter(
    ({ health, match }) =>
      health !== 'silent' &&
      (host.ready || match.kind !== 'one') &&
      match.lookAlikes?.some(({ name }) => name === host.name),
  );
}

/** Every member that is, or may be, on this host. */
export function membersOn<H extends Host>(members: Member<H>[], host: Pick<Host, 'name'>): Member<H>[] {
  return members.filter((member) => member.match.hosts.some((candidate) => candidate.name === host.name));
}

/** The member that is certainly on this host. */
export function memberOn<H extends Host>(members: Member<H>[], host: Pick<Host, 'name'>): Member<H> | undefined {
  return membersOn(members, host).find((member) => member.match.kind === 'one');
}

export function isOverridden(member: Member): boolean {
  return member.match.hosts.some((host) => overrideOf(host) !== undefined);
}

export function isCordoned(member: Member): boolean {
  return Boolean(member.cordoning) || member.match.hosts.some((host) => isNode(host) && host.cordoned);
}

export function isInUnreadyPod(member: Member): boolean {
  return member.match.hosts.some((host) => isPod(host) && host.unready);
}

export function hostOf<H extends Host>(member: Member<H>): H | undefined {
  return member.match.kind === 'one' ? member.match.hosts[0] : undefined;
}

/** A member that may be running on this Node's machine. Any sign counts, so it need only resemble the Node. */
export function signOfLifeOn(members: Member<NodeFacts>[], node: NodeFacts): Member | undefined {
  const alike = members.filter((member) => member.match.kind === 'none' && resembles(member, node));
  return [...membersOn(members, node), ...suspectedOn(members, node), ...alike].find(
    ({ health }) => health !== 'silent',
  );
}
