import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { findProgram, startLab, until, type Guard, type Lab } from '../lab/index.js';
import { jsonOf, TIMING } from '../e2e/support/operator.js';
import { INSTALLS, installWithNpm, megabytesIn, NPM_TIMEOUT_MS } from './support/npm-install.js';

let scratch: string;
let lab: Lab;
let guard: Guard;
let packed: string[];

beforeAll(async () => {
  scratch = mkdtempSync(join(tmpdir(), 'etcd-guard-install-'));
  packed = await installWithNpm(scratch);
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

test.each(INSTALLS)('an install from $source puts 10 MB or less on disk', async ({ prefix }) => {
  expect(await megabytesIn(join(scratch, prefix))).toBeLessThanOrEqual(10);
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
