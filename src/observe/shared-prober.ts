import type { EtcdProbe } from '../core/model.js';
import type { Prober } from '../core/ports.js';

/** The reconcile loop and one request, so that neither waits for the other. */
const MAX_RUNNING = 2;

interface NextProbe {
  seeds: Set<string>;
  always: Set<string>;
  result: Promise<EtcdProbe>;
}

/**
 * Lets a burst of requests about one etcd share probes. A probe that is already running is never fresh enough, because
 * it could miss a failure or a removal that came before the request. So those who find enough running wait, and share
 * the next one, which begins after all of them have asked.
 */
export class SharedProber implements Prober {
  private readonly running = new Set<Promise<EtcdProbe>>();
  private next?: NextProbe;

  constructor(private readonly prober: Prober) {}

  probe(seeds: string[], always: string[] = []): Promise<EtcdProbe> {
    if (!this.next && this.running.size < MAX_RUNNING) return this.start(seeds, always);
    const next = (this.next ??= this.queue());
    for (const url of seeds) next.seeds.add(url);
    for (const url of always) next.always.add(url);
    return next.result;
  }

  private queue(): NextProbe {
    const seeds = new Set<string>();
    const always = new Set<string>();
    const start = (): Promise<EtcdProbe> => {
      this.next = undefined;
      return this.start([...seeds], [...always]);
    };
    return { seeds, always, result: Promise.race(this.running).then(start, start) };
  }

  private start(seeds: string[], always: string[]): Promise<EtcdProbe> {
    const probe = this.prober.probe(seeds, always).finally(() => this.running.delete(probe));
    this.running.add(probe);
    return probe;
  }
}
