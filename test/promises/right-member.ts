import type { EntryOf, History } from './history.js';

/** A look is a list, two reads and a probe, each with a deadline of seconds. */
const OLDEST_LOOK_MS = 60_000;
/** A machine that has been down this long is not rebooting. */
const REBOOT_MS = 10 * 60_000;

/** Admitted requests that concern the member. Each cancelled removal has used one up, unless a restore undid that. */
function standingRequests(history: History, { member, since, at }: EntryOf<'sent'>): EntryOf<'admitted'>[] {
  const standing = history
    .all('admitted')
    .filter((entry) => entry.operation !== 'evict' && entry.since <= at)
    .filter(({ members, optional = [], presumed = [] }) => [...members, ...optional, ...presumed].includes(member));
  const lastRestore = history.between('restored', 0, at).at(-1)?.at ?? 0;
  const cancellations = history
    .between('cancelled', lastRestore, since)
    .filter((entry) => entry.member === member && entry.intent !== 'Requested');
  for (const cancellation of new Map(cancellations.map((entry) => [entry.removal, entry])).values())
    if (standing[0] && standing[0].effectAt <= cancellation.at) standing.shift();
  return standing;
}

function intentsFor(history: History, sent: EntryOf<'sent'>) {
  const { member, at } = sent;
  const admitted = standingRequests(history, sent);
  const deletes = admitted.filter(({ members, optional }) => members.includes(member) || optional?.includes(member));
  const presumptions = admitted.filter(({ presumed }) => presumed?.includes(member));
  const isTidying = ({ automated, since }: EntryOf<'admitted'>): boolean =>
    !!automated && !history.throughout('down', member, since - REBOOT_MS, since);
  const requests = history.between('requested', 0, at).filter((entry) => entry.member === member);
  return [
    ...deletes.map((each) => ({
      at: each.effectAt,
      allowsLive: each.deliberate,
      byDelete: true,
      tidying: isTidying(each),
    })),
    ...presumptions.map((each) => ({
      at: each.effectAt,
      allowsLive: false,
      byDelete: false,
      tidying: isTidying(each),
    })),
    ...requests.map((request) => ({
      at: request.at,
      allowsLive: request.allowHealthy,
      byDelete: false,
      tidying: false,
    })),
  ];
}

function objection(history: History, sent: EntryOf<'sent'>): string | undefined {
  const { member, since, at } = sent;
  let intents = intentsFor(history, sent);
  if (intents.length === 0) return 'though nobody had asked, or the request had been cancelled';
  const restoredAt = history.between('restored', 0, since).at(-1)?.at ?? -Infinity;
  intents = intents.filter((intent) => intent.at > restoredAt);
  if (intents.length === 0) return 'on a request from before a restore';
  intents = intents.filter(({ tidying }) => !tidying);
  if (intents.length === 0) return "on a controller's tidying";
  if (at - since > OLDEST_LOOK_MS) return 'on a stale look';
  const commits = history.between('committed', 0, at).filter((entry) => entry.member === member);
  if (commits.length === 0) return 'with no reservation marked Removing';
  const standing = commits.filter((commit) => {
    const lastRestore = history.between('restored', 0, at).at(-1)?.at ?? 0;
    const cancellations = history.between('cancelled', lastRestore, Math.max(commit.at, since));
    return !cancellations.some(({ removal }) => removal === commit.removal);
  });
  if (standing.length === 0) return 'after its removal had been cancelled';
  // Once a member has left, nothing says any more whether its Node has the override.
  const hadLeft = history.between('removed', since, at).some((entry) => entry.member === member);
  if (!hadLeft && standing.every((commit) => history.throughout('overridden', member, commit.since, commit.at)))
    intents = intents.filter(({ byDelete }) => !byDelete);
  if (intents.length === 0) return 'though its Node had the override';
  if (history.mayBeDead(member, since, at)) return undefined;
  intents = intents.filter(({ allowsLive }) => allowsLive);
  if (intents.length === 0) return 'while running, on an intent for a dead machine';
  const firstLook = Math.min(...standing.map((commit) => commit.since));
  const vanishedAt = history.between('vanished', 0, firstLook).findLast((entry) => entry.member === member)?.at;
  intents = intents.filter((intent) => !intent.byDelete || intent.at > (vanishedAt ?? -Infinity));
  if (intents.length === 0) return 'while running, though its Node went with the override';
  // A replica that has not watched an intent age can date it only by comparing two clocks.
  const { intentLifetime = 0, clockSpread = 0 } = history.between('configured', 0, at).at(-1) ?? {};
  intents = intents.filter((intent) => since - intent.at <= intentLifetime + clockSpread);
  if (intents.length === 0) return 'while running, on an expired intent';
  const returned = history.throughout('returned', member, since, at);
  return returned && intents.every(({ byDelete }) => byDelete) ? 'though its Node had registered again' : undefined;
}

/** k3s and RKE2 remove the member that a deleted Node names, so there the admission is the last check. */
function isGivenAway(history: History, { member, by, host, at }: EntryOf<'removed'>): boolean {
  const cause = history.between('admitted', 0, at).findLast((entry) => entry.host === host);
  if (by !== 'distribution' || !cause || history.mayBeDead(member, cause.since, cause.at)) return false;
  const takenForDead = !cause.deliberate && !history.sometime('overridden', member, cause.since, cause.effectAt);
  return !!cause.presumed?.includes(member) || (takenForDead && cause.members.includes(member));
}

/** Every call counts, whether or not etcd carried it out. */
export function rightMember(history: History): string[] {
  const unexplained = history
    .all('removed')
    .filter(({ member, at, by }) => !by && !history.between('sent', 0, at).some((sent) => sent.member === member));
  return [
    ...history.all('sent').flatMap((sent) => {
      const why = objection(history, sent);
      return why ? [`${sent.member} was sent for removal ${why}`] : [];
    }),
    ...history
      .all('removed')
      .filter((removed) => isGivenAway(history, removed))
      .map(({ member }) => `${member} was running, and was lost with a Node that was taken for a dead machine's`),
    ...unexplained.map(({ member }) => `${member} left etcd with no recorded call`),
  ];
}
