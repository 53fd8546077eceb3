import { setTimeout as pause } from 'node:timers/promises';
import { type CommandResult, nodePath, REMOVALS } from '../../lab/index.js';
import { cluster } from './cluster.js';
import type { Host } from './host.js';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/etcd-guard/leases';
const WRITE_EVERY_MS = 250;
/** Longer than the load balancer takes to drop an API server that hangs. */
const AFTERMATH_MS = 10_000;

export interface Departure {
  deletion: CommandResult;
  /** How long kubectl took. */
  seconds: number;
  /** The host no longer had the Lease when the removal began. */
  leaseLeftFirst: boolean;
}

export interface Writes {
  writes: number;
  /** What kubectl said of each. */
  failedWrites: string[];
}

/** Writes with kubectl through the load balancer, until the function that it gives is called. */
function keepWriting(): () => Promise<CommandResult[]> {
  const writes: Promise<CommandResult>[] = [];
  const write = (count: number): Promise<CommandResult> =>
    cluster.run(
      `exec kubectl patch namespace default --request-timeout=5s --patch '{"metadata":{"annotations":{"count":"${count}"}}}'`,
    );
  const timer = setInterval(() => writes.push(write(writes.length)), WRITE_EVERY_MS);
  return () => {
    clearInterval(timer);
    return Promise.all(writes);
  };
}

/** Gives a function that replays every version of these objects since now, as that host's API server stored them. */
async function versionsFromNow(path: string, witness: Host): Promise<() => Promise<any[]>> {
  const { metadata } = await cluster.api(witness).get(path);
  const watch = `${path}?watch=1&timeoutSeconds=2&resourceVersion=${metadata.resourceVersion}`;
  return async () =>
    (await cluster.must(`kubectl --server=https://${witness.address}:6443 get --raw '${watch}'`))
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line).object);
}

/** By etcd's revisions, since polling can miss a handover that comes just before the removal. */
async function watchLease(host: Host, witness: Host): Promise<() => Promise<boolean>> {
  const replays = await Promise.all([LEASES, REMOVALS].map((path) => versionsFromNow(path, witness)));
  return async () => {
    await cluster.until(
      async () => !(await cluster.members(witness)).includes(host.name),
      `${host.name} to leave etcd`,
    );
    const [leases, removals] = await Promise.all(replays.map((replay) => replay()));
    const removing = removals!.find(({ status }) => status?.phase === 'Removing');
    const lease = leases!.findLast(({ metadata }) => +metadata.resourceVersion < +removing.metadata.resourceVersion);
    return lease !== undefined && !lease.spec.holderIdentity?.startsWith(`${host.name}/`);
  };
}

/** Drains the host, and gives the function that deletes its Node. */
async function drain(host: Host, through?: Host): Promise<() => Promise<Departure>> {
  const [witness] = cluster.others(host) as [Host];
  const kubectl = through ? `kubectl --server=https://${through.address}:6443` : 'kubectl';
  const hasLeaseLeftFirst = await watchLease(host, witness);
  await cluster.must(`${kubectl} drain ${host.name} --ignore-daemonsets --delete-emptydir-data`);
  return async () => {
    const began = performance.now();
    const deletion = await cluster.run(`exec ${kubectl} delete node ${host.name}`, { timeoutMs: 60_000 });
    const seconds = (performance.now() - began) / 1000;
    return { deletion, seconds, leaseLeftFirst: deletion.exitCode === 0 && (await hasLeaseLeftFirst()) };
  };
}

/** The documented drain and delete, through the load balancer or one host's API server. */
export async function drainAndDelete(host: Host, through?: Host): Promise<Departure> {
  const deleteNode = await drain(host, through);
  return deleteNode();
}

/** The same, with writes through the load balancer from the delete until its aftermath is over. */
export async function drainAndDeleteWhileWriting(host: Host, through?: Host): Promise<Departure & Writes> {
  const deleteNode = await drain(host, through);
  const [stopWriting, began] = [keepWriting(), performance.now()];
  let departure: Departure, writes: CommandResult[];
  try {
    departure = await deleteNode();
    await pause(Math.max(0, began + departure.seconds * 1000 + AFTERMATH_MS - performance.now()));
  } finally {
    writes = await stopWriting();
  }
  const failedWrites = writes.filter(({ exitCode }) => exitCode !== 0).map(({ stderr }) => stderr.trim());
  return { ...departure, writes: writes.length, failedWrites };
}

/** The power is cut, and its Node's delete is tried through each survivor in turn, as a dry run, for this long. */
export async function cutPowerAndTry(
  host: Host,
  forMs: number,
): Promise<{ lastFailureSeconds: number; failures: string[] }> {
  await host.cutPower();
  const [began, failures] = [performance.now(), [] as string[]];
  let lastFailureSeconds = 0;
  const tryThrough = async (survivor: Host): Promise<void> => {
    while (performance.now() - began < forMs) {
      const reply = await cluster.api(survivor).request('DELETE', `${nodePath(host.name)}?dryRun=All`);
      // Until the Node is not Ready, the guard's own answer is to cordon it first.
      const failed = !reply.ok && !reply.message.includes('NodeNotCordoned');
      if (failed) failures.push(reply.message);
      if (failed) lastFailureSeconds = (performance.now() - began) / 1000;
      await pause(500);
    }
  };
  await Promise.all(cluster.others(host).map(tryThrough));
  return { lastFailureSeconds, failures };
}
