import { planRetirement, type Retirement } from '../../core/decide/retirement.js';
import type { NodeFacts } from '../../core/model.js';
import { isTerminating } from '../../core/nodes.js';
import type { ControlPlaneView } from '../../core/view.js';
import { sh } from '../../core/wording/text.js';
import { headlineOf, policyWarnings } from '../../core/wording/verdicts.js';
import { readNode } from '../../kube/nodes.js';
import { controlPlaneSource, type Observation, type ViewSource } from '../../observe/sources.js';
import { systemClock } from '../../runtime/clock.js';
import type { Change } from '../change.js';
import type { ChangeFlags } from '../confirm.js';
import { type CommonFlags, type Context, Refusal } from '../context.js';
import { nodeNameIn, noSuchNode } from '../node-names.js';
import { orphanedMembers } from '../orphaned-members.js';
import { printLine } from '../output/printer.js';
import { refusal } from '../output/verdict-text.js';
import { confirmPlan, openForChange } from '../plan.js';
import { policyUser, recordedRefusal } from '../policy.js';
import { allowOtherApiServers, retryOnApiError } from '../removal/api-retry.js';
import { assertGuardRemoves, describeRemover, Removal } from '../removal/removal.js';
import { snapshotPlan } from '../removal/snapshot-plan.js';
import { assertKubectl, drainArguments, kubectl } from '../retire/kubectl.js';
import { cordonIfNeeded, deleteNode } from '../retire/node-steps.js';
import type { Session } from '../session.js';

export interface RetireFlags extends CommonFlags, ChangeFlags {
  timeout: number;
  drainFlag?: string[];
  reason?: string;
}

/** An observation may have to ride out an election, or a handover of the Lease. */
const OBSERVE_MS = 10_000;

interface Progress extends Retirement {
  observation: Observation<ControlPlaneView>;
  node: NodeFacts;
}

/** Where the retirement stands. It is read from the cluster alone, which is what makes a second run safe. */
async function progressOf(
  session: Session,
  viewSource: ViewSource<ControlPlaneView>,
  subject: NodeFacts,
): Promise<Progress> {
  const observation = await viewSource.observe({ nodeName: subject.name, beforeChange: true });
  const node = observation.view.hosts.find(({ uid }) => uid === subject.uid);
  if (!node) throw new Error(`Node ${subject.name} was deleted meanwhile; run this again to see what is left`);
  const { view, guard } = observation;
  const retirement = planRetirement(view, node, session.settings.policy, await policyUser(session, guard));
  if (retirement.verdict.outcome === 'refuse') throw await recordedRefusal(session, guard, retirement.verdict);
  if (retirement.target) assertGuardRemoves(observation, session);
  return { ...retirement, observation, node };
}

async function withoutNode(session: Session, viewSource: ViewSource<ControlPlaneView>, name: string): Promise<Change> {
  const { view, records } = await viewSource.observe({ evenBlind: true });
  const remains = orphanedMembers(view, name, session.flags);
  if (remains) throw remains;
  const retired = records.some(({ spec, status }) => spec.nodeName === name && status.phase === 'Succeeded');
  const hint = view.etcd.reachable ? ' No member has that name either, so if it was being retired, that is done.' : '';
  if (!view.etcd.reachable || !retired) throw await noSuchNode(session.cluster, name, hint);
  printLine(session.context, `Nothing to do: ${name} has been retired. Its member and its Node are gone.`);
  return { outcome: 'unchanged', cluster: session.cluster.api.identity, nodes: [name], quorum: view.quorum };
}

async function planFor(
  session: Session,
  { observation, node, target, verdict, overridesCordon }: Progress,
  drainCommand: string,
): Promise<{ steps: string[]; notes: string[] }> {
  const { etcd, profile } = observation.view;
  const chore = target && target.health !== 'silent' ? profile.beforeRemoval?.(node.name, true) : undefined;
  const snapshot = target ? await snapshotPlan(session, observation) : { steps: [], notes: [] };
  const steps = [
    overridesCordon && `Cordon ${node.name}, past policy.refuseUnsafeCordon: its member is removed before it stops.`,
    !isTerminating(node) && `Drain it: ${drainCommand}`,
    ...snapshot.steps,
    target?.leader && "Move etcd's leadership to a member that stays.",
    target && etcd.reachable && `Remove member ${target.id} (${target.name}) from etcd cluster ${etcd.clusterId}.`,
    `Delete Node ${node.name}${observation.guard.state === 'stopped' ? ", overriding the stopped guard's webhook and finalizer" : ''}.`,
  ].filter((step) => typeof step === 'string');
  return {
    steps,
    notes: [
      `${verdict.code}: ${headlineOf(verdict)}`,
      ...policyWarnings(verdict),
      ...(chore === undefined ? [] : [`Before you go ahead, ${chore}.`]),
      ...snapshot.notes,
      ...(target ? describeRemover(observation) : []),
    ],
  };
}

export async function retire(flags: RetireFlags, context: Context, [typed = '']: string[]): Promise<Change> {
  const name = nodeNameIn(typed);
  const session = await openForChange(flags, context);
  const viewSource = controlPlaneSource(session);
  const subject = await readNode(session.cluster.api, name);
  if (!subject) return withoutNode(session, viewSource, name);
  const planned = await progressOf(session, viewSource, subject);
  const drainArgs = drainArguments(planned.node, flags.timeout, flags.drainFlag ?? []);
  const mustDrain = !isTerminating(planned.node);
  if (mustDrain) await assertKubectl(session);
  const drainCommand = ['kubectl', ...drainArgs].map((word) => sh`${word}`).join(' ');
  const plan = await planFor(session, planned, drainCommand);
  const about = { cluster: session.cluster.api.identity, nodes: [name], quorum: viewSource.quorum };
  const change = { ...about, memberId: planned.target?.id, plan: plan.steps, notes: plan.notes };
  if (!(await confirmPlan(plan, flags, context))) return { outcome: 'planned', ...change };
  const stopIfInterrupted = (): void => {
    if (context.signal.aborted)
      throw new Refusal('Interrupted', `${name} is not retired yet. Run the same command again to go on.`);
  };
  const backInService = { text: `Or put ${name} back in service`, command: sh`kubectl uncordon ${name}` };
  if (mustDrain) {
    printLine(context, `Draining ${name}.`);
    await cordonIfNeeded(session, planned.node, planned.overridesCordon);
    const drained = await kubectl(session, drainArgs, { timeoutMs: flags.timeout });
    stopIfInterrupted();
    const steps = [
      {
        text: 'Deal with what kubectl names above, or pass it a flag such as --drain-flag=--force, and run this again',
      },
      backInService,
    ];
    if (!drained) throw refusal('DrainFailed', `${name} was not drained, so etcd was left alone.`, steps, flags);
  }
  allowOtherApiServers(session, planned.observation.view, [planned.node]);
  // A question and a drain take time. What is removed is the member that the plan named, if that is still safe.
  const { observation, node, target } = await retryOnApiError(
    session,
    systemClock.now() + Math.max(flags.timeout, OBSERVE_MS),
    () => progressOf(session, viewSource, planned.node),
  );
  if (target && target.id !== planned.target?.id) {
    const message = `${name} now hosts member ${target.id}, which the plan did not name. Run this again.`;
    throw refusal('MemberAmbiguous', message, [], flags);
  }
  if (mustDrain && !node.cordoned && !isTerminating(node))
    throw refusal('NodeNotCordoned', `${name} is in service again, so etcd was left alone.`, [], flags);
  stopIfInterrupted();
  const removal =
    target &&
    (await new Removal(session, viewSource, observation, {
      target,
      allowHealthy: true,
      reason: flags.reason ?? `etcd-guard retire ${name}`,
      timeoutMs: flags.timeout,
      ifKept: mustDrain ? backInService : undefined,
    }).run());
  stopIfInterrupted();
  await deleteNode(session, node, observation.source === 'etcd', flags.timeout);
  const chore = observation.view.profile.afterRemoval?.(name) ?? 'switch its machine off';
  printLine(context, `${name} is retired. Now ${chore}.`);
  return { outcome: 'changed', ...change, removal, notes: [...plan.notes, `Now ${chore}.`] };
}
