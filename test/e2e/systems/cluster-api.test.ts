import { CONTROL_PLANE, MASTER, until, type Guard, type Lab } from '../../lab/index.js';
import { KCP_HOOK, startClusterApiLab, type ClusterApi } from '../../lab/stand-ins/index.js';
import { BRISK, expectDone, expectRefused, idsOf } from './expectations.js';

// The tests share one cluster, and run in order.
let lab: Lab;
let clusterApi: ClusterApi;
let guard: Guard;

beforeAll(async () => {
  ({ lab, clusterApi } = await startClusterApiLab());
});
afterAll(() => lab?.stop());

async function joinLeaderWithoutRole(name: string): Promise<void> {
  await clusterApi.createMachine(name, { roleIsApplied: false });
  await lab.etcd.moveLeader(lab.member(name));
}

const untilMachineHangs = (name: string): Promise<string> =>
  until(() => clusterApi.waitingOn.get(name), `the Machine of ${name} to hang`);

test("without the guard, the leader's Machine hangs on its hook until someone guesses the missing label", async () => {
  await joinLeaderWithoutRole('cp4');
  const deletion = clusterApi.deleteMachine('cp4');
  expect(await untilMachineHangs('cp4')).toBe(KCP_HOOK);
  expect(await lab.api.list('/api/v1/events?fieldSelector=involvedObject.name=cp4')).toEqual([]);

  await lab.nodes.label('cp4', { [CONTROL_PLANE]: '' });
  await deletion;
});

describe('with the guard', () => {
  beforeAll(async () => {
    guard = await lab.installGuard({ settings: { timing: BRISK } });
    await guard.untilHealthy();
  });

  test("a hand delete of a healthy member's Node is refused, and names the Machine", async () => {
    expect((await guard.quorum()).status.system).toBe('cluster-api');
    expectDone(await lab.kubectl(['drain', 'cp2']));
    expect(expectRefused(await lab.kubectl(['delete', 'node', 'cp2']), 'ManagedByClusterAPI')).toContain(
      'kubectl delete machines.cluster.x-k8s.io/machine-cp2 --namespace=fleet',
    );
    expect((await lab.nodes.uncordon('cp2')).metadata.finalizers).toBeUndefined();
  });

  test.each([`${CONTROL_PLANE}-`, `${CONTROL_PLANE}=true`])('the label change %s is refused', async (change) => {
    expectRefused(await lab.kubectl(['label', '--overwrite', 'node', 'cp2', change]), 'RoleLabelProtected');
  });

  test('a role that was never applied is reported, and the Node is guarded meanwhile', async () => {
    await joinLeaderWithoutRole('cp5');
    const { message, fix } = await guard.untilFinding('RoleDrift', { subject: 'cp5' });
    for (const lack of [`${CONTROL_PLANE}=""`, `${MASTER}=""`, `${CONTROL_PLANE}:NoSchedule`]) {
      expect(message).toContain(lack);
    }
    expect(fix[0]?.command).toBe('etcd-guard repair cp5');
    expectRefused(await lab.kubectl(['delete', 'node', 'cp5']), 'ManagedByClusterAPI');
  });

  test('a label with the wrong value is still reported, and by default left alone', async () => {
    await lab.nodes.label('cp5', { [CONTROL_PLANE]: 'true', [MASTER]: '' });
    const { message } = await guard.untilFinding('RoleDrift', { subject: 'cp5', message: /^(?!.*\/master)/ });
    expect(message).toContain(`${CONTROL_PLANE}=""`);
    expect((await lab.nodes.find('cp5')).metadata.labels[CONTROL_PLANE]).toBe('true');
  });

  test('with repairRoleDrift the role is restored, and a Machine that hung goes', async () => {
    const deletion = clusterApi.deleteMachine('cp1');
    await untilMachineHangs('cp1');
    await guard.reconfigure({ settings: { timing: BRISK, policy: { repairRoleDrift: true } } });
    await deletion;
    expect(await lab.nodes.find('cp5')).toMatchObject({
      metadata: { labels: { [CONTROL_PLANE]: '', [MASTER]: '' } },
      spec: { taints: [{ key: CONTROL_PLANE, effect: 'NoSchedule' }] },
    });
    await guard.untilHealthy();
  });

  test('Cluster API replaces all three machines, and is never refused', async () => {
    await guard.reconfigure({ settings: { timing: BRISK } });
    for (const [old, fresh] of Object.entries({ cp2: 'cp6', cp5: 'cp7', cp3: 'cp8' })) {
      await clusterApi.replace(old, fresh);
    }
    expect(clusterApi).toMatchObject({ refusals: [], stranded: [] });
    expect(await lab.nodes.names()).toEqual(['cp6', 'cp7', 'cp8']);
    expect(await lab.etcd.ids()).toEqual(idsOf(lab, 'cp6', 'cp7', 'cp8'));
    await guard.untilHealthy();
    expect(await guard.removals()).toEqual([]);
  });

  test("Cluster API's final delete passes with the guard dead", async () => {
    await guard.kill();
    await clusterApi.deleteMachine('cp6');
    expect(clusterApi).toMatchObject({ refusals: [], stranded: [] });
    expect(await lab.nodes.names()).toEqual(['cp7', 'cp8']);
  });

  test("Cluster API's final delete passes while the guard hangs", async () => {
    await lab.nodes.cordon('cp7');
    await guard.start();
    guard.replicas[0]!.daemon?.freeze();
    await clusterApi.deleteMachine('cp7');
    expect(clusterApi).toMatchObject({ refusals: [], stranded: [] });
  });
});
