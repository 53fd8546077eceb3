import { type ApiReply, type Guard, type Lab, startLab, until } from '../../lab/index.js';
import { parseJson } from '../../lab/http.js';
import { Bitnami, type BitnamiOptions } from '../../lab/stand-ins/index.js';
import { expectExit } from '../support/operator.js';
import { deleteNode, patchNode, QUICK } from '../support/steps.js';
import { SLOW_MS } from '../support/control-plane.js';
import { alarmsOf, callLeader, corrupt } from '../support/damage.js';

// The guard is told of a StatefulSet `db` in each of these. A test installs the one that it needs.
const NAMESPACES = ['slow', 'corrupt', 'crowded', 'unused-a', 'unused-b'];
let lab: Lab;
let guard: Guard;
let db: Bitnami | undefined;

beforeAll(async () => {
  lab = await startLab({ machines: ['cp1'], workers: ['w1', 'w2', 'w3', 'w4'] });
  for (const namespace of NAMESPACES) await lab.createNamespace(namespace);
  const statefulSets = NAMESPACES.map((namespace) => ({ namespace, name: 'db' }));
  guard = await lab.installGuard({ settings: { statefulSets, timing: { ...QUICK, probeInterval: '500ms' } } });
});
afterEach(() => db?.stop());
afterAll(() => lab?.stop());

async function install(namespace: string, options: BitnamiOptions): Promise<Bitnami> {
  db = await Bitnami.install(lab, { namespace, name: 'db', password: false, placement: ['w4'], ...options });
  await guard.untilHealthy(3, db.quorum);
  return db;
}

function evict({ podsPath }: Bitnami, name: string): Promise<ApiReply> {
  const apiVersion = lab.kubernetesVersion.startsWith('1.20.') ? 'policy/v1beta1' : 'policy/v1';
  return lab.api.request('POST', `${podsPath}/${name}/eviction`, { apiVersion, kind: 'Eviction', metadata: { name } });
}

test('with one member down, a slow one cannot be evicted', async () => {
  const set = await install('slow', { member: { relayed: true } });
  await set.etcd.moveLeader('db-2');
  set.holdsStarts = true;
  await set.etcd.member('db-0').kill();
  await lab.api.patch(`${set.podsPath}/db-0/status`, { status: { conditions: [{ type: 'Ready', status: 'False' }] } });
  set.etcd.member('db-1').setLatency(SLOW_MS);

  expect(await evict(set, 'db-1')).toMatchObject({ status: 429, message: expect.stringContaining('QuorumAtRisk') });
  expect((await set.pod('db-1')).metadata.deletionTimestamp).toBeUndefined();
  expect(await callLeader(set.etcd, 'kv/put', { key: btoa('still'), value: btoa('quorate') })).toHaveProperty('header');
});

test("with a follower's db file corrupt, no sound member can be evicted, and the alarm is explained", async () => {
  const set = await install('corrupt', { member: { flags: ['--experimental-corrupt-check-time=1s'] } });
  await set.etcd.moveLeader('db-0');
  set.holdsStarts = true;
  await corrupt(set.etcd, set.etcd.member('db-2'));
  set.holdsStarts = false;
  await until(async () => (await alarmsOf(set.etcd)).some(({ alarm }) => alarm === 'CORRUPT'), 'etcd to notice');

  const finding = await guard.untilFinding('EtcdAlarm', { quorum: set.quorum, message: /CORRUPT/ });
  expect(JSON.stringify(finding)).not.toMatch(/member 0\b/);
  expect(finding.fix).not.toEqual([]);
  for (const sound of ['db-0', 'db-1'])
    expect(await evict(set, sound)).toMatchObject({
      status: 429,
      message: expect.stringMatching(/EtcdAlarm[^]*CORRUPT/),
    });
  expect(set.stops).toEqual([]);
  expect(expectExit(await lab.cli(['status', '--quorum', set.quorum]), 1).stdout).toContain('CORRUPT');
});

test('a worker that holds two of three Pods is not safe to stop, and every answer names that etcd', async () => {
  const { quorum } = await install('crowded', { placement: ['w1', 'w1', 'w2'] });
  const questions = ['check stop w1', 'check delete w1', 'explain w1', 'check stop w2', 'check stop w3'];
  const [stop, remove, explain, holdsOne, holdsNone] = await Promise.all(
    questions.map((line) => lab.cli(line.split(' '))),
  );
  expect(expectExit(stop, 1).stdout).toContain(quorum);
  expect(expectExit(remove, 1).stdout).toContain(quorum);
  expect(explain.stdout).toContain(quorum);
  expectExit(holdsOne, 0);
  expectExit(holdsNone, 0);

  // The drain is how the Pods get off, so neither is refused.
  const warned = { ok: true, warnings: expect.arrayContaining([expect.stringContaining(quorum)]) };
  expect(await patchNode(lab, 'w1', { spec: { unschedulable: true } })).toMatchObject(warned);
  expect(await deleteNode(lab, 'w1')).toMatchObject(warned);
});

test('with five StatefulSets, every line of the log is JSON', async () => {
  for (const namespace of NAMESPACES) await until(() => guard.quorum(`${namespace}.db`), `a pass over ${namespace}`);
  const lines = guard.replicas[0].daemon!.output().split('\n').slice(0, -1);
  expect(lines).not.toEqual([]);
  expect(lines.filter((line) => typeof parseJson(line) !== 'object')).toEqual([]);
});
