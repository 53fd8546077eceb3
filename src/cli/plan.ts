import type { View } from '../core/view.js';
import { type ChangeFlags, confirm } from './confirm.js';
import { type CommonFlags, type Context, EXIT, Refusal } from './context.js';
import { printLine } from './output/printer.js';
import { openSession, type Session } from './session.js';

/** Every command that changes something starts by naming the cluster. */
export async function openForChange(flags: CommonFlags, context: Context): Promise<Session> {
  const session = await openSession(flags, context);
  printLine(context, `Cluster: ${session.cluster.api.description}`);
  return session;
}

export function assertGuarded({ topology }: View): void {
  if (topology === 'Unguarded')
    throw new Refusal('NotGuarded', "the control plane's etcd is not guarded, so its members are not known.", {
      exitCode: EXIT.unknown,
    });
}

/** Prints the plan and asks. False on a dry run; a "no" is a refusal. */
export async function confirmPlan(
  plan: { steps: string[]; notes?: string[]; question?: string },
  flags: ChangeFlags,
  context: Context,
): Promise<boolean> {
  printLine(context, 'Plan:');
  plan.steps.forEach((step, index) => printLine(context, `  ${index + 1}. ${step}`));
  plan.notes?.forEach((note) => printLine(context, note));
  if (flags.dryRun) {
    printLine(context, 'Dry run: nothing was changed.');
    return false;
  }
  if (!(await confirm(plan.question ?? 'Go ahead?', flags, context)) || context.signal.aborted)
    throw new Refusal('Declined', 'nothing was changed.');
  return true;
}
