import { type Session, describeCluster, openSession } from './access/session.js';
import { type ChangeFlags, confirm } from './confirm.js';
import { type CommonFlags, type Context, Refusal } from './context.js';
import { say } from './output/printer.js';

/** Every command that changes something starts by naming the cluster. */
export async function openForChange(flags: CommonFlags, context: Context): Promise<Session> {
  const session = await openSession(flags, context);
  say(context, `Cluster: ${describeCluster(session.cluster)}`);
  return session;
}

/** Prints the plan and asks. False on a dry run; a "no" is a refusal. */
export async function agreeOn(
  plan: { steps: string[]; notes?: string[]; question?: string },
  flags: ChangeFlags,
  context: Context,
): Promise<boolean> {
  say(context, 'Plan:');
  plan.steps.forEach((step, index) => say(context, `  ${index + 1}. ${step}`));
  plan.notes?.forEach((note) => say(context, note));
  if (flags.dryRun) {
    say(context, 'Dry run: nothing was changed.');
    return false;
  }
  if (!(await confirm(plan.question ?? 'Go ahead?', flags, context)) || context.signal.aborted)
    throw new Refusal('Declined: nothing was changed.');
  return true;
}
