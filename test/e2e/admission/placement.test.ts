import { fileURLToPath } from 'node:url';
import { CONTROL_PLANE, ETCD_ROLE, type Lab, MASTER, nodePath, startLab, succeed, until } from '../../lab/index.js';

const CHART = fileURLToPath(new URL('../../../deploy/chart', import.meta.url));
let lab: Lab;

beforeAll(async () => {
  const others = [
    { name: 'old-master', labels: { [MASTER]: '' } },
    { name: 'etcd-only', labels: { [ETCD_ROLE]: 'true' } },
  ];
  lab = await startLab({ machines: ['cp1'], workers: [...others, 'w1'], controllers: ['daemonset'] });
});
afterAll(() => lab?.stop());

test("a worker's kubelet cannot label its way to the guard's Pod", async () => {
  const kubelet = lab.apiAs({ name: 'system:node:w1', groups: ['system:nodes'] });
  const label = async (key: string): Promise<number> =>
    (await kubelet.request('PATCH', nodePath('w1'), { metadata: { labels: { [key]: 'true' } } })).status;
  expect(await label('etcdguard.dev/member')).toBe(200);
  for (const role of [CONTROL_PLANE, MASTER, ETCD_ROLE]) expect(await label(role)).toBe(403);

  await lab.createNamespace('etcd-guard');
  const render = ['template', 'etcd-guard', CHART, '--namespace=etcd-guard', `--kube-version=${lab.kubernetesVersion}`];
  const parts = ['rbac', 'workload'].map((name) => `--show-only=templates/${name}.yaml`);
  const input = await succeed(lab.helm([...render, ...parts]), 'helm template');
  await succeed(lab.kubectl(['apply', '-f', '-'], { input }), 'kubectl apply');

  const pods = await until(async () => {
    const { status } = await lab.api.get('/apis/apps/v1/namespaces/etcd-guard/daemonsets/etcd-guard');
    const listed = await lab.api.list('/api/v1/namespaces/etcd-guard/pods');
    return listed.length >= 3 && listed.length === status.desiredNumberScheduled && listed;
  }, "the DaemonSet's Pods");
  // The controller ties each Pod to its Node by affinity, and leaves the binding to the scheduler.
  const nodeOf = ({ spec }): string =>
    spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchFields[0]
      .values[0];
  expect(pods.map(nodeOf).sort()).toEqual(['cp1', 'etcd-only', 'old-master']);
});
