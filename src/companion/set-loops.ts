import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { Guarded } from '../observe/connect.js';
import type { GuardedSets } from '../observe/guarded-sets.js';
import type { StatefulSetObserver } from '../observe/stateful-set.js';
import type { Pace, ReconcileLoop } from './loop.js';

/** Background reconciles at one time. One that has a claim or a removal to see to does not wait for a place. */
const MAX_AT_ONCE = 16;

export interface SetLoopParts {
  sets: GuardedSets;
  probeIntervalMs: number;
  loopOver(set: Guarded<StatefulSetObserver>): ReconcileLoop;
  /** Its StatefulSet has gone, or is no longer guarded. */
  onGone(quorum: string): void;
}

/** One reconcile loop for each guarded StatefulSet, for as long as it is guarded. */
export class SetLoops {
  private readonly running = new Map<string, { loop: ReconcileLoop; stop: AbortController }>();
  private readonly unfinished = new Set<Promise<void>>();
  private readonly limit = pLimit(MAX_AT_ONCE);

  constructor(private readonly parts: SetLoopParts) {}

  get all(): ReconcileLoop[] {
    return [...this.running.values()].map(({ loop }) => loop);
  }

  named(quorum: string): ReconcileLoop | undefined {
    return this.running.get(quorum)?.loop;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { sets } = this.parts;
    for (const set of sets.all) this.start(set);
    sets.onChange((event, set) => {
      const { quorum } = set.observer;
      if (event === 'added' && !signal.aborted) this.start(set);
      if (event === 'changed') this.named(quorum)?.wake();
      if (event !== 'removed') return;
      this.running.get(quorum)?.stop.abort();
      this.running.delete(quorum);
    });
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
    for (const { stop } of this.running.values()) stop.abort();
    await Promise.all(this.unfinished);
  }

  private start(set: Guarded<StatefulSetObserver>): void {
    const { parts } = this;
    const { observer, connections } = set;
    const loop = parts.loopOver(set);
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    const pace: Pace = {
      intervalMs: () => parts.sets.stretch * parts.probeIntervalMs,
      inBackground: (work) => this.limit(work),
      // A listed StatefulSet that has been deleted has no report, until it is made again.
      isDormant: async () => {
        if (!observer.hasGone) return false;
        if (!(await observer.observeCached(undefined)).missing) return false;
        parts.onGone(observer.quorum);
        return true;
      },
    };
    const done = loop.run(pace, stop.signal).finally(() => {
      connections.close();
      this.unfinished.delete(done);
      if (!this.running.has(observer.quorum)) parts.onGone(observer.quorum);
    });
    this.running.set(observer.quorum, { loop, stop });
    this.unfinished.add(done);
  }
}
