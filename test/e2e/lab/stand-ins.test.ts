// The faults of the stand-ins that no test of a system reaches, because the guard prevents them there.
import { ETCD_ROLE, until, type Lab, restoreMachines } from '../../lab/index.js';
import { Bitnami, ETCD_FINALIZER, startK3sLab, type Distribution } from '../../lab/stand-ins/index.js';

let lab: Lab;
let k3s: Distribution;

beforeAll(async () => {
  ({ lab, k3s } = await startK3sLab({ workers: ['w1'] }));
});
beforeEach(async () => {
  await restoreMachines(lab, { workers: ['w1'] });
  k3s.skipsRemoval = false;
  k3s.removed.length = 0;
});
afterAll(() => lab?.stop());

test('k3s puts its finalizer on workers too', async () => {
  await until(async () => (await lab.nodes.find('w1')).metadata.finalizers?.includes(ETCD_FINALIZER), 'the finalizer');
});

test.each([
  ['has lost its etcd label', () => lab.nodes.label('cp3', { [ETCD_ROLE]: null })],
  ['names another address', () => lab.nodes.annotate('cp3', { [k3s.annotations.address]: lab.site.nextAddress() })],
])('k3s silently leaves the member of a Node that %s', async (_, damage) => {
  await damage();
  expect(await lab.kubectl(['delete', 'node', 'cp3'])).toMatchObject({ exitCode: 0, stderr: '' });
  expect(await lab.etcd.names()).toContain(lab.member('cp3').name);
});

test('a member that k3s failed to remove blocks the next join', async () => {
  k3s.skipsRemoval = true;
  expect(await lab.kubectl(['drain', 'cp3'])).toMatchObject({ exitCode: 0 });
  expect(await lab.kubectl(['delete', 'node', 'cp3'])).toMatchObject({ exitCode: 0 });
  await lab.member('cp3').kill();
  expect(await lab.etcd.ids()).toContain(lab.member('cp3').id);
  const join = ['member', 'add', 'cp4', '--learner', `--peer-urls=https://${lab.site.nextAddress()}:2380`];
  expect(await lab.etcd.etcdctl(join)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('unhealthy cluster'),
  });
});

test('k3s holds a Node that has no identity, and removes its member once that is back', async () => {
  const { name, id } = lab.member('cp3');
  await lab.nodes.annotate('cp3', { [k3s.annotations.name]: null });
  await lab.kubectl(['delete', 'node', 'cp3', '--wait=false']);
  await k3s.loop.settle();
  expect((await lab.nodes.find('cp3')).metadata.finalizers).toEqual([ETCD_FINALIZER]);

  await lab.nodes.annotate('cp3', { [k3s.annotations.name]: name });
  await lab.nodes.untilGone('cp3');
  expect(k3s.removed).toEqual([id]);
});

test('a Bitnami Pod that starts empty with the state "new" founds a second cluster', async () => {
  const bitnami = await Bitnami.install(lab, { password: false, placement: ['w1', 'w1', 'w1'] });
  const clusterOf = async (pod: string): Promise<string> =>
    (await bitnami.etcd.gateway.call(bitnami.etcd.member(pod).clientUrl, 'maintenance/status', {})).header.cluster_id;
  expect(await clusterOf('etcd-2')).toBe(await clusterOf('etcd-0'));

  await lab.api.delete(`${bitnami.claimsPath}/data-etcd-2`);
  await lab.api.delete(`${bitnami.podsPath}/etcd-2`);
  await bitnami.untilReady();
  expect(await clusterOf('etcd-2')).not.toBe(await clusterOf('etcd-0'));
  await bitnami.stop();
});
