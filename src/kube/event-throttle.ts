import { poll } from '../core/poll.js';
import type { EventSink, GuardEvent } from '../core/ports.js';
import type { Clock } from '../core/runtime.js';
import { keyOf, type KubeEvents } from './events.js';

const TICK_MS = 1000;
/** A repeat is written after this long, and each later one after twice as long as the last. */
const FIRST_DELAY_MS = 2000;
const MAX_DELAY_MS = 300_000;
/** After this long with no repeat, the next one is written at once, like a first. */
const QUIET_MS = 60_000;
/** Whatever is asked, a replica writes no more than this at once, and then one Event a second. */
const BURST = 25;
const MAX_ENTRIES = 500;

interface Entry {
  event: GuardEvent;
  unwritten: number;
  lastAt: number;
  dueAt: number;
  delayMs: number;
}

/** Counts repeats in memory, so that a controller that retries for ever cannot flood etcd. */
export class EventThrottle implements EventSink {
  private readonly entries = new Map<string, Entry>();
  private allowance = BURST;

  constructor(
    private readonly events: Pick<KubeEvents, 'emit'>,
    private readonly clock: Clock,
  ) {}

  emit(event: GuardEvent): void {
    const key = keyOf(event);
    const { unwritten = 0, dueAt = 0, delayMs = FIRST_DELAY_MS } = this.entries.get(key) ?? {};
    const entry = { event, unwritten: unwritten + 1, lastAt: this.clock.now(), dueAt, delayMs };
    this.entries.set(key, entry);
    this.writeIfDue(entry);
    const [oldest] = this.entries.keys();
    if (this.entries.size > MAX_ENTRIES && oldest !== undefined) this.entries.delete(oldest);
  }

  /** Writes what is left when the signal aborts. */
  async run(signal: AbortSignal): Promise<void> {
    const tick = (): Promise<void> => {
      this.allowance = Math.min(BURST, this.allowance + 1);
      for (const [key, entry] of this.entries) {
        if (signal.aborted) entry.dueAt = 0;
        if (entry.unwritten > 0) this.writeIfDue(entry);
        else if (this.clock.monotonic() > entry.dueAt + QUIET_MS) this.entries.delete(key);
      }
      return Promise.resolve();
    };
    await poll(this.clock, { everyMs: TICK_MS, signal }, tick, () => false);
  }

  private writeIfDue(entry: Entry): void {
    const now = this.clock.monotonic();
    if (now < entry.dueAt || this.allowance < 1) return;
    this.allowance -= 1;
    this.events.emit(entry.event, entry.unwritten, entry.lastAt);
    Object.assign(entry, {
      unwritten: 0,
      dueAt: now + entry.delayMs,
      delayMs: Math.min(MAX_DELAY_MS, 2 * entry.delayMs),
    });
  }
}
