import { type Guard, httpRequest, type Lab, until } from '../lab/index.js';
import { type Bitnami, startStatefulSetLab } from '../lab/stand-ins/index.js';
import { NEWER_ETCD } from './support/matrix.js';

let lab: Lab;
let bitnami: Bitnami;
let guard: Guard;

const evict = (name: string) =>
  lab.api.request('POST', `${bitnami.podsPath}/${name}/eviction?dryRun=All`, {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name },
  });

beforeAll(async () => {
  ({ lab, bitnami } = await startStatefulSetLab({}, { etcd: { version: NEWER_ETCD } }));
  guard = await lab.installGuard({
    settings: { statefulSets: [bitnami.settings], timing: { probeInterval: '500ms' } },
  });
});
beforeEach(async () => {
  bitnami.holdsStarts = false;
  await guard.untilHealthy(3, bitnami.quorum);
  bitnami.holdsStarts = true;
});
afterAll(() => lab?.stop());

test('an etcd that wants a login for Status is guarded', async () => {
  const anonymous = await httpRequest(`${bitnami.etcd.members[0]!.directUrl}/v3/maintenance/status`, { body: {} });
  expect(anonymous.text).toContain('user name is empty');
  expect(await evict('etcd-1')).toMatchObject({ ok: true });
  await bitnami.etcd.member('etcd-0').kill();
  expect(await evict('etcd-1')).toMatchObject({ status: 429, message: expect.stringContaining('QuorumAtRisk') });
});

test('without quorum it gives no login, and a new replica says that quorum may be lost', async () => {
  await guard.stop();
  for (const name of ['etcd-0', 'etcd-1']) await bitnami.etcd.member(name).kill();
  await guard.start();
  const finding = await guard.untilFinding('EtcdUnreachable', {
    quorum: bitnami.quorum,
    message: /Quorum may be lost/,
  });
  expect(finding.message).toContain('a login needs quorum');
  await until(async () => (await evict('etcd-2')).status === 429, 'the eviction to be refused');
});
