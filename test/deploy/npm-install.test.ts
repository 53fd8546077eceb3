import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findProgram, runCommand, startLab, succeed, until, type Guard, type Lab } from '../lab/index.js';
import { jsonOf, TIMING } from '../e2e/support/operator.js';

const CHECKOUT = fileURLToPath(new URL('../../', import.meta.url));
const SOURCES = [
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'esbuild.config.ts',
  '.gitignore',
  'src',
  'deploy',
  'docs',
];
const NPM_TIMEOUT_MS = 480_000;

let scratch: string;
let lab: Lab;
let guard: Guard;
let packed: string[];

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

const install = (args: string[]): Promise<string> =>
  run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', ...args], scratch);

// Packing rebuilds dist/, which other tests are running, so it is done on a copy.
beforeAll(async () => {
  scratch = mkdtempSync(join(tmpdir(), 'etcd-guard-install-'));
  const copy = join(scratch, 'source');
  for (const name of SOURCES) cpSync(join(CHECKOUT, name), join(copy, name), { recursive: true });
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@localhost', '-c', 'commit.gpgsign=false'];
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    [...identity, 'commit', '-qm', 'Copy'],
  ])
    await run('git', args, copy);
  await install(['--prefix', join(scratch, 'git'), `git+file://${copy}`]);

  symlinkSync(join(CHECKOUT, 'node_modules'), join(copy, 'node_modules'));
  mkdirSync(join(copy, 'dist'));
  writeFileSync(join(copy, 'dist/left-over.js'), '');
  const [{ filename, files }] = Object.values<any>(
    JSON.parse(await run('npm', ['pack', '--json', '--foreground-scripts=false'], copy)),
  );
  packed = files.map(({ path }) => path);
  await install(['--global', '--prefix', join(scratch, 'packed'), join(copy, filename)]);
  rmSync(copy, { recursive: true });

  lab = await startLab({ machines: ['cp1'] });
  const chart = join(scratch, 'packed/lib/node_modules/etcd-guard/deploy/chart');
  guard = await lab.installGuard({ chart, settings: { timing: TIMING }, start: false });
}, 3 * NPM_TIMEOUT_MS);

afterAll(async () => {
  await lab?.stop();
  rmSync(scratch, { recursive: true, force: true });
});

test('the package holds the program, the chart and the docs, and nothing left over from a build', () => {
  expect(packed).toEqual(expect.arrayContaining(['dist/cli/main.js', 'deploy/chart/Chart.yaml', 'docs/runbooks.md']));
  expect(packed.filter((path) => /left-over|tsbuildinfo|^(src|test)\//.test(path))).toEqual([]);
});

describe.each([
  ["npm pack's file", 'packed/bin'],
  ['a git URL', 'git/node_modules/.bin'],
])('installed from %s', (_, folder) => {
  test.each(['etcd-guard', 'kubectl etcd-guard'])('%s runs serve and status', async (name) => {
    const bin = join(scratch, folder);
    expect(existsSync(join(bin, 'etcd-guard')) && realpathSync(join(bin, 'etcd-guard'))).toContain(
      realpathSync(scratch),
    );
    const env = { PATH: `${bin}:${dirname(process.execPath)}:${process.env.PATH}` };
    const [file, ...prefix] = name === 'etcd-guard' ? [join(bin, name)] : [await findProgram('kubectl'), 'etcd-guard'];
    const listen = ['--listen', new URL(guard.url).host, '--metrics-listen', `${guard.host}:0`];
    const command = guard.serveCommand(0, listen);
    const serveArgs = command.slice(command.indexOf('serve'));
    const serve = lab.site.start(`serve-${folder.slice(0, 3)}-${prefix.length}`, [file!, ...prefix, ...serveArgs], env);
    try {
      await serve.until(() => serve.output().includes('"Leading"'), 'it to lead');
      await guard.untilCalled();
      await until(async () => (await guard.quorum())?.status?.heartbeat, 'a report');
      const status = await lab.site.run(file!, [...prefix, 'status', '-o', 'json', '--kubeconfig', lab.kubeconfig], {
        env,
      });
      expect(jsonOf(status, 1)).toMatchObject({
        source: 'guard',
        members: [{ id: lab.member('cp1').id, host: 'cp1' }],
      });
    } finally {
      await serve.stop();
    }
  });
});
