import {
  ETCD_ROLE,
  until,
  type Guard,
  type Lab,
  NO_RECONFIG_CHECK,
  runGuardWith,
  withoutGuard,
} from '../../lab/index.js';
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
import { BRISK, expectDone, expectRefused, idsOf } from '../support/expectations.js';

const OPTIONS = { settings: { timing: { ...BRISK, stuckDeletionAfter: '1s' } } };

let lab: Lab;
let rke2: Distribution;
let harvester: Harvester;
let guard: Guard;
/** Harvester promotes workers by itself, so a test takes the three servers that it finds, and leaves three. */
let one: string, two: string, three: string;

beforeAll(async () => {
  ({ lab, rke2, harvester } = await startHarvesterLab({ workers: [], etcd: { flags: NO_RECONFIG_CHECK } }));
  guard = await lab.installGuard(OPTIONS);
});
beforeEach(async () => {
  await lab.etcd.heal();
  [one, two, three] = await lab.nodes.names();
  await runGuardWith(guard, OPTIONS);
  await guard.untilHealthy();
});
afterAll(() => lab?.stop());

const FIVE_FINALIZERS = [ETCD_FINALIZER, ...HARVESTER_FINALIZERS];
const isPromoted = async (name: string): Promise<boolean> => ETCD_ROLE in (await lab.nodes.find(name)).metadata.labels;

const eventsOn = (name: string): Promise<any[]> =>
  lab.api.list(`/api/v1/events?fieldSelector=involvedObject.name=${name}`);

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
  await withoutGuard(guard);
  await lab.nodes.create(memberlessNode('rke2', 'n4'));
  const earlier = await eventsOn(one);
  await loseDiskAndDelete(one);
  expect((await lab.nodes.find(one)).metadata.finalizers).toEqual(FIVE_FINALIZERS);
  expect((await lab.kubectl(['get', 'pods', '--namespace=vms'])).stdout).toContain('Terminating');
  expect((await lab.api.list(MACHINES)).filter(({ status }) => status.phase === 'Deleting')).toHaveLength(1);
  expect(await isPromoted('n4')).toBe(false);
  expect(await lab.etcd.ids()).toEqual(idsOf(lab, two, three));
  expect(await eventsOn(one)).toEqual(earlier);

  await freePodAndAwaitPromotion(one, 'n4');
});

describe('with the guard', () => {
  test('while a member is frozen, RKE2 never gets the signal to stop another', async () => {
    expect((await guard.quorum()).status.system).toBe('rke2');
    // The API server uses the first member that is awake.
    const last = [one, two, three].find((name) => lab.member(name) === lab.etcd.awake().at(-1))!;
    const [leader, target] = [one, two, three].filter((name) => name !== last);
    await lab.etcd.moveLeader(lab.member(leader));
    lab.member(last).freeze();
    expectRefused(await lab.kubectl(['annotate', 'node', target, `${rke2.annotations.remove}=true`]), 'QuorumAtRisk');
    expectRefused(await lab.kubectl(['delete', 'node', target]), 'QuorumAtRisk');
    await rke2.loop.settle();
    expect(await lab.member(target).healthy()).toBe(true);
  });

  test("a dead Node's delete passes, all that holds it is named, and the others are kept until a worker is promoted", async () => {
    await lab.nodes.create(memberlessNode('rke2', 'n5'));
    await loseDiskAndDelete(one);
    const { annotations } = (await lab.nodes.find(one)).metadata;
    // The Machine and the Pods are read separately, so a finding may have one before the other.
    const whole = /^(?=.*is Deleting)(?=.*vms\/vm-on)/;
    const { message, fix } = await guard.untilFinding('NodeDeletionStuck', { subject: one, message: whole });
    const holds = [
      ...FIVE_FINALIZERS.map((finalizer) => `finalizer ${finalizer} (`),
      `vms/vm-on-${one}`,
      `csi-vm-on-${one}`,
      `fleet-local/${annotations['cluster.x-k8s.io/machine']}`,
      MACHINE_HOOK,
      'promotes a worker only once this Node object is gone',
    ];
    for (const hold of holds) expect(message).toContain(hold);
    expect(fix.map(({ command }) => command)).toContain(`etcd-guard unstick ${one}`);
    await until(async () => {
      const events = await eventsOn(one);
      return events.some(({ reason }) => reason === 'NodeDeletionStuck');
    }, 'an Event on the Node');
    expect((await lab.nodes.find(one)).metadata.finalizers).toEqual(FIVE_FINALIZERS);

    // Neither of two voters may get the annotation, since RKE2 would stop it at once.
    expectRefused(await lab.kubectl(['annotate', 'node', two, `${rke2.annotations.remove}=true`]), 'QuorumAtRisk');

    await guard.untilFinding('NoFaultTolerance', { message: /2 of 2/ });
    await freePodAndAwaitPromotion(one, 'n5');
    await guard.untilHealthy();
    expect(await lab.etcd.ids()).toEqual(idsOf(lab, two, three, 'n5'));
  });

  test('Rancher replaces all three servers, and is never refused', async () => {
    const rancher = new Rancher(rke2);
    const replacements = { [one]: 'n6', [two]: 'n7', [three]: 'n8' };
    for (const [old, fresh] of Object.entries(replacements)) await rancher.replace(old, fresh);
    expect(rancher.refusals).toEqual([]);
    expect(await lab.etcd.ids()).toEqual(idsOf(lab, 'n6', 'n7', 'n8'));
    expect(await lab.nodes.names()).toEqual(['n6', 'n7', 'n8']);
    const judged = guard.logs().filter(({ code }) => code === 'MemberWillBeRemoved');
    expect(judged.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(replacements)));
    await guard.untilHealthy();
  });
});
