import { restoreGuarded, startLab, until, type Guard, type Lab } from '../../lab/index.js';
import {
  endPod,
  holdRemovals,
  releaseRemovals,
  retireJustAfterARestart,
  retireUntilDraining,
  runPod,
} from './drains.js';
import { atTerminal, expectExit, printedCommand, startCli, TIMING } from '../support/operator.js';

const OPTIONS = { settings: { timing: TIMING, policy: { refuseUnsafeCordon: true } } };

let lab: Lab;
let guard: Guard;

async function restore(): Promise<void> {
  await restoreGuarded(guard, OPTIONS);
  await guard.untilHealthy();
}

beforeAll(async () => {
  lab = await startLab();
  guard = await lab.installGuard(OPTIONS);
});
beforeEach(restore);
afterEach(() => Promise.all([endPod(lab), releaseRemovals(lab)]));
afterAll(() => lab?.stop());

const isCordoned = async (name: string): Promise<boolean> => (await lab.nodes.find(name)).spec.unschedulable ?? false;

test('a dry run shows the plan, and with no kubectl nothing is begun', async () => {
  await lab.etcd.moveLeader(lab.member('cp3'));
  await until(async () => (await guard.quorum()).status.leader === 'cp3', 'the guard to see the leader');
  const [dryRun, noKubectl] = await Promise.all([
    lab.cli(['retire', 'cp3', '--dry-run']),
    lab.cli(['retire', 'cp3', '--yes'], { env: { PATH: lab.site.dir } }),
  ]);
  expect(expectExit(noKubectl, 2).stderr).toContain('kubectl, which is not on PATH');
  expect(expectExit(dryRun, 0).stdout).toMatch(
    /^Cluster: lab .*1\. Drain it: kubectl drain cp3 .*2\. Move etcd's leadership.*3\. Remove member .*4\. Delete Node cp3/s,
  );
  expect(await isCordoned('cp3')).toBe(false);
  expect(await guard.removals()).toEqual([]);
});

test('a drain that fails or is interrupted leaves etcd alone', async () => {
  await runPod(lab, 'cp3');
  const failed = expectExit(await lab.cli(['retire', 'cp3', '--yes']), 1);
  expect(failed.stderr).toMatch(/declare no controller.*DrainFailed/s);
  expectExit(await atTerminal(lab, printedCommand(failed, 'uncordon')), 0);
  expect(await isCordoned('cp3')).toBe(false);

  const run = await retireUntilDraining(lab, 'cp3');
  expect(expectExit(await run.signal('SIGINT'), 1).stderr).toContain('Interrupted');
  expect(await guard.removals()).toEqual([]);
});

test('a drain that leaves the Node in service does not count', async () => {
  const { stderr } = expectExit(await lab.cli(['retire', 'cp3', '--yes', '--drain-flag=--dry-run=client']), 1);
  expect(stderr).toContain('NodeNotCordoned');
  expect(await guard.removals()).toEqual([]);
});

test('it does not cordon a second Node past the policy while the first is cordoned', async () => {
  await lab.nodes.cordon('cp3');
  expect(expectExit(await lab.cli(['retire', 'cp2', '--yes']), 1).stderr).toMatch(
    /^QuorumAtRisk.*kubectl uncordon cp3/s,
  );
  expect(await isCordoned('cp2')).toBe(false);
});

test('an interrupt withdraws a request that has not been taken up, and keeps the member', async () => {
  await holdRemovals(lab);
  const run = startCli(lab, ['retire', 'cp3', '--yes']);
  await run.untilPrinted(/Created EtcdMemberRemoval/);
  expect(expectExit(await run.signal('SIGINT'), 1).stderr).toMatch(
    /the request is withdrawn, and the member is kept.*kubectl uncordon cp3/s,
  );
  expect(await guard.removals()).toEqual([]);
  await guard.untilHealthy();
});

test("it waits out etcd's passing refusal", async () => {
  const output = await retireJustAfterARestart(lab, { restarted: 'cp2', retired: 'cp3', etcd: false, restore });
  expect(output).toMatch(/EtcdRefused: .*unhealthy cluster.*MemberRemoved.*cp3 is retired/s);
});
