import { cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runCommand, succeed } from '../../lab/index.js';
import { ROOT } from './tools.js';

const SOURCES = [
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'esbuild.config.ts',
  '.gitignore',
  'CHANGELOG.md',
  'README.md',
  'certs',
  'src',
  'deploy',
  'docs',
];

export const NPM_TIMEOUT_MS = 480_000;
export const INSTALLS = [
  { source: "npm pack's file", prefix: 'packed' },
  { source: 'a git URL', prefix: 'git' },
];

/** With the user's own npm settings, but none of what `npm test` says about this checkout. */
function run(file: string, args: string[], cwd: string): Promise<string> {
  const foreign = /^(GIT_|npm_(package|lifecycle)_|npm_config_(local_|global_)?prefix$|NODE_ENV$)/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !foreign.test(name)));
  env.PATH = env
    .PATH!.split(':')
    .filter((folder) => !folder.endsWith('node_modules/.bin'))
    .join(':');
  return succeed(runCommand(file, args, { cwd, env, timeoutMs: NPM_TIMEOUT_MS }), `${file} ${args.join(' ')}`);
}

/**
 * Makes each of `INSTALLS` under `scratch`, and gives the names of the packed files. Packing rebuilds dist/, which other
 * tests are running, so it is done on a copy.
 */
export async function installWithNpm(scratch: string): Promise<string[]> {
  const install = (args: string[]): Promise<string> =>
    run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', ...args], scratch);
  const copy = join(scratch, 'source');
  for (const name of SOURCES) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@localhost', '-c', 'commit.gpgsign=false'];
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    [...identity, 'commit', '-qm', 'Copy'],
  ])
    await run('git', args, copy);
  await install(['--prefix', join(scratch, 'git'), `git+file://${copy}`]);

  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  mkdirSync(join(copy, 'dist'));
  writeFileSync(join(copy, 'dist/left-over.js'), '');
  const [{ filename, files }] = Object.values<any>(
    JSON.parse(await run('npm', ['pack', '--json', '--foreground-scripts=false'], copy)),
  );
  await install(['--global', '--prefix', join(scratch, 'packed'), join(copy, filename)]);
  rmSync(copy, { recursive: true });
  return files.map(({ path }) => path);
}

/** The blocks that a folder takes on disk, in millions of bytes. */
export async function megabytesIn(folder: string): Promise<number> {
  return parseInt(await run('du', ['--summarize', '--block-size=1', '.'], folder)) / 1e6;
}
