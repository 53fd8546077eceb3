import { CONTROL_PLANE, type Guard, KUBEADM, type Lab, nodePath, until } from '../../lab/index.js';
import { expectExit } from '../support/operator.js';
import { afterTwoPasses, QUICK, untilGuarded } from '../support/steps.js';
import { expectRefused } from '../support/expectations.js';
import { ControlPlane } from '../support/control-plane.js';

let plane: ControlPlane;
let lab: Lab;
let guard: Guard;

beforeAll(async () => ({ lab, guard } = plane = await ControlPlane.start()));
beforeEach(() => plane.reset());
afterAll(() => lab?.stop());

async function expectDeleteKeepsEveryMember(node: string): Promise<void> {
  const before = await lab.etcd.ids();
  await afterTwoPasses(guard);
  const result = await lab.kubectl(['delete', 'node', node, '--wait=false']);
  await afterTwoPasses(guard);
  expect(await lab.etcd.ids()).toEqual(before);
  expectRefused(result, 'MemberAmbiguous');
}

test.each([
  ['a healthy voter that has no Node', {}],
  ['a joiner that has not started', { learner: true, start: false }],
])("deleting a dead Node keeps %s and now has that Node's address", async (_, how) => {
  const member = await lab.addMachine({ name: 'cp4', node: false }, how);
  const dead = { name: 'old', addresses: [member.address], ready: false, cordoned: true };
  await lab.nodes.create({ ...KUBEADM.node('old', member), ...dead });
  await expectDeleteKeepsEveryMember('old');
});

test('a renamed host keeps its member when the Node of its old name is deleted', async () => {
  const member = lab.member('cp3');
  await lab.nodes.setReady('cp3', false);
  await lab.nodes.cordon('cp3');
  // A kubelet that registers anew cannot give itself a role label.
  await lab.nodes.create({ name: 'renamed', addresses: [member.address] });
  await expectDeleteKeepsEveryMember('cp3');
});

test('a Ready Node whose member was removed with etcdctl is reported', async () => {
  await plane.restartGuard({ settings: { timing: { ...QUICK, stuckLearnerAfter: '2s' } } });
  const { id } = await lab.addMachine('cp4');
  await untilGuarded(guard, ['cp4']);
  expectExit(await lab.etcd.etcdctl(['member', 'remove', id], { through: ['cp1'] }), 0);
  await guard.untilFinding('NodeWithoutMember', { subject: 'cp4' });
  expect(expectExit(await lab.cli(['status']), 1).stdout).toMatch(/NodeWithoutMember[^]*cp4/);
});

test('an ordinary kubeadm join raises no finding', async () => {
  const expectNoFinding = async (): Promise<void> => {
    await afterTwoPasses(guard);
    expect(await guard.findings()).toEqual([]);
  };
  const member = await lab.addMachine({ name: 'cp4', node: false }, { learner: true, start: false });
  await expectNoFinding();
  await member.start();
  await lab.etcd.promote(member);
  await until(async () => (await guard.quorum()).status.healthyVoters === 4, 'the new voter to be seen');
  await expectNoFinding();
  await lab.nodes.create({ name: 'cp4', addresses: [member.address] });
  await until(
    async () => (await guard.quorum()).status.members.some(({ host }) => host === 'cp4'),
    'its Node to be seen',
  );
  await expectNoFinding();
  const { taints } = KUBEADM.node('cp4', member);
  await lab.api.patch(nodePath('cp4'), { metadata: { labels: { [CONTROL_PLANE]: '' } }, spec: { taints } });
  await untilGuarded(guard, ['cp4']);
  await expectNoFinding();
});

test('status says that a StatefulSet which is not configured is not guarded', async () => {
  const { stdout, stderr } = expectExit(await lab.cli(['status', '--quorum', 'shop.etcd']), 3);
  expect(stdout + stderr).toMatch(/NotGuarded.*shop.etcd/);
  expect(stdout + stderr).not.toContain('ReportStale');
});
