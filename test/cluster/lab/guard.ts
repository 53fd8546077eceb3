import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../deploy/support/tools.js';
import { nodePath, QUORUMS, WEBHOOK_CONFIGURATION } from '../../lab/index.js';
import { cluster, isReady } from './cluster.js';
import type { Host } from './host.js';

export const RELEASE = 'etcd-guard --namespace etcd-guard';
export const FINALIZER = 'etcdguard.dev/member-removal';
const LEASE = '/apis/coordination.k8s.io/v1/namespaces/etcd-guard/leases/etcd-guard';
const DAEMON_SET = '/apis/apps/v1/namespaces/etcd-guard/daemonsets/etcd-guard';

/** The README's own command. */
export const INSTALL = /^helm install (?:.*\\\n)*[^#\n]*/m
  .exec(readFileSync(join(ROOT, 'README.md'), 'utf8'))![0]
  .trim();

export function guardPods(): Promise<any[]> {
  return cluster.api().list('/api/v1/namespaces/etcd-guard/pods?labelSelector=app.kubernetes.io/component=guard');
}

export function gatePods(): Promise<any[]> {
  return cluster.api().list('/api/v1/pods?labelSelector=etcdguard.dev/gate');
}

export async function untilGated(): Promise<void> {
  await cluster.until(async () => (await gatePods()).filter(isReady).length === 3, 'a gate on each host');
}

/** Every host has a Pod of the current template, and its own API server reaches the guard. */
export async function untilGuarding(): Promise<void> {
  await cluster.until(async () => {
    const { metadata, status } = await cluster.api().get(DAEMON_SET);
    const pods = await guardPods();
    return (
      status.observedGeneration === metadata.generation &&
      status.updatedNumberScheduled === 3 &&
      pods.length === 3 &&
      pods.every(isReady)
    );
  }, "the guard's Pods");
  await cluster.until(async () => {
    const nodes = await cluster.api().list('/api/v1/nodes');
    const { status } = await cluster.api().get(`${QUORUMS}/control-plane`);
    const replies = await Promise.all(
      cluster.hosts.map((host) => cluster.api(host).request('DELETE', `${nodePath(host.name)}?dryRun=All`)),
    );
    return (
      status.state === 'Healthy' &&
      status.voters === 3 &&
      nodes.every(({ metadata }) => metadata.finalizers?.includes(FINALIZER)) &&
      replies.every(({ message }) => message.includes('NodeNotCordoned'))
    );
  }, 'the guard to work');
  const crashed = (await guardPods()).filter(
    ({ status }) => status.containerStatuses[0].lastState.terminated?.exitCode === 1,
  );
  if (crashed.length > 0)
    throw new Error(`The guard has crashed: ${JSON.stringify(crashed[0].status.containerStatuses)}`);
}

async function installedValues(): Promise<any> {
  const { exitCode, stdout } = await cluster.run(`helm get values ${RELEASE} --output json`);
  return exitCode === 0 ? JSON.parse(stdout) : undefined;
}

/** As the README has it, with these flags added. What was installed in another way is uninstalled first. */
export async function install(flags = ''): Promise<void> {
  const mark = Buffer.from(flags).toString('hex');
  if ((await installedValues())?.global?.flags === `x${mark}`) return;
  await uninstall();
  await cluster.must(`${INSTALL} ${flags} --set global.flags=x${mark}`);
}

/** Without the Job, which one test covers: it waits for the Lease. */
export async function uninstall(): Promise<void> {
  await cluster.must(`helm uninstall ${RELEASE} --no-hooks --ignore-not-found`);
  await cluster.until(async () => (await guardPods()).length === 0, "the guard's Pods to go");
  await cluster.must(
    'kubectl delete lease,secret --all --namespace etcd-guard; etcd-guard cleanup --yes; kubectl delete --ignore-not-found -f deploy/chart/crds',
  );
}

/** Three hosts in service, under a guard that works. */
export async function guarded(flags = ''): Promise<void> {
  await cluster.setUp(async () => {
    await install(flags);
    await untilGuarding();
    await untilGated();
  });
}

/** The name of the host whose replica holds the Lease. */
export async function leaseHolder(through?: Host): Promise<string | undefined> {
  return (await cluster.api(through).get(LEASE)).spec.holderIdentity?.split('/')[0];
}

export async function moveLease(to: Host): Promise<void> {
  const holderIdentity = `${to.name}/0.0.0.0:9751`;
  await cluster.api().patch(LEASE, { spec: { holderIdentity } });
  await cluster.until(async () => {
    const { status } = await cluster.api().get(`${QUORUMS}/control-plane`);
    return status.heartbeat.holder === holderIdentity && (await leaseHolder()) === to.name;
  }, `${to.name} to hold the Lease`);
}

export async function untilArmed(): Promise<void> {
  await cluster.until(
    async () =>
      (await cluster.api().get(WEBHOOK_CONFIGURATION)).webhooks.some(
        ({ failurePolicy, rules }: any) => failurePolicy === 'Fail' && rules,
      ),
    'the webhooks to be armed',
  );
}

/** Sends a signal to the guard's container on this host. */
export async function signalGuard(host: Host, signal: 'STOP' | 'KILL'): Promise<void> {
  const { status } = (await guardPods()).find(({ spec }) => spec.nodeName === host.name);
  const id = status.containerStatuses[0].containerID.split('//')[1];
  await host.must(`ctr --namespace k8s.io tasks kill --signal SIG${signal} ${id}`);
}
