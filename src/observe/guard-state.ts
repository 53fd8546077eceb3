import { staleAfter } from '../core/conditions.js';
import { formatDuration } from '../core/duration.js';
import { poll } from '../core/poll.js';
import type { Heartbeat, StoredQuorum } from '../core/ports.js';
import { shifted } from '../core/report-reader.js';
import type { Report } from '../core/report.js';
import { alarmIn, dryRunRegistration } from '../kube/dry-runs.js';
import type { ReportedAlarm } from '../kube/guard-messages.js';
import type { HeldLease } from '../kube/lease-reader.js';
import { renewalInterval } from '../kube/lease.js';
import { systemClock } from '../runtime/clock.js';
import type { Cluster } from './connect.js';

export interface RunningGuard {
  state: 'running';
  stored: StoredQuorum;
  report: Report;
  heartbeat: Heartbeat;
  /** When it last renewed its Lease. */
  seenAt: number;
  /** How far its clock is behind the API server's. */
  skewMs: number;
  missedRenewal: boolean;
  lease: HeldLease;
}

/** `absent`: the CRDs are not installed. `stopped`: they are, but the report is missing or not current. */
export interface InactiveGuard {
  state: 'absent' | 'stopped';
  stored?: StoredQuorum;
  why: string;
  /** `why` without the report's age, where it has one. It stays the same while a command waits. */
  cause?: string;
  /** The guard does run, and this alarm of etcd's keeps it from publishing. */
  alarm?: ReportedAlarm;
}

export type GuardState = RunningGuard | InactiveGuard;

/** A follower sees a released Lease within a second, and publishes after its next reconcile. */
const HANDOVER_MS = 4000;
const POLL_MS = 250;
const DRY_RUN_MS = 2000;

/** The time on the API server's clock, which is the one that the guard's times are close to. */
export function serverNow({ api }: Cluster): number {
  return systemClock.now() + api.clockSkewMs;
}

/** A report is current only while the replica that published it holds a live Lease, and its heartbeat is on time. */
export async function readGuard(cluster: Cluster, quorum: string): Promise<GuardState> {
  const stored = await cluster.quorums.read(quorum);
  if (!stored && !(await cluster.quorums.resource.isInstalled()))
    return { state: 'absent', why: 'the guard is not installed' };
  const { report, heartbeat } = stored ?? {};
  if (!stored || !report || !heartbeat)
    return { state: 'stopped', stored, why: `the guard has published no report on ${quorum}` };
  const lease = await cluster.lease.held(heartbeat.namespace);
  const age = serverNow(cluster) - (lease?.skewMs ?? 0) - heartbeat.at;
  const stopped = (cause: string): GuardState => ({
    state: 'stopped',
    stored,
    cause,
    why: `${cause}, and its report is ${formatDuration(age)} old`,
  });
  if (!lease) return stopped('no replica of the guard holds its Lease');
  if (lease.holder !== heartbeat.holder) return stopped(`the guard's new leader ${lease.holder} has not reported yet`);
  // A replica that restarts comes back under the same name.
  if (stored.conditions?.some(({ reason }) => reason === 'GuardStopped'))
    return stopped(`${lease.holder} has stopped since it last reported`);
  // Both times are from the guard's own clock.
  if (lease.renewedAt > staleAfter(heartbeat)) return stopped("the guard's heartbeat is overdue");
  const { skewMs, renewedAt, ageMs, durationMs } = lease;
  const missedRenewal = ageMs > 2 * renewalInterval(durationMs);
  return {
    state: 'running',
    stored,
    report: shifted(report, skewMs),
    heartbeat,
    seenAt: renewedAt + skewMs,
    skewMs,
    missedRenewal,
    lease,
  };
}

export function unableToPublish({ stored }: GuardState, alarm: ReportedAlarm): InactiveGuard {
  return {
    state: 'stopped',
    stored,
    alarm,
    why: `the guard runs, but cannot publish its report, because ${alarm.description}`,
  };
}

/** A guard that cannot publish is not a dead guard. An etcd that takes no writes still lets a dry run reach the webhook. */
export async function diagnoseGuard({ api }: Cluster, guard: GuardState): Promise<GuardState> {
  if (guard.state === 'absent' || (guard.state === 'running' && !guard.missedRenewal)) return guard;
  const dryRun = await dryRunRegistration(api, DRY_RUN_MS).catch(() => undefined);
  const alarm = alarmIn(dryRun);
  if (alarm !== undefined) return unableToPublish(guard, alarm);
  if (guard.state === 'running' || dryRun?.outcome !== 'forbidden') return guard;
  return { ...guard, why: `${guard.why} (an etcd with the alarm NOSPACE looks the same)` };
}

/** As `readGuard`, waiting a few seconds for one replica to take over from another. */
export function awaitGuard(cluster: Cluster, quorum: string, signal: AbortSignal): Promise<GuardState> {
  const options = { everyMs: POLL_MS, until: systemClock.now() + HANDOVER_MS, signal };
  const read = (): Promise<GuardState> => readGuard(cluster, quorum);
  return poll(systemClock, options, read, ({ state }) => state !== 'stopped');
}
