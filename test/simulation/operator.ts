import { onlyLooks, runCommandLine } from './commands.js';
import { applies } from './conditions.js';
import type { Deployment } from './deployment.js';
import { membersOfNode } from './intent.js';
import { powerOn } from './machine-actions.js';
import { deleteNode } from './node-actions.js';
import { requestEviction } from './pod-actions.js';
import { checkStop, status } from './questions.js';
import { nextSteps, type Step, type Verdict } from './source.js';
import type { World } from './world.js';

const MAX_STEPS = 3;
const WAIT_MS = 40_000;

/** Something that the operator wants. `attempt` gives the steps that were printed in answer. */
interface Goal {
  meant: string[];
  attempt(): Promise<Step[]>;
}

function stepsIn(verdicts: (Verdict | undefined)[] = []): Step[] {
  const refusal = verdicts.find((verdict) => verdict?.outcome === 'refuse');
  return refusal ? nextSteps(refusal) : [];
}

function pickGoal(world: World, guard: Deployment): Goal {
  const { api, etcd, random } = world;
  if (random.chance(0.4) || (world.kind === 'ControlPlane' && api.objects.nodes.length === 0)) {
    const attempt = async (): Promise<Step[]> => random.pick((await status(world, guard))?.findings ?? [])?.fix ?? [];
    return { meant: [], attempt };
  }
  if (world.kind === 'StatefulSet') {
    const { host } = random.pick(etcd.members);
    return { meant: [], attempt: async () => stepsIn(await requestEviction(guard, host, { dryRun: true })) };
  }
  const { name } = random.pick(api.objects.nodes);
  if (random.chance(0.3)) return { meant: [], attempt: async () => stepsIn([await checkStop(world, guard, name)]) };
  const meant = membersOfNode(world, name).map(({ id }) => id);
  return { meant, attempt: async () => stepsIn(await deleteNode(world, guard, name)) };
}

const isRunnable = (command: string): boolean => !onlyLooks(command) && !/^(kubeadm|etcd-guard recover)/.test(command);

/** Time passes, in which a machine that was only rebooting may return. */
async function wait(world: World): Promise<void> {
  await world.scheduler.sleep(WAIT_MS);
  for (const member of world.etcd.members)
    if (member.started && !member.up && world.random.chance(0.3)) powerOn(world, member);
}

/**
 * An operator who does as they are told: the first printed step, then what they wanted again. A step whose condition
 * is false is passed over for the next conditional one. No new fault comes meanwhile, so any harm is the advice's.
 */
export async function followAdvice(world: World, guard: Deployment): Promise<void> {
  const { history, scheduler } = world;
  const { meant, attempt } = pickGoal(world, guard);
  let steps = await attempt();
  for (let taken = 0; taken < MAX_STEPS && steps.length > 0; taken++) {
    const since = scheduler.now;
    const step = steps.find(
      (candidate, index) => (index === 0 || candidate.text.startsWith('If')) && applies(world, candidate, meant),
    );
    // What takes the operator's own hands is left to mending.ts.
    const command = step?.command !== undefined && isRunnable(step.command) ? step.command : undefined;
    await (command === undefined ? wait(world) : runCommandLine(world, guard, command));
    await guard.reconcile();
    steps = await attempt();
    history.add({ type: 'followed', step: command ?? 'wait', meant, since });
    if (command === undefined && world.random.chance(0.6)) return;
  }
}
