import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import {
  EtcdCluster,
  nodePath,
  nodeReview,
  startLab,
  until,
  type Lab,
  NO_RECONFIG_CHECK,
  restoreMachines,
} from '../../lab/index.js';

describe('a lab', () => {
  let lab: Lab;
  beforeAll(async () => {
    lab = await startLab({ wiring: 'failover', workers: ['w1'], etcd: { flags: NO_RECONFIG_CHECK } });
    await lab.createNamespace('shop');
  });
  beforeEach(() => restoreMachines(lab, { workers: ['w1'] }));
  afterAll(() => lab?.stop());

  test('has a Node for each member, and the IDs that etcdctl prints', async () => {
    const nodes = await lab.kubectl(['get', 'nodes']);
    expect(nodes.stdout).toMatch(/cp1 +Ready +control-plane[^]*cp2[^]*cp3[^]*w1 +Ready +<none>/);
    const { stdout } = await lab.etcd.etcdctl(['member', 'list']);
    for (const { id, name } of lab.etcd.awake()) expect(stdout).toContain(`${id}, started, ${name},`);
  });

  test('enforces RBAC, and audits who asked', async () => {
    const users = {
      guest: lab.kubeconfigFor({ name: 'guest' }),
      'system:serviceaccount:shop:default': await lab.serviceAccountKubeconfig('shop', 'default'),
    };
    for (const [name, kubeconfig] of Object.entries(users)) {
      const result = await lab.kubectl(['delete', 'node', 'w1'], { kubeconfig });
      expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(`User "${name}" cannot delete`) });
      const event = await until(() => lab.audit().find(({ user }) => user.username === name), 'the audit event');
      expect(event).toMatchObject({ verb: 'delete', objectRef: { name: 'w1' }, responseStatus: { code: 403 } });
    }
  });

  test('a frozen member does not answer until it thaws, and the API server fails over', async () => {
    const [inUse, other] = lab.etcd.awake();
    await lab.etcd.moveLeader(other!);
    inUse!.freeze();
    expect(await inUse!.healthy()).toBe(false);
    await until(() => lab.nodes.label('w1', { written: 'yes' }), 'a write');
    await lab.etcd.heal();
    expect(await inUse!.healthy()).toBe(true);
  });

  test('a machine is replaced under its own name', async () => {
    const old = lab.member('cp1');
    await lab.powerOff('cp1');
    const fresh = await lab.replace('cp1');
    const ids = (await lab.etcd.list()).map(({ id }) => id);
    expect(ids).toHaveLength(3);
    expect(ids).toContain(fresh.id);
    expect(ids).not.toContain(old.id);
    expect((await lab.api.get(nodePath('cp1'))).status.addresses[0].address).toBe(fresh.address);
  });

  test('two replicas of the guard answer directly, and the API server reaches whichever is left', async () => {
    const guard = await lab.installGuard({ replicas: 2 });
    const review = nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp2'), dryRun: true });
    for (const replica of guard.replicas) {
      expect((await replica.post(review)).json.response.status.message).toMatch(/^NodeNotCordoned/);
      await until(() => replica.logs().some(({ code }) => code === 'NodeNotCordoned'), 'its log line');
    }
    for (const replica of guard.replicas) {
      await replica.kill();
      await guard.untilCalled();
      await replica.start();
    }
    await guard.stop();
    expect(await lab.cli(['reconcile', '--once'], { etcd: true })).toMatchObject({ exitCode: 0 });
  });

  test('a real controller manager runs the chosen controller', async () => {
    const pods = '/api/v1/namespaces/shop/pods';
    const spec = { containers: [{ name: 'app', image: 'app' }] };
    await lab.api.create(pods, { metadata: { name: 'finished' }, spec });
    await lab.api.create(pods, { metadata: { name: 'also-finished' }, spec });
    for (const name of ['finished', 'also-finished']) {
      await lab.api.patch(`${pods}/${name}/status`, { status: { phase: 'Succeeded' } });
    }
    await lab.startControllerManager(['podgc'], ['--terminated-pod-gc-threshold=1']);
    await until(async () => (await lab.api.list(pods)).length === 1, 'one Pod to be collected');
  });
});

describe('an etcd cluster on its own', () => {
  let etcd: EtcdCluster;
  afterEach(() => etcd?.stop());

  test('takes learners, unstarted members and an IPv6 peer, with ECDSA and a password', async () => {
    const members = [{ name: 'a', commandPrefix: ['env', 'GOMAXPROCS=1'] }];
    etcd = await EtcdCluster.start({ members, tls: 'ecdsa', password: 'secret' });
    const learner = await etcd.add({ name: 'b', ipv6Peer: true }, { learner: true });
    expect(await etcd.list()).toContainEqual(
      expect.objectContaining({ id: learner.id, learner: true, peerUrls: [expect.stringContaining('[::1]')] }),
    );
    await etcd.promote('b');
    const unstarted = await etcd.add('c', { start: false });
    expect(await etcd.list()).toContainEqual(expect.objectContaining({ id: unstarted.id, name: '', learner: false }));
    await etcd.remove('c');
    expect(await etcd.names()).toEqual(['a', 'b']);
    expect(await etcd.etcdctl(['auth', 'disable'])).toMatchObject({ exitCode: 0 });
  });

  test('the writer notices a lost quorum, and its return', async () => {
    etcd = await EtcdCluster.start({ members: ['a', 'b'], tls: false });
    const writer = etcd.startWriter({ timeoutMs: 500 });
    await until(() => writer.report.writes > 0, 'a write');
    await etcd.member('b').kill();
    await until(() => writer.report.failures.length > 0, 'a failed write');
    const { writes } = writer.report;
    await etcd.heal();
    await until(() => writer.report.writes > writes, 'writes to resume');
    expect((await writer.stop()).longestStallMs).toBeGreaterThan(0);
  });
});

test.each(['SIGINT', 'SIGKILL'] as const)('nothing outlives a script that gets %s', async (signal) => {
  const script = `
    const { EtcdCluster } = await import(${JSON.stringify(new URL('../../lab/index.ts', import.meta.url).href)});
    const etcd = await EtcdCluster.start({ members: ['a'], tls: false });
    etcd.member('a').freeze();
    console.log(JSON.stringify({ pid: etcd.member('a').daemon.pid, dir: etcd.site.dir }));`;
  const child = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', script], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const { pid, dir } = JSON.parse(String(await once(child.stdout, 'data')));
  // A zombie has no executable.
  const leftovers = (): string[] => [`/proc/${pid}/exe`, dir].filter((path) => existsSync(path));
  const before = leftovers();
  child.kill(signal);
  expect(before).toHaveLength(2);
  await until(() => leftovers().length === 0, 'the member and its data to go');
});
