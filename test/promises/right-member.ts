import type { EntryOf, History } from './history.js';

/** A look is a list, two reads and a probe, each with a deadline of seconds. */
const OLDEST_LOOK_MS = 60_000;

function intentsFor(history: History, { member, at }: EntryOf<'sent'>) {
  const deletes = history
    .all('admitted')
    .filter((entry) => entry.operation === 'delete' && entry.members.includes(member) && entry.since <= at);
  const requests = history.between('requested', 0, at).filter((entry) => entry.member === member);
  return [
    ...deletes.map(({ effectAt, deliberate }) => ({ at: effectAt, allowsLive: deliberate, byDelete: true })),
    ...requests.map((request) => ({ at: request.at, allowsLive: request.allowHealthy, byDelete: false })),
  ];
}

function objection(history: History, sent: EntryOf<'sent'>): string | undefined {
  const { member, since, at } = sent;
  let intents = intentsFor(history, sent);
  if (intents.length === 0) return 'though nobody had asked';
  if (at - since > OLDEST_LOOK_MS) return 'on a stale look';
  const commits = history.between('committed', 0, at).filter((entry) => entry.member === member);
  if (commits.length === 0) return 'with no reservation marked Removing';
  const standing = commits.filter((commit) => {
    const lastRestore = history.between('restored', 0, at).at(-1)?.at ?? 0;
    const cancellations = history.between('cancelled', lastRestore, Math.max(commit.at, since));
    return !cancellations.some(({ removal }) => removal === commit.removal);
  });
  if (standing.length === 0) return 'after its removal had been cancelled';
  if (standing.every((commit) => history.throughout('overridden', member, commit.since, commit.at)))
    intents = intents.filter(({ byDelete }) => !byDelete);
  if (intents.length === 0) return 'though its Node had the override';
  if (history.mayBeDead(member, since, at)) return undefined;
  intents = intents.filter(({ allowsLive }) => allowsLive);
  if (intents.length === 0) return 'while running, on an intent for a dead machine';
  const lifetime = history.between('configured', 0, at).at(-1)?.intentLifetime ?? 0;
  intents = intents.filter((intent) => since - intent.at <= lifetime);
  if (intents.length === 0) return 'while running, on an expired intent';
  const returned = history.throughout('returned', member, since, at);
  return returned && intents.every(({ byDelete }) => byDelete) ? 'though its Node had registered again' : undefined;
}

/** Every call counts, whether or not etcd carried it out. */
export function rightMember(history: History): string[] {
  const unexplained = history
    .all('removed')
    .filter(({ member, at }) => !history.between('sent', 0, at).some((sent) => sent.member === member));
  return [
    ...history.all('sent').flatMap((sent) => {
      const why = objection(history, sent);
      return why ? [`${sent.member} was sent for removal ${why}`] : [];
    }),
    ...unexplained.map(({ member }) => `${member} left etcd with no recorded call`),
  ];
}
