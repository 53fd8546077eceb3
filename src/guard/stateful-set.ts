import { ordinalIn } from '../core/matching.js';
import type { EtcdProbe, StatefulSetView } from '../core/model.js';
import { statefulSetQuorumName } from '../core/names.js';
import type { Prober, StatefulSetSource } from '../core/ports.js';
import { type Clock, describeError } from '../core/runtime.js';
import { statefulSetView } from '../core/seats.js';
import { type Look, type Observer, Watchman } from './observer.js';

/** etcd's default election timeout is a second, and an election may take two rounds. */
const ELECTION_MS = 2500;

export interface StatefulSetOptions {
  namespace: string;
  name: string;
  source: StatefulSetSource;
  prober: Prober;
  clock: Clock;
}

export class GuardedStatefulSet implements Observer<StatefulSetView> {
  readonly quorum: string;
  private readonly watchman: Watchman;

  constructor(private readonly options: StatefulSetOptions) {
    this.quorum = statefulSetQuorumName(options);
    this.watchman = new Watchman(options.prober, options.clock);
  }

  owns(namespace: string, podName: string): boolean {
    return namespace === this.options.namespace && ordinalIn(this.options.name, podName) !== undefined;
  }

  async observe(look: Look): Promise<StatefulSetView> {
    const { namespace, name, source, clock } = this.options;
    const now = clock.now();
    const state = await source
      .read()
      .catch((error: unknown) => ({ set: undefined, pods: [], seeds: [], fault: describeError(error) }));
    const missing = !state.set && state.fault === undefined;
    const fault = missing ? `the StatefulSet ${namespace}/${name} does not exist` : state.fault;
    const until = Math.min(look.until ?? Infinity, now + ELECTION_MS);
    const etcd: EtcdProbe =
      fault === undefined
        ? await this.watchman.probe(state.seeds, until, look.stored)
        : { reachable: false, cause: fault };
    const reservations = (await look.stored)?.reservations ?? [];
    return statefulSetView({
      quorum: this.quorum,
      now,
      etcd,
      hosts: state.pods,
      reservations,
      namespace,
      name,
      set: state.set,
      missing,
    });
  }
}
