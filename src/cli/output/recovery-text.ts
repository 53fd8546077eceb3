import type { RecoveryPlan, RecoveryStep } from '../../core/profiles/recovery-plan.js';
import { hasAnswered, type Recovery, type RecoveryFacts, type Survivor } from '../../core/recovery.js';
import { isSplit } from '../../core/view.js';
import { parseCommandLine } from '../../core/wording/command-line.js';
import {
  describeComparison,
  describeLoss,
  describeLosslessWay,
  IF_INTERRUPTED,
  stepsOfRecovery,
} from '../../core/wording/recovery.js';
import { columns, plain } from '../../core/wording/text.js';
import type { CommonFlags } from '../context.js';
import { type Paint, withConnectionFlags } from './printer.js';
import { paragraphs } from './report-text.js';

export interface RecoverySummary {
  state: 'QuorumLost' | 'EtcdClusterSplit';
  system: string;
  losslessWay: string;
  method: RecoveryPlan['method'];
  from: Survivor;
  snapshot?: string;
  mayBeLost: string;
  members: Survivor[];
  /** Their names. */
  notCompared: string[];
  notes: string[];
  steps: RecoveryStep[];
}

function namesEndpoints({ command = '' }: RecoveryStep): boolean {
  return parseCommandLine(command).some((words) => words.includes('--endpoints'));
}

export function summariseRecovery(
  { view, local, isSystemKnown }: RecoveryFacts & { isSystemKnown: boolean },
  recovery: Recovery,
  flags: CommonFlags,
  snapshotNotes: string[],
): RecoverySummary {
  const { plan, from, members, notCompared } = recovery;
  const guess = `The system is taken to be ${view.profile.title}; if it is another, name it with --system.`;
  // Each of these commands has its own endpoint, or should see them all anew.
  const typed = flags.typed?.filter(([flag]) => flag !== '--endpoints');
  const withFlags = (step: RecoveryStep): RecoveryStep =>
    withConnectionFlags(step, namesEndpoints(step) ? { typed } : flags);
  return {
    state: isSplit(view) ? 'EtcdClusterSplit' : 'QuorumLost',
    system: view.profile.name,
    losslessWay: describeLosslessWay(view, recovery),
    method: plan.method,
    from,
    snapshot: plan.snapshot,
    mayBeLost: describeLoss(view, recovery),
    members,
    notCompared: notCompared.map(({ name }) => name),
    notes: [snapshotNotes, describeComparison(recovery) ?? [], isSystemKnown ? [] : guess, IF_INTERRUPTED].flat(),
    steps: stepsOfRecovery(view, recovery, local?.name).map(withFlags),
  };
}

function describeChoice({ method, from, snapshot, members }: RecoverySummary): string {
  if (method === 'restore') return `restore ${snapshot ?? ''} on ${from.name}`;
  const others = members.filter((member) => member !== from && hasAnswered(member)).length;
  const choice = method === 'keep' ? `keep the cluster of ${from.name}` : `recover from ${from.name}`;
  return others > 0 && hasAnswered(from) ? `${choice} (the furthest ahead, unless --from chose it)` : choice;
}

/** A command has a line of its own, so that it can be copied whole. */
export function recoveryLines(summary: RecoverySummary, paint: Paint): string[] {
  const { state, system, losslessWay, mayBeLost, members, notes, steps } = summary;
  const headline = state === 'QuorumLost' ? 'no member serves reads' : "etcd's hosts answer for different clusters";
  const table = columns([
    ['MEMBER', 'ID', 'PEER URL', 'RAFT INDEX', 'REVISION'],
    ...members.map(({ name, id = '-', peerURLs, raftIndex = 'no answer', revision = '-', learner }) => [
      ...[learner ? `${name} (learner)` : name, id, peerURLs.join() || '-'],
      ...[raftIndex, revision].map(String),
    ]),
  ]);
  return paragraphs(
    [
      `${paint('red', state)}: ${headline} (${system}). This command changes nothing.`,
      paint('bold', plain(losslessWay)),
    ],
    table,
    [`${state === 'QuorumLost' ? 'Otherwise' : 'Then'}, ${describeChoice(summary)}.`, mayBeLost, ...notes].map(plain),
    steps.flatMap(({ text, command }, index) => [
      plain(`${String(index + 1).padStart(2)}. ${text}${command === undefined ? '.' : ':'}`),
      ...(command === undefined ? [] : [`      ${plain(command)}`]),
    ]),
  );
}
