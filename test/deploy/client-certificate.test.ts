import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Authority, Site, nodeReview, startLab, type Guard, type Lab } from '../lab/index.js';
import { ROOT } from './support/tools.js';

const callers = new Authority('callers');
const apiServer = callers.issue({ commonName: 'kube-apiserver' });

let site: Site;
let lab: Lab;
let guard: Guard;

/** A file of certs/, moved from kubeadm's folder to ours, and for any webhook, because the guard has no address yet. */
function recipe(name: string): string {
  const text = readFileSync(join(ROOT, 'certs', name), 'utf8');
  return site.write(name, text.replaceAll('/etc/kubernetes/pki', site.dir).replace('etcd-guard.etcd-guard.svc', "'*'"));
}

beforeAll(async () => {
  site = await Site.open();
  site.write('admission-client.crt', apiServer.cert);
  site.write('admission-client.key', apiServer.key);
  recipe('admission-kubeconfig.yaml');
  const apiServerFlags = [`--admission-control-config-file=${recipe('admission-configuration.yaml')}`];
  lab = await startLab({ machines: ['cp1'], apiServerFlags });
  guard = await lab.installGuard({ settings: { webhook: { clientCAFile: site.write('callers.crt', callers.cert) } } });
});

afterAll(async () => {
  await lab?.stop();
  await site?.close();
});

test('with webhook.clientCAFile, the API server gets its answer', async () => {
  expect((await lab.kubectl(['delete', 'node', 'cp1'])).stderr).toContain('LastMember');
});

test("a caller with no certificate, or another CA's, gets no connection", async () => {
  const [replica] = guard.replicas;
  const review = nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp1') });
  const stranger = new Authority('strangers').issue({ commonName: 'kube-apiserver' });
  const cutOff = /certificate required|ECONNRESET|EPIPE|socket hang up/;
  await expect(replica!.post(review)).rejects.toThrow(cutOff);
  await expect(replica!.post(review, stranger)).rejects.toThrow(cutOff);
  expect((await replica!.post(review, apiServer)).status).toBe(200);
});
