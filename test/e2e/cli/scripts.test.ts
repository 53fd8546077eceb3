import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { parse } from 'yaml';
import { ROOT } from '../../deploy/support/tools.js';
import { expectExit, jsonOf, startCli, TIMING } from '../support/operator.js';
import {
  CONTROL_PLANE,
  type CliOptions,
  type Guard,
  type Lab,
  NO_RECONFIG_CHECK,
  restoreGuarded,
  startLab,
  withoutGuard,
} from '../../lab/index.js';

const OPTIONS = { settings: { timing: TIMING } };

let lab: Lab;
let guard: Guard;

const json = async (args: string[], exitCode = 0, options?: CliOptions) =>
  jsonOf(await lab.cli([...args, '-o', 'json'], options), exitCode);

beforeAll(async () => {
  lab = await startLab({ etcd: { flags: NO_RECONFIG_CHECK } });
  guard = await lab.installGuard(OPTIONS);
});
beforeEach(() => restoreGuarded(guard, OPTIONS));
afterAll(() => lab?.stop());

describe('a command that changes things prints one document', () => {
  test('retire, as a plan, when it is done, and when it is run again', async () => {
    const about = { cluster: { context: 'lab', server: lab.apiServer.url }, nodes: ['cp3'], quorum: 'control-plane' };
    const { id } = lab.member('cp3');
    const planned = jsonOf(await lab.shell('etcd-guard retire cp3 --dry-run -o json'), 0);
    expect(planned).toMatchObject({ outcome: 'planned', ...about, memberId: id });
    expect(planned.notes.join()).toMatch(/no failure to spare.*No snapshot is known/);
    expect(await lab.etcd.ids()).toContain(id);
    const done = await lab.shell('etcd-guard retire cp3 --yes -o json');
    expect([jsonOf(done, 0), done.stderr]).toEqual([
      {
        ...planned,
        outcome: 'changed',
        removal: (await guard.removals())[0].metadata.name,
        notes: [...planned.notes, expect.stringContaining('kubeadm reset')],
      },
      expect.stringContaining('cp3 is retired'),
    ]);
    expect(await lab.etcd.ids()).not.toContain(id);
    expect(await json(['retire', 'cp3', '--yes'])).toEqual({ outcome: 'unchanged', ...about });
  });

  test('unstick and remove-member', async () => {
    const { id } = lab.member('cp3');
    await lab.powerOff('cp3');
    await guard.untilFinding('MemberUnhealthy', { message: /unreachable/ });
    for (const args of [
      ['unstick', 'cp3'],
      ['remove-member', id],
    ])
      for (const outcome of ['changed', 'unchanged']) expect(await json([...args, '--yes'])).toMatchObject({ outcome });
    expect(await lab.etcd.ids()).not.toContain(id);
  });

  test('lock, unlock and snapshot save', async () => {
    expect(await json(['lock', 'node/cp2'])).toMatchObject({ outcome: 'changed', nodes: ['cp2'] });
    expect((await json(['lock', 'cp3'], 1)).error.code).toBe('OperationInProgress');
    for (const outcome of ['changed', 'unchanged']) expect(await json(['unlock', 'cp2'])).toMatchObject({ outcome });
    const path = join(lab.site.dir, 'etcd.db');
    const { snapshot } = await json(['snapshot', 'save', path], 0, { etcd: true });
    expect(snapshot).toMatchObject({ path, bytes: readFileSync(path).length });
  });

  test('repair and cleanup', async () => {
    await withoutGuard(guard);
    await lab.nodes.label('cp2', { [CONTROL_PLANE]: null });
    expect(await json(['repair', '--yes'], 0, { etcd: true })).toMatchObject({ outcome: 'changed', nodes: ['cp2'] });
    expect(await json(['cleanup', '--yes'])).toMatchObject({ outcome: 'changed', nodes: ['cp1', 'cp2', 'cp3'] });
    expect(parse((await lab.cli(['cleanup', '-o', 'yaml'])).stdout)).toMatchObject({ outcome: 'unchanged', nodes: [] });
  });
});

test('an error is a document with a code, and keeps its exit status and its line on standard error', async () => {
  const stranger = { kubeconfig: lab.kubeconfigFor({ name: 'stranger' }) };
  const config = JSON.parse(readFileSync(lab.kubeconfig, 'utf8'));
  const users = [{ name: 'lab', user: { tokenFile: join(lab.site.dir, 'no-such-token') } }];
  const noToken = { kubeconfig: lab.site.write('no-token', JSON.stringify({ ...config, users })) };
  const nobody = { kubeconfig: lab.credentials.kubeconfig(`https://${lab.site.nextAddress()}:6443`, { token: 'x' }) };
  await lab.powerOff('cp3');
  await guard.untilFinding('MemberUnhealthy');
  const cases: [string[], CliOptions, number, string][] = [
    [['retire', 'cp2', '--yes'], {}, 1, 'QuorumAtRisk'],
    [['cleanup', '--yes'], {}, 1, 'GuardRunning'],
    [['explain', 'cp9'], {}, 2, 'NoSuchNode'],
    [['remove-member', 'cp9', '--yes'], {}, 2, 'NoSuchMember'],
    [['recover'], {}, 3, 'NoDirectAccess'],
    [['status'], noToken, 3, 'InvalidKubeconfig'],
    [['remove-member', 'cp3'], {}, 2, 'InvalidUsage'],
    [['check', 'stop', 'cp1'], stranger, 3, 'AccessDenied'],
    [['status'], nobody, 3, 'ApiServerUnavailable'],
  ];
  for (const [args, options, exitCode, code] of cases) {
    const result = await lab.cli([...args, '-o', 'json'], options);
    const { error } = jsonOf(result, exitCode);
    expect([args, error.code, result.stderr]).toEqual([args, code, expect.stringContaining(error.message)]);
  }
});

describe('status --all-contexts', () => {
  function kubeconfigWith(servers: Record<string, string>): string {
    const config = JSON.parse(readFileSync(lab.kubeconfig, 'utf8'));
    const [{ cluster }] = config.clusters;
    const clusters = Object.entries(servers).map(([name, server]) => ({ name, cluster: { ...cluster, server } }));
    const contexts = clusters.map(({ name }) => ({ name, context: { cluster: name, user: 'lab' } }));
    return lab.site.write('fleet', JSON.stringify({ ...config, clusters, contexts, 'current-context': '' }));
  }

  test('prints a healthy cluster while a dead one, listed before it, still has not answered', async () => {
    const held = new Set<{ destroy(): void }>();
    const silent = createServer((socket) => held.add(socket)).listen(0, lab.site.nextAddress());
    await once(silent, 'listening');
    const { address, port } = silent.address() as AddressInfo;
    const kubeconfig = kubeconfigWith({ dead: `https://${address}:${port}`, prod: lab.apiServer.url });
    const running = startCli(lab, ['status', '--all-contexts'], { kubeconfig });
    await running.untilPrinted(/^prod +Healthy +3\/3 +1$/m).finally(() => {
      expect(running.output()).not.toContain('dead');
      silent.close();
      for (const socket of held) socket.destroy();
    });
    expect(expectExit(await running.result, 3).stdout).toMatch(/^dead +ApiServerUnavailable +- +- +cannot reach/m);
  });

  test("keeps the kubeconfig's order in JSON, aims each fix at its context, and exits 1 on a finding", async () => {
    await lab.powerOff('cp3');
    await guard.untilFinding('MemberUnhealthy', { message: /unreachable/ });
    const kubeconfig = kubeconfigWith({ gone: `https://${lab.site.nextAddress()}:6443`, 'my prod': lab.apiServer.url });
    const { contexts } = await json(['status', '--all-contexts'], 1, { kubeconfig });
    expect(contexts).toMatchObject([
      { context: 'gone', exitCode: 3, error: { code: 'ApiServerUnavailable' } },
      { context: 'my prod', exitCode: 1, status: { worstState: 'MemberUnhealthy', healthyVoters: 2 } },
    ]);
    expect(JSON.stringify(contexts[1].status.findings)).toContain("--context 'my prod'");
  });
});

test('docs/output.schema.json is in step with the source (if not: npm run manifests)', async () => {
  const { outputSchema } = await import('../../deploy/support/output-schema.js');
  expect(JSON.parse(readFileSync(join(ROOT, 'docs/output.schema.json'), 'utf8'))).toEqual(outputSchema());
});
