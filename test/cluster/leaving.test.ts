import { readdirSync } from 'node:fs';
import { nodePath, REMOVALS } from '../lab/index.js';
import { cluster, isReady } from './lab/cluster.js';
import { drainAndDelete, drainAndDeleteWhileWriting } from './lab/departure.js';
import { guarded, moveLease, signalGuard, untilGated, untilGuarding } from './lab/guard.js';
import type { Host } from './lab/host.js';

const [cp1, cp2, cp3] = cluster.hosts as [Host, Host, Host];
const nodeNames = async (host: Host): Promise<string[]> =>
  (await cluster.api(host).list('/api/v1/nodes')).map(({ metadata }) => metadata.name);

async function giveBothLeaderships(host: Host): Promise<void> {
  await cluster.moveEtcdLeader(host);
  await moveLease(host);
}

/** Whoever has left is reset, and joins again. */
async function expectToGrowBack(): Promise<void> {
  await cluster.restore();
  await untilGuarding();
  await untilGated();
  expect(await cluster.members(cp1)).toEqual(['cp1', 'cp2', 'cp3']);
}

test('a follower is drained, deleted, reset and joined again', async () => {
  await guarded();
  await giveBothLeaderships(cp1);
  expect((await cluster.run('kubectl delete node cp3')).stderr).toContain('NodeNotCordoned');
  const { deletion } = await drainAndDelete(cp3);
  expect(deletion).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('run kubeadm reset on cp3') });
  expect([await cluster.members(cp1), await nodeNames(cp1)]).toEqual([
    ['cp1', 'cp2'],
    ['cp1', 'cp2'],
  ]);
  await expectToGrowBack();
});

test('the host with both leaderships is deleted through its own API server, and gives up the Lease first', async () => {
  await guarded();
  await giveBothLeaderships(cp2);
  expect(await drainAndDelete(cp2, cp2)).toMatchObject({ deletion: { exitCode: 0 }, leaseLeftFirst: true });
  expect([await cluster.members(cp1), await nodeNames(cp1)]).toEqual([
    ['cp1', 'cp3'],
    ['cp1', 'cp3'],
  ]);
  await expectToGrowBack();
});

test('a removal finishes across a crash of every replica of the guard', async () => {
  await guarded();
  await moveLease(cp1);
  await cluster.must('kubectl drain cp3 --ignore-daemonsets');
  // With the leader stopped, the delete is admitted by another replica, and nothing is removed before the crash.
  await signalGuard(cp1, 'STOP');
  await cluster.must(`kubectl --server=https://${cp2.address}:6443 delete node cp3 --wait=false`);
  expect(await cluster.members(cp1)).toContain('cp3');
  await Promise.all(cluster.hosts.map((host) => signalGuard(host, 'KILL')));
  await cluster.until(async () => !(await nodeNames(cp1)).includes('cp3'), 'the Node to go');
  expect(await cluster.members(cp1)).toEqual(['cp1', 'cp2']);
});

test("kubeadm's own order passes: drain, reset, delete", async () => {
  await guarded();
  const removals = (await cluster.api().list(REMOVALS)).length;
  await cluster.must('kubectl drain cp3 --ignore-daemonsets');
  await cp3.reset();
  await cluster.must('kubectl delete node cp3 --timeout=60s');
  expect([await cluster.members(cp1), await nodeNames(cp1)]).toEqual([
    ['cp1', 'cp2'],
    ['cp1', 'cp2'],
  ]);
  expect(await cluster.api(cp1).list(REMOVALS)).toHaveLength(removals);
});

test('after a power cut on the host with both leaderships, one plain delete takes its Node, and a new machine takes its place', async () => {
  await guarded();
  await giveBothLeaderships(cp3);
  await cp3.destroy();
  await cluster.until(() => cluster.must('kubectl --request-timeout=10s cordon cp2'), 'the load balancer to notice');
  expect((await cluster.run('kubectl delete node cp2')).stderr).toContain('QuorumAtRisk');
  await cluster.until(async () => !isReady(await cluster.api(cp1).get(nodePath('cp3'))), 'cp3 to be not Ready');
  await cluster.must('kubectl delete node cp3');
  expect(await cluster.members(cp1)).toEqual(['cp1', 'cp2']);
  await expectToGrowBack();
});

test('retire takes three hosts to one, and they grow back', async () => {
  await guarded();
  await giveBothLeaderships(cp2);
  await cluster.must('etcd-guard retire cp3 --yes');
  await cp3.reset();
  expect(await cluster.must('etcd-guard retire cp2 --yes')).toContain('run kubeadm reset on cp2');
  expect([await cluster.members(cp1), await nodeNames(cp1)]).toEqual([['cp1'], ['cp1']]);
  await expectToGrowBack();
});

test("no write fails while a host leaves, and its API server's manifest stays aside", async () => {
  await guarded();
  await giveBothLeaderships(cp3);
  expect(await drainAndDeleteWhileWriting(cp3, cp3)).toMatchObject({
    deletion: { exitCode: 0 },
    failedWrites: [],
    leaseLeftFirst: true,
  });
  expect(await cluster.members(cp1)).toEqual(['cp1', 'cp2']);
  const manifests = readdirSync(cp3.path('etc/kubernetes/manifests')).filter((name) => name.includes('apiserver'));
  expect(manifests).toEqual([expect.stringMatching(/^\.kube-apiserver\.yaml\.etcd-guard-[0-9a-f]+$/)]);
});
