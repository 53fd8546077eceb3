import type { EntryOf, History } from './history.js';

export type Departure = EntryOf<'admitted'> | EntryOf<'sent'> | EntryOf<'granted'>;

const membersOf = (departure: Departure): string[] =>
  departure.type === 'sent' ? [departure.member] : departure.members;

export function isLiveVoter(history: History, member: string, { since, at }: Departure): boolean {
  return history.throughout('voter', member, since, at) && !history.mayBeDead(member, since, at);
}

/** Running members that an earlier decision has already given away. */
export function alreadyLeaving(history: History, departure: Departure): string[] {
  // A removal is decided on what was admitted before its look. Later admissions must allow for the removal instead.
  // So is a cordon, which does not count against a delete.
  const admittedBy = departure.type === 'sent' || departure.operation === 'cordon' ? departure.since : departure.at;
  const earlier = [
    ...history.between('admitted', 0, admittedBy),
    ...history.between('sent', 0, departure.type === 'granted' ? admittedBy : departure.at),
  ];
  return earlier
    .filter((other) => other !== departure && history.between('restored', other.since, departure.at).length === 0)
    .flatMap((other) =>
      membersOf(other).filter(
        (member) =>
          isLiveVoter(history, member, other) &&
          !history.sometime('overridden', member, other.since, departure.at) &&
          !history.between('kept', other.since, departure.at).some((kept) => kept.member === member),
      ),
    );
}

/** Running members that someone has the right to switch off. A lock or a drain counts against everything. A cordon counts against locks and cordons. */
function alreadyGranted(history: History, departure: Departure): string[] {
  const { type, since, at } = departure;
  // The other cordoned hosts are waiting for one that has been drained.
  const isDrained = (host: string): boolean =>
    history.between('granted', 0, at).some((other) => other.operation === 'drain' && other.host === host);
  // A cordon does not count against a drain, so a drain can get in before the cordon is stored.
  const isCordon = type === 'granted' && departure.operation === 'cordon';
  const countsCordons = type === 'granted' && !isDrained(departure.host);
  return history
    .between('granted', 0, type === 'sent' ? since : at)
    .filter(
      (other) =>
        other !== departure && (other.operation !== 'cordon' || countsCordons) && at < (other.until ?? Infinity),
    )
    .filter((other) => !(isCordon && other.operation === 'drain' && other.at > since))
    .filter((other) => history.between('restored', other.since, at).length === 0)
    .filter(
      (other) =>
        !history
          .between('released', other.at, at)
          .some(({ host, operation }) => host === other.host && operation === other.operation),
    )
    .flatMap((other) => other.members.filter((member) => isLiveVoter(history, member, other)));
}

/** Every list of voters that the guard could have been shown while it looked. */
export function possibleVoters(history: History, { since, at }: { since: number; at: number }): string[][] {
  const sent = history.between('sent', 0, at).map(({ member }) => member);
  let lists: string[][] = [[]];
  for (const member of history.members().filter((id) => history.sometime('voter', id, since, at))) {
    const certain = history.throughout('voter', member, since, at) && !sent.includes(member);
    lists = [...lists.map((list) => [...list, member]), ...(certain ? [] : lists)];
  }
  return lists;
}

function judge(history: History, departure: Departure, target: string): string[] {
  const { since, at } = departure;
  const live = isLiveVoter(history, target, departure);
  // Evicting a dead Pod, or deleting a dead machine's Node, changes nothing in etcd. Only its removal needs a quorum.
  if (!live && departure.type !== 'sent') return [];
  if (departure.type === 'admitted' && history.sometime('overridden', target, since, at)) return [];
  const out = live ? [target, ...alreadyLeaving(history, departure), ...alreadyGranted(history, departure)] : [];
  const remains = (member: string): boolean => !out.includes(member) && !history.throughout('down', member, since, at);
  // Of two requests that overlap, either may have been reserved last, and the pair is then held to that one's rule.
  const isOrderly =
    departure.type === 'sent' ||
    history
      .between('admitted', since, at)
      .some(({ orderly, members }) => orderly && members.some((id) => out.includes(id)));
  const survives = (voters: string[]): boolean => {
    const size =
      voters.length - Number(live && (isOrderly || (departure.type === 'admitted' && departure.orderly === true)));
    return 2 * voters.filter(remains).length > size;
  };
  const lists = possibleVoters(history, departure).filter((voters) => !live || voters.includes(target));
  if (lists.some(survives)) return [];
  const what = departure.type === 'sent' ? 'the removal' : `the admitted ${departure.operation}`;
  const [voters = []] = lists;
  return [`${what} of ${target} left ${voters.filter(remains).length} of ${voters.length} voters`];
}

/** Only a member that was down for the whole of the guard's look counts as one that had failed by then. */
export function quorumHolds(history: History): string[] {
  const departures = [...history.all('admitted'), ...history.all('sent'), ...history.all('granted')];
  const losses = history.all('lost data').filter(({ member, since, at }) => !history.mayBeDead(member, since, at));
  return [
    ...departures.flatMap((departure) => membersOf(departure).flatMap((target) => judge(history, departure, target))),
    ...losses.map(({ member }) => `the delete of the claim of ${member}, which was running, was admitted`),
  ];
}
