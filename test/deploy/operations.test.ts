import { KubeConfig } from '@kubernetes/client-node';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { parse } from 'yaml';
import { KubeApi } from '../../src/kube/api.js';
import { KubeEvents } from '../../src/kube/events.js';
import {
  httpRequest,
  nodePath,
  nodeReview,
  startLab,
  succeed,
  until,
  type Guard,
  type Lab,
  restoreGuarded,
} from '../lab/index.js';
import { ApiProxy } from './support/api-proxy.js';
import { expiryMetric } from './support/metrics.js';
import { CHART, ROOT } from './support/tools.js';

const FINALIZER = 'etcdguard.dev/member-removal';
const MACHINES = ['cp1', 'cp2', 'cp3'];
const OPTIONS = {
  replicas: 2,
  settings: { timing: { watchTimeout: '2s', probeInterval: '500ms', reservationLapse: '3s' } },
};

let lab: Lab;
let guard: Guard;

const untilMarked = (name: string): Promise<unknown> =>
  until(async () => (await lab.nodes.find(name)).metadata.finalizers?.includes(FINALIZER), `the finalizer on ${name}`);

beforeAll(async () => {
  lab = await startLab();
  guard = await lab.installGuard(OPTIONS);
});
beforeEach(async () => {
  await restoreGuarded(guard, OPTIONS);
  await Promise.all(MACHINES.map(untilMarked));
});
afterAll(() => lab?.stop());

describe('a review that the API server did not send', () => {
  const post = async (oldObject: object): Promise<any> =>
    (await guard.replicas[0]!.post(nodeReview({ operation: 'DELETE', oldObject }))).json.response;
  const reservations = async (): Promise<unknown[]> => (await guard.quorum()).status.reservations ?? [];

  test('is judged on the live Node, and reserves nothing when it lies', async () => {
    const node = await lab.nodes.find('cp3');
    const cordoned = { ...node, spec: { unschedulable: true } };
    expect((await post(cordoned)).status.message).toContain('NodeNotCordoned');
    expect((await post({ ...cordoned, metadata: { ...node.metadata, uid: 'made-up' } })).allowed).toBe(false);
    await post({ ...cordoned, metadata: { ...node.metadata, deletionTimestamp: new Date().toISOString() } });
    expect(await reservations()).toEqual([]);
  });

  test('removes nothing even when it is admitted: its reservation lapses', async () => {
    const node = await lab.nodes.cordon('cp3');
    expect((await post(node)).auditAnnotations.reason).toBe('MemberWillBeRemoved');
    await until(async () => (await reservations()).length === 0, 'the reservation to lapse');
    expect(await guard.removals()).toEqual([]);
    expect(await lab.etcd.names()).toEqual(MACHINES);
  });
});

test('every metric that an alert or the dashboard reads is exported, with no Node or user in a label', async () => {
  const [replica] = guard.replicas;
  await replica!.post('');
  await replica!.post(nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp3'), dryRun: true }));
  const metrics = await replica!.metrics();
  const sources = ['alerts.yaml', 'dashboard.json'].map((file) => readFileSync(join(CHART, 'files', file), 'utf8'));
  const read = new Set(
    sources
      .join()
      .replaceAll('_bucket', '')
      .match(/etcd_guard_\w+/g),
  );
  expect([...read].filter((name) => !metrics.includes(`# TYPE ${name} `))).toEqual([]);
  expect(metrics).toMatch(/^etcd_guard_decisions_total\{.*dry_run="true"/m);
  expect(metrics).not.toMatch(/cp\d|kubernetes-admin/);
});

test('an Event that is repeated raises the count of the first', async () => {
  const config = new KubeConfig();
  config.loadFromFile(guard.kubeconfigs[0]!);
  const api = new KubeApi(config);
  const quiet = (): void => undefined;
  const log = { debug: quiet, info: quiet, warn: quiet, error: quiet };
  const events = new KubeEvents(api, { now: Date.now, sleep: async () => undefined }, log);
  const about = { kind: 'Node', name: 'cp2', uid: (await lab.nodes.find('cp2')).metadata.uid } as const;
  for (let time = 0; time < 3; time++) events.emit({ about, type: 'Warning', code: 'RoleDrift', message: 'again' });
  await events.flush();
  api.connection.dropIdleSockets();
  const stored = await lab.api.list('/api/v1/namespaces/default/events');
  expect(stored.filter(({ message }) => message === 'again').map(({ count }) => count)).toEqual([3]);
});

test('a request that is under way at SIGTERM gets its answer', async () => {
  const [replica] = guard.replicas;
  const review = nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp3'), dryRun: true });
  const options = { method: 'POST', agent: false, ca: await guard.caBundle(), headers: { expect: '100-continue' } };
  const request = https.request(replica!.url + (await guard.path()), options);
  await once(request, 'continue');
  const stopped = replica!.stop();
  await until(async () => !(await replica!.ready()), 'the replica to begin stopping');
  const [response] = await once(request.end(JSON.stringify(review)), 'response');
  expect(await json(response)).toMatchObject({ response: { auditAnnotations: { reason: 'NodeNotCordoned' } } });
  expect(await stopped).toBe(0);
});

test('a leader that is stopped exits cleanly and hands over the Lease', async () => {
  const lease = async (): Promise<any> =>
    (await lab.api.get('/apis/coordination.k8s.io/v1/namespaces/etcd-guard/leases/etcd-guard')).spec;
  const holderIdentity = await until(async () => (await lease()).holderIdentity, 'a leader');
  const leader = guard.replicas.find(({ port }) => holderIdentity.endsWith(`:${port}`))!;
  expect(await leader.stop()).toBe(0);
  // A Lease that had merely been left to run out would still name it.
  expect((await lease()).holderIdentity).not.toBe(holderIdentity);
  await until(async () => (await lease()).holderIdentity, 'the other replica to lead');
});

test("the recipe's etcd client certificate works, and its renewal is picked up with no restart", async () => {
  const { authority, files } = lab.etcd;
  const caKey = lab.site.write('etcd-ca.key', authority!['key'].export({ format: 'pem', type: 'pkcs8' }).toString());
  const [cert, key] = ['crt', 'key'].map((ending) => join(lab.site.dir, `dedicated.${ending}`)) as [string, string];
  const expired = authority!.issue({ commonName: 'etcd-guard', notAfter: new Date(Date.now() - 1000) });
  writeFileSync(cert, expired.cert);
  writeFileSync(key, expired.key);
  await guard.stop();
  guard.options = { ...guard.options, args: ['--cert', cert, '--key', key] };
  const [replica] = guard.replicas;
  replica!.launch();
  await until(
    async () => /EtcdUnreachable/.test((await httpRequest(`${replica!.metricsUrl}/readyz`)).text),
    'blindness',
  );

  const { data } = parse(
    await succeed(lab.site.run(join(ROOT, 'certs/etcd-client.sh'), [files!.cacert, caKey]), 'the recipe'),
  );
  writeFileSync(cert, atob(data['tls.crt']));
  writeFileSync(key, atob(data['tls.key']));
  await until(() => replica!.ready(), 'the replica to read etcd');
  expect(expiryMetric(await replica!.metrics(), 'etcd-client')).toBeGreaterThan(Date.now());
});

test('a Node watch that silently stops makes the guard unready, and it recovers', async () => {
  const proxy = await ApiProxy.start(lab);
  await guard.stop();
  guard.options = {
    ...OPTIONS,
    args: ['--kubeconfig', await lab.serviceAccountKubeconfig('etcd-guard', 'etcd-guard', proxy.url)],
  };
  await guard.start();
  const readiness = (): Promise<string[]> =>
    Promise.all(guard.replicas.map(async ({ metricsUrl }) => (await httpRequest(`${metricsUrl}/readyz`)).text));

  proxy.stall();
  await lab.nodes.create({ name: 'unseen', annotations: { 'etcdguard.dev/override': 'made during the silence' } });
  await until(
    async () => (await readiness()).every((text) => text.startsWith('NodesNotWatched')),
    'both to be unready',
  );
  proxy.resume();
  await until(async () => (await readiness()).every((text) => text === 'ok\n'), 'both to be ready');
  await until(
    async () => (await lab.nodes.find('unseen')).metadata.annotations['etcdguard.dev/override-seen'],
    'the missed Node to be seen',
  );
});

test('cleanup refuses while the guard runs', async () => {
  expect(await lab.cli(['cleanup', '--yes'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('GuardRunning'),
  });
});

test('with every Node cordoned and no guard, uncordon works', async () => {
  for (const name of MACHINES) await lab.nodes.cordon(name);
  await guard.stop();
  await succeed(lab.kubectl(['uncordon', ...MACHINES]), 'kubectl uncordon');
  expect((await lab.api.list('/api/v1/nodes')).filter(({ spec }) => spec.unschedulable)).toEqual([]);
});

test("the manual's kubectl patch drops our finalizer and no other", async () => {
  await guard.stop();
  const { finalizers } = (await lab.nodes.find('cp2')).metadata;
  await lab.api.patch(nodePath('cp2'), { metadata: { finalizers: [...finalizers, 'example.com/other'] } });
  const [command] = /^kubectl patch node NODE .*$/m.exec(readFileSync(join(ROOT, 'docs/install.md'), 'utf8'))!;
  await succeed(lab.shell(command.replace('NODE', 'cp2')), command);
  expect((await lab.nodes.find('cp2')).metadata.finalizers).toEqual(['example.com/other']);
  await lab.api.patch(nodePath('cp2'), { metadata: { finalizers } });
});
