import type { Condition, RemovalStatus } from './model.js';
import type { Heartbeat } from './ports.js';
import type { Report } from './report.js';
import { describeTopology } from './wording/cluster.js';

type Statement = Omit<Condition, 'type' | 'lastTransitionTime'>;

const HEARTBEAT_SLACK_MS = 3000;

/** When two heartbeats have been missed, on the guard's own clock. */
export function staleAfter({ at, intervalSeconds }: Heartbeat): number {
  return at + 2000 * intervalSeconds + HEARTBEAT_SLACK_MS;
}

function dated(statements: Record<string, Statement>, before: Condition[] | undefined, now: number): Condition[] {
  return Object.entries(statements).map(([type, statement]) => ({
    type,
    ...statement,
    lastTransitionTime:
      before?.find((old) => old.type === type && old.status === statement.status)?.lastTransitionTime ??
      new Date(now).toISOString(),
  }));
}

function unknown(reason: string, message: string, before: Condition[] | undefined, now: number): Condition[] {
  const statement: Statement = { status: 'Unknown', reason, message };
  return dated({ Ready: statement, Quorate: statement }, before, now);
}

/** `Ready`: there is no finding. `Quorate`: etcd serves. What the guard does not see is `Unknown`, never `True`. */
export function quorumConditions(report: Report, before: Condition[] | undefined, now: number): Condition[] {
  const { topology, state, reachable, cause, quorate, healthyVoters, voters, findings } = report;
  if (topology !== 'Stacked')
    return unknown(state, findings.at(-1)?.message ?? `${describeTopology(topology)}.`, before, now);
  if (!reachable) return unknown('EtcdUnreachable', `etcd cannot be read: ${cause ?? ''}`, before, now);
  const message = `${healthyVoters} of ${voters} voters are healthy.`;
  const [finding] = findings;
  const Ready: Statement = finding
    ? { status: 'False', reason: finding.code, message: finding.message }
    : { status: 'True', reason: 'Healthy', message };
  const Quorate: Statement = quorate
    ? { status: 'True', reason: 'ServesReads', message }
    : { status: 'False', reason: 'QuorumLost', message: 'No member serves linearizable reads.' };
  return dated({ Ready, Quorate }, before, now);
}

export function stoppedConditions(before: Condition[] | undefined, now: number): Condition[] {
  return unknown('GuardStopped', 'The replica that published this report has stopped.', before, now);
}

/** As on a Job: `Complete` once the member is gone, `Failed` once the removal is cancelled. Neither changes back. */
export function removalConditions(
  { phase, code = phase, message = '', updatedAt }: RemovalStatus & { updatedAt: number },
  createdAt: number,
): Condition[] {
  return Object.entries({ Complete: phase === 'Succeeded', Failed: phase === 'Cancelled' }).map(([type, holds]) => ({
    type,
    status: holds ? 'True' : 'False',
    reason: code,
    message,
    lastTransitionTime: new Date(holds ? updatedAt : createdAt).toISOString(),
  }));
}
