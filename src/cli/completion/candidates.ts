import type { Command, Option } from 'commander';
import { CONTROL_PLANE_QUORUM } from '../../core/names.js';
import { SYSTEM_NAMES } from '../../core/profiles/detection.js';
import { plain } from '../../core/wording/text.js';
import { systemClock } from '../../runtime/clock.js';
import type { Context } from '../context.js';
import { FILES } from './scripts.js';

/** A cluster that does not answer must not hang the shell. */
const TIMEOUT_MS = 2000;

interface Typed {
  values: Record<string, string | undefined>;
  operands: string[];
  /** The last word is this option's value. */
  awaiting?: Option;
}

const optionNamed = ({ options }: Command, flag: string): Option | undefined =>
  options.find(({ long, short }) => flag === long || flag === short);

/** Never fails: a line that is being typed is seldom valid. */
function readTyped(command: Command, words: string[], { env }: Context): Typed {
  const values = Object.fromEntries(
    command.options.map((option) => [option.attributeName(), env[option.envVar ?? '']]),
  );
  const typed: Typed = { values, operands: [] };
  for (const word of words.flatMap((each) => /^(--[^=]+)=(.*)/s.exec(each)?.slice(1) ?? each)) {
    const { awaiting } = typed;
    const option = optionNamed(command, word);
    if (awaiting) values[awaiting.attributeName()] = word;
    else if (!word.startsWith('-')) typed.operands.push(word);
    typed.awaiting = !awaiting && option?.required ? option : undefined;
  }
  return typed;
}

/** By the name of an option or an argument. No credential plugin gets the terminal. */
async function namesOf(kind: string | undefined, { values }: Typed, { env }: Context): Promise<string[]> {
  if (kind === 'system') return [...SYSTEM_NAMES];
  if (kind === 'context') return (await import('../../kube/kubeconfig.js')).contextNames(values, { env });
  if (kind !== 'node' && kind !== 'member' && kind !== 'quorum') return [];
  const { nodes, quorums } = (await import('../../observe/connect.js')).connectCluster(values, { env });
  if (kind === 'node') return nodes.list().then(() => nodes.names());
  if (kind === 'quorum') return (await quorums.list()).valid.map(({ name }) => name);
  const members = (await quorums.read(values.quorum ?? CONTROL_PLANE_QUORUM))?.report?.members ?? [];
  return members.flatMap(({ id, name }) => [id, name]);
}

async function candidatesFor(program: Command, words: string[], context: Context): Promise<string[]> {
  const [name, ...rest] = words.slice(0, -1);
  const word = words.at(-1) ?? '';
  if (name === undefined || name === 'help') return program.commands.map((command) => command.name());
  const command = program.commands.find((each) => each.name() === name);
  if (!command) return [];
  const [prefix = '', flag] = /^(--[^=]+)=/.exec(word) ?? [];
  const typed = readTyped(command, flag === undefined ? rest : [...rest, flag], context);
  if (!typed.awaiting && word.startsWith('-')) return [...command.options.flatMap(({ long }) => long ?? []), '--help'];
  const slot = typed.awaiting ?? command.registeredArguments[typed.operands.length];
  if (slot?.name() === 'file' || /<(file|dir)>/.test(typed.awaiting?.flags ?? '')) return [FILES];
  return (slot?.argChoices ?? (await namesOf(slot?.name(), typed, context))).map((each) => prefix + each);
}

export async function complete(program: Command, words: string[], context: Context): Promise<void> {
  const finished = new AbortController();
  const candidates = await Promise.race([
    candidatesFor(program, words, context).catch(() => []),
    systemClock.sleep(TIMEOUT_MS, finished.signal).then(() => []),
  ]);
  finished.abort();
  for (const each of candidates)
    if (each === FILES || (each !== '' && each === plain(each) && each.startsWith(words.at(-1) ?? '')))
      context.stdout.write(`${each}\n`);
}
