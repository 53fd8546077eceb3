// Every kind of kubectl command that a refusal or a finding prints, pasted into a shell as it stands.
import { REMOVALS, startLab, until, type Lab, QUORUMS } from '../../lab/index.js';
import { claimManifest, podManifest, statefulSetManifest } from '../../lab/stand-ins/bitnami-manifests.js';
import { MACHINE_CRD } from '../../lab/stand-ins/harvester.js';
import { expectExit } from '../support/operator.js';
import { PRINTED } from './printed-commands.js';

const MACHINES = '/apis/cluster.x-k8s.io/v1beta1/namespaces/default/machines';
const API = 'etcdguard.dev/v1alpha1';
const SHOP = '/api/v1/namespaces/shop';

let lab: Lab;
let set: any;

beforeAll(async () => {
  lab = await startLab({ machines: [{ name: 'etcd-host', node: false }] });
  await lab.createNamespace('shop');
  await lab.createNamespace('kube-system');
  await lab.api.create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', MACHINE_CRD);
  expectExit(await lab.kubectl(['apply', '-f', new URL('../../../deploy/chart/crds', import.meta.url).pathname]), 0);
  const release = { namespace: 'shop', name: 'etcd', replicas: 3, password: '', tls: false, preStop: false };
  set = await lab.api.create('/apis/apps/v1/namespaces/shop/statefulsets', statefulSetManifest(release));
  for (const name of ['shop.etcd', 'control-plane'])
    await until(() => lab.api.create(QUORUMS, { apiVersion: API, kind: 'EtcdQuorum', metadata: { name } }), name);
  await until(() => lab.api.list(REMOVALS), 'removals to be served');
  await until(() => lab.api.list(MACHINES), 'Machines to be served');
});
afterAll(() => lab?.stop());

/** Puts back, as new, whatever the command names. */
async function provide(command: string): Promise<void> {
  const renew = async (path: string, name: string | undefined, manifest: (name: string) => object): Promise<void> => {
    if (name === undefined) return;
    await lab.api.request('PATCH', `${path}/${name}`, { metadata: { finalizers: null } });
    await lab.api.request('DELETE', `${path}/${name}`);
    await lab.api.create(path, manifest(name));
  };
  const after = (words: string): string | undefined => new RegExp(`(?:${words})(\\S+)`).exec(command)?.[1];
  await renew('/api/v1/nodes', after(' node | drain |cordon '), (name) => lab.nodes.manifest({ name }));
  await renew(`${SHOP}/pods`, after(' pod '), (name) => podManifest(set, name, '', '1'));
  // The log of a Pod that has no Node is empty.
  await renew(`/api/v1/namespaces/${after('--namespace ')}/pods`, after(' logs '), (name) => ({
    metadata: { name },
    spec: { containers: [{ name: 'etcd', image: 'etcd' }] },
  }));
  await renew(`${SHOP}/persistentvolumeclaims`, after(' pvc '), claimManifest);
  await renew(REMOVALS, after(' etcdmemberremoval '), (name) => ({
    apiVersion: API,
    kind: 'EtcdMemberRemoval',
    metadata: { name },
    spec: { clusterId: 'c1', memberId: 'a2' },
  }));
  await renew(MACHINES, after('x-k8s.io/'), (name) => ({
    apiVersion: 'cluster.x-k8s.io/v1beta1',
    kind: 'Machine',
    metadata: { name },
  }));
}

// Those of etcdctl are run in test/e2e/monitoring/vitals.test.ts.
test('the scenarios print commands of three programs, and of no other', () => {
  expect(new Set(PRINTED.map((command) => command.split(' ')[0]))).toEqual(
    new Set(['kubectl', 'etcd-guard', 'etcdctl']),
  );
});

test.each(PRINTED.filter((command) => command.startsWith('kubectl')))('%s', async (command) => {
  await provide(command);
  expectExit(await lab.shell(command), 0);
});
