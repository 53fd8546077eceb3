import { ETCD_ROLE, until, type Guard, type Lab } from '../../lab/index.js';
import {
  ETCD_FINALIZER,
  HARVESTER_FINALIZERS,
  MACHINE_HOOK,
  MACHINES,
  memberlessNode,
  Rancher,
  startHarvesterLab,
  type Distribution,
  type Harvester,
} from '../../lab/stand-ins/index.js';
import { BRISK, expectDone, expectRefused, idsOf } from './expectations.js';

// The tests share one cluster, and run in order.
let lab: Lab;
let rke2: Distribution;
let harvester: Harvester;
let guard: Guard;

beforeAll(async () => {
  ({ lab, rke2, harvester } = await startHarvesterLab());
});
afterAll(() => lab?.stop());

const FIVE_FINALIZERS = [ETCD_FINALIZER, ...HARVESTER_FINALIZERS];
const isPromoted = async (name: string): Promise<boolean> => ETCD_ROLE in (await lab.nodes.find(name)).metadata.labels;

async function loseDiskAndDelete(name: string): Promise<void> {
  await harvester.runVirtualMachine(`vm-on-${name}`, name);
  await harvester.loseDisk(name);
  expect(await lab.kubectl(['delete', 'node', name, '--wait=false'])).toMatchObject({ exitCode: 0, stderr: '' });
  await harvester.loop.settle();
}

async function freePodAndAwaitPromotion(name: string, worker: string): Promise<void> {
  expectDone(await lab.kubectl(['delete', 'pod', `vm-on-${name}`, '--namespace=vms', '--force']));
  await lab.nodes.untilGone(name);
  await until(() => isPromoted(worker), `${worker} to be promoted`);
}

test('without the guard, a Node that lost its disk hangs in deletion, and nothing says why', async () => {
  await loseDiskAndDelete('n1');
  expect((await lab.nodes.find('n1')).metadata.finalizers).toEqual(FIVE_FINALIZERS);
  expect((await lab.kubectl(['get', 'pods', '--namespace=vms'])).stdout).toContain('Terminating');
  expect((await lab.api.list(MACHINES)).filter(({ status }) => status.phase === 'Deleting')).toHaveLength(1);
  expect(await isPromoted('n4')).toBe(false);
  expect(await lab.etcd.ids()).toEqual(idsOf(lab, 'n2', 'n3'));
  expect(await lab.api.list('/api/v1/events?fieldSelector=involvedObject.name=n1')).toEqual([]);

  await freePodAndAwaitPromotion('n1', 'n4');
});

describe('with the guard', () => {
  beforeAll(async () => {
    await lab.nodes.create(memberlessNode('rke2', 'n5'));
    guard = await lab.installGuard({ settings: { timing: { ...BRISK, stuckDeletionAfter: '1s' } } });
    await guard.untilHealthy();
  });

  test('while a member is frozen, RKE2 never gets the signal to stop another', async () => {
    expect((await guard.quorum()).status.system).toBe('rke2');
    await lab.etcd.moveLeader(lab.member('n2'));
    lab.member('n4').freeze();
    try {
      expectRefused(await lab.kubectl(['annotate', 'node', 'n3', `${rke2.annotations.remove}=true`]), 'QuorumAtRisk');
      expectRefused(await lab.kubectl(['delete', 'node', 'n3']), 'QuorumAtRisk');
      await rke2.loop.settle();
      expect(await lab.member('n3').healthy()).toBe(true);
    } finally {
      await lab.etcd.heal();
    }
  });

  test("the dead Node's delete passes, and a finding and an Event name all that holds it", async () => {
    await loseDiskAndDelete('n2');
    const { annotations } = (await lab.nodes.find('n2')).metadata;
    const { message, fix } = await guard.untilFinding('NodeDeletionStuck', { subject: 'n2', message: /is Deleting/ });
    const holds = [
      ...FIVE_FINALIZERS.map((finalizer) => `finalizer ${finalizer} (`),
      'vms/vm-on-n2',
      'csi-vm-on-n2',
      `fleet-local/${annotations['cluster.x-k8s.io/machine']}`,
      MACHINE_HOOK,
      'promotes a worker only once this Node object is gone',
    ];
    for (const hold of holds) expect(message).toContain(hold);
    expect(fix.map(({ command }) => command)).toContain('etcd-guard unstick n2');
    await until(async () => {
      const events = await lab.api.list('/api/v1/events?fieldSelector=involvedObject.name=n2');
      return events.some(({ reason }) => reason === 'NodeDeletionStuck');
    }, 'an Event on the Node');
    expect((await lab.nodes.find('n2')).metadata.finalizers).toEqual(FIVE_FINALIZERS);
  });

  test('neither of two voters may get the annotation, since RKE2 would stop it at once', async () => {
    expectRefused(await lab.kubectl(['annotate', 'node', 'n3', `${rke2.annotations.remove}=true`]), 'QuorumAtRisk');
  });

  test('NoFaultTolerance stays up until a worker has been promoted', async () => {
    await guard.untilFinding('NoFaultTolerance', { message: /2 of 2/ });
    await freePodAndAwaitPromotion('n2', 'n5');
    await guard.untilHealthy();
    expect(await lab.etcd.ids()).toEqual(idsOf(lab, 'n3', 'n4', 'n5'));
  });

  test('Rancher replaces all three servers, and is never refused', async () => {
    const rancher = new Rancher(rke2);
    const replacements = { n3: 'n6', n4: 'n7', n5: 'n8' };
    for (const [old, fresh] of Object.entries(replacements)) await rancher.replace(old, fresh);
    expect(rancher.refusals).toEqual([]);
    expect(await lab.etcd.ids()).toEqual(idsOf(lab, 'n6', 'n7', 'n8'));
    expect(await lab.nodes.names()).toEqual(['n6', 'n7', 'n8']);
    const judged = guard.logs().filter(({ code }) => code === 'MemberWillBeRemoved');
    expect(judged.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(replacements)));
    await guard.untilHealthy();
  });
});
