import { nodePath, startLab, until, type Guard, type Lab } from '../../lab/index.js';
import { atTerminal, expectExit, printedCommand, startCli, TIMING } from './operator.js';

// Each machine has an API server on its own member, as with kubeadm. The tests go from three voters to one, in order.
const POD = '/api/v1/namespaces/apps/pods/web';

let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab({ wiring: 'stacked' });
  guard = await lab.installGuard({ settings: { timing: TIMING, policy: { refuseUnsafeCordon: true } } });
  await guard.untilHealthy();
  await lab.createNamespace('apps');
  const spec = { nodeName: 'cp3', containers: [{ name: 'web', image: 'web' }] };
  await lab.api.create('/api/v1/namespaces/apps/pods', { metadata: { name: 'web' }, spec });
});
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
  const failed = expectExit(await lab.cli(['retire', 'cp3', '--yes']), 1);
  expect(failed.stderr).toMatch(/declare no controller.*DrainFailed/s);
  expectExit(await atTerminal(lab, printedCommand(failed, 'uncordon')), 0);
  expect(await isCordoned('cp3')).toBe(false);

  const run = startCli(lab, ['retire', 'cp3', '--yes', '--drain-flag=--force']);
  await until(async () => (await lab.api.get(POD)).metadata.deletionTimestamp, 'the Pod to be evicted');
  expect(expectExit(await run.signal('SIGINT'), 1).stderr).toContain('Interrupted');
  expect(await guard.removals()).toEqual([]);
  await lab.api.delete(POD, { gracePeriodSeconds: 0 });
});

test('a drain that leaves the Node in service does not count', async () => {
  await lab.nodes.uncordon('cp3');
  const { stderr } = expectExit(await lab.cli(['retire', 'cp3', '--yes', '--drain-flag=--dry-run=client']), 1);
  expect(stderr).toContain('NodeNotCordoned');
  expect(await guard.removals()).toEqual([]);
  await lab.nodes.cordon('cp3');
});

test('it does not cordon a second Node past the policy while the first is cordoned', async () => {
  expect(expectExit(await lab.cli(['retire', 'cp2', '--yes']), 1).stderr).toMatch(
    /^QuorumAtRisk.*kubectl uncordon cp3/s,
  );
  expect(await isCordoned('cp2')).toBe(false);
});

describe('while its request cannot be taken up', () => {
  // The guard stays alive and reporting, but every change to a removal's status is turned away.
  const WEBHOOKS = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
  const rule = {
    apiGroups: ['etcdguard.dev'],
    apiVersions: ['*'],
    operations: ['UPDATE'],
    resources: ['etcdmemberremovals/status'],
  };

  beforeAll(async () => {
    const clientConfig = { url: `https://${lab.site.nextAddress()}:1` };
    const webhook = {
      name: 'hold.example.com',
      rules: [rule],
      clientConfig,
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    };
    await lab.api.create(WEBHOOKS, { metadata: { name: 'hold' }, webhooks: [webhook] });
  });
  afterAll(() => lab.api.delete(`${WEBHOOKS}/hold`));

  test('an interrupt withdraws the request, and keeps the member', async () => {
    const run = startCli(lab, ['retire', 'cp3', '--yes']);
    await run.untilPrinted(/Created EtcdMemberRemoval/);
    expect(expectExit(await run.signal('SIGINT'), 1).stderr).toContain(
      'the request is withdrawn, and the member is kept',
    );
    expect(await guard.removals()).toEqual([]);
    await guard.untilHealthy();
  });

  test('after a kill, the next run takes the request up, and finishes though the guard has stopped', async () => {
    const { id } = lab.member('cp3');
    const first = startCli(lab, ['retire', 'cp3', '--yes']);
    await first.untilPrinted(/Created EtcdMemberRemoval/);
    await first.signal('SIGKILL');
    await guard.stop();

    const doomed = lab.apiServers[2]!;
    const second = startCli(lab, ['retire', 'cp3', '--yes'], { kubeconfig: doomed.kubeconfig, etcd: true });
    await second.untilPrinted(/Taking up EtcdMemberRemoval/);
    await lab.api.patch(`${WEBHOOKS}/hold`, { webhooks: [] });
    const { stdout } = expectExit(await second.result, 0);
    expect(stdout).toMatch(/MemberRemoved.*Node cp3 is deleted/s);
    expect(await lab.etcd.ids()).not.toContain(id);
    expect(await lab.nodes.find('cp3')).toBeUndefined();
    expect(await guard.removals()).toMatchObject([{ spec: { memberId: id }, status: { phase: 'Succeeded' } }]);
    await doomed.kill();
  });
});

test("two voters become one by the command in the webhook's refusal, through a doomed API server", async () => {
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
});

test('once done it has nothing to do, and the last voter is refused, override or not', async () => {
  await until(async () => (await guard.quorum()).status.voters === 1, 'the guard to report one voter');
  await lab.api.patch(nodePath('cp1'), { metadata: { annotations: { 'etcdguard.dev/override': 'please' } } });
  const [again, last] = await Promise.all([lab.cli(['retire', 'cp2', '--yes']), lab.cli(['retire', 'cp1', '--yes'])]);
  expect(expectExit(again, 0).stdout).toContain('Nothing to do');
  expect(expectExit(last, 1).stderr).toMatch(/^LastMember/);
  expect(await isCordoned('cp1')).toBe(false);
});
