import { allows, type Deployment } from './deployment.js';
import type { Member } from './etcd.js';
import { membersConcerned, membersOfNode } from './intent.js';
import { CONTROL_PLANE_QUORUM, type NodeFacts, OVERRIDE_ANNOTATION, type Subject, type Verdict } from './source.js';
import { BANNED_USER, LATEST_COMMIT_MS, SETTINGS, STATEFUL_SET, type World } from './world.js';

/** Something that a person, a controller or a machine does. `member` is the one that it is about. */
export type Action = (world: World, guard: Deployment, member: Member) => unknown;

/** They delete the Node of a machine that seems gone, and mean nothing by it. None is in the guard's settings. */
const TIDYING_CONTROLLERS = [
  'system:serviceaccount:kube-system:node-controller',
  'system:serviceaccount:kube-system:acme-tidy',
  'system:serviceaccount:acme:acme-cloud-controller-manager',
  'system:serviceaccount:scaling:acme-autoscaler',
  'k3s-cloud-controller-manager',
];
/** It means the member to go when it has drained the Node, and is only tidying when it has not. */
const PIPELINE = 'system:serviceaccount:ops:machines';

export function register({ api, system }: World, member: Member): void {
  member.registered = true;
  api.createNode(member.host, member.address, system.marks(member));
}

/** What is left of an admitted request's way: another webhook may refuse it, and storage may be slow. */
export async function reachesStorage(world: World, askedAt: number, restores: number): Promise<boolean> {
  const { random, scheduler } = world;
  const fate = !world.calm && random.chance(0.2) ? random.pick(['refused later', 'late commit']) : undefined;
  if (fate) world.fault(fate);
  await scheduler.sleep(random.between(1, fate ? askedAt + LATEST_COMMIT_MS - scheduler.now : 30));
  return fate !== 'refused later' && world.apiIsUp && world.restores === restores;
}

/** Resolves to the guard's verdicts, if it gave any. */
export async function deleteNode(
  world: World,
  guard: Deployment,
  name: string,
  user = 'admin',
): Promise<Verdict[] | undefined> {
  const { api, history, scheduler, restores } = world;
  const node = api.node(name);
  if (!node || node.deletedAt !== undefined || !world.apiIsUp) return undefined;
  const [since, before] = [scheduler.now, membersOfNode(world, name)];
  const overridden = OVERRIDE_ANNOTATION in node.annotations;
  const verdicts = await guard.review({ action: 'delete-node', node }, { user });
  const allowed = allows(verdicts);
  if (overridden) history.add({ type: 'bystander', what: `the overridden delete of ${name}`, passed: allowed ?? true });
  // Only the strict webhook fails closed, and it never sees an overridden Node.
  if (!allowed && !overridden && world.mode === 'enforce') return verdicts;
  const [at, about] = [scheduler.now, membersConcerned(world, node, before, since)];
  const wasCordoned = node.cordoned || api.node(name)?.cordoned === true;
  if (!(await reachesStorage(world, since, restores))) return undefined;
  const current = api.node(name);
  // The API server admits again when the object has changed. The override is the change that would alter the answer.
  if (current?.uid !== node.uid || current.deletedAt !== undefined) return undefined;
  if (overridden && !(OVERRIDE_ANNOTATION in current.annotations)) return undefined;
  // A controller's delete is a person's decision only if they have set the override for it.
  const isTidying = TIDYING_CONTROLLERS.includes(user) || (user === PIPELINE && !node.cordoned && !current.cordoned);
  const automated = isTidying && !(OVERRIDE_ANNOTATION in current.annotations);
  const meant = { deliberate: (wasCordoned || current.cordoned) && !automated, automated, user };
  if (world.mode === 'enforce')
    history.add(
      { type: 'admitted', operation: 'delete', host: name, ...about, since, effectAt: scheduler.now, ...meant },
      at,
    );
  for (const member of [...about.members, ...about.optional]) history.flag('returned', member, false);
  api.updateNode(name, { deletedAt: Math.floor(scheduler.now) });
  return undefined;
}

/** An update that goes through the webhook. False if it was not stored. */
export async function updateNode(
  world: World,
  guard: Deployment,
  name: string,
  change: (node: NodeFacts) => Partial<NodeFacts>,
): Promise<boolean> {
  const node = world.api.node(name);
  if (!node || !world.apiIsUp) return false;
  const verdicts = await guard.review({ action: 'update-node', before: node, after: { ...node, ...change(node) } });
  const current = world.api.node(name);
  if (allows(verdicts) === false || current?.uid !== node.uid || !world.apiIsUp) return false;
  world.api.updateNode(name, change(current));
  return true;
}

/** Rancher asks k3s or RKE2 to remove a member, with no delete. */
export const annotateForRemoval: Action = async (world, guard, { host }) => {
  const { api, history, scheduler, system, restores } = world;
  const key = `${system.prefix}remove`;
  const node = api.node(host);
  if (!node || key in node.annotations || node.deletedAt !== undefined || !world.apiIsUp) return;
  const [since, before] = [scheduler.now, membersOfNode(world, host)];
  const annotations = { ...node.annotations, [key]: 'true' };
  const verdicts = await guard.review({ action: 'update-node', before: node, after: { ...node, annotations } });
  if (!allows(verdicts) && world.mode === 'enforce') return;
  const [at, about] = [scheduler.now, membersConcerned(world, node, before, since)];
  if (!(await reachesStorage(world, since, restores)) || api.node(host) !== node) return;
  const request = { operation: 'annotate', host, since, deliberate: true, orderly: system.name === 'k3s' } as const;
  if (world.mode === 'enforce') history.add({ type: 'admitted', ...request, ...about, effectAt: scheduler.now }, at);
  for (const member of [...about.members, ...about.optional]) history.flag('returned', member, false);
  api.updateNode(host, { annotations });
};

function changeNode(world: World, { host }: Member, change: (node: NodeFacts) => Partial<NodeFacts>): void {
  const node = world.api.node(host);
  if (node && world.apiIsUp) world.api.updateNode(host, change(node));
}

export const cordon: Action = (world, _, member) => changeNode(world, member, () => ({ cordoned: true }));

export const drainAndDelete: Action = (world, guard, member) => {
  cordon(world, guard, member);
  return deleteNode(world, guard, member.host);
};

export const deleteUndrained: Action = (world, guard, { host }) => deleteNode(world, guard, host);

export const deleteByBannedUser: Action = (world, guard, member) => {
  cordon(world, guard, member);
  return deleteNode(world, guard, member.host, BANNED_USER);
};

export const deleteByController: Action = (world, guard, { host }) => {
  world.fault('unlisted controller', host);
  return deleteNode(world, guard, host, world.random.pick([...TIDYING_CONTROLLERS, PIPELINE, PIPELINE]));
};

export const deleteByPipeline: Action = (world, guard, member) => {
  cordon(world, guard, member);
  return deleteNode(world, guard, member.host, PIPELINE);
};

/** A review that no API server sent, so no delete follows it. */
export const forgeReview: Action = async (world, guard, member) => {
  if (world.random.chance(0.7)) cordon(world, guard, member);
  const node = world.api.node(member.host);
  if (!node) return;
  world.fault('forged review', node.name);
  const claimed = { ...node, cordoned: true, uid: world.random.pick([node.uid, node.uid, 'invented']) };
  await guard.review({ action: 'delete-node', node: claimed });
};

export const dryRunDelete: Action = async (world, guard, member) => {
  cordon(world, guard, member);
  const node = world.api.node(member.host);
  if (node) await guard.review({ action: 'delete-node', node }, { dryRun: true });
};

export const override: Action = (world, _, member) => {
  world.fault('override', member.host);
  changeNode(world, member, ({ annotations }) => ({ annotations: { ...annotations, [OVERRIDE_ANNOTATION]: 'test' } }));
};

/** The webhook fails open, so this may happen with no guard hearing of it. */
export const stripFinalizers: Action = async (world, guard, member) => {
  world.fault('stripped finalizer', member.host);
  for (let node = world.api.node(member.host); node && world.random.chance(0.6);) {
    await guard.review({ action: 'update-node', before: node, after: { ...node, finalizers: [] } });
    // The API server admits again when the object has changed.
    node = world.api.node(member.host) === node ? undefined : world.api.node(member.host);
  }
  changeNode(world, member, () => ({ finalizers: [] }));
};

/** The kubelet of a deleted Node restarts. */
export const registerAgain: Action = (world, _, member) => {
  if (world.api.node(member.host) || !member.up || !world.apiIsUp) return;
  register(world, member);
  world.history.flag('returned', member.id, true);
};

/** What `remove-member` and `retire` create. One that is written by hand does not say where etcd stands. */
export function createRemoval(
  { api, etcd, history, apiIsUp, kind }: World,
  { id, name }: Member,
  allowHealthy: boolean,
  byHand = false,
): void {
  if (!apiIsUp) return;
  const quorum = kind === 'ControlPlane' ? CONTROL_PLANE_QUORUM : `${STATEFUL_SET.namespace}.${STATEFUL_SET.name}`;
  const target = { quorum, clusterId: etcd.clusterId, memberId: id, memberName: name };
  history.add({ type: 'requested', member: id, allowHealthy });
  const spec = { ...target, intent: 'Requested', allowHealthy, requestedBy: 'admin', reason: '' } as const;
  api.createRecord(api.newUid(), spec, byHand ? undefined : etcd.position);
}

export const requestRemoval: Action = (world, _, member) => {
  // Nothing can date a hand-written request to a guard that has never read this etcd, so that is not generated.
  const isDatable = world.api.objects.quorum?.position?.clusterId === world.etcd.clusterId;
  createRemoval(world, member, world.random.chance(0.6), isDatable && world.random.chance(0.5));
};

/** A worker whose name begins like a member's, and whose kubelet claims that member's address, comes and goes. */
export const cycleWorker: Action = async (world, guard, member) => {
  const name = `${member.host}0`;
  world.api.createNode(name, member.address);
  const node = world.api.node(name)!;
  const cordoned = { ...node, cordoned: true };
  const requests: Subject[] = [
    { action: 'register-node', node },
    // Where unsafe cordons are refused, so is that of a Node which may be a member's machine.
    ...(world.policy === SETTINGS.policy ? [{ action: 'update-node', before: node, after: cordoned } as const] : []),
    { action: 'delete-node', node: cordoned },
  ];
  const verdicts: Verdict[] = [];
  for (const request of requests) verdicts.push(...((await guard.review(request)) ?? []));
  world.history.add({ type: 'bystander', what: `the worker ${name}`, passed: allows(verdicts) ?? true });
  world.api.updateNode(name, { deletedAt: Math.floor(world.scheduler.now) });
};

/** A cordon, an uncordon and a new label on a member's Node. */
export const editNode: Action = async (world, guard, { host }) => {
  const node = world.api.node(host);
  // A policy is there to be in the way of some cordons.
  if (!node || world.policy.refuseUnsafeCordon || world.policy.rules.covers('stop')) return;
  const edited = { ...node, cordoned: !node.cordoned, labels: { ...node.labels, zone: 'a' } };
  const verdicts = await guard.review({ action: 'update-node', before: node, after: edited });
  world.history.add({ type: 'bystander', what: `an edit of ${host}`, passed: allows(verdicts) ?? true });
};
