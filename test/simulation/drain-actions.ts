import { allows, type Deployment } from './deployment.js';
import type { Member } from './etcd.js';
import { powerOn } from './machine-actions.js';
import { type Action, reachesStorage } from './node-actions.js';
import { mendsWithTime, type Verdict } from './source.js';
import { BANNED_USER, GUARD_NAMESPACE, type World } from './world.js';

/** kubectl's own pause between two evictions. */
const RETRY_MS = 5000;
const TRIES_UNDER_FAULTS = 3;
/** Enough for the longest `minHealthyFor` of any history. */
const TRIES_AFTER_FAULTS = 8;

type Attempt = 'drained' | 'waits' | 'failed';

/** One eviction of the host's gate. `drained` is only for one that the guard itself let through. */
async function evictGate(world: World, guard: Deployment, host: string, user: string): Promise<Attempt> {
  const { api, etcd, history, scheduler, restores } = world;
  const gate = api.objects.gates.find(({ nodeName }) => nodeName === host);
  if (!gate || !world.apiIsUp) return 'failed';
  const since = scheduler.now;
  const before = etcd.on(host);
  const verdicts = await guard.review({ action: 'evict-pod', namespace: GUARD_NAMESPACE, name: gate.name }, { user });
  const isWaitedOut = (verdict: Verdict): boolean => verdict.outcome !== 'refuse' || mendsWithTime(verdict);
  if (allows(verdicts) === false && world.mode === 'enforce') return verdicts!.every(isWaitedOut) ? 'waits' : 'failed';
  const at = scheduler.now;
  if (!(await reachesStorage(world, since, restores))) return 'failed';
  api.replace({ gates: api.objects.gates.filter((other) => other !== gate) });
  const isCounted = verdicts?.some(({ code, check }) => code === 'MemberWillStop' && check?.rule === 'stop');
  const wasReleased = history.between('released', since, scheduler.now).some((each) => each.host === host);
  if (world.mode === 'warn' || !isCounted || wasReleased) return 'failed';
  const members = before.filter((member) => member.host === host && !member.lost).map(({ id }) => id);
  history.add({ type: 'granted', operation: 'drain', host, members, since, user }, at);
  return 'drained';
}

function setCordon({ api, apiIsUp }: World, host: string, cordoned: boolean): void {
  if (apiIsUp && api.node(host)?.cordoned === !cordoned) api.updateNode(host, { cordoned });
}

async function reboot(world: World, member: Member): Promise<void> {
  const { etcd, random, scheduler } = world;
  await scheduler.sleep(random.pick([20, 3000]));
  etcd.setUp(member, false);
  await scheduler.sleep(random.pick([300, 60_000]));
  powerOn(world, member);
}

/** `kubectl drain && reboot && kubectl uncordon`. One that is still waiting goes on once the faults have ended. */
export const drainAndReboot: Action = async (world, guard, member) => {
  const { host } = member;
  const user = world.random.chance(0.15) ? BANNED_USER : 'admin';
  setCordon(world, host, true);
  for (let tries = 0; tries < TRIES_UNDER_FAULTS; tries++) {
    const attempt = await evictGate(world, guard, host, user);
    if (attempt === 'drained') await reboot(world, member);
    if (attempt !== 'waits') return void world.drains.push({ host, waits: false });
    await world.scheduler.sleep(RETRY_MS);
  }
  world.drains.push({ host, waits: true });
};

/** As `drainAndReboot`, and the script uncordons while the faults last. */
export const drainAndUncordon: Action = async (world, guard, member) => {
  await drainAndReboot(world, guard, member);
  const own = world.drains.findLast(({ host }) => host === member.host);
  if (own?.waits === false) setCordon(world, member.host, false);
};

/**
 * With the faults over, the hosts that are done are uncordoned, and the waiting drains go on, one after another. Gives
 * the hosts whose drains still wait, though etcd is whole and nobody has a turn.
 */
export async function finishDrains(world: World, guard: Deployment, pass: () => Promise<void>): Promise<string[]> {
  const { etcd, scheduler } = world;
  const waiting = new Set(world.drains.filter(({ waits }) => waits).map(({ host }) => host));
  const stuck: string[] = [];
  for (const host of waiting) {
    setCordon(world, host, true);
    let attempt = 'waits' as Attempt;
    for (let tries = 0; tries < TRIES_AFTER_FAULTS && attempt === 'waits'; tries++) {
      scheduler.spawn(RETRY_MS, async () => void (attempt = await evictGate(world, guard, host, 'admin')));
      await pass();
    }
    const isWhole = etcd.members.every(
      (member) =>
        member.up && !member.learner && world.api.node(member.host)?.ready && member.name.startsWith(member.host),
    );
    // A member that has asked to leave is given away, even if the distribution has failed to remove it.
    const isLeaving = world.api.objects.nodes.some(({ annotations }) => `${world.system.prefix}remove` in annotations);
    if (attempt === 'waits' && isWhole && !isLeaving && !world.isConfused) stuck.push(host);
    setCordon(world, host, false);
    await pass();
  }
  return stuck;
}

export function uncordonDrained(world: World): void {
  for (const { host } of world.drains) setCordon(world, host, false);
}
