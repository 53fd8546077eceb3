import { matchNodes, matchPods, ordinalIn } from './matching.js';
import type {
  ControlPlaneView,
  EtcdProbe,
  Health,
  Host,
  Match,
  ProbedMember,
  Reservation,
  Seat,
  StatefulSetView,
} from './model.js';
import { isTerminating, overrideOf } from './nodes.js';
import { asksForRemoval } from './profiles/profile.js';

export function isStarted(member: ProbedMember): boolean {
  return member.name !== '';
}

export function answers(member: ProbedMember): boolean {
  return member.contact === 'full' || member.contact === 'partial';
}

function healthOf(member: ProbedMember, match: Match): Health {
  if (member.contact === 'full') return 'healthy';
  if (member.contact !== 'none') return 'unknown';
  // A firewall between us and a running member looks just like a dead machine, except that its kubelet reports in.
  const maybeFirewalled = isStarted(member) && !member.everReached && match.hosts.some((host) => host.ready);
  return maybeFirewalled ? 'unknown' : 'silent';
}

export function membersOf(etcd: EtcdProbe): ProbedMember[] {
  return etcd.reachable ? etcd.members : [];
}

function seatMembers<H extends Host>(
  members: ProbedMember[],
  matches: Map<string, Match<H>>,
  reservations: Reservation[],
  otherwiseLeaving: (member: ProbedMember, hosts: H[]) => Seat['leaving'],
): Seat<H>[] {
  return members
    .map((member): Seat<H> => {
      const match = matches.get(member.id) ?? { kind: 'none', hosts: [] };
      const reserved = reservations.some((reservation) => reservation.memberId === member.id);
      const leaving = reserved
        ? 'reserved'
        : match.hosts.some(isTerminating)
          ? 'terminating'
          : otherwiseLeaving(member, match.hosts);
      return { ...member, match, health: healthOf(member, match), leaving };
    })
    .sort((a, b) => (`${a.name} ${a.id}` < `${b.name} ${b.id}` ? -1 : 1));
}

export function controlPlaneView(facts: Omit<ControlPlaneView, 'kind' | 'seats'>): ControlPlaneView {
  const members = membersOf(facts.etcd);
  const seats = seatMembers(members, matchNodes(members, facts.hosts, facts.profile), facts.reservations, (_, nodes) =>
    nodes.some((node) => asksForRemoval(facts.profile, node)) ? 'asked to leave' : undefined,
  );
  return { ...facts, kind: 'ControlPlane', seats };
}

export function statefulSetView(facts: Omit<StatefulSetView, 'kind' | 'seats'>): StatefulSetView {
  const members = membersOf(facts.etcd);
  // After a forced delete the Pod object is gone while its process still answers for a moment.
  const seats = seatMembers(members, matchPods(members, facts.hosts), facts.reservations, (member, pods) =>
    pods.length === 0 && ordinalIn(facts.name, member.name) !== undefined ? 'terminating' : undefined,
  );
  return { ...facts, kind: 'StatefulSet', seats };
}

/** Every member that is, or may be, on this host. */
export function seatsOn<H extends Host>(seats: Seat<H>[], host: Pick<Host, 'name'>): Seat<H>[] {
  return seats.filter((seat) => seat.match.hosts.some((candidate) => candidate.name === host.name));
}

/** The member that is certainly on this host. */
export function seatOn<H extends Host>(seats: Seat<H>[], host: Pick<Host, 'name'>): Seat<H> | undefined {
  return seatsOn(seats, host).find((seat) => seat.match.kind === 'one');
}

export function isOverridden(seat: Seat): boolean {
  return seat.match.hosts.some((host) => overrideOf(host) !== undefined);
}

export function isCordoned(seat: Seat): boolean {
  return seat.match.hosts.some((host) => 'cordoned' in host && host.cordoned === true);
}

export function hostOf<H extends Host>(seat: Seat<H>): H | undefined {
  return seat.match.kind === 'one' ? seat.match.hosts[0] : undefined;
}
