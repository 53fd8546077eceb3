import { CONTROL_PLANE, startLab, until, type Guard, type Lab } from '../../lab/index.js';
import { CONTROL_PLANE_ONLY, memberlessNode } from '../../lab/stand-ins/index.js';
import { BRISK } from '../support/expectations.js';

const CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps';

let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab({ machines: [{ name: 'datastore', node: false }] });
  const settings = { timing: { ...BRISK, heartbeat: '1s' }, etcd: { endpoints: [`${lab.site.nextAddress()}:2379`] } };
  guard = await lab.installGuard({ settings, etcd: false, start: false });
});
afterEach(async () => {
  await guard.stop();
  await lab.api.request('DELETE', `${CONFIG_MAPS}/kubeadm-config`);
  for (const name of await lab.nodes.names()) await lab.nodes.purge(name);
});
afterAll(() => lab?.stop());

async function expectToStandAside(topology: string, nodes: string[]): Promise<void> {
  const announcements = (): number => guard.logs().filter(({ code }) => code === 'NoStackedEtcd').length;
  const before = announcements();
  await guard.start();
  const heartbeats = new Set<string>();
  await until(async () => {
    const { status } = await guard.quorum();
    expect(status).toMatchObject({ topology, state: 'NoStackedEtcd' });
    return heartbeats.add(status.heartbeat.at).size >= 3;
  }, 'three reports');
  expect(announcements() - before).toBe(1);
  expect(await guard.findings()).toEqual([]);

  for (const name of nodes) expect((await lab.nodes.find(name)).metadata.finalizers).toBeUndefined();
  const quiet = { exitCode: 0, stderr: '' };
  expect(await lab.kubectl(['label', 'node', nodes[0]!, `${CONTROL_PLANE}-`])).toMatchObject(quiet);
  expect(await lab.kubectl(['delete', 'node', ...nodes])).toMatchObject(quiet);
  expect(await guard.removals()).toEqual([]);
}

test("with kubeadm's external etcd, the guard says so once and stands aside", async () => {
  const ClusterConfiguration = `kind: ClusterConfiguration\netcd:\n  external:\n    endpoints:\n    - ${lab.member('datastore').clientUrl}\n`;
  await lab.api.create(CONFIG_MAPS, { metadata: { name: 'kubeadm-config' }, data: { ClusterConfiguration } });
  for (const name of ['cp1', 'cp2']) await lab.nodes.create({ name, labels: { [CONTROL_PLANE]: '' } });
  await expectToStandAside('External', ['cp1', 'cp2']);
});

test('with k3s on sqlite or SQL, the guard says so once and stands aside', async () => {
  for (const name of ['s1', 's2']) await lab.nodes.create(memberlessNode('k3s', name, CONTROL_PLANE_ONLY));
  await expectToStandAside('Absent', ['s1', 's2']);
});
