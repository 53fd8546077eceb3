import { randomBytes } from 'node:crypto';
import { type Clock, describeError, type Log } from '../core/runtime.js';
import { type Entry, repeatKeyOf, type SectionName, sectionOf, SECTIONS, type TrailSink } from '../core/trail/entry.js';
import { type Dropped, mergeRepeat, trim } from '../core/trail/section.js';
import type { Batch, TrailStore } from './trail-store.js';

const TICK_MS = 100;
/** Whatever is asked, a replica writes a section no more than this many times in a row, and then once in `REFILL_MS`. */
const BURST = 30;
const REFILL_MS = 5000;
/** Mere repeats are written after this long, and each later batch of them after twice as long as the last. */
const FIRST_DELAY_MS = 2000;
const MAX_DELAY_MS = 60_000;
const RETRY_MS = 2000;
/** With more entries than this in memory, they are cut down to what a section can hold. */
const MAX_WAITING = 4000;

export interface TrailWriterOptions {
  store: Pick<TrailStore, 'append'>;
  clock: Clock;
  log: Pick<Log, 'warn'>;
}

/** What waits to be written to one section. While etcd takes no writes it stays here, within the section's size. */
class SectionQueue {
  private entries: Entry[] = [];
  private indexes = new Map<string, number>();
  private dropped?: Dropped;
  /** It has been sent, and may or may not have committed. */
  private unconfirmed?: Batch;
  /** The keys of the section as it was last written. An entry with any other key is news, and is written at once. */
  private written = new Set<string>();
  private hasNews = false;
  private allowance = BURST;
  private triedAt = -Infinity;
  private delayMs = FIRST_DELAY_MS;
  private fault?: string;

  constructor(
    private readonly name: SectionName,
    private readonly options: TrailWriterOptions,
  ) {}

  get isEmpty(): boolean {
    return this.entries.length === 0 && !this.unconfirmed;
  }

  add(entry: Entry): void {
    const key = repeatKeyOf(entry);
    const index = this.indexes.get(key) ?? -1;
    const earlier = this.entries[index];
    const merged = earlier && mergeRepeat(earlier, entry);
    if (merged) this.entries[index] = merged;
    else this.indexes.set(key, this.entries.push(entry) - 1);
    this.hasNews ||= !merged && !this.written.has(key);
    if (this.entries.length > MAX_WAITING) this.cutDown();
  }

  isDue(): boolean {
    const sinceMs = this.options.clock.monotonic() - this.triedAt;
    if (this.isEmpty || this.allowance + sinceMs / REFILL_MS < 1) return false;
    return sinceMs >= (this.unconfirmed ? RETRY_MS : this.hasNews ? 0 : this.delayMs);
  }

  /** False if the write failed. */
  async write(): Promise<boolean> {
    const { store, clock, log } = this.options;
    const sinceMs = clock.monotonic() - this.triedAt;
    this.triedAt = clock.monotonic();
    this.allowance = Math.min(BURST, this.allowance + sinceMs / REFILL_MS) - 1;
    const isRetrying = !this.hasNews && sinceMs < 2 * MAX_DELAY_MS;
    this.delayMs = isRetrying ? Math.min(MAX_DELAY_MS, 2 * this.delayMs) : FIRST_DELAY_MS;
    this.unconfirmed ??= this.take();
    try {
      const { entries } = await store.append(this.name, this.unconfirmed, clock.now());
      this.written = new Set(entries.map(repeatKeyOf));
      this.hasNews = [...this.indexes.keys()].some((key) => !this.written.has(key));
      this.unconfirmed = undefined;
      this.fault = undefined;
      return true;
    } catch (error) {
      const fault = describeError(error);
      if (fault !== this.fault) log.warn({ code: 'HistoryNotWritten' }, `the audit trail was not written: ${fault}`);
      this.fault = fault;
      return false;
    }
  }

  private take(): Batch {
    const batch = { id: randomBytes(6).toString('hex'), entries: this.entries, dropped: this.dropped };
    this.entries = [];
    this.indexes = new Map();
    this.dropped = undefined;
    return batch;
  }

  private cutDown(): void {
    const { entries, dropped } = trim({ entries: this.entries, dropped: this.dropped }, this.options.clock.now());
    this.entries = entries;
    this.dropped = dropped;
    this.indexes = new Map(entries.map((entry, index) => [repeatKeyOf(entry), index]));
  }
}

/** Takes entries at once, and writes them later, so that no verdict waits for the trail or depends on it. */
export class TrailWriter implements TrailSink {
  private readonly queues: Map<SectionName, SectionQueue>;
  private wake?: () => void;

  constructor(private readonly options: TrailWriterOptions) {
    this.queues = new Map(SECTIONS.map((name) => [name, new SectionQueue(name, options)]));
  }

  record(entry: Entry): void {
    this.queues.get(sectionOf(entry))?.add(entry);
    this.wake?.();
  }

  /** It writes nothing once the signal has aborted: `flush` does that, when the last review has been answered. */
  async run(signal: AbortSignal): Promise<void> {
    const queues = [...this.queues.values()];
    signal.addEventListener('abort', () => this.wake?.());
    while (!signal.aborted) {
      if (queues.every(({ isEmpty }) => isEmpty)) await new Promise<void>((resolve) => (this.wake = resolve));
      this.wake = undefined;
      await Promise.all(queues.filter((queue) => queue.isDue()).map((queue) => queue.write()));
      await this.options.clock.sleep(TICK_MS, signal);
    }
  }

  /** Writes all that waits, and gives up on a section at its first failure. */
  async flush(): Promise<void> {
    const empty = async (queue: SectionQueue): Promise<void> => {
      while (!queue.isEmpty) if (!(await queue.write())) return;
    };
    await Promise.all([...this.queues.values()].map(empty));
  }
}
