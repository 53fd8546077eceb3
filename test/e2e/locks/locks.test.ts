import { expectDone } from '../support/expectations.js';
import { type Guard, type Lab, nodePath, nodeReview, restoreGuarded, startLab, until } from '../../lab/index.js';
import { Bitnami } from '../../lab/stand-ins/index.js';
import { auditEvents, INTERN, json, LOCK, refusalOfCordon, TIMING } from '../support/policy.js';

const MACHINES = ['cp1', 'cp2', 'cp3'];
// With no taints, so that a Pod can be on cp3.
const LAYOUT = { machines: MACHINES.map((name) => ({ name, node: { taints: [] } })), workers: ['w1', 'w2'] };

let lab: Lab;
let guard: Guard;
let db: Bitnami;

const lock = (...args: string[]) => lab.cli(['lock', ...args]);
const held = async (quorum?: string): Promise<string[]> =>
  ((await guard.quorum(quorum)).status.reservations ?? []).map(({ object }: any) => object.name);

async function under(settings: object = {}): Promise<void> {
  for (const name of await lab.nodes.names()) await lab.nodes.annotate(name, { [LOCK]: null });
  const options = {
    replicas: 2,
    settings: { timing: TIMING, statefulSets: [db.settings], policy: { refuseUnsafeCordon: true }, ...settings },
  };
  await restoreGuarded(guard, options, LAYOUT);
  await guard.untilHealthy(3, db.quorum);
}

beforeAll(async () => {
  lab = await startLab(LAYOUT);
  db = await Bitnami.install(lab, { password: false, placement: ['w1', 'w1', 'cp3'] });
  guard = await lab.installGuard({ replicas: 2, start: false });
});
afterAll(() => lab?.stop());

test('of three cordons at once, on two replicas, exactly one passes, every time', async () => {
  await under();
  for (let round = 0; round < 10; round++) {
    const replies = await Promise.all(
      MACHINES.map((name) => lab.api.request('PATCH', nodePath(name), { spec: { unschedulable: true } })),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 403, 403]);
    await lab.nodes.uncordon(MACHINES[replies.findIndex(({ ok }) => ok)]!);
  }
  await guard.untilHealthy();
});

test('of two locks at once one is granted, and the other gets its turn at the unlock', async () => {
  await under();
  const names = ['cp1', 'cp2'];
  const results = await Promise.all(names.map((name) => lock(name)));
  expect(results.map(({ exitCode }) => exitCode).sort()).toEqual([0, 1]);
  const [first, second] = results[0]!.exitCode === 0 ? names : names.toReversed();
  expect((await lab.etcd.leader()).name).not.toBe(first);
  expect(await refusalOfCordon(lab, second!)).toMatch(/^OperationInProgress/);
  expect((await json(lab, ['status'])).locks).toMatchObject([{ node: first, user: 'kubernetes-admin' }]);

  const waiting = lock(second!, '--wait', '2m');
  expectDone(await lab.cli(['unlock', first!]));
  expectDone(await waiting);
  expect(await held()).toEqual([second]);
  expect([await guard.removals(), await lab.etcd.names()]).toEqual([[], MACHINES]);
});

test('a waiting lock outlasts an API server that forbids everything, as one does while it starts', async () => {
  await under();
  let told = '';
  const waiting = lab.cli(['lock', 'cp2', '--wait', '2m'], {
    kubeconfig: lab.kubeconfigFor({ name: 'late', groups: [] }),
    onSpawn: (child) => child.stderr!.on('data', (text) => (told += text)),
  });
  await until(() => told.includes('is forbidden'), 'the first refusal');
  expectDone(await lab.kubectl(['create', 'clusterrolebinding', 'late', '--clusterrole=cluster-admin', '--user=late']));
  expectDone(await waiting);
  expect(await held()).toEqual(['cp2']);
});

test('a lock moves leadership away, in every etcd on the Node', async () => {
  await under();
  await lab.etcd.moveLeader('cp3');
  await db.etcd.moveLeader('etcd-2');
  expect(await lock('cp3')).toMatchObject({ exitCode: 0, stderr: '' });
  expect([(await lab.etcd.leader()).name, (await db.etcd.leader()).name]).toEqual([
    expect.not.stringMatching('cp3'),
    expect.not.stringMatching('etcd-2'),
  ]);
  expect([await held(), await held(db.quorum)]).toEqual([['cp3'], ['cp3']]);
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'etcd-0' } };
  expect((await lab.api.request('POST', `${db.podsPath}/etcd-0/eviction`, eviction)).status).toBe(429);
});

test('a lock is in every etcd or in none, and a Node with too much of a StatefulSet is to be drained first', async () => {
  await under();
  expect(await lock('w1')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Drain w1 first') });
  db.holdsStarts = true;
  await db.etcd.member('etcd-0').kill();
  const refused = await lock('cp3');
  db.holdsStarts = false;
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('shop.etcd') });
  expect([await held(), (await lab.nodes.find('cp3')).metadata.annotations?.[LOCK]]).toEqual([[], undefined]);
  expect(await lock('w2')).toMatchObject({ exitCode: 0 });
});

test('a renewal checks quorum again, and a refused one leaves the lock as it was', async () => {
  await under();
  expectDone(await lock('cp2', '--ttl', '1h'));
  expectDone(await lock('cp2', '--ttl', '2h'));
  await until(async () => (await held()).join() === 'cp2', 'the first lock to give way');
  await lab.member('cp3').kill();
  expect(await lock('cp2')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('QuorumAtRisk') });
  expect([await held(), (await lab.nodes.find('cp2')).metadata.annotations[LOCK]]).toEqual([
    ['cp2'],
    expect.stringContaining(' 7200s'),
  ]);
});

test("a lock in place of another user's says so, and history keeps each reason", async () => {
  await under();
  expectDone(await lock('cp2', '--reason', 'kernel'));
  expectDone(await lock('cp2', '--reason', 'disk'));
  const other = await lab.cli(['lock', 'cp2'], { kubeconfig: lab.kubeconfigFor(INTERN) });
  expect(other.stdout).toContain('in place of the lock of kubernetes-admin');
  await until(async () => {
    const { stdout } = await lab.cli(['history', 'cp2']);
    return ['"kernel"', '"disk"', 'in place of'].every((text) => stdout.includes(text));
  }, 'the Events');
});

test('a lock lapses at its time limit', async () => {
  await under();
  expectDone(await lock('cp2', '--ttl', '2s'));
  expectDone(await lock('cp1', '--wait', '1m'));
  expect((await lab.nodes.find('cp2')).metadata.annotations?.[LOCK]).toBeUndefined();
  await until(async () => (await auditEvents(lab)).some(({ reason }) => reason === 'LockExpired'), 'the Event');
});

test('a review that no API server sent ends no lock', async () => {
  await under();
  expectDone(await lock('cp2'));
  const oldObject = await lab.nodes.find('cp2');
  for (const annotations of [{}, { [LOCK]: 'abcdef01 1s' }]) {
    const object = { ...oldObject, metadata: { ...oldObject.metadata, annotations } };
    expect((await guard.replicas[0]!.post(nodeReview({ operation: 'UPDATE', object, oldObject }))).status).toBe(200);
  }
  await lab.nodes.label('cp2', { changed: 'yes' });
  await until(async () => (await held()).join() === 'cp2', 'the forged hold to end');
  expect(await lock('cp1')).toMatchObject({ exitCode: 1 });
});

test('with the guard dead, or in warn mode, lock fails and cordons still work', async () => {
  await under();
  await guard.kill();
  expect(await lock('cp2')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('GuardNotRunning') });
  expect((await lab.nodes.find('cp2')).metadata.annotations?.[LOCK]).toBeUndefined();
  expect(await lab.api.request('PATCH', nodePath('cp2'), { spec: { unschedulable: true } })).toMatchObject({
    ok: true,
  });
  await under({ mode: 'warn' });
  expect(await lock('cp2', '--wait', '1h')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('WarnMode') });
  expect(await held()).toEqual([]);
});
