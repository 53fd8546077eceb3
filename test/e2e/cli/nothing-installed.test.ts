import { DEFAULT_PROGRAM, EtcdCluster, restoreMachines, startLab, type Lab } from '../../lab/index.js';
import { endPod, retireJustAfterARestart, retireUntilDraining, runPod } from './drains.js';
import { NODES, OLD_KUBEADM } from './old-kubeadm.js';
import { atTerminal, expectExit, hostWith, printedCommand } from '../support/operator.js';

const [, TWO, THREE] = NODES;

let lab: Lab;

const restore = (): Promise<void> => restoreMachines(lab, OLD_KUBEADM);

beforeAll(async () => {
  lab = await startLab(OLD_KUBEADM);
});
beforeEach(restore);
afterEach(() => endPod(lab));
afterAll(() => lab?.stop());

test('doctor says that nothing is installed', async () => {
  expect(expectExit(await lab.cli(['doctor']), 1).stdout).toMatch(/failed +installed +NotInstalled/);
});

test("status finds kubeadm's certificates and kubeconfig on the host, and shows each match's evidence", async () => {
  const pki = '/etc/kubernetes/pki/etcd';
  const root = hostWith(lab, {
    cacert: `${pki}/ca.crt`,
    cert: `${pki}/healthcheck-client.crt`,
    key: `${pki}/healthcheck-client.key`,
    kubeconfig: '/etc/kubernetes/admin.conf',
  });
  // On a busy machine, a command that has just started may miss an answer within the default second.
  const config = lab.site.write('patient.yaml', 'timing: { probeTimeout: 3s }');
  const args = ['status', '--config', config, '--host-root', root, '--endpoints', lab.member(TWO).clientUrl];
  const { stdout, stderr } = expectExit(
    await lab.site.run(DEFAULT_PROGRAM.node, [DEFAULT_PROGRAM.entryPoint, ...args]),
    0,
  );
  expect(stdout).toContain('Guard:   not installed');
  expect(stdout).toContain('3 of 3 voters healthy, 1 failure to spare, leader masternode1.');
  expect(stdout).toMatch(new RegExp(`masterNode2 +${lab.member(TWO).id} +masternode2 +name +voter +healthy`));
  expect(stdout + stderr).not.toContain('\u001b');
});

test('from a laptop there is no way in, and it says what would be one', async () => {
  const { stdout, stderr } = expectExit(await lab.cli(['status', '-o', 'json']), 3);
  expect(JSON.parse(stdout).error.code).toBe('GuardNotInstalled');
  expect(stderr).toMatch(/GuardNotInstalled.*--endpoints/);
});

test("another cluster's etcd is refused, though its members have the same names", async () => {
  const other = await EtcdCluster.start({ members: ['masterNode1', 'masterNode2'], tls: false }, lab.site);
  const flags = other.clientFlags();
  const removal = await lab.cli(['remove-member', 'masterNode2', '--healthy', '--yes', ...flags]);
  expect(expectExit(removal, 1).stderr).toContain('ClusterMismatch');
  expect(removal.stdout).toBe(`Cluster: lab (${lab.apiServer.url})\n`);
  expect(expectExit(await lab.cli(['check', 'stop', 'worker1', ...flags]), 3).stderr).toContain('ClusterMismatch');
  expect(expectExit(await lab.cli(['reconcile', '--once', ...flags]), 1).stderr).toContain('ClusterMismatch');
  expect(await other.names()).toHaveLength(2);
  await other.stop();
});

test('a failed join is removed by the command that status prints, which says that nothing is reserved', async () => {
  const { id } = await lab.etcd.add('joiner', { learner: true, start: false });
  const status = expectExit(await lab.cli(['status'], { etcd: true }), 0);
  const { stdout } = expectExit(await atTerminal(lab, printedCommand(status, id)), 0);
  expect(stdout).toContain('nothing is reserved');
  expect(await lab.etcd.ids()).not.toContain(id);
});

test('retire keeps a member that joined on the Node during the drain, since its plan did not name it', async () => {
  await runPod(lab, 'worker1');
  const run = await retireUntilDraining(lab, 'worker1', true);
  const { id } = await lab.etcd.add('worker1');
  await endPod(lab);
  expect(expectExit(await run.result, 1).stderr).toContain(`hosts member ${id}, which the plan did not name`);
  expect(await lab.etcd.ids()).toContain(id);
  expect(await lab.nodes.names()).toContain('worker1');
});

test("retire waits out etcd's passing refusal", async () => {
  const output = await retireJustAfterARestart(lab, { restarted: TWO, retired: THREE, etcd: true, restore });
  expect(output).toMatch(/EtcdRefused: .*unhealthy cluster.*MemberRemoved.*masternode3 is retired/s);
});
