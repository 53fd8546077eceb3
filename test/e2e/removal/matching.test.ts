import {
  CONTROL_PLANE,
  type Guard,
  type Lab,
  NODES,
  startLab,
  until,
  NO_RECONFIG_CHECK,
  restoreGuarded,
} from '../../lab/index.js';
import { commandsOf } from '../support/expectations.js';
import { afterTwoPasses, deleteNode, findingsOf, OVERRIDE, QUICK, untilGuarded } from '../support/steps.js';

const PIN = 'etcdguard.dev/member-id';
const NAMES = ['cp1', 'cp2', 'cp3'];
// No member has its Node's name or address.
const machines = [1, 2, 3].map((n) => ({
  name: `cp${n}`,
  member: { name: `infra${n}` },
  node: { addresses: [`127.0.9.${n}`] },
}));
const OPTIONS = { settings: { timing: { ...QUICK, stuckLearnerAfter: '6s' } } };
let lab: Lab;
let guard: Guard;
const role = { labels: { [CONTROL_PLANE]: '' } };

/** Runs a command exactly as the guard printed it. */
async function runPrinted(command: string) {
  const [program, ...args] = command.split(' ');
  expect(program).toBe('kubectl');
  expect(await lab.kubectl(args)).toMatchObject({ exitCode: 0 });
}

beforeAll(async () => {
  lab = await startLab({ machines, etcd: { flags: NO_RECONFIG_CHECK } });
  guard = await lab.installGuard(OPTIONS);
});
beforeEach(async () => {
  await restoreGuarded(guard, OPTIONS, { machines });
  for (const name of NAMES) await lab.nodes.annotate(name, { [PIN]: lab.member(name).id });
  await untilGuarded(guard, NAMES);
  await guard.untilHealthy();
});
afterAll(() => lab?.stop());

test('Right member: when no member matches any Node, nothing is removed, and a finding says how to map them', async () => {
  const before = await lab.etcd.ids();
  for (const name of NAMES) await lab.nodes.annotate(name, { [PIN]: null });
  for (const subject of before) await guard.untilFinding('MemberWithoutNode', { subject });
  await lab.nodes.cordon('cp3');
  expect((await deleteNode(lab, 'cp3')).message).toMatch(/MemberAmbiguous[^]*etcdguard\.dev\/member-id=/);
  await afterTwoPasses(guard);
  expect([await lab.etcd.ids(), await guard.removals()]).toEqual([before, []]);

  // A member that misses one probe is reported as unhealthy instead, until the next.
  const findings = await until(async () => {
    const found = await findingsOf(guard, 'MemberWithoutNode');
    expect(found.map(({ subject }) => subject).sort()).toEqual(before);
    return found;
  }, 'a finding for each member');
  for (const name of NAMES) {
    const { fix } = findings.find(({ subject }) => subject === lab.member(name).id);
    await runPrinted(fix.find(({ command }) => command?.includes(` ${name} `)).command);
  }
  await untilGuarded(guard, NAMES);
});

test('a nameless learner is not counted, is left alone while young, and is reported once it is old', async () => {
  const learner = await lab.etcd.add('never', { learner: true, start: false });
  const young = await until(async () => {
    const { status } = await guard.quorum();
    return status.members.length === 4 && status;
  }, 'the learner to be seen');
  expect(young).toMatchObject({ voters: 3, healthyVoters: 3, failuresToSpare: 1, findings: [] });
  const { subject, fix } = await guard.untilFinding('StuckLearner');
  expect([subject, commandsOf(fix)]).toEqual([learner.id, [`etcd-guard remove-member ${learner.id}`]]);
  expect(await lab.etcd.ids()).toContain(learner.id);
});

test('an IPv6 peer URL matches the address spelt in full, after an IPv4 one', async () => {
  const member = await lab.addMachine({
    name: 'six',
    member: { name: 'other', ipv6Peer: true },
    node: { addresses: ['127.0.9.6', '0:0:0:0:0:0:0:1'] },
  });
  await untilGuarded(guard, ['six']);
  expect((await guard.quorum()).status.members).toContainEqual(
    expect.objectContaining({ id: member.id, evidence: 'peer-address' }),
  );
  const { message } = await deleteNode(lab, 'six');
  await runPrinted(/kubectl drain .*/.exec(message)![0]);
  expect((await lab.kubectl(['delete', 'node', 'six'])).exitCode).toBe(0);
  expect(await lab.etcd.ids()).not.toContain(member.id);
});

test('two live members of one name are ambiguous, and a pin selects just one of them', async () => {
  const first = await lab.addMachine({ name: 'twin', node: { ...role, cordoned: true } });
  // etcd lets no namesake join, but a member may come back under any name.
  const second = await lab.etcd.add('other');
  second.spec.flags = ['--name=twin'];
  await second.restart();
  await guard.untilFinding('MemberAmbiguous');
  const { message } = await deleteNode(lab, 'twin');
  expect(message).toContain('MemberAmbiguous');
  await runPrinted(new RegExp(`kubectl annotate .*=${second.id}`).exec(message)![0]);
  expect((await lab.kubectl(['delete', 'node', 'twin'])).exitCode).toBe(0);
  await afterTwoPasses(guard);
  expect((await lab.etcd.list()).filter(({ name }) => name === 'twin').map(({ id }) => id)).toEqual([first.id]);
});

test('a member left behind is reported as stale, is never removed unasked, and a Node of its name gets a warning', async () => {
  const { id } = lab.member('cp3');
  await lab.powerOff('cp3');
  await lab.nodes.annotate('cp3', { [OVERRIDE]: 'test' });
  await lab.kubectl(['delete', 'node', 'cp3']);
  const { subject, fix } = await guard.untilFinding('StaleMember');
  expect([subject, commandsOf(fix)]).toEqual([id, [`etcd-guard remove-member ${id}`]]);

  const reply = await lab.api.request('POST', NODES, lab.nodes.manifest({ name: 'infra3' }));
  expect([reply.status, reply.warnings.join()]).toEqual([
    201,
    expect.stringContaining(`StaleMember: unreachable etcd member ${id}`),
  ]);
  await afterTwoPasses(guard);
  expect(await lab.etcd.ids()).toContain(id);
});
