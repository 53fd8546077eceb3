import type { History } from '../promises/history.js';
import { deleteMachine } from './cluster-api.js';
import { Deployment } from './deployment.js';
import * as drains from './drain-actions.js';
import { renameHost, reuseAddress } from './host-actions.js';
import * as machines from './machine-actions.js';
import { mend } from './mending.js';
import * as nodes from './node-actions.js';
import { followAdvice } from './operator.js';
import * as pods from './pod-actions.js';
import { askToStop, status } from './questions.js';
import { cutOffThen, deleteWithComplication, falseWitness, rebootAndTidy } from './races.js';
import type { Mutation } from './replica.js';
import { type Claim, FINALIZER } from './source.js';
import type { System } from './systems.js';
import * as turns from './turn-actions.js';
import { STATEFUL_SET, World } from './world.js';

type Weighted = [number, nodes.Action][];

const COMMON: Weighted = [
  [3, machines.powerOff],
  [1, machines.destroy],
  [4, machines.reviveOne],
  [1, machines.rejectCertificate],
  [1, machines.slowDown],
  [1, machines.dropGuard],
  [1, machines.rejectGuard],
  [1, machines.partitionOneWay],
  [1, machines.stopKubelet],
  [1, machines.crashReplica],
  [1, machines.moveLease],
  [1, status],
];
const CONTROL_PLANE: Weighted = [
  ...COMMON,
  [9, nodes.drainAndDelete],
  [4, deleteWithComplication],
  [2, cutOffThen(nodes.drainAndDelete)],
  [1, cutOffThen(nodes.requestRemoval)],
  [1, cutOffThen(askToStop)],
  [2, nodes.deleteUndrained],
  [1, nodes.deleteByController],
  [1, nodes.deleteByPipeline],
  [1, rebootAndTidy],
  [1, falseWitness],
  [1, machines.rebuildAndCopyRecords],
  [2, nodes.forgeReview],
  [1, nodes.dryRunDelete],
  [3, nodes.override],
  [2, nodes.stripFinalizers],
  [2, nodes.registerAgain],
  [2, nodes.requestRemoval],
  [1, nodes.cycleWorker],
  [1, nodes.editNode],
  [2, machines.join],
  [1, machines.snapshotAndRestore],
  [1, reuseAddress],
  [1, renameHost],
  [2, askToStop],
  [5, turns.lock],
  [1, turns.unlock],
  [4, turns.guardedCordon],
  [1, nodes.deleteByBannedUser],
];

const POLICY_ACTIONS = [turns.lock, turns.unlock, turns.guardedCordon, nodes.deleteByBannedUser];

const DRAINS = [drains.drainAndReboot, drains.drainAndUncordon];
/** One control plane in three has its hosts drained and rebooted, beside all the rest. */
const hasDrains = (seed: number): boolean => seed % 3 === 2;

const expand = (weighted: Weighted): nodes.Action[] =>
  weighted.flatMap(([weight, action]) => Array<nodes.Action>(weight).fill(action));

const DISTRIBUTION = expand([...CONTROL_PLANE, [6, nodes.annotateForRemoval]]);
const ACTIONS: Record<System['name'], nodes.Action[]> = {
  kubeadm: expand(CONTROL_PLANE),
  k3s: DISTRIBUTION,
  rke2: DISTRIBUTION,
  'cluster-api': expand([...CONTROL_PLANE, [12, deleteMachine]]),
  statefulset: expand([
    ...COMMON,
    [14, pods.evict],
    [3, cutOffThen(pods.evict)],
    [1, pods.dryRunEvict],
    [6, pods.deletePod],
    [2, pods.rollOut],
    [3, pods.scaleDown],
    [2, pods.deleteClaim],
  ]),
};

export interface Variation {
  mutation?: Mutation;
  /** Narrows the histories to one system, or to these actions. */
  system?: System['name'];
  actions?: nodes.Action[];
  /** By its place among the world's. */
  policy?: number;
  /** With no policy, lock or guarded cordon. */
  plain?: boolean;
}

/** Between bursts: no time at all, past a reservation's lapse, past an intent's lifetime, past an override's. */
const GAPS_MS = [200, 2000, 15_000, 130_000, 650_000, 1_000_000];

function found(world: World): void {
  const { etcd, random, kind } = world;
  const size = random.pick(kind === 'ControlPlane' ? [1, 2, 3, 3, 3, 3, 4, 5, 5, 5, 7] : [3, 3, 5]);
  for (let index = 0; index < size; index++) {
    const member = etcd.add(
      kind === 'ControlPlane' ? `cp${index + 1}` : `${STATEFUL_SET.name}-${index}`,
      world.system.nameSuffix,
    );
    etcd.setUp(member, true);
    etcd.promote(member);
    (kind === 'ControlPlane' ? nodes.register : pods.createPod)(world, member);
  }
  world.api.replace({ set: { replicas: size, generation: 1 } });
  etcd.leader = random.pick(etcd.members).id;
}

/** Bursts of overlapping actions. Half of a burst is about one member, so that actions collide. */
function scheduleBursts(world: World, guard: Deployment, actions: nodes.Action[]): void {
  const { etcd, random, scheduler } = world;
  const focus = random.next();
  for (let bursts = random.pick([1, 2, 3]), start = 0; bursts > 0; bursts--, start += random.pick(GAPS_MS)) {
    const span = random.pick([30, 300, 300, 3000]);
    for (let count = random.pick([2, 4, 7]); count > 0; count--) {
      scheduler.spawn(start + random.between(0, span), () => {
        const place = random.chance(0.5) ? focus : random.next();
        const member = etcd.members[Math.floor(place * etcd.members.length)];
        // In warn mode nothing stops k3s from removing its last voter, and a restore after that has no members.
        if (member) return random.pick(actions)(world, guard, member);
      });
    }
    guard.replicas.forEach((_, index) =>
      scheduler.spawn(start + random.between(0, 2 * span), () => guard.replicas[index]!.wake()),
    );
  }
}

async function passAfter(world: World, guard: Deployment, ms: number): Promise<void> {
  world.scheduler.spawn(ms, () => guard.reconcile());
  await world.scheduler.run();
}

function isIdle({ api: { objects } }: World): boolean {
  const open = objects.records.some(({ status }) => status.phase !== 'Succeeded' && status.phase !== 'Cancelled');
  return !open && !objects.quorum?.claims.length && objects.nodes.every(({ deletedAt }) => !deletedAt);
}

/** Repairs what can be repaired, and gives the guard until every intent has expired. After that nothing may be left at all. */
async function settle(world: World, guard: Deployment): Promise<void> {
  const { api, etcd, history, random } = world;
  // Sometimes the guard first sees the damage, and can remove the dead.
  if (random.chance(0.5) && !isIdle(world)) await passAfter(world, guard, 1000);
  for (const member of etcd.members.filter(({ started }) => started)) machines.powerOn(world, member);
  world.distribution?.retry();
  drains.uncordonDrained(world);
  for (const ms of [1000, 130_000, 800_000, 1000, 1_900_000, 1000])
    if (!isIdle(world)) await passAfter(world, guard, ms);
  const stuck = isIdle(world) ? await drains.finishDrains(world, guard, () => passAfter(world, guard, 1000)) : [];
  const { records, quorum, nodes: all } = api.objects;
  const isWaiting = (id: string): boolean => !etcd.members.find((m) => m.id === id)?.up;
  // A Pod's or a host's turn lasts until its member is back, and the host is uncordoned.
  const mayStand = ({ intent, memberId, object }: Claim): boolean =>
    (['Evicted', 'Drain'].includes(intent) && isWaiting(memberId)) ||
    (intent === 'Drain' && (api.node(object.name)?.cordoned === true || etcd.on(object.name).some(({ up }) => !up)));
  const leftovers = [
    ...records.filter(({ status }) => !/Succeeded|Cancelled/.test(status.phase)).map(({ name }) => `removal ${name}`),
    ...(quorum?.claims ?? []).filter((claim) => !mayStand(claim)).map(({ name }) => `claim ${name}`),
    ...stuck.map((host) => `the waiting drain of ${host}`),
    ...all.filter(({ deletedAt }) => deletedAt).map(({ name }) => `terminating Node ${name}`),
  ];
  history.add({ type: 'settled', quorate: etcd.quorate, blocked: [], leftovers });
  if (world.mode !== 'warn') return;
  const changes = [
    ...history.all('sent').map(({ member }) => `member ${member}`),
    ...history.all('committed').map(({ removal }) => `reservation ${removal}`),
    ...all.filter(({ finalizers }) => finalizers.includes(FINALIZER)).map(({ name }) => `the finalizers of ${name}`),
  ];
  history.add({ type: 'looked', what: 'warn mode', changes });
}

/** The history that this seed stands for. The same seed always gives the same one. */
export async function simulate(
  seed: number,
  { mutation, system, actions, policy, plain }: Variation = {},
): Promise<History> {
  const world = new World(seed, { system, policy, plain });
  const { random } = world;
  world.hasGates =
    world.kind === 'ControlPlane' && (actions?.some((each) => DRAINS.includes(each)) ?? (!plain && hasDrains(seed)));
  found(world);
  const guard = new Deployment(world, random.pick([1, 2, 2, 3]), mutation);
  const onWatchEvent = world.onWatchEvent;
  world.onWatchEvent = () => undefined;
  if (random.chance(0.9)) await passAfter(world, guard, 0);
  world.onWatchEvent = onWatchEvent;
  world.faultRate = random.pick([0, 0.01, 0.04, 0.12]);
  const all = [...ACTIONS[world.system.name], ...(world.hasGates ? expand(DRAINS.map((action) => [15, action])) : [])];
  scheduleBursts(world, guard, actions ?? (plain ? all.filter((action) => !POLICY_ACTIONS.includes(action)) : all));
  await world.scheduler.run();
  [world.faultRate, world.calm, world.onWatchEvent] = [0, true, () => undefined];
  if (world.mode === 'enforce' && random.chance(0.5)) {
    world.scheduler.spawn(0, () => (seed % 2 === 0 || actions ? followAdvice : mend)(world, guard));
    await world.scheduler.run();
  }
  await settle(world, guard);
  return world.history;
}
