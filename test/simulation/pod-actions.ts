import { allows, type Deployment } from './deployment.js';
import type { Member } from './etcd.js';
import { type Action, reachesStorage } from './node-actions.js';
import type { PodFacts, Verdict } from './source.js';
import { STATEFUL_SET, type World } from './world.js';

export function putPod({ api }: World, name: string, pod?: PodFacts): void {
  api.replace({ pods: [...api.objects.pods.filter((other) => other.name !== name), ...(pod ? [pod] : [])] });
}

export function createPod(world: World, member: Member, running = true): PodFacts {
  const name = member.host;
  member.registered = true;
  const identity = { kind: 'Pod', namespace: STATEFUL_SET.namespace, name, uid: world.api.newUid() } as const;
  const pod = { ...identity, annotations: {}, ready: running, running, restarted: false };
  putPod(world, name, pod);
  return pod;
}

/** The kubelet and the StatefulSet controller. After a forced delete the process outlives its Pod for a moment. */
async function replacePod(world: World, member: Member, pod: PodFacts): Promise<void> {
  const { etcd, random, scheduler } = world;
  const aWhile = (): Promise<void> => scheduler.sleep(random.pick([20, 300, 5000, 200_000]));
  putPod(world, pod.name, random.chance(0.2) ? undefined : { ...pod, deletedAt: Math.floor(scheduler.now) });
  await aWhile();
  etcd.setUp(member, false);
  const next = createPod(world, member, false);
  await aWhile();
  world.history.add({ type: 'kept', member: member.id });
  etcd.setUp(member, true);
  putPod(world, pod.name, { ...next, ready: member.up, running: true });
}

export function requestEviction(
  guard: Deployment,
  name: string,
  options?: { dryRun: boolean },
): Promise<Verdict[] | undefined> {
  return guard.review({ action: 'evict-pod', namespace: STATEFUL_SET.namespace, name }, options);
}

export const evict: Action = async (world, guard, member) => {
  const { api, history, scheduler } = world;
  const { host } = member;
  const pod = api.objects.pods.find(({ name, running, deletedAt }) => name === host && running && !deletedAt);
  if (!pod) return;
  const since = scheduler.now;
  const allowed = allows(await requestEviction(guard, host));
  if (allowed === false && world.mode === 'enforce') return;
  const at = scheduler.now;
  if (!(await reachesStorage(world, since, world.restores)) || !api.objects.pods.includes(pod)) return;
  // Evictions fail open. One that the guard never answered is not one that it admitted.
  const request = { operation: 'evict', host, since, effectAt: scheduler.now, deliberate: true } as const;
  if (allowed && world.mode === 'enforce') history.add({ type: 'admitted', members: [member.id], ...request }, at);
  await replacePod(world, member, pod);
};

export const dryRunEvict: Action = (_, guard, { host }) => requestEviction(guard, host, { dryRun: true });

export const deletePod: Action = async (world, guard, member) => {
  const pod = world.api.objects.pods.find(
    ({ name, running, deletedAt }) => name === member.host && running && !deletedAt,
  );
  if (!pod) return;
  const allowed = allows(await guard.review({ action: 'delete-pod', pod }));
  world.history.add({ type: 'bystander', what: `the delete of ${pod.name}`, passed: allowed ?? true });
  if (world.api.objects.pods.includes(pod)) await replacePod(world, member, pod);
};
