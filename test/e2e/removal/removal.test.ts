import {
  type Guard,
  type Lab,
  MASTER,
  nodeReview,
  startLab,
  until,
  restoreGuarded,
  withoutGuard,
} from '../../lab/index.js';
import {
  deleteNode,
  FINALIZER,
  OVERRIDE,
  patchNode,
  QUICK,
  reservationsOf,
  untilGuarded,
  untilRemoval,
} from '../support/steps.js';

const NODES = ['masternode1', 'masternode2', 'masternode3'];
const [, TWO, THREE] = NODES;
const machine = (name: string) => ({
  name,
  member: { name: name.replace('node', 'Node') },
  node: { labels: { [MASTER]: '' } },
});
const LAYOUT = { machines: NODES.map(machine) };
const OPTIONS = { replicas: 2, settings: { timing: QUICK } };
let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab(LAYOUT);
  guard = await lab.installGuard(OPTIONS);
});
afterAll(() => lab?.stop());

beforeEach(async () => {
  await restoreGuarded(guard, OPTIONS, LAYOUT);
  await untilGuarded(guard, NODES);
});

const review = async (replica: number, name: string) =>
  JSON.parse(
    (await guard.replicas[replica].post(nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find(name) })))
      .text,
  ).response;

/** Leaves an admitted delete that no companion has seen yet. */
async function deleteWhileNobodyRemoves(name: string): Promise<void> {
  await lab.nodes.cordon(name);
  expect((await review(0, name)).allowed).toBe(true);
  await withoutGuard(guard);
  expect((await deleteNode(lab, name)).status).toBe(200);
  await guard.applyChart();
}

test('members named with capitals, Nodes with only the master label: the delete returns with the member gone', async () => {
  const { id } = lab.member(THREE);
  await guard.untilHealthy();
  expect((await guard.quorum()).status).toMatchObject({ state: 'Healthy', findings: [] });
  expect((await lab.kubectl(['drain', THREE])).exitCode).toBe(0);
  expect((await lab.kubectl(['delete', 'node', THREE])).exitCode).toBe(0);
  expect(await lab.etcd.names()).toEqual(['masterNode1', 'masterNode2']);
  expect((await lab.kubectl(['get', 'etcdmemberremovals'])).stdout).toMatch(
    new RegExp(`${id} +${THREE} +Succeeded +MemberRemoved +kubernetes-admin`),
  );
  await until(
    async () =>
      (await lab.api.list('/api/v1/namespaces/default/events')).some(
        ({ reason, message }) => reason === 'MemberRemoved' && message.includes(id),
      ),
    'the Event',
  );

  await lab.nodes.cordon(TWO);
  expect((await deleteNode(lab, TWO)).message).toMatch(/QuorumAtRisk.*1 of 2[^]*etcd-guard retire masternode2/);
});

test("the leader's Node: leadership moves first, and a replacement can join", async () => {
  const { id } = lab.member(TWO);
  const earlier = guard.replicas.map((replica) => replica.logs().length);
  await lab.etcd.moveLeader(lab.member(TWO));
  await lab.nodes.cordon(TWO);
  expect((await lab.kubectl(['delete', 'node', TWO])).exitCode).toBe(0);
  // Log lines are written in the background.
  const steps = await until(() => {
    const codes = guard.replicas
      .flatMap((replica) => replica.logs().slice(earlier[replica.index]))
      .flatMap(({ code, member, removal, to }) => (member === id && (removal ?? to) ? code : []));
    return codes.includes('MemberRemoved') && codes;
  }, 'the removal to be logged');
  expect(steps[0]).toBe('LeaderMoved');
  await lab.addMachine(machine(TWO));
  await untilGuarded(guard, NODES);
  expect(await lab.etcd.names()).toEqual(['masterNode1', 'masterNode2', 'masterNode3']);
});

test('Quorum holds: of two deletes at once, on different replicas, exactly one is admitted', async () => {
  for (const name of [TWO, THREE]) await lab.nodes.cordon(name);
  const answers = await Promise.all([review(0, TWO), review(1, THREE)]);
  expect(answers.map(({ auditAnnotations }) => auditAnnotations.reason).sort()).toEqual([
    'MemberWillBeRemoved',
    'OperationInProgress',
  ]);

  const replies = await Promise.all([TWO, THREE].map((name) => deleteNode(lab, name)));
  expect(replies.map(({ status }) => status)).toEqual(answers.map(({ allowed }) => (allowed ? 200 : 403)));
  await lab.nodes.untilGone(answers[0].allowed ? TWO : THREE);
  expect(await lab.etcd.ids()).toHaveLength(2);
});

test('a member dies after a delete was admitted: the removal waits, survives stripped finalizers, and the dead Node can go', async () => {
  const [two, three] = [lab.member(TWO).id, lab.member(THREE).id];
  await deleteWhileNobodyRemoves(TWO);
  await lab.powerOff(THREE);
  await guard.start();
  expect((await untilRemoval(guard, two, 'Blocked')).status.code).toBe('QuorumAtRisk');
  expect((await guard.untilFinding('RemovalBlocked')).subject).toBe(two);
  expect((await lab.nodes.find(TWO)).metadata).toMatchObject({
    finalizers: [FINALIZER],
    annotations: { 'etcdguard.dev/state': expect.stringContaining('Blocked: QuorumAtRisk') },
  });

  const stripped = await patchNode(lab, TWO, { metadata: { finalizers: null } });
  expect([stripped.status, stripped.warnings.join()]).toEqual([
    200,
    expect.stringMatching(/MemberRemains.*the removal goes on/),
  ]);
  expect(await lab.etcd.ids()).toContain(two);

  expect((await lab.kubectl(['delete', 'node', THREE])).exitCode).toBe(0);
  for (const id of [three, two]) await untilRemoval(guard, id, 'Succeeded');
  expect(await lab.etcd.names()).toEqual(['masterNode1']);
});

test('an override on the terminating Node cancels the removal, and keeps the member', async () => {
  const { id } = lab.member(TWO);
  await deleteWhileNobodyRemoves(TWO);
  await lab.nodes.annotate(TWO, { [OVERRIDE]: 'wrong Node' });
  await guard.start();
  expect((await untilRemoval(guard, id, 'Cancelled')).status.code).toBe('Overridden');
  await lab.nodes.untilGone(TWO);
  expect([await lab.etcd.ids(), await reservationsOf(guard)]).toEqual([expect.arrayContaining([id]), []]);
});

test('a Node that registers again with its member healthy cancels the removal', async () => {
  const { id } = lab.member(TWO);
  await deleteWhileNobodyRemoves(TWO);
  await patchNode(lab, TWO, { metadata: { finalizers: null } });
  await lab.register(machine(TWO));
  await guard.start();
  await until(
    async () => (await guard.removals()).some(({ status }) => status?.code === 'NodeReturned'),
    'the cancellation',
  );
  expect(await lab.etcd.ids()).toContain(id);
});

test('Removal finishes: reconcile --once completes a delete that a stopped guard admitted', async () => {
  const { id } = lab.member(THREE);
  await deleteWhileNobodyRemoves(THREE);
  const { exitCode } = await lab.cli(['reconcile', '--once'], { etcd: true, kubeconfig: guard.kubeconfigs[0] });
  expect(exitCode).toBe(0);
  expect(await lab.etcd.ids()).not.toContain(id);
  expect([await lab.nodes.find(THREE), await reservationsOf(guard)]).toEqual([undefined, []]);
});

test('Removal finishes: when the leading replica is killed, the other one removes the member', async () => {
  const leads = async (replica) => /^etcd_guard_leader 1/m.test(await replica.metrics());
  const leader = await until(async () => {
    for (const replica of guard.replicas) if (await leads(replica)) return replica;
  }, 'a leader');
  await leader.kill();
  await lab.nodes.cordon(THREE);
  expect((await lab.kubectl(['delete', 'node', THREE])).exitCode).toBe(0);
  expect(await lab.etcd.names()).toEqual(['masterNode1', 'masterNode2']);
});
