import { describeError } from '../core/runtime.js';
import type { LeaseStore } from '../kube/lease.js';
import type { Cluster } from '../observe/connect.js';
import { markStopped } from './publisher.js';
import { reconcileAsFollower, reconcileAsLeader, type ReconcileOptions } from './reconcile.js';
import type { Unchanged } from './remover.js';

const BUSY_INTERVAL_MS = 500;
/** The same fault is logged no more often than this. */
const REPEAT_MS = 60_000;

/** Reconciles one etcd, on a timer and whenever it is woken. Each etcd has its own, so none delays another. */
export class ReconcileLoop {
  /** When a reconcile last ran to its end, on the monotonic clock. */
  completedAt?: number;
  /** Why the last reconcile failed, if it did. */
  fault?: string;
  private woken = new AbortController();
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

  wake(): void {
    this.woken.abort();
  }

  async run(intervalMs: number, signal: AbortSignal): Promise<void> {
    signal.addEventListener('abort', () => this.wake(), { once: true });
    while (!signal.aborted) {
      const unchanged = this.woken.signal.aborted ? undefined : this.unchanged();
      this.woken = new AbortController();
      const busy = await this.reconcileOnce(unchanged);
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
