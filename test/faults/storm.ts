import { setTimeout as pause } from 'node:timers/promises';
import { DISTURBANCES, MEMBER_DISTURBANCES } from './disturbances.js';
import { rejoin } from './rejoin.js';
import { untilFinished, untilInService, untilSetIsWhole } from './settle.js';
import type { Stage } from './stage.js';
import { deleteNode, drain, evictAll } from './traffic.js';

/** How long a fault lasts beyond the requests' start. These are the fault's own length, and no check rests on them. */
const HOLDS_MS = [1500, 2500, 4000];

/** Lets removed machines join again, all but `spared` of them, and puts the cluster back in service. */
export async function replenish(stage: Stage, spared = 0): Promise<{ present: string[]; absent: string[] }> {
  const listed = await stage.listedMachines();
  const absent = stage.machines.filter((name) => !listed.includes(name));
  for (const name of absent.slice(spared)) await rejoin(stage, name);
  const present = [...listed, ...absent.slice(spared)];
  await stage.untilGuardServes();
  await untilInService(stage, present);
  return { present, absent: absent.slice(0, spared) };
}

/**
 * Deletes of several Nodes, evictions of every Pod and a rejoin, all at once and under these faults. Each fault begins
 * either before the requests or among them.
 */
export async function storm(stage: Stage, kinds: string[]): Promise<void> {
  const { lab, random, spec } = stage;
  const fillsQuota = kinds.includes("fill etcd's quota");
  // Three machines less one have none to spare, so with a rejoin under way nearly every delete is refused.
  const rejoinsMeanwhile = !fillsQuota && spec.wiring === 'failover' && (spec.size > 3 || random.chance(0.25));
  const { present, absent } = await replenish(stage, Number(rejoinsMeanwhile));
  await untilSetIsWhole(stage);
  const victims = random.shuffled(present);
  // One more delete than the cluster can spare, at the least.
  const targets = random.shuffled(present).slice(0, Math.max(random.pick([2, 3]), Math.ceil(present.length / 2)));
  const drained = targets.filter(() => random.chance(0.85));
  await Promise.all(drained.map((name) => drain(stage, name)));
  const plan = kinds.map((kind, index) => ({
    kind,
    victim: victims[index % victims.length]!,
    delay: fillsQuota || random.chance(0.6) ? undefined : random.between(0, 150),
    notReady: kind in MEMBER_DISTURBANCES && random.chance(0.5),
  }));
  const [offsets, hold] = [targets.map(() => random.between(0, 30)), random.pick(HOLDS_MS)];
  for (const { victim } of plan.filter(({ notReady }) => notReady))
    await stage.until(() => lab.nodes.setReady(victim, false).then(() => true), `${victim} to be not Ready`);

  const endings: (() => Promise<void>)[] = [];
  const inject = async ({ kind, victim, delay }: (typeof plan)[number]): Promise<void> => {
    if (delay !== undefined) await pause(delay);
    endings.push(await DISTURBANCES[kind]!(stage, lab.member(victim)));
    stage.fault(kind, kind in MEMBER_DISTURBANCES ? victim : undefined);
  };
  for (const early of plan.filter(({ delay }) => delay === undefined)) await inject(early);
  const requests = Promise.all([
    ...targets.map((name, index) => pause(offsets[index]).then(() => deleteNode(stage, name, drained.includes(name)))),
    evictAll(stage),
    ...absent.map((name) => rejoin(stage, name)),
  ]);
  const faults = Promise.all([...plan.filter(({ delay }) => delay !== undefined).map(inject), pause(hold)]).then(() =>
    Promise.all(endings.map((end) => end())),
  );
  await Promise.all([requests, faults]);
  await untilFinished(stage);
}
