import { type Guard, type Lab, restoreGuarded, startLab, until } from '../../lab/index.js';
import { drain, gatesOf, GUARD_PODS, startDrain, untilGates } from '../support/drains.js';
import { expectDone } from '../support/expectations.js';
import { expectExit, jsonOf, printedCommand, TIMING } from '../support/operator.js';
import { OVERRIDE } from '../support/steps.js';

const MACHINES = ['cp1', 'cp2', 'cp3'];
const LAYOUT = { workers: ['w1'] };

let lab: Lab;
let guard: Guard;

async function under(policy: object = {}, values?: object): Promise<void> {
  await restoreGuarded(guard, { replicas: 2, settings: { timing: TIMING, policy }, values }, LAYOUT);
  await guard.untilHealthy();
  await untilGates(lab, MACHINES);
}

async function evictGate(node: string) {
  const { name } = (await gatesOf(lab)).find(({ spec }) => spec.nodeName === node).metadata;
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
  return lab.api.request('POST', `${GUARD_PODS}/${name}/eviction`, eviction);
}

beforeAll(async () => {
  lab = await startLab(LAYOUT);
  guard = await lab.installGuard({ replicas: 2, start: false });
});
afterAll(() => lab?.stop());

test('a drain takes the turn and moves the leader; the next says who has it, and goes on at the uncordon', async () => {
  await under();
  expect((await gatesOf(lab))[0]).toMatchObject({
    metadata: { ownerReferences: [{ kind: 'PodTemplate', controller: true }] },
    spec: {
      automountServiceAccountToken: false,
      terminationGracePeriodSeconds: 0,
      tolerations: [{ operator: 'Exists' }],
    },
  });
  await lab.etcd.moveLeader('cp2');
  expect(expectExit(await drain(lab, 'cp2'), 0).stderr).toBe('');
  await until(async () => (await lab.etcd.leader()).name !== 'cp2', 'leadership to move');

  const second = startDrain(lab, 'cp3');
  await second.untilPrinted(/will retry.*OperationInProgress: cp2 has the turn \(drained by kubernetes-admin\)/);
  const status = await until(async () => {
    const found = jsonOf(await lab.cli(['status', '-o', 'json']), 0);
    return found.maintenance?.every(({ user }) => user) && found;
  }, 'both hosts to be shown');
  const byAdmin = { user: 'kubernetes-admin', since: expect.any(String) };
  expect(status).toMatchObject({
    failuresToSpare: 0,
    maintenance: [
      { node: 'cp2', state: 'drained', ...byAdmin },
      { node: 'cp3', state: 'cordoned', ...byAdmin },
    ],
  });
  expect((await lab.cli(['status'])).stdout).toMatch(/0 failures to spare[^]*cp2 is drained by kubernetes-admin/);
  expect(await guard.replicas[0].metrics()).toMatch(/etcd_guard_maintenance\S*state="drained"\} 1/);

  expectDone(
    await lab.shell(printedCommand({ stdout: second.output(), stderr: '', exitCode: 1 } as any, 'uncordon cp2')),
  );
  expectDone(await second.result);
  await untilGates(lab, ['cp1', 'cp2']);
});

test('of three drains at once, on two replicas, exactly one passes, every time', async () => {
  await under();
  for (let round = 0; round < 5; round++) {
    await Promise.all(MACHINES.map((name) => lab.nodes.cordon(name)));
    const replies = await Promise.all(MACHINES.map(evictGate));
    expect(replies.map(({ status }) => status).sort()).toEqual([201, 429, 429]);
    await Promise.all(MACHINES.map((name) => lab.nodes.uncordon(name)));
    await guard.untilHealthy();
    await untilGates(lab, MACHINES);
  }
});

test('with a host down a drain waits, a dead host and a worker do not, and the override lets it through', async () => {
  await under();
  await lab.powerOff('cp3');
  await guard.untilFinding('MemberUnhealthy', { message: /unreachable/ });
  const refused = expectExit(await drain(lab, 'cp2', '--disable-eviction'), 1);
  expect([refused.stderr, (await evictGate('cp2')).status]).toEqual([expect.stringContaining('QuorumAtRisk'), 429]);
  for (const name of ['cp3', 'w1']) expectDone(await drain(lab, name));
  // While cp3 may be rebooting, waiting will do.
  expect(refused.stderr).not.toContain(OVERRIDE);
  expectDone(await lab.kubectl(['annotate', 'node', 'cp2', `${OVERRIDE}=urgent`]));
  expect(expectExit(await drain(lab, 'cp2'), 0).stderr).toMatch(/Overridden/);
});

test('a dry run is judged and takes no turn, and a gate does not go without a cordon', async () => {
  await under();
  expectDone(await drain(lab, 'cp2', '--dry-run=server'));
  expect(await evictGate('cp2')).toMatchObject({ status: 403, message: expect.stringContaining('NodeNotCordoned') });
  expect([(await guard.quorum()).status.reservations, (await gatesOf(lab)).length]).toEqual([[], 3]);
});

test('with the guard dead a drain passes, and has the turn once the guard is back', async () => {
  await under();
  await until(async () => (await guard.quorum()).status.gated?.nodes.length === 3, 'the gates to be noted');
  await guard.stop();
  expectDone(await drain(lab, 'cp2'));
  await guard.start();
  await until(async () => (await guard.quorum()).status.reservations.length > 0, 'the drain to be noticed');
  await lab.nodes.cordon('cp3');
  expect(await evictGate('cp3')).toMatchObject({ status: 429, message: expect.stringContaining('cp2 has the turn') });
});

test("a drain outside a rule's window fails, and a new image replaces the gates", async () => {
  const rules = [{ name: 'window', operations: ['stop'], expression: 'false', message: 'only on Sundays' }];
  await under({ rules }, { image: { tag: 'next' } });
  expect(expectExit(await drain(lab, 'cp2'), 1).stderr).toMatch(/error when evicting.*PolicyDenied.*only on Sundays/);
  await until(async () => {
    const images = (await gatesOf(lab)).map(({ spec }) => spec.containers[0].image);
    return images.join() === Array(3).fill('etcd-guard:next').join();
  }, 'new gates');
});

test('doctor names a member with no gate, a Pod that crash-loops and what is off; cleanup leaves no gate', async () => {
  await under();
  const checks = async (exitCode: number) =>
    Object.fromEntries(
      jsonOf(await lab.cli(['doctor', '-o', 'json']), exitCode).checks.map((each) => [each.check, each]),
    );
  expect(await checks(0)).toMatchObject({
    gates: { result: 'ok' },
    protections: {
      code: 'ProtectionOff',
      message: expect.stringMatching(/^stopDepartingApiServer is off.*snapshots.dir/),
    },
    snapshot: { code: 'NoSnapshot' },
  });

  await guard.stop();
  await lab.api.delete(`${GUARD_PODS}/${(await gatesOf(lab))[1].metadata.name}`);
  const labels = { 'app.kubernetes.io/name': 'etcd-guard', 'app.kubernetes.io/component': 'guard' };
  const container = { name: 'guard', image: 'guard' };
  const spec = { nodeName: 'cp3', serviceAccountName: 'etcd-guard', containers: [container] };
  await lab.api.create(GUARD_PODS, { metadata: { name: 'etcd-guard-x', labels }, spec });
  const crashed = {
    ...{ ...container, imageID: '', ready: false, restartCount: 5 },
    state: { waiting: { reason: 'CrashLoopBackOff' } },
    lastState: { terminated: { exitCode: 2, message: 'InvalidConfig: policy.rules[0]: unknown variable' } },
  };
  await lab.api.patch(`${GUARD_PODS}/etcd-guard-x/status`, { status: { containerStatuses: [crashed] } });
  expect(await checks(1)).toMatchObject({
    gates: { code: 'NoGate', message: expect.stringContaining('no gate on cp2,') },
    pods: { code: 'PodNotReady', message: expect.stringContaining('etcd-guard-x on cp3: InvalidConfig') },
  });

  expectDone(await lab.cli(['cleanup', '--yes', '--wait', '30s']));
  expect(await gatesOf(lab)).toEqual([]);
});
