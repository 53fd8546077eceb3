import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { restoreAll } from '../../lab/etcd/restore.js';
import { type Guard, type Lab, nodePath, nodeReview, REMOVALS, until } from '../../lab/index.js';
import { ControlPlane } from '../support/control-plane.js';
import { expectExit } from '../support/operator.js';
import { deleteNode, OVERRIDE, patchNode, QUICK, reservationsOf, untilRemoval } from '../support/steps.js';

const MACHINES = ['cp1', 'cp2', 'cp3'];
let plane: ControlPlane;
let lab: Lab;
let guard: Guard;

beforeAll(async () => void ({ lab, guard } = plane = await ControlPlane.start()));
beforeEach(() => plane.reset());
afterAll(() => lab?.stop());

const deleteAs = (account: string, node: string) =>
  lab.apiAs({ name: `system:serviceaccount:${account}`, groups: ['system:masters'] }).request('DELETE', nodePath(node));

const untilStatus = (name: string, status: object) =>
  until(
    async () => (expect((await lab.api.get(`${REMOVALS}/${name}`)).status).toMatchObject(status), true),
    `${name} to end`,
  );

/** The delete is admitted, and takes effect with no guard left to see it. */
async function deleteAsTheGuardDies(name: string): Promise<void> {
  await lab.nodes.cordon(name);
  const review = nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find(name) });
  expect(JSON.parse((await guard.replicas[0].post(review)).text).response.allowed).toBe(true);
  await guard.kill();
  await lab.nodes.annotate(name, { [OVERRIDE]: 'wrong Node' });
  expect((await deleteNode(lab, name)).status).toBe(200);
}

// First, while every member has the ID that a restore gives it.
test("cp3 is deleted by mistake, and the guard's own snapshot is restored with the same names", async () => {
  const dir = join(lab.site.dir, 'snapshots');
  await plane.restartGuard({ settings: { timing: QUICK, snapshots: { dir } } });
  const members = MACHINES.map((name) => lab.member(name));
  const before = { ids: await lab.etcd.ids(), clusterId: (await guard.quorum()).status.clusterId };
  await lab.nodes.cordon('cp3');
  expectExit(await lab.kubectl(['delete', 'node', 'cp3']), 0);
  expect(await lab.etcd.names()).toEqual(['cp1', 'cp2']);

  await Promise.all([guard.kill(), lab.apiServer.kill()]);
  await restoreAll(
    lab.etcd,
    members,
    join(
      dir,
      readdirSync(dir).find((file) => file.endsWith('.db'))!,
    ),
  );
  await lab.apiServer.start();
  expect(await reservationsOf(guard)).toHaveLength(1);
  await guard.start();
  expect((await untilRemoval(guard, members[2].id, 'Cancelled')).status.code).toBe('EtcdRestored');
  expect({ ids: await lab.etcd.ids(), clusterId: (await guard.quorum()).status.clusterId }).toEqual(before);

  // What is asked for after the guard has noted the restore counts.
  await until(async () => {
    const { raftIndex, revision } = (await guard.quorum()).status.position;
    return raftIndex < revision;
  }, "the restored etcd's position to be stored");
  await plane.requestRemoval('afterwards', { memberId: members[2].id, allowHealthy: true });
  await untilStatus('afterwards', { phase: 'Succeeded' });
});

test('a backup tool restores the record of an old removal without its status', async () => {
  const { id } = lab.member('cp2');
  await guard.stop();
  // As the release left it: finished, and with no mark.
  await plane.requestRemoval('retired', { memberId: id, allowHealthy: true });
  await lab.api.patch(`${REMOVALS}/retired/status`, { status: { phase: 'Succeeded' } });
  await guard.start();
  const { apiVersion, kind, metadata, spec } = await until(async () => {
    const record = await lab.api.get(`${REMOVALS}/retired`);
    return record.metadata.annotations?.['etcdguard.dev/uid'] === record.metadata.uid && record;
  }, 'the record to be marked');

  await lab.api.delete(`${REMOVALS}/retired`);
  await lab.api.create(REMOVALS, {
    apiVersion,
    kind,
    metadata: { name: 'retired', annotations: metadata.annotations },
    spec,
  });
  await untilStatus('retired', { phase: 'Cancelled', code: 'CopiedRecord' });
  expect(await lab.etcd.ids()).toContain(id);
});

test('cp3 reboots, and a cloud controller that nobody listed deletes its Node; later a pipeline drains and deletes it', async () => {
  const { id } = lab.member('cp3');
  await lab.powerOff('cp3');
  await plane.untilHealth('cp3', 'silent');
  for (const account of ['kube-system:acme-cloud-controller-manager', 'acme:reaper'])
    expect((await deleteAs(account, 'cp3')).message).toContain('AutomatedDelete');
  await lab.nodes.cordon('cp3');
  expect((await deleteAs('acme:acme-cloud-controller-manager', 'cp3')).message).toContain('AutomatedDelete');
  expect(await lab.etcd.ids()).toContain(id);

  expect((await deleteAs('ci:terraform', 'cp3')).status).toBe(200);
  await untilRemoval(guard, id, 'Succeeded');
});

test('a delete is admitted and the guard dies; the override is set and the finalizer dropped', async () => {
  const { id } = lab.member('cp3');
  await deleteAsTheGuardDies('cp3');
  await patchNode(lab, 'cp3', { metadata: { finalizers: null } });
  await guard.start();
  expect((await untilRemoval(guard, id, 'Cancelled')).status.code).toBe('NodeVanished');
  expect((await guard.untilFinding('MemberWithoutNode')).subject).toBe(id);
  expect(await lab.etcd.ids()).toContain(id);
});

test("a dead member's removal finishes though its Node went while the guard was down", async () => {
  const { id } = lab.member('cp3');
  await lab.powerOff('cp3');
  await deleteAsTheGuardDies('cp3');
  await lab.nodes.annotate('cp3', { [OVERRIDE]: null });
  await patchNode(lab, 'cp3', { metadata: { finalizers: null } });
  await guard.start();
  await untilRemoval(guard, id, 'Succeeded');
  expect(await lab.etcd.ids()).not.toContain(id);
});

test('a request that has the name of a standing reservation removes its own member or none', async () => {
  await lab.nodes.cordon('cp3');
  await guard.replicas[0].post(nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp3') }));
  const [{ name }] = await reservationsOf(guard);
  await plane.requestRemoval(name, { memberId: 'abc', allowHealthy: true });
  await untilStatus(name, { phase: 'Cancelled', code: 'NoSuchMember' });
  expect(await lab.etcd.ids()).toEqual(plane.idsOf(...MACHINES));

  // The delete that the reservation was for still gets a record of its own.
  expectExit(await lab.kubectl(['delete', 'node', 'cp3']), 0);
  expect(await lab.etcd.ids()).toEqual(plane.idsOf('cp1', 'cp2'));
});

test('with a CRD that is too old the guard claims nothing, and says so', async () => {
  const status = '/spec/versions/0/schema/openAPIV3Schema/properties/status/properties';
  const patch = JSON.stringify([{ op: 'remove', path: `${status}/objectUID` }]);
  await lab.nodes.cordon('cp3');
  try {
    expectExit(await lab.kubectl(['patch', 'crd', 'etcdquorums.etcdguard.dev', '--type=json', '--patch', patch]), 0);
    await guard.restart();
    await guard.untilFinding('CrdOutdated');
    expect((await deleteNode(lab, 'cp3')).message).toMatch(/CannotReserve.*older than this guard[^]*kubectl apply/);
    expect(expectExit(await guard.cli(['check', 'delete', 'cp3']), 1).stdout).toContain('older than this guard');
    expect(expectExit(await guard.cli(['doctor']), 1).stdout).toMatch(/CrdOutdated[^]*kubectl apply/);
    expect(await reservationsOf(guard)).toEqual([]);
  } finally {
    await guard.applyChart();
  }
  await guard.untilHealthy();
  expect((await deleteNode(lab, 'cp3', '?dryRun=All')).status).toBe(200);
});

test('check delete, with its own way to etcd, says no while the guard is blind or down', async () => {
  const check = () => lab.cli(['check', 'delete', 'cp3'], { etcd: true });
  const kubeconfig = lab.kubeconfigFor({ name: 'reader' });
  const checkAsReader = () => lab.cli(['check', 'delete', 'cp3'], { etcd: true, kubeconfig });
  await lab.kubectl(['create', 'clusterrole', 'reader', '--verb=get,list', '--resource=*.*']);
  await lab.kubectl(['create', 'clusterrolebinding', 'reader', '--clusterrole=reader', '--user=reader']);
  await lab.nodes.cordon('cp3');
  expectExit(await check(), 0);
  expectExit(await checkAsReader(), 0);
  await guard.stop();
  guard.options = { ...guard.options, etcd: false };
  guard.replicas[0].launch();
  await guard.untilFinding('EtcdUnreachable');
  expect(expectExit(await check(), 3).stdout).toMatch(/Not safe[^]*CannotDecide.*EtcdUnreachable/);
  await guard.stop();
  expect(expectExit(await check(), 3).stdout).toMatch(/Not safe[^]*the API server cannot call it/);
  expect(expectExit(await checkAsReader(), 3).stdout).toMatch(/Not safe[^]*CannotDecide.*no replica of the guard/);
  expect(await lab.etcd.ids()).toEqual(plane.idsOf(...MACHINES));
});

test('cp3 runs behind a firewall and its kubelet has stopped, and the leader cannot be asked about it', async () => {
  for (const name of ['cp4', 'cp5']) await lab.addMachine({ name, member: { relayed: true } });
  await lab.etcd.moveLeader('cp2');
  for (const name of ['cp2', 'cp3']) lab.member(name).setFirewall('reject');
  await lab.nodes.setReady('cp3', false);
  await until(async () => {
    const { members } = (await guard.quorum()).status;
    const member = members.find(({ name }) => name === 'cp3');
    return member.peerPortAnswers && member.heardByLeader === undefined && member.health === 'unknown';
  }, 'cp3 to be known by its peer port alone');
  expect((await deleteNode(lab, 'cp3')).message).toMatch(/NodeNotCordoned[^]*its peer port answers/);
});
