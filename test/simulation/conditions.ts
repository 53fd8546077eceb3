import { type Member, takesPart } from './etcd.js';
import type { Step } from './source.js';
import type { World } from './world.js';

/** What a step's condition is about: the members that its command names, by ID or by their host. */
interface Subject {
  world: World;
  members: Member[];
  /** What the pattern captured. */
  words: string[];
  /** The members that the operator set out to remove. */
  meant: string[];
  /** The operator wants a healthy etcd, and nothing else. */
  isMending: boolean;
}

const areMeant = ({ members, meant }: Subject): boolean => members.every(({ id }) => meant.includes(id));

const CONDITIONS: [RegExp, (subject: Subject) => boolean][] = [
  [/^If (\S+) hosts member (\w+)/, ({ world, words: [host, id] }) => world.etcd.on(host!).some((m) => m.id === id)],
  [
    /^If (\S+) does not host member (\w+)/,
    ({ world, words: [host, id] }) => world.etcd.on(host!).every((m) => m.id !== id),
  ],
  [/^If (\S+) hosts no member/, ({ world, words: [host] }) => world.etcd.on(host!).length === 0],
  [/^If its Node was deleted for good/, (subject) => subject.members.every(({ lost }) => lost) || areMeant(subject)],
  [/^If \S+ is to stay at/, ({ world }) => world.random.chance(0.7)],
  [/^If they are gone for good/, () => false],
  [/^If [^,]* (gone|lost) for good/, ({ members }) => members.every(({ lost }) => lost)],
  [/^If it has left for good/, ({ members }) => members.length === 0],
  [/^If the member is to stay/, ({ world, isMending }) => !isMending && world.random.chance(0.5)],
  [/^If its join has failed/, ({ members }) => members.every((member) => !takesPart(member))],
  [/^If the machine is off/, ({ members }) => members.every(({ up }) => !up)],
  [/^If the work on \S+ is over/, ({ members }) => members.every(takesPart)],
  [/^If (etcd is to shrink|it is to (leave|go))/, areMeant],
];

/** Whether a step is to be done, by the real state of the world. A condition that is not known here fails the run. */
export function applies(world: World, { text, command }: Step, meant: string[], isMending = false): boolean {
  if (!text.startsWith('If') || command === undefined) return true;
  const named = command.split(/[\s/]/);
  const members = world.etcd.members.filter(({ id, host }) => named.includes(id) || named.includes(host));
  for (const [pattern, holds] of CONDITIONS) {
    const match = pattern.exec(text);
    if (match) return holds({ world, members, words: match.slice(1), meant, isMending });
  }
  throw new Error(`The operator cannot tell whether this holds: ${text}`);
}
