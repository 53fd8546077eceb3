import type { EntryOf, History } from './history.js';

/** Less than the time between any two events, so that all the flags of one event are read together. */
const INSTANT_MS = 0.005;

function isQuorate(history: History, at: number): boolean {
  const voters = history.members().filter((member) => history.throughout('voter', member, at, at));
  return 2 * voters.filter((member) => !history.throughout('down', member, at, at)).length > voters.length;
}

/** Someone had asked for this member to go, running or not, before any advice was given. */
function wasGivenUp(history: History, member: string, before: number): boolean {
  return (
    history.between('requested', 0, before).some((entry) => entry.member === member && entry.allowHealthy) ||
    history
      .between('admitted', 0, before)
      .some(
        (entry) =>
          (entry.deliberate || history.sometime('overridden', member, entry.since, entry.at)) &&
          [...entry.members, ...(entry.optional ?? [])].includes(member),
      )
  );
}

function harmOf(history: History, steps: EntryOf<'followed'>[], end: number): string[] {
  const { since, meant } = steps[0]!;
  const after = `after "${steps.map(({ step }) => step).join('", "')}"`;
  // A member is down from the moment that it is added until it starts.
  const isNew = (entry: EntryOf<'flag'>): boolean =>
    history.all('flag').find(({ member }) => member === entry.member) === entry;
  const lost = history
    .between('flag', since, end)
    .filter(({ flag, on, member }) => flag === 'down' && on && !meant.includes(member))
    .filter((entry) => !isNew(entry))
    .filter(({ member, at }) => !history.throughout('down', member, at - 1, at) && !wasGivenUp(history, member, since));
  const changes = history.between('flag', since, end).map(({ at }) => at + INSTANT_MS);
  const quorate = [since, ...changes].map((at) => isQuorate(history, at));
  return [
    ...(quorate.some((holds, index) => !holds && quorate[index - 1]) ? [`quorum was lost ${after}`] : []),
    ...lost.map(({ member }) => `the running member ${member} was lost ${after}`),
  ];
}

/** From the first step that the operator follows until the history settles, no quorum and no running member is lost. */
export function adviceIsSafe(history: History): string[] {
  const steps = history.all('followed');
  if (!steps[0]) return [];
  // k3s and RKE2 carry out an earlier delete whenever they get to it, with no check. That is not the advice's doing.
  const { since } = steps[0];
  const late = history
    .between('removed', since, Infinity)
    .find(({ by, member }) => by === 'distribution' && wasGivenUp(history, member, since));
  return harmOf(history, steps, late ? late.at - 2 * INSTANT_MS : (history.all('settled').at(-1)?.at ?? Infinity));
}
