import type { Granted } from '../promises/history.js';
import { allows, type Deployment } from './deployment.js';
import { type Action, reachesStorage } from './node-actions.js';
import { LOCK_ANNOTATION, type NodeFacts, type Verdict } from './source.js';
import { BANNED_USER, type World } from './world.js';

interface Turn extends Pick<Granted, 'operation' | 'host' | 'until'> {
  change(node: NodeFacts): Partial<NodeFacts>;
  /** The webhook fails open, so only its own word is a grant. */
  isGranted(verdict: Verdict): boolean;
}

/** An update commits only on the version that was admitted. Otherwise the API server asks again. */
async function takeTurn(world: World, guard: Deployment, { operation, host, until, ...turn }: Turn): Promise<void> {
  const { api, etcd, history, random, scheduler, restores } = world;
  const user = random.chance(0.15) ? BANNED_USER : 'admin';
  for (let tries = 0; tries < 3; tries++) {
    const node = api.node(host);
    if (!node || !world.apiIsUp) return;
    const [since, before] = [scheduler.now, etcd.on(host)];
    const verdicts = await guard.review(
      { action: 'update-node', before: node, after: { ...node, ...turn.change(node) } },
      { user },
    );
    if ((allows(verdicts) === false && world.mode === 'enforce') || !(await reachesStorage(world, since, restores)))
      return;
    if (api.node(host) !== node) continue;
    api.updateNode(host, turn.change(node));
    if (world.mode === 'warn' || !verdicts?.some(turn.isGranted)) return;
    const members = before.filter((member) => member.host === host && !member.lost).map(({ id }) => id);
    return history.add({ type: 'granted', operation, host, members, since, until, user });
  }
}

export const lock: Action = (world, guard, { host }) => {
  const seconds = world.random.pick([1, 60, 1800]);
  const value = `${Math.floor(world.random.between(0x1000_0000, 0xffff_ffff)).toString(16)} ${seconds}s`;
  return takeTurn(world, guard, {
    operation: 'lock',
    host,
    until: world.scheduler.now + 1000 * seconds,
    change: ({ annotations }) => ({ annotations: { ...annotations, [LOCK_ANNOTATION]: value } }),
    isGranted: ({ code }) => code === 'Locked',
  });
};

export function unlockNode({ api, apiIsUp }: World, name: string): void {
  const { [LOCK_ANNOTATION]: held, ...annotations } = api.node(name)?.annotations ?? {};
  if (held !== undefined && apiIsUp) api.updateNode(name, { annotations });
}

export const unlock: Action = (world, _, { host }) => unlockNode(world, host);

export const guardedCordon: Action = (world, guard, { host }) =>
  takeTurn(world, guard, {
    operation: 'cordon',
    host,
    change: () => ({ cordoned: true }),
    // On the way from two voters to one, a Machine's cordon announces a removal, and no reboot.
    isGranted: ({ code, operation, check }) =>
      world.policy.refuseUnsafeCordon && operation === 'cordon' && code === 'Allowed' && check?.rule !== 'remove',
  });
