import {
  CONTROL_PLANE,
  DEFAULT_PROGRAM,
  ETCD_ROLE,
  MASTER,
  until,
  type Guard,
  type Lab,
  restoreGuarded,
  type GuardOptions,
  NO_RECONFIG_CHECK,
} from '../../lab/index.js';
import {
  Bitnami,
  ETCD_FINALIZER,
  HARVESTER_FINALIZERS,
  MACHINE_HOOK,
  startClusterApiLab,
  startHarvesterLab,
  startK3sLab,
  tokenForAwkwardIds,
  type Distribution,
} from '../../lab/stand-ins/index.js';
import { atTerminal, expectExit, hostWith, jsonOf, printedCommand, TIMING } from '../support/operator.js';

let lab: Lab;
let guard: Guard;

// Only founding members have chosen IDs, so one test alone may remove cp2's, and one cp3's.
describe('k3s', () => {
  let options: GuardOptions;
  let k3s: Distribution;
  let bitnami: Bitnami;

  beforeAll(async () => {
    ({ lab, k3s } = await startK3sLab({ workers: ['w1'], etcd: { clusterToken: tokenForAwkwardIds } }));
    bitnami = await Bitnami.install(lab, { placement: ['w1', 'w1', 'w1'] });
    options = { settings: { timing: { ...TIMING, stuckLearnerAfter: '2s' }, statefulSets: [bitnami.settings] } };
    guard = await lab.installGuard(options);
  });
  beforeEach(async () => {
    await restoreGuarded(guard, options, { workers: ['w1'] });
    await guard.untilHealthy();
  });
  afterAll(() => lab?.stop());

  test("a stale member's short ID is taken padded and in capitals, and a new server can join", async () => {
    const { id } = lab.member('cp3');
    expect(id).toHaveLength(12);
    k3s.skipsRemoval = true;
    await lab.nodes.purge('cp3');
    await lab.member('cp3').kill();
    await k3s.loop.settle();
    k3s.skipsRemoval = false;
    await guard.untilFinding('StaleMember');
    expect(printedCommand(expectExit(await lab.cli(['explain', 'cp3']), 1), 'remove-member')).toContain(id);
    expectExit(await lab.cli(['remove-member', id.toUpperCase().padStart(16, '0'), '--yes']), 0);
    expect(await lab.etcd.ids()).not.toContain(id);
    await k3s.join('cp4');
    await guard.untilHealthy();
  });

  test("status shows a StatefulSet's etcd too, and --quorum removes a member of it", async () => {
    await guard.untilHealthy(3, bitnami.quorum);
    const status = jsonOf(await lab.cli(['status', '-o', 'json']), 0);
    expect(status).toMatchObject({
      system: 'k3s',
      statefulSets: [{ quorum: 'shop.etcd', voters: 3, state: 'Healthy' }],
    });
    expect(status.members.map(({ evidence }) => evidence)).toEqual(Array(3).fill('distribution-annotation'));

    const refused = expectExit(await lab.cli(['remove-member', 'etcd-2', '--quorum', bitnami.quorum, '--yes']), 1);
    expectExit(await atTerminal(lab, printedCommand(refused, '--quorum shop.etcd --healthy')), 0);
    expect(await bitnami.etcd.names()).toEqual(['etcd-0', 'etcd-1']);
    expect(await lab.etcd.ids()).toHaveLength(3);
    await bitnami.stop();
  });

  test('repair gives the label the value that k3s needs', async () => {
    await k3s.api.patch('/api/v1/nodes/cp1', { metadata: { labels: { [ETCD_ROLE]: '' } } });
    await guard.untilFinding('RoleDrift');
    expectExit(await lab.cli(['repair', '--yes']), 0);
    expect((await lab.nodes.find('cp1')).metadata.labels[ETCD_ROLE]).toBe('true');
  });

  test('retire ends with the Node deleted, for an ID above 2^63', async () => {
    const { id } = lab.member('cp2');
    expect(BigInt(`0x${id}`)).toBeGreaterThan(2n ** 63n);
    expectExit(await lab.cli(['retire', 'cp2', '--yes']), 0);
    expect(await lab.etcd.ids()).not.toContain(id);
    expect(await lab.nodes.find('cp2')).toBeUndefined();
  });

  test("with quorum lost and the API server down, status on a host diagnoses from etcd, and names k3s's way back", async () => {
    const tls = '/var/lib/rancher/k3s/server/tls/etcd';
    const root = hostWith(lab, {
      cacert: `${tls}/server-ca.crt`,
      cert: `${tls}/client.crt`,
      key: `${tls}/client.key`,
      kubeconfig: '/etc/rancher/k3s/k3s.yaml',
    });
    await Promise.all([guard.kill(), lab.apiServer.kill(), lab.member('cp2').kill(), lab.member('cp3').kill()]);
    const args = ['status', '--host-root', root, '--endpoints', lab.member('cp1').clientUrl];
    const [host, laptop] = await Promise.all([
      lab.site.run(DEFAULT_PROGRAM.node, [DEFAULT_PROGRAM.entryPoint, ...args]),
      lab.cli(['status']),
    ]);
    expect(expectExit(host, 1).stdout).toMatch(/QuorumLost.*etcd-guard recover/s);
    const recovery = await lab.site.run(DEFAULT_PROGRAM.node, [
      DEFAULT_PROGRAM.entryPoint,
      'recover',
      ...args.slice(1),
    ]);
    expect(expectExit(recovery, 0).stdout).toContain('k3s server --cluster-reset');
    expect(host.stdout).not.toMatch(/StaleMember|remove-member/);
    expect(host.stderr).toContain('cannot reach the API server');
    expect(expectExit(laptop, 3).stderr).toContain('on a control-plane host');
  });
});

describe('Harvester', () => {
  afterAll(() => lab?.stop());

  test('explain names all that holds the Node, and with unstick a real controller manager frees its Pods', async () => {
    const started = await startHarvesterLab({ etcd: { flags: NO_RECONFIG_CHECK } });
    const { harvester } = started;
    lab = started.lab;
    guard = await lab.installGuard({ settings: { timing: TIMING } });
    await harvester.runVirtualMachine('vm', 'n1');
    await harvester.loseDisk('n1');
    await guard.untilFinding('NoFaultTolerance');
    await lab.api.delete('/api/v1/nodes/n1');
    const pod = (): Promise<any> => lab.api.find('/api/v1/namespaces/vms/pods/vm');
    await until(async () => (await pod()).metadata.deletionTimestamp, 'the Pod to be Terminating');
    await lab.startControllerManager(['podgc']);

    await lab.nodes.setReady('n3', false);
    const [explained, ready, answering] = await Promise.all([
      lab.cli(['explain', 'n1']),
      lab.cli(['unstick', 'n2', '--yes']),
      lab.cli(['unstick', 'n3', '--yes']),
    ]);
    expect(expectExit(ready, 1).stderr).toMatch(/^NodeIsReady/);
    expectExit(await atTerminal(lab, printedCommand(ready, 'kubectl get node')), 0);
    expect(expectExit(answering, 1).stderr).toMatch(/^MemberIsLive/);
    for (const name of ['n2', 'n3']) expect((await lab.nodes.find(name)).spec.taints).toBeUndefined();
    await lab.nodes.setReady('n3', true);
    const holds = [ETCD_FINALIZER, ...HARVESTER_FINALIZERS, 'Terminating Pods: vms/vm', 'csi-vm', MACHINE_HOOK];
    for (const text of [...holds, 'promotes a worker only once this Node object is gone', 'NoFaultTolerance'])
      expect(expectExit(explained, 1).stdout).toContain(text);
    expect(await pod()).toBeDefined();

    const { stdout } = expectExit(await atTerminal(lab, `${printedCommand(explained, 'unstick')} --wait 90s`), 0);
    expect(stdout).toContain('Is the machine of n1 off?');
    expect(await pod()).toBeUndefined();
    await lab.nodes.untilGone('n1');
  });
});

describe('Cluster API', () => {
  afterAll(() => lab?.stop());

  test('repair restores the role, and retire leaves the Node to its Machine', async () => {
    const drifted = { name: 'cp2', node: { labels: {}, taints: [] } };
    ({ lab } = await startClusterApiLab({ machines: ['cp1', drifted, 'cp3'] }));
    await lab.etcd.moveLeader(lab.member('cp2'));
    const status = expectExit(await lab.cli(['status'], { etcd: true }), 1);
    expect(status.stdout).toContain('RoleDrift: Node cp2');
    expectExit(await atTerminal(lab, printedCommand(status, 'repair cp2')), 0);
    const { metadata, spec } = await lab.nodes.find('cp2');
    expect(metadata.labels).toMatchObject({ [CONTROL_PLANE]: '', [MASTER]: '' });
    expect(spec.taints).toEqual([{ key: CONTROL_PLANE, effect: 'NoSchedule' }]);

    const retire = expectExit(await lab.cli(['retire', 'cp3', '--yes'], { etcd: true }), 1);
    expect(retire.stderr).toMatch(
      /^ManagedByClusterAPI.*kubectl delete machines.cluster.x-k8s.io\/machine-cp3 --namespace=fleet$/ms,
    );
    expect((await lab.nodes.find('cp3')).spec.unschedulable).toBeUndefined();
  });
});
