import { answers, majorityAnswers } from '../core/health.js';
import type { Past } from '../core/history.js';
import type { EtcdProbe, Member } from '../core/model.js';
import { poll } from '../core/poll.js';
import type { Prober, QuorumContent } from '../core/ports.js';
import { pastIn } from '../core/report-reader.js';
import type { Clock } from '../core/runtime.js';
import type { View } from '../core/view.js';
import { SharedProber } from './shared-prober.js';

const RETRY_MS = 150;
/** Probes further apart than this, or than a few intervals, have a gap between them. */
const MAX_GAP_MS = 30_000;

/** No election is under way. Waiting mends no alarm, so a member with one counts here. */
function isSettled(probe: EtcdProbe): boolean {
  if (!probe.reachable || !probe.quorate) return false;
  const corrupt = probe.alarms.some(({ type }) => type === 'CORRUPT');
  return majorityAnswers(probe.members, corrupt ? answers : ({ contact }) => contact === 'full');
}

/** Tracks how long each member has been down, and retries during an election. */
export class HealthTracker {
  private last?: { members: Member[]; lastHostedAt?: Past['lastHostedAt']; readAt: number };

  private readonly prober: Prober;

  constructor(
    prober: Prober,
    private readonly clock: Clock,
    private readonly probeIntervalMs: () => number = () => 0,
  ) {
    this.prober = new SharedProber(prober);
  }

  /** The members as last seen, even if etcd cannot be read now. */
  get members(): Member[] {
    return this.last?.members ?? [];
  }

  probe(seeds: string[], until: number, always?: string[], signal?: AbortSignal): Promise<EtcdProbe> {
    const limits = { everyMs: RETRY_MS, until: until - RETRY_MS, signal };
    return poll(this.clock, limits, () => this.prober.probe(seeds, always), isSettled);
  }

  /** Our own last observation, or else what the replica that leads has published. */
  past(stored: QuorumContent | undefined): Past {
    const probedAt = this.clock.now();
    if (this.last) {
      const continuous = this.clock.monotonic() - this.last.readAt < Math.max(MAX_GAP_MS, 4 * this.probeIntervalMs());
      return { continuous, probedAt, ...this.last };
    }
    const { report, heartbeat } = stored ?? {};
    const age = Math.abs(probedAt - (heartbeat?.at ?? 0));
    const continuous = (report?.reachable ?? false) && age < 2000 * (heartbeat?.intervalSeconds ?? 0);
    return { members: report ? pastIn(report) : [], continuous, probedAt };
  }

  record(view: View, lastHostedAt?: Past['lastHostedAt']): void {
    if (view.etcd.reachable) this.last = { members: view.members, lastHostedAt, readAt: this.clock.monotonic() };
    else this.last = { members: this.members, lastHostedAt, readAt: -Infinity };
  }
}
