import { poll } from '../core/poll.js';
import { systemClock } from '../runtime/clock.js';
import type { Cluster } from './connect.js';
import { awaitGuard, type GuardState, type RunningGuard } from './guard-state.js';

type Read = () => Promise<GuardState>;

const POLL_MS = 250;
/** For a write of the report that times out, and its retry. */
const SLACK_MS = 10_000;

/** A renewal that is first seen now was committed after this began, so no clocks are compared. */
async function untilVouchedFor(
  read: Read,
  quorum: string,
  { lease, stored }: RunningGuard,
  lagMs: number,
  signal: AbortSignal,
): Promise<GuardState> {
  const renewals = new Set<number | undefined>();
  const isSettled = (guard: GuardState): boolean => {
    if (guard.state !== 'running') return true;
    if (guard.lease.renewedAt !== lease.renewedAt) renewals.add(guard.lease.renewedAt);
    return renewals.has(guard.lease.observedAfter.get(quorum));
  };
  const until = systemClock.now() + lagMs + lease.durationMs + SLACK_MS;
  const guard = await poll(systemClock, { everyMs: POLL_MS, until, signal }, read, isSettled);
  return isSettled(guard)
    ? guard
    : { state: 'stopped', stored, why: `the guard runs, but has not published a fresh probe of ${quorum}` };
}

/**
 * A report that holds whatever had failed when `before` was read. The guard writes only on change, and a write can fail
 * while the Lease is renewed. So an unchanged report counts only once the Lease vouches for it.
 */
export async function awaitFreshReport(
  cluster: Cluster,
  quorum: string,
  before: RunningGuard,
  lagMs: number,
  signal: AbortSignal,
): Promise<GuardState> {
  const read: Read = () => awaitGuard(cluster, quorum, signal);
  const guard = await untilVouchedFor(read, quorum, before, lagMs, signal);
  if (signal.aborted) throw new Error('interrupted');
  // The report was read before the Lease, so it is read once more.
  return guard.state === 'running' ? read() : guard;
}
