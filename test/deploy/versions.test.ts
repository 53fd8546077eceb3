// The main scenarios, once on each row of the version table. etcd's endpoints are IP addresses, and certificates are checked.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  Authority,
  CONTROL_PLANE,
  guardAnnotations,
  httpRequest,
  nodePath,
  startLab,
  succeed,
  until,
  type Guard,
  type Lab,
  restoreGuarded,
  type GuardOptions,
} from '../lab/index.js';
import { MATRIX } from './support/matrix.js';
import { ROOT, findNode } from './support/tools.js';

test('docs/versions.md lists these rows, and no others', () => {
  const rows = readFileSync(join(ROOT, 'docs/versions.md'), 'utf8').match(/^\| 1\.\d+\.\d+ \| \S+ \| \S+ \|/gm);
  expect(rows).toEqual(MATRIX.map(({ kubernetes, etcd, node }) => `| ${kubernetes} | ${etcd} | ${node} |`));
});

describe.each(MATRIX)('Kubernetes $kubernetes, etcd $etcd, Node.js $node', ({ kubernetes, etcd, node }) => {
  let lab: Lab;
  let guard: Guard;
  let options: GuardOptions;
  const workers = ['w1'];

  beforeAll(async () => {
    lab = await startLab({ kubernetesVersion: kubernetes, etcd: { version: etcd }, workers });
    options = { node: await findNode(node), settings: { timing: { probeInterval: '500ms' } } };
    guard = await lab.installGuard(options);
  });
  beforeEach(async () => {
    await restoreGuarded(guard, options, { workers });
    await guard.untilHealthy();
    await until(
      async () => (await lab.api.list('/api/v1/nodes')).filter(({ metadata }) => metadata.finalizers).length === 3,
      'finalizers',
    );
  });
  // The guard prints nothing but log lines, and no warning of the runtime.
  afterEach(() => {
    const lines = guard.replicas[0]!.daemon!.output().trim().split('\n');
    expect(lines.filter((line) => !line.startsWith('{'))).toEqual([]);
  });
  afterAll(() => lab?.stop());

  async function expectRefused(args: string[], code: string): Promise<void> {
    expect(await lab.kubectl(args)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(code) });
  }

  test("an undrained member's delete is refused, and a worker's is not", async () => {
    await expectRefused(['delete', 'node', 'cp3'], 'NodeNotCordoned');
    await succeed(lab.kubectl(['delete', 'node', 'w1']), 'kubectl delete');
  });

  test('a role label cannot be removed, nor through the status', async () => {
    await expectRefused(['label', 'node', 'cp2', `${CONTROL_PLANE}-`], 'RoleLabelProtected');
    const reply = await lab.api.request('PATCH', `${nodePath('cp2')}/status`, {
      metadata: { labels: { [CONTROL_PLANE]: null } },
    });
    expect(reply.message).toContain('RoleLabelProtected');
  });

  test("a worker's lock is granted, or before 1.28 is refused without blaming the guard", async () => {
    expect(await lab.cli(['lock', 'w1'])).toMatchObject(
      kubernetes.startsWith('1.20.')
        ? { exitCode: 1, stderr: expect.stringMatching(/^NotGuarded: w1 is a worker.*before 1\.28.*kubectl drain w1/s) }
        : { exitCode: 0 },
    );
    expect((await lab.cli(['unlock', 'w1'])).exitCode).toBe(0);
  });

  test("with one member frozen, a healthy Node's cordon gets a warning and its delete is refused", async () => {
    lab.member('cp2').freeze();
    expect((await lab.kubectl(['cordon', 'cp3'])).stderr).toContain('QuorumAtRisk');
    await expectRefused(['delete', 'node', 'cp3'], 'QuorumAtRisk');
  });

  test("the leader's safe delete returns with its member gone, and is audited", async () => {
    await lab.etcd.moveLeader('cp3');
    await guard.untilHealthy();
    await lab.nodes.cordon('cp3');
    await succeed(lab.kubectl(['delete', 'node', 'cp3']), 'kubectl delete');
    expect(await lab.etcd.names()).toEqual(['cp1', 'cp2']);
    const audited = lab.audit().map(guardAnnotations);
    expect(audited).toContainEqual(
      expect.objectContaining({ reason: 'MemberWillBeRemoved', member: lab.member('cp3').id }),
    );
  });

  test('with the guard killed, workers, cordons and the override still work', async () => {
    await guard.kill();
    await succeed(lab.kubectl(['delete', 'node', 'w1']), 'kubectl delete');
    await lab.nodes.cordon('cp2');
    await lab.nodes.uncordon('cp2');
    const dryDelete = async (): Promise<boolean> =>
      (await lab.api.request('DELETE', `${nodePath('cp2')}?dryRun=All`)).ok;
    expect(await dryDelete()).toBe(kubernetes.startsWith('1.20.'));
    await lab.nodes.annotate('cp2', { 'etcdguard.dev/override': 'test' });
    expect(await dryDelete()).toBe(true);
  });

  test('an etcd whose certificate is not from the given CA is not trusted', async () => {
    const cacert = lab.site.write('other-ca.crt', new Authority('other').cert);
    await guard.stop();
    guard.options = { ...guard.options, args: ['--cacert', cacert] };
    const [replica] = guard.replicas;
    replica!.launch();
    await until(
      async () => /EtcdUnreachable.*certificate/.test((await httpRequest(`${replica!.metricsUrl}/readyz`)).text),
      'the cause',
    );
  });
});
