import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { createProgram, run } from '../../src/cli/program.js';
import { parseSettings } from '../../src/config/config-file.js';
import { FINDING_CODES } from '../../src/core/findings/finding.js';
import * as names from '../../src/core/names.js';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
const read = (path: string): string => readFileSync(join(ROOT, path), 'utf8');

/** A process with no kubeconfig, so that no command gets as far as a connection. */
async function invoke(...args: string[]) {
  const printed = { stdout: '', stderr: '' };
  const stream = (name: keyof typeof printed) => ({ write: (text: string) => (printed[name] += text) });
  const context: any = {
    env: { KUBECONFIG: join(ROOT, 'no-such-file') },
    stdin: {},
    stdout: stream('stdout'),
    stderr: stream('stderr'),
    signal: new AbortController().signal,
  };
  return { exitCode: await run(args, context), ...printed };
}

const { commands } = createProgram({} as any, () => undefined);

describe('--help', () => {
  const connecting = commands.map((command) => command.name()).filter((name) => name !== 'completion');
  test.each(connecting)('of %s has examples, and they parse', async (name) => {
    const { exitCode, stdout } = await invoke(name, '--help');
    expect(exitCode).toBe(0);
    const examples = [...stdout.matchAll(/^ {2}etcd-guard ([^|&\n]*)/gm)].map(([, line]) => line!.trim().split(' '));
    expect(examples.length).toBeGreaterThan(0);
    for (const example of examples)
      expect((await invoke(...example)).stderr).toMatch(
        /no file of KUBECONFIG|cannot read the config file|needs a direct way/,
      );
  });

  test('loads no library but the parser', () => {
    const [files, libraries] = [new Set([join(ROOT, 'src/cli/main.ts')]), new Set<string>()];
    for (const file of files)
      for (const [, target] of readFileSync(file, 'utf8').matchAll(/^import (?!type )[^;]*?'([^']+)';/gm)) {
        if (target!.startsWith('.')) files.add(join(dirname(file), target!.replace(/js$/, 'ts')));
        else if (!target!.startsWith('node:')) libraries.add(target!);
      }
    expect([...libraries]).toEqual(['commander']);
  });
});

test.each([
  [['staus'], 'Did you mean status?'],
  [['status', '--wach'], 'Did you mean --watch?'],
  [['status', '-o', 'xml'], 'Allowed choices are'],
  [['status', '--endpoints', 'cp1'], 'expected an etcd endpoint'],
  [['status', '--system', 'talos'], 'system:'],
  [['check', 'reboot', 'cp1'], 'Allowed choices are delete, stop'],
  [['check', 'cp1'], 'For example:  etcd-guard check delete cp2'],
  [['--context', 'prod', 'status'], 'Flags follow the command'],
  [['check', 'stop'], "missing required argument 'node'"],
  [['check', 'stop', 'cp1', '--wait', '10'], 'a duration with a unit'],
  [['retire', 'cp1', 'cp2'], 'too many arguments'],
  [['retire', '../pods'], "is not a Node's name"],
  [['retire', 'cp1', '--context', ''], '--context is empty'],
  [['explain', 'cp1\u001b[2J'], "is not a Node's name"],
  [['remove-member', ' '], 'MEMBER is empty'],
])('%j is wrong usage, told on stderr alone', async (args, cause) => {
  const { exitCode, stdout, stderr } = await invoke(...args);
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: '' });
  expect(stderr).toContain(cause);
  expect(stderr).not.toContain('\u001b');
});

test.each([
  [['staus', '-o', 'json'], 'InvalidUsage', "unknown command 'staus'"],
  [['check', 'stop', '-ojson'], 'InvalidUsage', "missing required argument 'node'"],
  [['retire', '../pods', '--output=json'], 'InvalidUsage', "is not a Node's name"],
  [['status', '--all-contexts', '--watch', '-o', 'json'], 'InvalidUsage', 'cannot be used with'],
  [['status', '-n=', '-o=json'], 'InvalidUsage', '--namespace is empty'],
  [['status', '--all-contexts', '-o=json'], 'InvalidKubeconfig', 'no file of KUBECONFIG'],
  [['lock', 'cp1', '--output', 'yaml'], 'InvalidKubeconfig', 'no file of KUBECONFIG'],
])('%j is wrong usage, told on stdout in that format too', async (args, code, cause) => {
  const { exitCode, stdout, stderr } = await invoke(...args);
  expect(parse(stdout)).toEqual({ error: { code, message: expect.stringContaining(cause) } });
  expect({ exitCode, stderr }).toEqual({ exitCode: 2, stderr: expect.stringContaining(cause) });
});

describe('the reference', () => {
  const reference = read('docs/reference.md');
  const absent = (words: Iterable<string>): string[] =>
    [...new Set(words)].filter(
      (word) => !new RegExp(`\`(?:[^\`\\n]*[ ])?${word.replace(/[.[\]]/g, '\\$&')}[\` :]`).test(reference),
    );
  const source = (readdirSync(join(ROOT, 'src'), { recursive: true }) as string[])
    .filter((path) => path.endsWith('.ts'))
    .map((path) => read(`src/${path}`))
    .join('\n');
  const captured = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, word]) => word!);

  test('has every command and flag', () => {
    expect(
      absent(commands.flatMap((command) => [command.name(), ...command.options.map(({ long }) => long!)])),
    ).toEqual([]);
  });

  test('has every setting', () => {
    const keysOf = (value: any, path: string): string[] => {
      if (Array.isArray(value)) return typeof value[0] === 'object' ? keysOf(value[0], `${path}[]`) : [path];
      if (typeof value !== 'object') return [path];
      return Object.entries(value).flatMap(([key, entry]) => keysOf(entry, path ? `${path}.${key}` : key));
    };
    const everything = {
      ...parse(read('deploy/chart/values.yaml')),
      statefulSets: [{ namespace: 'a', name: 'b', auth: { secretName: 'c' }, tls: { secretName: 'd' } }],
    };
    const derived = 'policy.takesSnapshots';
    expect(absent(keysOf(parseSettings(everything, ''), ''))).toEqual([derived]);
  });

  test('has every code, label and annotation', () => {
    const codes = [
      ...FINDING_CODES,
      ...captured(read('src/core/verdict.ts') + read('src/doctor/check-result.ts'), /'([A-Z]\w+)'/g),
      ...captured(source, /(?:code: |code: \w+ \? |\b(?:cancelled|refusal)\(\s*)'([A-Z]\w+)'/g),
      ...captured(read('src/cli/failure.ts') + read('src/core/conditions.ts'), /'([A-Z][a-z]+[A-Z]\w+)'/g),
      ...captured(source, /'(?:Normal|Warning)',\s*'([A-Z]\w+)'/g),
      ...captured(source, /waiting\(\s*claim,\s*'([A-Z]\w+)',/g),
      ...captured(source, /['`](?!VolumeAttachments)([A-Z][a-z]+[A-Z]\w+): /g),
    ];
    expect(codes.length).toBeGreaterThan(100);
    const marks = Object.values(names).filter((name) => typeof name === 'string' && name.startsWith('etcdguard.dev/'));
    expect(absent([...codes, ...(marks as string[])])).toEqual([]);
  });
});
