import { BRISK, expectDone } from '../support/expectations.js';
import {
  CONTROL_PLANE,
  type Guard,
  type Lab,
  nodePath,
  startLab,
  until,
  WEBHOOK_CONFIGURATION,
} from '../../lab/index.js';

let lab: Lab;
let guard: Guard;

const dryDelete = (name: string) => lab.api.request('DELETE', `${nodePath(name)}?dryRun=All`);
const isArmed = async (): Promise<boolean> =>
  (await lab.api.get(WEBHOOK_CONFIGURATION)).webhooks.some(
    ({ name, rules }: any) => name === 'unlabelled.strict.etcdguard.dev' && rules !== undefined,
  );
const expectToFailClosed = (name: string) =>
  until(
    async () => (await dryDelete(name)).message.includes('failed calling webhook'),
    `the delete of ${name} to fail closed`,
  );

async function workThenDie(): Promise<void> {
  await guard.start();
  await until(isArmed, 'the webhooks to be armed');
  await guard.stop();
}

beforeAll(async () => {
  lab = await startLab({ machines: ['cp1'], workers: [{ name: 'no-member', labels: { [CONTROL_PLANE]: '' } }] });
  guard = await lab.installGuard({ start: false });
});
beforeEach(async () => {
  await guard.stop();
  await lab.api.delete(WEBHOOK_CONFIGURATION);
  expectDone(await lab.cli(['cleanup', '--yes']));
  guard.options = { settings: { timing: BRISK } };
  await guard.applyChart();
});
afterAll(() => lab?.stop());

test('an install that never came up blocks nothing', async () => {
  await until(async () => (await lab.cli(['doctor'])).stdout.includes('GuardNotRunning'), 'doctor to see the install');
  for (const name of ['cp1', 'no-member']) expect(await dryDelete(name)).toMatchObject({ ok: true });
  expectDone(await lab.kubectl(['label', 'node', 'cp1', `${CONTROL_PLANE}-`, '--dry-run=server']));
});

test.each([
  ['a re-apply', []],
  [
    'a sync that forces its fields, as Flux and Argo CD do',
    ['--server-side', '--force-conflicts', '--field-manager=gitops'],
  ],
])('once it has worked, a dead guard fails closed through %s', async (_, flags) => {
  await workThenDie();
  const changed = guard.manifests.replaceAll('timeoutSeconds: 10', 'timeoutSeconds: 9');
  for (const input of [changed, guard.manifests])
    expectDone(await lab.kubectl(['apply', '-f', '-', ...flags], { input }));
  expect(await isArmed()).toBe(true);
  for (const name of ['cp1', 'no-member']) await expectToFailClosed(name);
  await lab.nodes.label('cp1', { 'etcdguard.dev/member': null });
  expect((await dryDelete('cp1')).message).toContain('failed calling webhook');
});

test("where the webhooks are replaced outright, a member's Node still fails closed", async () => {
  await workThenDie();
  await lab.api.delete(WEBHOOK_CONFIGURATION);
  await guard.applyChart();
  await expectToFailClosed('cp1');
});

test.each(['RKE2ControlPlane', 'KThreesControlPlane', 'TalosControlPlane', 'MachineSet'])(
  "with the guard dead, the final delete of a %s's Node passes",
  async (kind) => {
    await workThenDie();
    await expectToFailClosed('cp1');
    await lab.nodes.annotate('cp1', { 'cluster.x-k8s.io/owner-kind': kind });
    const reply = await dryDelete('cp1');
    await lab.nodes.annotate('cp1', { 'cluster.x-k8s.io/owner-kind': null });
    expect(reply).toMatchObject({ ok: true });
  },
);

test('a guard that is told to leave the control plane alone is ready without etcd, disarms, and never says safe', async () => {
  await workThenDie();
  await guard.reconfigure({ settings: { timing: BRISK, guardControlPlane: false }, etcd: false });
  await until(
    async () => !(await isArmed()) && (await guard.quorum()).status.state === 'NotGuarded',
    'it to stand aside',
  );
  expect(await dryDelete('cp1')).toMatchObject({
    ok: true,
    warnings: expect.arrayContaining([expect.stringMatching(/^NotGuarded: /)]),
  });
  for (const command of [
    'check stop cp1 --wait 1h',
    'check delete cp1',
    'explain cp1',
    'retire cp1 --yes',
    'remove-member cp1 --yes',
    'repair',
  ]) {
    const { exitCode, stdout, stderr } = await lab.cli(command.split(' '));
    expect([command, exitCode, stdout + stderr]).toEqual([command, 3, expect.stringContaining('NotGuarded')]);
    expect(stdout).not.toMatch(/Safe to|it is safe\.|hosts no/);
  }
  await guard.stop();
  await until(async () => (await dryDelete('cp1')).ok, 'a dead guard to block nothing');
});
