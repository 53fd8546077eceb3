import { formatDuration } from '../../core/duration.js';
import type { Heartbeat, StoredQuorum } from '../../core/ports.js';
import type { Report } from '../../core/report.js';
import { LeaseStore } from '../../kube/lease.js';
import { QUORUMS } from '../../kube/quorums.js';
import type { Cluster } from '../wiring/cluster.js';
import { systemClock as clock } from '../wiring/runtime.js';

export interface RunningGuard {
  state: 'running';
  stored: StoredQuorum;
  report: Report;
  heartbeat: Heartbeat;
  /** When it last renewed its Lease. */
  seenAt: number;
}

/** `absent`: the CRDs are not installed. `stopped`: they are, and nobody vouches for the report. */
export type GuardState = RunningGuard | { state: 'absent' | 'stopped'; stored?: StoredQuorum; why: string };

/** A follower looks at the Lease every second, and publishes after its next pass. */
const HANDOVER_MS = 4000;
const POLL_MS = 250;
const HEARTBEAT_SLACK_MS = 3000;

/** The time on the API server's clock, which is the one that the guard's times are close to. */
export function serverNow({ api }: Cluster): number {
  return clock.now() + api.clockSkewMs;
}

/** A report is current only while the replica that published it holds a live Lease, and its heartbeat is on time. */
export async function readGuard(cluster: Cluster, quorum: string): Promise<GuardState> {
  const stored = await cluster.quorums.read(quorum);
  if (!stored && (await cluster.api.find(QUORUMS)) === undefined)
    return { state: 'absent', why: 'the guard is not installed' };
  const { report, heartbeat } = stored ?? {};
  if (!stored || !report || !heartbeat)
    return { state: 'stopped', stored, why: `the guard has published no report on ${quorum}` };
  const lease = await new LeaseStore(cluster.api, heartbeat.namespace).read();
  const age = serverNow(cluster) - heartbeat.at;
  const stopped = (why: string): GuardState => ({
    state: 'stopped',
    stored,
    why: `${why}, and its report is ${formatDuration(age)} old`,
  });
  if (lease?.holder === undefined) return stopped('no replica of the guard holds its Lease');
  if (lease.holder !== heartbeat.holder) return stopped(`the guard's new leader ${lease.holder} has not reported yet`);
  if (age > 2000 * heartbeat.intervalSeconds + HEARTBEAT_SLACK_MS) return stopped("the guard's heartbeat is overdue");
  return { state: 'running', stored, report, heartbeat, seenAt: lease.renewedAt ?? heartbeat.at };
}

/** As `readGuard`, with a few seconds' patience for one replica to take over from another. */
export async function awaitGuard(cluster: Cluster, quorum: string, signal: AbortSignal): Promise<GuardState> {
  for (const deadline = clock.now() + HANDOVER_MS; ; await clock.sleep(POLL_MS, signal)) {
    const guard = await readGuard(cluster, quorum);
    if (guard.state !== 'stopped' || clock.now() > deadline || signal.aborted) return guard;
  }
}

/**
 * A report that holds whatever had failed when this was called. The guard writes only on change, so that takes the time
 * of one more probe, and then a renewal of the Lease to show that the guard was there to make it.
 */
export async function awaitNextProbe(
  cluster: Cluster,
  quorum: string,
  lagMs: number,
  signal: AbortSignal,
): Promise<GuardState> {
  await clock.sleep(lagMs, signal);
  let first: number | undefined;
  for (; ; await clock.sleep(POLL_MS, signal)) {
    if (signal.aborted) throw new Error('interrupted');
    const guard = await awaitGuard(cluster, quorum, signal);
    if (guard.state !== 'running') return guard;
    first ??= guard.seenAt;
    // The report was read before the Lease, so it is read once more.
    if (guard.seenAt !== first) return awaitGuard(cluster, quorum, signal);
  }
}
