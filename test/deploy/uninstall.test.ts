import { join } from 'node:path';
import { CONTROL_PLANE, NODES, nodePath, startLab, succeed, until, type Guard, type Lab } from '../lab/index.js';
import { ROOT } from './support/tools.js';

const MACHINES = ['cp1', 'cp2', 'cp3'];

let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab();
  guard = await lab.installGuard();
  await until(async () => (await lab.api.list(NODES)).every(({ metadata }) => metadata.finalizers), 'the finalizers');
});
afterAll(() => lab?.stop());

test('cleanup takes the marks off by hand, and the plain YAML installs and is deleted', async () => {
  await guard.stop();
  await succeed(lab.kubectl(['delete', '--wait=false', '-f', '-'], { input: guard.manifests }), 'kubectl delete');
  await succeed(lab.cli(['cleanup', '--yes', '--wait=60s']), 'cleanup');
  for (const name of MACHINES) {
    const { finalizers, labels } = (await lab.nodes.find(name)).metadata;
    expect([finalizers, labels['etcdguard.dev/member'], labels[CONTROL_PLANE]]).toEqual([undefined, undefined, '']);
  }
  await until(
    async () => (await lab.api.list('/apis/apiextensions.k8s.io/v1/customresourcedefinitions')).length === 0,
    'the CRDs to go',
  );
  for (const preset of ['kubeadm', 'k3s', 'rke2'])
    await succeed(
      lab.kubectl(['apply', '-f', join(ROOT, `deploy/manifests/${preset}.yaml`)]),
      `kubectl apply for ${preset}`,
    );
  await succeed(
    lab.kubectl(['delete', '--wait=false', '-f', join(ROOT, 'deploy/manifests/rke2.yaml')]),
    'kubectl delete',
  );
  await until(async () => (await lab.api.request('DELETE', nodePath('cp3'))).ok, 'a delete to pass');
  expect(await lab.nodes.find('cp3')).toBeUndefined();
});
