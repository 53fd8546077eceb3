import { cpSync, existsSync, readFileSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  QUORUMS,
  Site,
  WEBHOOK_CONFIGURATION,
  findProgram,
  guardAnnotations,
  httpRequest,
  nodePath,
  runCommand,
  succeed,
  until,
  type Lab,
} from '../../lab/index.js';
import { HELM_3 } from '../support/matrix.js';
import { expiryMetric } from '../support/metrics.js';
import { CHART, ROOT } from '../support/tools.js';
import type { Archives } from './guard-image.js';
import { ETCD_PKI, HOST_ADDRESS, containerLogs, ctr, requirePrivateHost, startCluster } from './host.js';
import { ImageBuilder } from './image.js';

const NAMESPACE = '/api/v1/namespaces/etcd-guard';
const FINALIZER = 'etcdguard.dev/member-removal';
const PATIENCE_MS = 120_000;
const RELEASE = ['etcd-guard', '--namespace=etcd-guard'];
// The other machines have no kubelet, so a Pod for them would hold up every rollout.
const VALUES = [
  'image.registry=localhost',
  'image.tag=test',
  'image.pullPolicy=Never',
  'nodeSelector.kubernetes\\.io/hostname=cp1',
];

let site: Site;
let images: ImageBuilder;
let lab: Lab;

beforeAll(async () => {
  requirePrivateHost();
  site = await Site.open();
  const { base, guard }: Archives = JSON.parse(process.env.IMAGE_ARCHIVES!);
  const policy = { default: [{ type: 'insecureAcceptAnything' }] };
  cpSync(site.write('policy.json', JSON.stringify(policy)), '/etc/containers/policy.json');
  images = new ImageBuilder('/var/tmp/images');
  [lab] = await Promise.all([startCluster([base, guard]), images.load(guard)]);
}, 720_000);

afterAll(async () => {
  await lab?.stop();
  await site?.close();
});

/** `until`, with the Pods' events and output in its error. */
async function untilOnHost<T>(condition: () => Promise<T>, what: string): Promise<T> {
  try {
    return await until(condition, what, PATIENCE_MS);
  } catch (cause) {
    const events = (await lab.api.list(`${NAMESPACE}/events`)).map(({ message }) => message);
    throw new Error([(cause as Error).message, ...events.slice(-15), containerLogs()].join('\n'), { cause });
  }
}

async function helm(args: string[], version?: string): Promise<void> {
  const options = { env: { KUBECONFIG: lab.kubeconfig }, timeoutMs: 200_000 };
  const result = await lab.site.run(await findProgram('helm', version), args, options);
  if (result.exitCode !== 0) throw new Error(`${result.stderr}\n${containerLogs()}`);
}

function install(values: string[] = [], version?: string): Promise<void> {
  const set = [...VALUES, ...values].map((value) => `--set=${value}`);
  return helm(['upgrade', '--install', ...RELEASE, CHART, '--create-namespace', ...set], version);
}

const uninstall = (version?: string): Promise<void> => helm(['uninstall', ...RELEASE], version);

async function guardPod(): Promise<any> {
  const pods = await lab.api.list(`${NAMESPACE}/pods?labelSelector=app.kubernetes.io/component=guard`);
  return pods.find((pod) => pod.spec.nodeName === 'cp1' && !pod.metadata.deletionTimestamp);
}

/** A Pod other than this one is ready, and a request gets its decision. */
async function untilServing(previous?: any): Promise<void> {
  await untilOnHost(async () => {
    const pod = await guardPod();
    return pod?.metadata.uid !== previous?.metadata.uid && pod.status.containerStatuses?.[0].ready;
  }, 'the Pod to be ready');
  const sent = new Set<unknown>();
  await untilOnHost(async () => {
    sent.add((await lab.api.request('DELETE', `${nodePath('cp1')}?dryRun=All`)).headers['audit-id']);
    return lab.audit().some((event) => sent.has(event.auditID) && guardAnnotations(event).decision);
  }, 'the API server to reach the Pod through its Service');
}

async function guardProcess(): Promise<{ folder: string; status: string }> {
  const id = (await guardPod()).status.containerStatuses[0].containerID.replace('containerd://', '');
  const pid = new RegExp(`^${id}\\s+(\\d+)`, 'm').exec(await ctr(site, 'tasks', 'list'))![1];
  return { folder: `/proc/${pid}`, status: readFileSync(`/proc/${pid}/status`, 'utf8') };
}

async function marks(): Promise<string[]> {
  const nodes = await lab.api.list('/api/v1/nodes');
  return nodes
    .flatMap(({ metadata }) => [
      ...(metadata.finalizers ?? []),
      ...Object.keys({ ...metadata.labels, ...metadata.annotations }),
    ])
    .filter((key) => key.startsWith('etcdguard.dev/'));
}

async function untilMarked(): Promise<void> {
  const marked = ({ metadata }: any): boolean => metadata.finalizers?.includes(FINALIZER);
  await untilOnHost(async () => (await lab.api.list('/api/v1/nodes')).every(marked), 'the finalizers');
}

/** Lays the etcd client files out as this system does, and gives their folder. */
function layOutAs(system: 'k3s' | 'rke2'): string {
  const folder = `/var/lib/rancher/${system}/server/tls/etcd`;
  const { cacert, cert, key } = lab.etcd.files!;
  const files = {
    'server-ca.crt': cacert,
    'client.crt': cert,
    'client.key': key,
    'server-ca.key': join(ETCD_PKI, 'ca.key'),
  };
  for (const [name, source] of Object.entries(files)) cpSync(source, join(folder, name));
  return folder;
}

async function expectToReadEtcdWith(folder: string): Promise<void> {
  await untilServing();
  await untilMarked();
  expect(readdirSync(`${(await guardProcess()).folder}/root${folder}`).sort()).toEqual([
    'client.crt',
    'client.key',
    'server-ca.crt',
  ]);
  expect((await lab.kubectl(['delete', 'node', 'cp1'])).stderr).toContain('QuorumAtRisk');
}

async function etcdClientExpiry(): Promise<number | undefined> {
  return expiryMetric((await httpRequest(`http://${HOST_ADDRESS}:9752/metrics`)).text, 'etcd-client');
}

/** Gives the new certificate's expiry. */
function renewEtcdClient(days: number, write: (path: string, content: string) => void): number {
  const notAfter = new Date(Math.floor(Date.now() / 1000 + days * 86_400) * 1000);
  const pair = lab.etcd.authority!.issue({ commonName: 'kube-etcd-healthcheck-client', notAfter });
  write(join(ETCD_PKI, 'healthcheck-client.key'), pair.key);
  write(join(ETCD_PKI, 'healthcheck-client.crt'), pair.cert);
  return notAfter.getTime();
}

/** helm install runs a Pod that reads etcd with the host's files and is called through its Service. */
async function installsAndIsCalled(): Promise<void> {
  await install();
  await untilServing();
  await untilMarked();
  expect((await lab.api.get(WEBHOOK_CONFIGURATION)).webhooks[0].clientConfig.service.name).toBe('etcd-guard');
  expect((await guardPod()).status.containerStatuses[0].restartCount).toBe(0);
  await untilOnHost(() => lab.api.find(`${QUORUMS}/control-plane`), 'the EtcdQuorum');
}

/** The container has no capabilities, a read-only root, and no sight of the CA key. */
async function isConfined(): Promise<void> {
  const { folder, status } = await guardProcess();
  expect(status).toMatch(/^CapBnd:\s+0+$/m);
  expect(status).toMatch(/^NoNewPrivs:\s+1$/m);
  expect(status).toMatch(/^Seccomp:\s+2$/m);
  expect(readFileSync(`${folder}/mounts`, 'utf8')).toMatch(/^\S+ \/ \S+ ro,/m);
  expect(readdirSync(`${folder}/root${ETCD_PKI}`).sort()).toEqual([
    'ca.crt',
    'healthcheck-client.crt',
    'healthcheck-client.key',
  ]);
}

/** One kubectl delete node is refused, and another removes the member. */
async function refusesAndRemoves(): Promise<void> {
  const refused = await lab.kubectl(['delete', 'node', 'cp3']);
  expect(refused.exitCode).toBe(1);
  expect(refused.stderr).toContain('NodeNotCordoned');
  await succeed(lab.kubectl(['drain', 'cp3', '--ignore-daemonsets']), 'kubectl drain');
  await succeed(lab.kubectl(['delete', 'node', 'cp3']), 'kubectl delete');
  expect(await lab.etcd.names()).toEqual(['cp1', 'cp2']);
}

/** An etcd client certificate that is renewed in place, as kubeadm does it, is picked up with no restart. */
async function picksUpARenewal(): Promise<void> {
  const expiry = renewEtcdClient(500, writeFileSync);
  await untilOnHost(async () => (await etcdClientExpiry()) === expiry, 'the renewed certificate');
  expect((await guardPod()).status.containerStatuses[0].restartCount).toBe(0);
}

/** helm upgrade replaces the Pod, keeps the CA, and picks up host files that were replaced. */
async function upgrades(): Promise<void> {
  const expiry = renewEtcdClient(600, (path, content) => {
    writeFileSync(`${path}.new`, content, { mode: 0o600 });
    renameSync(`${path}.new`, path);
  });
  const bundles = async (): Promise<string[]> =>
    (await lab.api.get(WEBHOOK_CONFIGURATION)).webhooks.map(({ clientConfig }: any) => clientConfig.caBundle);
  const before = { pod: await guardPod(), bundles: await bundles() };
  await install(['logLevel=debug']);
  expect(await bundles()).toEqual(before.bundles);
  await untilServing(before.pod);
  await untilOnHost(async () => (await etcdClientExpiry()) === expiry, 'the replaced certificate');
}

/** helm uninstall takes away the webhooks, the marks and the Secret. */
async function uninstalls(): Promise<void> {
  expect(await marks()).toContain(FINALIZER);
  await uninstall();
  expect(await marks()).toEqual([]);
  expect(await lab.api.find(WEBHOOK_CONFIGURATION)).toBeUndefined();
  await untilOnHost(async () => !(await lab.api.find(`${NAMESPACE}/secrets/etcd-guard-tls`)), 'the Secret to go');
}

/** Helm 3 installs the preset rke2, which reads etcd with RKE2's files, and uninstalls it. */
async function runsOnRke2WithHelm3(): Promise<void> {
  const folder = layOutAs('rke2');
  await install(['preset=rke2'], HELM_3);
  await expectToReadEtcdWith(folder);
  await uninstall(HELM_3);
  expect(await marks()).toEqual([]);
}

/** With the etcd client certificate in a Secret, it runs as non-root and mounts nothing of the host. */
async function runsWithASecret(): Promise<void> {
  const { cacert, cert, key } = lab.etcd.files!;
  const files = [`--from-file=ca.crt=${cacert}`, `--from-file=tls.crt=${cert}`, `--from-file=tls.key=${key}`];
  await succeed(lab.kubectl(['create', 'secret', 'generic', 'etcd-client', '-n', 'etcd-guard', ...files]), 'kubectl');
  await install(['etcdClient.secretName=etcd-client']);
  await untilOnHost(async () => (await guardPod()).status.containerStatuses[0].ready, 'the Pod to be ready');
  await untilMarked();
  const { folder, status } = await guardProcess();
  expect(status).toMatch(/^Uid:\s+65532\s/m);
  expect(existsSync(`${folder}/root${ETCD_PKI}`)).toBe(false);
}

/** With every Pod dead, helm uninstall succeeds and a Node can be deleted afterwards. */
async function uninstallsWithEveryPodDead(): Promise<void> {
  const crash = [{ op: 'replace', path: '/spec/template/spec/containers/0/args', value: ['--no-such-flag'] }];
  await lab.api.patch('/apis/apps/v1/namespaces/etcd-guard/daemonsets/etcd-guard', crash);
  await untilOnHost(async () => (await guardPod()).status.containerStatuses[0].lastState.terminated, 'a crash loop');
  expect((await lab.kubectl(['delete', 'node', 'cp2'])).stderr).toContain('failed calling webhook');
  expect(await marks()).toContain(FINALIZER);

  await uninstall();
  expect(await marks()).toEqual([]);
  await succeed(lab.kubectl(['delete', 'node', 'cp2']), 'kubectl delete');
  expect(await lab.nodes.names()).toEqual(['cp1']);
}

/** kubectl apply of the plain YAML for k3s runs a Pod that reads etcd with k3s's files. */
async function runsFromPlainYaml(): Promise<void> {
  const folder = layOutAs('k3s');
  await lab.register('cp2');
  const input = readFileSync(join(ROOT, 'deploy/manifests/k3s.yaml'), 'utf8').replace(
    /"etcd-guard:[^"]+/,
    '"localhost/etcd-guard:test',
  );
  await succeed(lab.kubectl(['apply', '-f', '-'], { input }), 'kubectl apply');
  await expectToReadEtcdWith(folder);
  expect(await marks()).toContain(FINALIZER);
}

test('the image holds the bundle alone, has it on its PATH, and is not root', async () => {
  const { root, config } = await images.open();
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(readdirSync(join(root, 'app')).sort()).toEqual(['dist', 'package.json']);
  expect(parseInt(await succeed(runCommand('du', ['-sm', join(root, 'app')]), 'du'))).toBeLessThan(10);
  expect(await images.run(['etcd-guard', '--version'])).toBe(`${version}\n`);
  expect(config.User).toBe('65532:65532');
});

// There is one host, and each step starts from what the last one left on it.
// eslint-disable-next-line jest/expect-expect -- each step has its own expectations
test('the guard is installed, used, upgraded and uninstalled on one host, in each way that is offered', async () => {
  await installsAndIsCalled();
  await isConfined();
  await refusesAndRemoves();
  await picksUpARenewal();
  await upgrades();
  await uninstalls();
  await runsOnRke2WithHelm3();
  await runsWithASecret();
  await uninstallsWithEveryPodDead();
  await runsFromPlainYaml();
}, 720_000);
