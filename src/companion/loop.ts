import { isNewerVersion } from '../core/claims/claim.js';
import { describeError } from '../core/runtime.js';
import type { LeaseStore } from '../kube/lease.js';
import type { Cluster } from '../observe/connect.js';
import { markStopped } from './publisher.js';
import { reconcileAsFollower, reconcileAsLeader, type ReconcileOptions } from './reconcile.js';
import type { Unchanged } from './remover.js';

const BUSY_INTERVAL_MS = 500;
/** The same fault is logged no more often than this. */
const REPEAT_MS = 60_000;

export interface Pace {
  intervalMs(): number;
  /** Runs a reconcile that nothing is waiting for. It may have to queue. */
  inBackground?<T>(work: () => Promise<T>): Promise<T>;
  /** There is nothing to reconcile for now. */
  isDormant?(): Promise<boolean>;
}

/** Reconciles one etcd, on a timer and whenever it is woken. Each etcd has its own, so none delays another. */
export class ReconcileLoop {
  /** When a reconcile last ran to its end, on the monotonic clock. */
  completedAt?: number;
  /** Why the last reconcile failed, if it did. */
  fault?: string;
  private woken = new AbortController();
  private isUrgent = false;
  private latestVersion?: string;
  private faultLoggedAt = 0;
  /** What the last reconcile ended with, and the records' generation before it began. */
  private last?: { idle?: Unchanged; generation?: number };

  constructor(
    private readonly quorum: string,
    private readonly options: ReconcileOptions,
    private readonly isLeading: () => boolean,
    private readonly leases: Pick<LeaseStore, 'beginObservation'>,
    private readonly watched: Pick<Cluster, 'quorums' | 'removals'>,
  ) {}

  /** It has claims or removals under way, or its last reconcile failed. */
  get isOccupied(): boolean {
    return this.last?.idle === undefined;
  }

  wake({ isUrgent = false } = {}): void {
    this.isUrgent ||= isUrgent;
    this.woken.abort();
  }

  /** The watch has seen this version of its EtcdQuorum. Unless this loop wrote that itself, someone has made a claim. */
  quorumChanged(resourceVersion: string): void {
    this.latestVersion = resourceVersion;
    if (this.last && this.isBehind()) this.wake({ isUrgent: true });
  }

  private isBehind(): boolean {
    const known = this.last?.idle?.stored?.resourceVersion;
    return known !== undefined && this.latestVersion !== undefined && isNewerVersion(this.latestVersion, known);
  }

  async run(pace: Pace, signal: AbortSignal): Promise<void> {
    signal.addEventListener('abort', () => this.wake(), { once: true });
    const step = async (): Promise<boolean> => {
      const unchanged = this.woken.signal.aborted ? undefined : this.unchanged();
      if (signal.aborted) return false;
      this.woken = new AbortController();
      this.isUrgent = false;
      return !(await pace.isDormant?.()) && this.reconcileOnce(unchanged);
    };
    let busy = false;
    while (!signal.aborted) {
      busy = await (busy || this.isUrgent || !pace.inBackground ? step() : pace.inBackground(step));
      if (this.isBehind()) this.wake({ isUrgent: true });
      const intervalMs = pace.intervalMs();
      await this.options.clock.sleep(busy ? Math.min(BUSY_INTERVAL_MS, intervalMs) : intervalMs, this.woken.signal);
    }
    await this.options.snapshotter?.stop();
  }

  markStopped(): Promise<void> {
    return markStopped(this.options, this.quorum);
  }

  private unchanged(): Unchanged | undefined {
    const { idle, generation } = this.last ?? {};
    const { quorums, removals } = this.watched;
    const isSame = generation !== undefined && generation === removals.generation;
    if (!idle || !isSame) return undefined;
    return idle.stored && quorums.changes.isAt(idle.stored) ? idle : { removals: idle.removals };
  }

  private async reconcileOnce(unchanged?: Unchanged): Promise<boolean> {
    const { quorum, options } = this;
    const { clock, log } = options;
    const { generation } = this.watched.removals;
    this.last = undefined;
    try {
      const confirmObservation = this.leases.beginObservation(quorum);
      const { busy, published, idle } = await (this.isLeading()
        ? reconcileAsLeader(options, this.woken.signal, unchanged)
        : reconcileAsFollower(options, unchanged));
      this.last = { idle, generation };
      if (published) confirmObservation();
      this.completedAt = clock.monotonic();
      this.fault = undefined;
      return busy;
    } catch (error) {
      const text = describeError(error);
      if (text !== this.fault || clock.now() - this.faultLoggedAt > REPEAT_MS) {
        this.fault = text;
        this.faultLoggedAt = clock.now();
        log.error({ code: 'PassFailed', quorum }, text);
      }
      return false;
    }
  }
}
