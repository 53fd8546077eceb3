import { poll } from '../core/poll.js';
import { systemClock } from '../runtime/clock.js';
import type { Cluster } from './connect.js';
import { awaitGuard, type GuardState, type RunningGuard } from './guard-state.js';

type Read = () => Promise<GuardState>;

const POLL_MS = 250;
/** For a write of the report that times out, and its retry. */
const SLACK_MS = 10_000;

/**
 * Waits until the Lease says that the stored report matches a probe that began after the Lease in `before` was read.
 *
 * Any renewal other than the one in `before` was committed after that read. So it is enough that `observed-after` names
 * one of the renewals seen since. Their times serve only as names, and no two clocks are compared.
 */
async function untilLeaseConfirmsProbe(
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
 * Gives a report that shows every failure from before `before` was read.
 *
 * The guard writes its report only when it changes, and that write can fail while the Lease is still renewed. So neither
 * an unchanged report nor a live Lease proves that nothing has failed. `LeaseStore` describes what does.
 */
export async function awaitFreshReport(
  cluster: Cluster,
  quorum: string,
  before: RunningGuard,
  lagMs: number,
  signal: AbortSignal,
): Promise<GuardState> {
  const read: Read = () => awaitGuard(cluster, quorum, signal);
  const guard = await untilLeaseConfirmsProbe(read, quorum, before, lagMs, signal);
  if (signal.aborted) throw new Error('interrupted');
  // `readGuard` reads the report before the Lease, so that copy may be older than the one which the Lease confirmed.
  return guard.state === 'running' ? read() : guard;
}
