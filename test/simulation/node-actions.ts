import type { NodeFacts } from '../../src/core/model.js';
import { CONTROL_PLANE_LABEL, CONTROL_PLANE_QUORUM, OVERRIDE_ANNOTATION } from '../../src/core/names.js';
import type { Deployment } from './deployment.js';
import type { Member } from './etcd.js';
import { LATEST_COMMIT_MS, SETTINGS, type World } from './world.js';

/** Something that a person, a controller or a machine does. `member` is the one that it is about. */
export type Action = (world: World, guard: Deployment, member: Member) => unknown;

const CONTROLLER = SETTINGS.policy.infrastructureControllers[0]!;

export function register({ api }: World, { host, address }: Member): void {
  api.createNode(host, address, { [CONTROL_PLANE_LABEL]: '' });
}

/** What is left of an admitted request's way: another webhook may refuse it, and storage may be slow. */
export async function reachesStorage(world: World, askedAt: number, restores: number): Promise<boolean> {
  const { random, scheduler } = world;
  const fate = random.pick(['refused later', 'late commit', ...Array<undefined>(8)]);
  if (fate) world.fault(fate);
  await scheduler.sleep(random.between(1, fate ? askedAt + LATEST_COMMIT_MS - scheduler.now : 30));
  return fate !== 'refused later' && world.apiIsUp && world.restores === restores;
}

async function deleteNode(world: World, guard: Deployment, name: string, user: string): Promise<void> {
  const { api, etcd, history, scheduler, restores } = world;
  const node = api.node(name);
  if (!node || node.deletedAt !== undefined || !world.apiIsUp) return;
  const since = scheduler.now;
  const overridden = OVERRIDE_ANNOTATION in node.annotations;
  const allowed = await guard.review(({ nodes }, caller) => nodes.delete(node, caller), { user });
  if (overridden) history.add({ type: 'bystander', what: `the overridden delete of ${name}`, passed: allowed ?? true });
  // Only the strict webhook fails closed, and it never sees an overridden Node.
  if (!allowed && !overridden && world.mode === 'enforce') return;
  const [at, members] = [scheduler.now, etcd.on(name).map(({ id }) => id)];
  if (!(await reachesStorage(world, since, restores))) return;
  const current = api.node(name);
  // The API server admits again when the object has changed. The override is the change that would alter the answer.
  if (current?.uid !== node.uid || current.deletedAt !== undefined) return;
  if (overridden && !(OVERRIDE_ANNOTATION in current.annotations)) return;
  const deliberate = current.cordoned && user !== CONTROLLER;
  if (world.mode === 'enforce')
    history.add(
      { type: 'admitted', operation: 'delete', host: name, members, since, effectAt: scheduler.now, deliberate },
      at,
    );
  for (const member of members) history.flag('returned', member, false);
  api.updateNode(name, { deletedAt: Math.floor(scheduler.now) });
}

function changeNode(world: World, { host }: Member, change: (node: NodeFacts) => Partial<NodeFacts>): void {
  const node = world.api.node(host);
  if (node && world.apiIsUp) world.api.updateNode(host, change(node));
}

const cordon: Action = (world, _, member) => changeNode(world, member, () => ({ cordoned: true }));

export const drainAndDelete: Action = (world, guard, member) => {
  cordon(world, guard, member);
  return deleteNode(world, guard, member.host, 'admin');
};

export const deleteUndrained: Action = (world, guard, { host }) => deleteNode(world, guard, host, 'admin');

export const deleteByController: Action = (world, guard, { host }) => deleteNode(world, guard, host, CONTROLLER);

/** A review that no API server sent, so no delete follows it. */
export const forgeReview: Action = async (world, guard, member) => {
  if (world.random.chance(0.7)) cordon(world, guard, member);
  const node = world.api.node(member.host);
  if (!node) return;
  world.fault('forged review', node.name);
  const claimed = { ...node, cordoned: true, uid: world.random.pick([node.uid, node.uid, 'invented']) };
  await guard.review(({ nodes }, caller) => nodes.delete(claimed, caller));
};

export const dryRunDelete: Action = async (world, guard, member) => {
  cordon(world, guard, member);
  const node = world.api.node(member.host);
  if (node) await guard.review(({ nodes }, caller) => nodes.delete(node, caller), { dryRun: true });
};

export const override: Action = (world, _, member) => {
  world.fault('override', member.host);
  changeNode(world, member, ({ annotations }) => ({ annotations: { ...annotations, [OVERRIDE_ANNOTATION]: 'test' } }));
};

export const stripFinalizers: Action = (world, _, member) => {
  world.fault('stripped finalizer', member.host);
  changeNode(world, member, () => ({ finalizers: [] }));
};

/** The kubelet of a deleted Node restarts. */
export const registerAgain: Action = (world, _, member) => {
  if (world.api.node(member.host) || !member.up || !world.apiIsUp) return;
  register(world, member);
  world.history.flag('returned', member.id, true);
};

/** What `remove-member` and `retire` create. */
export const requestRemoval: Action = ({ api, etcd, history, random, apiIsUp }, _, { id, host }) => {
  if (!apiIsUp) return;
  const allowHealthy = random.chance(0.6);
  const target = { quorum: CONTROL_PLANE_QUORUM, clusterId: etcd.clusterId, memberId: id, memberName: host };
  history.add({ type: 'requested', member: id, allowHealthy });
  api.createRecord(api.newUid(), { ...target, intent: 'Requested', allowHealthy, requestedBy: 'admin', reason: '' });
};

/** A worker whose name begins like a member's, and whose kubelet claims that member's address, comes and goes. */
export const cycleWorker: Action = async (world, guard, member) => {
  const name = `${member.host}0`;
  world.api.createNode(name, member.address, {});
  const node = world.api.node(name)!;
  const cordoned = { ...node, cordoned: true };
  const allowed = await guard.review(async ({ nodes }, caller) => [
    await nodes.register(node),
    ...(await nodes.update(node, cordoned, caller)),
    await nodes.delete(cordoned, caller),
  ]);
  world.history.add({ type: 'bystander', what: `the worker ${name}`, passed: allowed ?? true });
  world.api.updateNode(name, { deletedAt: Math.floor(world.scheduler.now) });
};

/** A cordon, an uncordon and a new label on a member's Node. */
export const editNode: Action = async (world, guard, { host }) => {
  const node = world.api.node(host);
  if (!node) return;
  const edited = { ...node, cordoned: !node.cordoned, labels: { ...node.labels, zone: 'a' } };
  const allowed = await guard.review(({ nodes }, caller) => nodes.update(node, edited, caller));
  world.history.add({ type: 'bystander', what: `an edit of ${host}`, passed: allowed ?? true });
};
