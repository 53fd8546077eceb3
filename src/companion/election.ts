import { HOST_STATES } from '../core/departure.js';
import { type Clock, describeError, type Log } from '../core/runtime.js';
import { type Lease, type LeaseStore, renewalInterval, type Standing } from '../kube/lease.js';

export interface ElectionOptions {
  leases: Pick<LeaseStore, 'read' | 'write' | 'changes'>;
  identity: string;
  durationMs: number;
  /** A live Lease tells readers that the published report is current, so only a replica that reconciles may hold it. */
  isWorking(): boolean;
  /** A replica that cannot read etcd, or whose host is on its way out, leads only until a better one turns up. */
  standing(): Standing;
  onElected(): void;
  clock: Clock;
  log: Log;
}

const FOLLOWER_POLL_MS = 1000;
const IDLE_POLL_MS = 100;
/** After its standing has changed, a leader renews more often for this long, so that it soon notices a takeover. */
const HANDOVER_MS = 3000;

/** 0 is the best place to lead from. Then come a cordoned host, a departing host, and a replica that cannot read etcd. */
function rankOf({ blind, host }: Standing): number {
  return blind ? HOST_STATES.length + 1 : HOST_STATES.findIndex((state) => state === host) + 1;
}

/**
 * Chooses the leader, the one replica that runs the companion and publishes reports.
 *
 * The leader renews the Lease several times in each lease duration, and writes its standing into it. A follower takes
 * the Lease in three cases: it was released, it has not changed for a whole duration, or the follower has a better
 * standing. For example, when cp1 is cordoned its replica writes that, and the replica on cp2 takes over before cp1 is
 * rebooted.
 *
 * Two replicas can both believe for a moment that they lead. That is safe, because every write of theirs is a
 * compare-and-swap. The election only saves them from doing the same work twice.
 */
export class Election {
  private leadsUntil = -Infinity;
  /** The Lease's last renewal, and when we first saw it. */
  private observed = { renewal: '', at: 0 };
  /** The rank that this replica last campaigned with, and when it changed to that. */
  private announced = { rank: 0, at: -Infinity };
  /** The Lease as this replica last wrote it. A renewal is a compare-and-swap on that, so it needs no read. */
  private held?: Lease;
  private woken = new AbortController();

  constructor(private readonly options: ElectionOptions) {}

  get isLeading(): boolean {
    return this.options.clock.monotonic() < this.leadsUntil;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock, log } = this.options;
    let failing = false;
    signal.addEventListener('abort', () => this.woken.abort(), { once: true });
    while (!signal.aborted) {
      this.woken = new AbortController();
      if (!this.options.isWorking()) {
        await clock.sleep(IDLE_POLL_MS, signal);
        continue;
      }
      try {
        await this.campaign();
        failing = false;
      } catch (error) {
        if (!failing) log.warn({ code: 'LeaseNotRenewed' }, describeError(error));
        failing = true;
      }
      await clock.sleep(this.pauseMs(failing), this.woken.signal);
    }
  }

  leaseChanged(): void {
    if (!this.isLeading) this.woken.abort();
  }

  /** Campaigns at once if this replica's standing has changed. */
  reconsider(): void {
    if (rankOf(this.options.standing()) !== this.announced.rank) this.woken.abort();
  }

  /** Lets another replica take over at once. */
  async resign(): Promise<void> {
    const { leases, identity, durationMs } = this.options;
    this.leadsUntil = -Infinity;
    const lease = await leases.read();
    if (lease?.holder === identity) await leases.write(lease, { blind: false, durationMs });
  }

  /** A follower waits for the watch to show the next renewal, and polls once that is late. A failed renewal is soon tried again. */
  private pauseMs(failing: boolean): number {
    const { clock, durationMs, leases } = this.options;
    const now = clock.monotonic();
    const renewalMs = renewalInterval(durationMs);
    const pollMs = Math.min(renewalMs, FOLLOWER_POLL_MS);
    if (this.isLeading) return !failing && now - this.announced.at > HANDOVER_MS ? renewalMs : pollMs;
    return pollMs + (leases.changes.generation === undefined ? 0 : Math.max(0, this.observed.at + renewalMs - now));
  }

  /**
   * The holder's clock may be wrong, so the Lease's own times are not trusted. As in client-go, it has expired once
   * this replica has seen it unchanged for a whole duration.
   */
  private hasExpired({ holder = '', renewedAt }: Lease): boolean {
    const renewal = `${holder} ${renewedAt}`;
    const now = this.options.clock.monotonic();
    if (renewal !== this.observed.renewal) this.observed = { renewal, at: now };
    return now - this.observed.at >= this.options.durationMs;
  }

  private async acquire(standing: Standing): Promise<boolean> {
    const { leases, identity, durationMs } = this.options;
    const wanted = { holder: identity, ...standing, durationMs };
    const { held } = this;
    // A write that throws may still have committed, so the next try must read the Lease first.
    this.held = undefined;
    this.held = held && (await leases.write(held, wanted));
    if (this.held) return true;
    const lease = await leases.read();
    const available =
      lease?.holder === undefined ||
      lease.holder === identity ||
      rankOf(standing) < rankOf(lease) ||
      this.hasExpired(lease);
    this.held = available ? await leases.write(lease, wanted) : undefined;
    return this.held !== undefined;
  }

  private async campaign(): Promise<void> {
    const { identity, durationMs, clock, log } = this.options;
    const started = clock.monotonic();
    const standing = this.options.standing();
    const wasLeading = this.isLeading;
    const rank = rankOf(standing);
    if (rank !== this.announced.rank) this.announced = { rank, at: started };
    const won = await this.acquire(standing);
    this.leadsUntil = won ? started + durationMs : -Infinity;
    if (won === wasLeading) return;
    log.info(
      { code: won ? 'Leading' : 'Following', identity },
      won ? 'this replica now runs the companion' : 'another replica now runs the companion',
    );
    if (won) this.options.onElected();
  }
}
