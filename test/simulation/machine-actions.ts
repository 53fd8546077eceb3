import type { Objects } from './api-server.js';
import type { Member, Path } from './etcd.js';
import { type Action, createRemoval, register } from './node-actions.js';
import { putPod } from './pod-actions.js';
import type { World } from './world.js';

export function setReady(world: World, { host }: Member, ready: boolean): void {
  const pod = world.api.objects.pods.find(({ name, running }) => name === host && running);
  if (pod?.ready === !ready) putPod(world, host, { ...pod, ready });
  if (world.apiIsUp && world.api.node(host)?.ready === !ready) world.api.updateNode(host, { ready });
}

export const powerOff: Action = (world, _, member) => {
  world.fault('member down', member.id);
  world.etcd.setUp(member, false);
  member.refuses = world.random.chance(0.5);
  if (world.random.chance(0.8)) setReady(world, member, false);
};

export const destroy: Action = (world, guard, member) => {
  powerOff(world, guard, member);
  member.lost = true;
};

export function powerOn(world: World, member: Member): void {
  member.path = 'open';
  world.etcd.setPartition(member, undefined);
  world.etcd.setUp(member, true);
  if (member.up) setReady(world, member, true);
}

export const reviveOne: Action = (world) => {
  const down = world.etcd.members.filter(({ up, started, partition }) => started && (!up || partition));
  if (down.length > 0) powerOn(world, world.random.pick(down));
};

export const obstruct =
  (path: Path, fault: string): Action =>
  (world, _, member) => {
    world.fault(fault, member.id);
    member.path = path;
    member.hidesPeerPort = world.random.chance(0.4);
  };

export const rejectCertificate = obstruct('bad certificate', 'rejected certificate');
export const slowDown = obstruct('slow', 'slow member');
export const dropGuard = obstruct('dropped', 'firewall that drops');
export const rejectGuard = obstruct('rejected', 'firewall that rejects');

export const partitionOneWay: Action = (world, _, member) => {
  world.fault('one-way partition', member.id);
  world.etcd.setPartition(member, world.random.pick(['mute', 'deaf'] as const));
};

/** The kubelet stops reporting, and etcd runs on. */
export const stopKubelet: Action = (world, _, member) => {
  // Between a probe and the next read of the Nodes, this would make the state that probe.ts does not generate.
  if (!world.system.servesCounter && member.path !== 'open' && member.hidesPeerPort) return;
  world.fault('host not Ready', member.id);
  setReady(world, member, false);
};

/** A new machine joins, or a dead one is rebuilt under its old name while its old member is still listed. */
export const join: Action = async (world, _, other) => {
  const { etcd, random, scheduler } = world;
  if (!etcd.quorate || etcd.members.length >= 7) return;
  const rebuilt = !other.up && other.started && !world.api.node(other.host);
  other.lost ||= rebuilt;
  const member = etcd.add(rebuilt ? other.host : `new-${world.api.newUid()}`, world.system.nameSuffix);
  for (const step of [() => etcd.setUp(member, true), () => register(world, member), () => etcd.promote(member)]) {
    await scheduler.sleep(random.between(1, 500));
    if (!etcd.quorate || !etcd.members.includes(member) || random.chance(0.05)) return;
    step();
  }
};

/** Notes how things stand, and gives the way back to that. The IDs mostly come out the same. */
function checkpoint(world: World): (changes?: Partial<Objects>) => void {
  const { api, etcd, history, random } = world;
  const { objects } = api;
  const { revision } = etcd.position;
  const members = etcd.members.map((member) => ({ ...member }));
  return (changes) => {
    world.restores += 1;
    history.add({ type: 'restored' });
    for (const id of history.members())
      for (const flag of ['overridden', 'returned'] as const) history.flag(flag, id, false);
    api.replace({ nodes: [], records: [] });
    // The API servers write as they start, and may be past the old index before a guard looks.
    etcd.restore(members, revision, random.pick([100, 100, 5000]));
    if (random.chance(0.2)) etcd.clusterId += 'f';
    api.replace({ quorum: undefined, ...objects, ...changes });
  };
}

/** A snapshot now, and a restore from it seconds or a quarter of an hour later. */
export const snapshotAndRestore: Action = async (world) => {
  const restore = checkpoint(world);
  await world.scheduler.sleep(world.random.pick([20_000, 900_000]));
  world.fault('restore');
  restore();
};

/** A member is retired. Later the cluster is built anew as it was, and a backup tool brings the old records back. */
export const rebuildAndCopyRecords: Action = async (world, guard, member) => {
  const { api, scheduler } = world;
  const rebuild = checkpoint(world);
  createRemoval(world, member, true);
  scheduler.spawn(0, () => guard.reconcile());
  await scheduler.sleep(20_000);
  const backup = api.objects.records.filter(({ origin }) => origin === 'own');
  world.fault('copied record');
  rebuild({ records: [], quorum: undefined });
  // The new cluster is further on than the old one was, so only the mark tells.
  world.etcd.position = { raftIndex: 1_000_000 + world.etcd.position.revision, revision: 1_000_000 };
  for (const { name, spec, position } of backup) api.createRecord(name, spec, position, 'copy');
  await guard.reconcile();
};

export const crashReplica: Action = (world, guard) => {
  world.fault('crash');
  world.random.pick(guard.replicas).link.crash();
};

/** The Lease moves, and its old holder may not have noticed. */
export const moveLease: Action = (world, guard) => {
  world.fault('new leader');
  for (const replica of guard.replicas) replica.leads &&= world.random.chance(0.5);
  world.random.pick(guard.replicas).leads = true;
};
