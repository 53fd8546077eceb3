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

/** The answers that count no voters. */
const UNCOUNTED = ['AlreadyDeleting', 'QuorumLost'];

/** Its Pod was scaled away, which was judged then. Or the Pods look like a dead etcd's, as docs/promises.md has it. */
function isBeyondChecks({ api: { objects }, etcd }: World, member: Member): boolean {
  const ready = objects.pods.filter((pod) => pod.ready);
  const isMinority = (pods: PodFacts[]): boolean => 2 * pods.length <= etcd.members.length;
  const looksDead =
    isMinority(objects.pods.filter((pod) => pod.running)) ||
    (isMinority(ready) && !ready.some(({ name }) => name === member.host));
  return looksDead || (objects.set.replicas < etcd.members.length && member === etcd.members.at(-1));
}

const stopBy =
  (request: (guard: Deployment, pod: PodFacts) => Promise<Verdict[] | undefined>): Action =>
  async (world, guard, member) => {
    const { api, history, scheduler } = world;
    const { host } = member;
    const pod = api.objects.pods.find(({ name, running, deletedAt }) => name === host && running && !deletedAt);
    if (!pod) return;
    const since = scheduler.now;
    const isExcusedBefore = isBeyondChecks(world, member);
    const verdicts = await request(guard, pod);
    const isExcused = isExcusedBefore || isBeyondChecks(world, member);
    const allowed = allows(verdicts);
    if (allowed === false && world.mode === 'enforce') return;
    const at = scheduler.now;
    if (!(await reachesStorage(world, since, world.restores)) || !api.objects.pods.includes(pod)) return;
    // These fail open. One that the guard never answered is not one that it admitted. With no quorum there is none to lose.
    const isRepair = verdicts?.some(({ code }) => code === 'QuorumLost') && !world.wasQuorateThroughout(since, at);
    const stop = { operation: 'evict', host, since, effectAt: scheduler.now, deliberate: true } as const;
    if (
      allowed &&
      !isRepair &&
      !(isExcused && verdicts!.some(({ code }) => UNCOUNTED.includes(code))) &&
      world.mode === 'enforce'
    )
      history.add({ type: 'admitted', members: [member.id], ...stop }, at);
    await replacePod(world, member, pod);
  };

export const evict = stopBy((guard, { name }) => requestEviction(guard, name));

export const dryRunEvict: Action = (_, guard, { host }) => requestEviction(guard, host, { dryRun: true });

export const deletePod = stopBy((guard, pod) => guard.review({ action: 'delete-pod', pod }));

/** The controller waits only until a Pod runs, as it does where there is no readiness probe. */
export const rollOut: Action = async (world, guard) => {
  for (const member of world.etcd.members.toReversed()) await deletePod(world, guard, member);
};

/** One replica fewer, and back again after a while. An update commits only on the generation that was admitted. */
export const scaleDown: Action = async (world, guard) => {
  const { api, etcd, history, random, scheduler } = world;
  const { set } = api.objects;
  const member = etcd.members.at(-1)!;
  if (set.replicas < etcd.members.length) return;
  const since = scheduler.now;
  const allowed = allows(await guard.review({ action: 'update-set', ...STATEFUL_SET, replicas: set.replicas - 1 }));
  if (allowed === false && world.mode === 'enforce') return;
  const at = scheduler.now;
  if (!(await reachesStorage(world, since, world.restores)) || api.objects.set !== set) return;
  api.replace({ set: { replicas: set.replicas - 1, generation: set.generation + 1 } });
  const stop = { operation: 'evict', host: member.host, since, effectAt: scheduler.now, deliberate: true } as const;
  if (allowed && world.mode === 'enforce') history.add({ type: 'admitted', members: [member.id], ...stop }, at);
  await scheduler.sleep(random.pick([20, 5000, 200_000]));
  api.replace({ set: { replicas: set.replicas, generation: set.generation + 2 } });
  history.add({ type: 'kept', member: member.id });
};

/** Only the verdict is looked at: a member that has been running all the while must keep its data. */
export const deleteClaim: Action = async (world, guard, { id, host }) => {
  const { history, scheduler } = world;
  const since = scheduler.now;
  const allowed = allows(
    await guard.review({ action: 'delete-claim', namespace: STATEFUL_SET.namespace, name: `data-${host}` }),
  );
  if (allowed && world.mode === 'enforce') history.add({ type: 'lost data', member: id, since });
};
