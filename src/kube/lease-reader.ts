import { poll } from '../core/poll.js';
import type { Clock } from '../core/runtime.js';
import type { KubeApi } from './api.js';
import { type Lease, LeaseStore, renewalInterval } from './lease.js';

export interface HeldLease extends Lease {
  holder: string;
  /** How far its holder's clock is behind the API server's. It is 0 while the difference is too small to matter. */
  skewMs: number;
  /** Since its last renewal. */
  ageMs: number;
}

const POLL_MS = 250;
const SLACK_MS = 1500;
/** The API server's time is known only to a second or two. */
const MAX_AHEAD_MS = 5000;
const MAX_WATCH_MS = 15_000;

/**
 * Tells a command whether the Lease is held.
 *
 * Usually the time of the last renewal settles that: it is less than one lease duration before the API server's time. A
 * renewal that is older, or in the future, means that the holder has died or that its clock is wrong. So the reader
 * waits for the next renewal. If one comes, the holder is alive, and the error of its clock is remembered for later
 * reads.
 */
export class LeaseReader {
  /** The error of each holder's clock, once it has been measured. */
  private readonly skews = new Map<string, number>();
  /** A renewal after which no other came. While the Lease still shows it, there is no need to wait again. */
  private abandonedAt?: number;

  constructor(
    private readonly api: KubeApi,
    private readonly clock: Clock,
  ) {}

  async held(namespace: string): Promise<HeldLease | undefined> {
    const store = new LeaseStore(this.api, namespace);
    const first = await store.read();
    const held = this.ifCurrent(first);
    if (held || first?.holder === undefined || first.renewedAt === this.abandonedAt) return held;
    const until = this.clock.now() + Math.min(MAX_WATCH_MS, renewalInterval(first.durationMs) + SLACK_MS);
    const isRenewed = (next?: Lease): boolean => next?.renewedAt !== first.renewedAt;
    const lease = await poll(this.clock, { everyMs: POLL_MS, until }, () => store.read(), isRenewed);
    if (lease?.holder === undefined || lease.renewedAt === first.renewedAt) {
      this.abandonedAt = first.renewedAt;
      return undefined;
    }
    this.skews.delete(lease.holder);
    if (!this.ifCurrent(lease)) this.skews.set(lease.holder, this.ageOf(lease));
    return this.ifCurrent(lease);
  }

  private ageOf({ renewedAt }: Lease): number {
    return this.clock.now() + this.api.clockSkewMs - renewedAt;
  }

  private ifCurrent(lease: Lease | undefined): HeldLease | undefined {
    if (lease?.holder === undefined) return undefined;
    const skewMs = this.skews.get(lease.holder) ?? 0;
    const ageMs = this.ageOf(lease) - skewMs;
    return ageMs > -MAX_AHEAD_MS && ageMs < lease.durationMs
      ? { ...lease, holder: lease.holder, skewMs, ageMs }
      : undefined;
  }
}
