import { dirname } from 'node:path';
import { rejoinSteps } from '../../../src/core/wording/stateful-set.js';
import { readStatefulSet } from '../../../src/kube/stateful-sets.js';
import { type Lab, startLab, succeed } from '../../lab/index.js';
import { viewOf } from '../../scenarios/scenario.js';
import { fakeApi } from '../../unit/fake-api.js';

const SET = '/apis/apps/v1/namespaces/shop/statefulsets/etcd';
const TEMPLATE = `
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: etcd }
spec:
  replicas: 3
  updateStrategy: { type: RollingUpdate }
  selector: { matchLabels: { app: etcd } }
  template:
    metadata: { labels: { app: etcd } }
    spec:
      containers:
        - name: etcd
          image: bitnami/etcd:3.5.17
          env: [{ name: ETCD_INITIAL_CLUSTER_STATE, value: new }]
`;

let lab: Lab;
beforeAll(async () => void (lab = await startLab({ machines: ['cp1'] })));
afterAll(() => lab?.stop());

async function settings(): Promise<string[]> {
  const { spec } = await lab.api.get(SET);
  return [spec.updateStrategy.type, spec.template.spec.containers[0].env[0].value];
}

test("the printed changes to a StatefulSet work, and so does Helm 4's next upgrade", async () => {
  const chart = dirname(lab.site.write('chart/Chart.yaml', 'apiVersion: v2\nname: etcd\nversion: 1.0.0'));
  lab.site.write('chart/templates/etcd.yaml', TEMPLATE);
  const release = ['upgrade', '--install', 'shop', chart, '--namespace', 'shop', '--create-namespace'];
  await succeed(lab.helm(release), 'helm install');
  const statefulSet = await lab.api.get(SET);
  const api = fakeApi(({ url }) => (url.pathname.endsWith('/pods') ? { items: [] } : statefulSet));
  const { set } = (await readStatefulSet(api, 'shop', 'etcd', false))!;
  const changes = rejoinSteps(viewOf({ system: 'statefulset', set }), 'etcd-2', false).filter(({ command }) =>
    command?.includes('statefulset'),
  );
  for (const { command } of changes) await succeed(lab.shell(command!), command!);
  expect(await settings()).toEqual(['OnDelete', 'existing']);
  await succeed(lab.helm(release), 'helm upgrade');
  expect(await settings()).toEqual(['RollingUpdate', 'new']);
});
