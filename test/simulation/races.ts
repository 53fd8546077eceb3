import {
  dropGuard,
  powerOff,
  powerOn,
  rejectGuard,
  slowDown,
  snapshotAndRestore,
  stopKubelet,
} from './machine-actions.js';
import {
  type Action,
  cordon,
  deleteByController,
  deleteUndrained,
  drainAndDelete,
  override,
  registerAgain,
  stripFinalizers,
} from './node-actions.js';

/** The leader stalls, another replica takes over, and the operator has a change of mind. */
const overrideDuringHandover: Action = (world, guard, member) => {
  const [stalled, successor] = guard.replicas;
  world.fault('pause');
  stalled!.link.pause(world.random.pick([1000, 30_000]));
  override(world, guard, member);
  if (successor) successor.leads = true;
  return successor?.wake();
};

const anotherDies: Action = (world, guard) => powerOff(world, guard, world.random.pick(world.etcd.members));

const nodeReturns: Action = async (world, guard, member) => {
  await stripFinalizers(world, guard, member);
  return registerAgain(world, guard, member);
};

/** The guard dies, and the operator breaks the glass to keep the member. */
const breakTheGlass: Action = (world, guard, member) => {
  world.fault('crash');
  for (const { link } of guard.replicas) link.crash();
  override(world, guard, member);
  return stripFinalizers(world, guard, member);
};

/** A delete, and then a complication in the moment that its removal takes. Chance alone would seldom hit that. */
const deleteThen =
  (...complications: Action[]): Action =>
  async (world, guard, member) => {
    const { random, scheduler } = world;
    await drainAndDelete(world, guard, member);
    scheduler.spawn(0, () => guard.replicas[0]!.wake());
    await scheduler.sleep(random.between(0, 200));
    await random.pick(complications)(world, guard, member);
  };

export const deleteWithComplication = deleteThen(
  overrideDuringHandover,
  anotherDies,
  nodeReturns,
  breakTheGlass,
  snapshotAndRestore,
);
export const deleteDuringHandover = deleteThen(overrideDuringHandover);

export const deleteAndBreakTheGlass = deleteThen(breakTheGlass);
export const deleteAndRestore = deleteThen(snapshotAndRestore);

/** A host reboots, perhaps cordoned by a reboot daemon, and a controller tidies its Node away meanwhile. */
export const rebootAndTidy: Action = async (world, guard, member) => {
  if (world.random.chance(0.5)) cordon(world, guard, member);
  powerOff(world, guard, member);
  await world.scheduler.sleep(world.random.between(0, 60_000));
  await deleteByController(world, guard, member);
  await world.scheduler.sleep(60_000);
  powerOn(world, member);
};

/** A member runs behind a firewall, its kubelet stops, and someone takes the machine for dead. */
export const falseWitness: Action = async (world, guard, member) => {
  world.random.pick([dropGuard, rejectGuard])(world, guard, member);
  member.hidesPeerPort = false;
  world.fault('false witness', member.id);
  stopKubelet(world, guard, member);
  await world.scheduler.sleep(world.random.between(0, 200));
  await deleteUndrained(world, guard, member);
};

/** A member goes out of the guard's reach, and someone then tries to take it out. */
export const cutOffThen =
  (takeOut: Action): Action =>
  async (world, guard, member) => {
    const { random, scheduler } = world;
    random.pick([slowDown, dropGuard, rejectGuard])(world, guard, member);
    if (random.chance(0.3)) anotherDies(world, guard, member);
    await scheduler.sleep(random.between(0, 200));
    await takeOut(world, guard, member);
  };
