import {
  CONTROL_PLANE,
  MASTER,
  until,
  type Guard,
  type Lab,
  NO_RECONFIG_CHECK,
  restoreGuarded,
  withoutGuard,
} from '../../lab/index.js';
import { ClusterApi, KCP_HOOK, startClusterApiLab } from '../../lab/stand-ins/index.js';
import { BRISK, commandsOf, expectDone, expectRefused, idsOf } from '../support/expectations.js';

// A member that has just joined gets `stuckLearnerAfter` before its missing role is reported.
const OPTIONS = { settings: { timing: { ...BRISK, stuckLearnerAfter: '2s' } } };

let lab: Lab;
let clusterApi: ClusterApi;
let guard: Guard;

beforeAll(async () => {
  ({ lab } = await startClusterApiLab({ etcd: { flags: NO_RECONFIG_CHECK } }));
  guard = await lab.installGuard(OPTIONS);
});
beforeEach(async () => {
  clusterApi = new ClusterApi(lab);
  await restoreGuarded(guard, OPTIONS);
  await guard.untilHealthy();
});
afterAll(() => lab?.stop());

async function joinLeaderWithoutRole(name: string): Promise<void> {
  await clusterApi.createMachine(name, { roleIsApplied: false });
  await lab.etcd.moveLeader(lab.member(name));
}

const untilMachineHangs = (name: string): Promise<string> =>
  until(() => clusterApi.waitingOn.get(name), `the Machine of ${name} to hang`);

test("without the guard, the leader's Machine hangs on its hook until someone guesses the missing label", async () => {
  await withoutGuard(guard);
  await joinLeaderWithoutRole('cp4');
  const deletion = clusterApi.deleteMachine('cp4');
  expect(await untilMachineHangs('cp4')).toBe(KCP_HOOK);
  expect(await lab.api.list('/api/v1/events?fieldSelector=involvedObject.name=cp4')).toEqual([]);

  await lab.nodes.label('cp4', { [CONTROL_PLANE]: '' });
  await deletion;
});

describe('with the guard', () => {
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

  test('a role that was never applied is reported and guarded, and with repairRoleDrift it is restored', async () => {
    await joinLeaderWithoutRole('cp5');
    const { message, fix } = await guard.untilFinding('RoleDrift', { subject: 'cp5' });
    for (const lack of [`${CONTROL_PLANE}=""`, `${MASTER}=""`, `${CONTROL_PLANE}:NoSchedule`]) {
      expect(message).toContain(lack);
    }
    expect(commandsOf(fix)[0]).toBe('etcd-guard repair cp5');
    expectRefused(await lab.kubectl(['delete', 'node', 'cp5']), 'ManagedByClusterAPI');

    // A label with the wrong value is still reported, and by default left alone.
    await lab.nodes.label('cp5', { [CONTROL_PLANE]: 'true', [MASTER]: '' });
    const drift = await guard.untilFinding('RoleDrift', { subject: 'cp5', message: /^(?!.*\/master)/ });
    expect(drift.message).toContain(`${CONTROL_PLANE}=""`);
    expect((await lab.nodes.find('cp5')).metadata.labels[CONTROL_PLANE]).toBe('true');

    const deletion = clusterApi.deleteMachine('cp1');
    await untilMachineHangs('cp1');
    await guard.reconfigure({ settings: { ...OPTIONS.settings, policy: { repairRoleDrift: true } } });
    await deletion;
    expect(await lab.nodes.find('cp5')).toMatchObject({
      metadata: { labels: { [CONTROL_PLANE]: '', [MASTER]: '' } },
      spec: { taints: [{ key: CONTROL_PLANE, effect: 'NoSchedule' }] },
    });
    await guard.untilHealthy();
  });

  test('Cluster API replaces all three machines, and is never refused', async () => {
    for (const [old, fresh] of Object.entries({ cp1: 'cp6', cp2: 'cp7', cp3: 'cp8' })) {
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
    await clusterApi.deleteMachine('cp3');
    expect(clusterApi).toMatchObject({ refusals: [], stranded: [] });
    expect(await lab.nodes.names()).toEqual(['cp1', 'cp2']);
  });

  test("Cluster API's final delete passes while the guard hangs", async () => {
    await lab.nodes.cordon('cp3');
    guard.replicas[0]!.daemon?.freeze();
    await clusterApi.deleteMachine('cp3');
    expect(clusterApi).toMatchObject({ refusals: [], stranded: [] });
  });
});
