// Each machine has an API server on its own member, as with kubeadm.
import { nodePath, startLab, until, type Guard, type Lab } from '../../lab/index.js';
import { holdRemovals, releaseRemovals } from './drains.js';
import { atTerminal, expectExit, printedCommand, startCli, TIMING } from '../support/operator.js';

let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab({ wiring: 'stacked' });
  await lab.etcd.moveLeader('cp3');
  guard = await lab.installGuard({ settings: { timing: TIMING, policy: { refuseUnsafeCordon: true } } });
  await guard.untilHealthy();
});
afterAll(() => lab?.stop());

/** The next run takes the request up, and finishes though the guard has stopped. */
async function retireCp3AfterAKill(): Promise<void> {
  await holdRemovals(lab);
  const { id } = lab.member('cp3');
  const first = startCli(lab, ['retire', 'cp3', '--yes']);
  await first.untilPrinted(/Created EtcdMemberRemoval/);
  await first.signal('SIGKILL');
  await guard.stop();

  const doomed = lab.apiServers[2]!;
  const second = startCli(lab, ['retire', 'cp3', '--yes'], { kubeconfig: doomed.kubeconfig, etcd: true });
  await second.untilPrinted(/Taking up EtcdMemberRemoval/);
  await releaseRemovals(lab);
  const { stdout } = expectExit(await second.result, 0);
  expect(stdout).toMatch(/MemberRemoved.*Node cp3 is deleted/s);
  expect(await lab.etcd.ids()).not.toContain(id);
  expect(await lab.nodes.find('cp3')).toBeUndefined();
  expect(await guard.removals()).toMatchObject([{ spec: { memberId: id }, status: { phase: 'Succeeded' } }]);
  await doomed.kill();
}

/** Through the API server that goes with it. */
async function retireCp2ByTheCommandInTheRefusal(): Promise<void> {
  await guard.start();
  // etcd refuses removals for some seconds after a member starts.
  await lab.member('cp2').restart();
  await lab.etcd.moveLeader(lab.member('cp2'));
  await until(async () => {
    const { leader, healthyVoters, voters } = (await guard.quorum()).status;
    return leader === 'cp2' && healthyVoters === 2 && voters === 2;
  }, 'the guard to see both voters');
  const refused = await lab.kubectl(['delete', 'node', 'cp2']);
  const line = `${printedCommand(refused, 'retire')} --kubeconfig ${lab.apiServers[1]!.kubeconfig}`;
  const { stdout } = expectExit(await atTerminal(lab, line), 0);
  expect(stdout).toMatch(/past policy.refuseUnsafeCordon.*1 voter will remain.*cp2 is retired/s);
  expect(stdout).toContain(`Going on through the API server at ${lab.apiServer.url}`);
  expect(await lab.etcd.names()).toEqual(['cp1']);
  expect(await lab.nodes.names()).toEqual(['cp1']);
  expect(guard.logs().map(({ code }) => code)).toContain('LeaderMoved');
}

test('three voters become one, though a run is killed and API servers go, and the last is refused, override or not', async () => {
  await retireCp3AfterAKill();
  await retireCp2ByTheCommandInTheRefusal();

  await until(async () => (await guard.quorum()).status.voters === 1, 'the guard to report one voter');
  await lab.api.patch(nodePath('cp1'), { metadata: { annotations: { 'etcdguard.dev/override': 'please' } } });
  const [again, last] = await Promise.all([lab.cli(['retire', 'cp2', '--yes']), lab.cli(['retire', 'cp1', '--yes'])]);
  expect(expectExit(again, 0).stdout).toContain('Nothing to do');
  expect(expectExit(last, 1).stderr).toMatch(/^LastMember/);
  expect((await lab.nodes.find('cp1')).spec.unschedulable).toBeUndefined();
});
