import type { EtcdProbe } from '../core/model.js';
import { statefulSetQuorumName } from '../core/names.js';
import { ordinalIn } from '../core/ordinals.js';
import type { Prober, QuorumContent, StatefulSetSource } from '../core/ports.js';
import { reportOf } from '../core/report.js';
import { type Clock, describeError } from '../core/runtime.js';
import { countVoters } from '../core/quorum.js';
import { withSaved } from '../core/snapshots.js';
import { statefulSetView } from '../core/view-builder.js';
import { isWhollyRead, type StatefulSetView } from '../core/view.js';
import { digestOf } from './digest.js';
import { HealthTracker } from './health-tracker.js';
import { type ObserveOptions, type Observer, type PendingQuorum, storedFacts } from './observer.js';

/** etcd's default election timeout is a second, and an election may take two rounds. */
const ELECTION_MS = 2500;

/** How often it is observed in the background. Both change with the number of StatefulSets. */
export interface SetPace {
  intervalMs(): number;
  /** Its place among the StatefulSets that take turns at being read while idle. */
  turn(): { index: number; of: number };
}

export interface StatefulSetOptions {
  namespace: string;
  name: string;
  source: StatefulSetSource;
  prober: Prober;
  clock: Clock;
  /** It was found, and so is guarded only from the first time that it has been read. */
  isFound?: boolean;
  guardNamespace?: string;
  pace?: SetPace;
}

type State = Awaited<ReturnType<StatefulSetSource['read']>>;

/** Every Pod is Ready and hosts a healthy member, or there are no Pods. */
export function isSteady({ hosts, members, hostsUnknown }: StatefulSetView): boolean {
  return (
    !hostsUnknown &&
    hosts.length === members.length &&
    hosts.every(({ ready, deletedAt }) => ready && deletedAt === undefined) &&
    members.every(({ health, match }) => health === 'healthy' && match.kind === 'one')
  );
}

export class StatefulSetObserver implements Observer<StatefulSetView> {
  readonly quorum: string;
  readonly namespace: string;
  readonly name: string;
  last?: StatefulSetView;
  /** The StatefulSet's UID, once this replica or another has read its etcd. */
  private readAs?: string;
  private readonly tracker: HealthTracker;
  /** The last read, if all was steady then. */
  private steady?: { state: State; digest: string; round: number };

  constructor(private readonly options: StatefulSetOptions) {
    this.quorum = statefulSetQuorumName(options);
    this.namespace = options.namespace;
    this.name = options.name;
    this.tracker = new HealthTracker(options.prober, options.clock, () => options.pace?.intervalMs() ?? 0);
  }

  /** Going by what was last seen. Before the first look it may be, and so counts as guarded. */
  get isGuarded(): boolean {
    return !this.last || (this.last.topology === 'Stacked' && !this.last.missing);
  }

  /** It was there, and has been deleted. */
  get hasGone(): boolean {
    return this.readAs !== undefined && this.last?.missing === true;
  }

  isNamespaceGoing(): Promise<boolean> {
    return this.options.source.isNamespaceGoing();
  }

  owns(namespace: string, podName: string): boolean {
    return namespace === this.namespace && ordinalIn(this.name, podName) !== undefined;
  }

  observeLive(stored: QuorumContent | undefined, options?: ObserveOptions): Promise<StatefulSetView> {
    return this.observeCached(stored, options);
  }

  /** Pods are not watched, so they are read live here too. */
  async observeCached(pending: PendingQuorum, options: ObserveOptions = {}): Promise<StatefulSetView> {
    const { source, clock } = this.options;
    const now = clock.now();
    const round = this.round();
    const state = await source
      .read()
      .catch((error: unknown) => ({ set: undefined, pods: [], seeds: [], fault: describeError(error) }));
    const until = Math.min(options.until ?? Infinity, now + ELECTION_MS);
    const view = await this.probe(state, pending, now, until, options.signal);
    this.steady = isSteady(view) ? { state, digest: digestOf(reportOf(view, [])), round } : undefined;
    return this.record(view);
  }

  /** etcd is probed every time. The Pods are read when it is this StatefulSet's turn, or as soon as a probe shows a change. */
  async observeIdle(stored: QuorumContent): Promise<StatefulSetView> {
    const { steady } = this;
    if (steady?.round !== this.round()) return this.observeCached(stored);
    const view = await this.probe(steady.state, stored, this.options.clock.now(), 0);
    return digestOf(reportOf(view, [])) === steady.digest ? this.record(view) : this.observeCached(stored);
  }

  /** Goes up for one StatefulSet in each probe interval, so that many cost no more reads than one. */
  private round(): number {
    const { clock, pace } = this.options;
    const { index = 0, of = 1 } = pace?.turn() ?? {};
    return Math.floor((clock.monotonic() / (pace?.intervalMs() ?? 1) + index) / of);
  }

  private record(view: StatefulSetView): StatefulSetView {
    this.tracker.record(view);
    return (this.last = view);
  }

  private async probe(
    state: State,
    pending: PendingQuorum,
    now: number,
    until: number,
    signal?: AbortSignal,
  ): Promise<StatefulSetView> {
    const { namespace, name } = this;
    const missing = !state.set && state.fault === undefined;
    const fault = missing ? `the StatefulSet ${namespace}/${name} does not exist` : state.fault;
    // A Pod with no member may have founded a second cluster.
    const hasStray = this.last?.hosts.some((pod) => !this.tracker.members.some((member) => member.pod === pod.name));
    const etcd: EtcdProbe =
      fault === undefined
        ? await this.tracker.probe(state.seeds, until, hasStray ? state.seeds : [], signal)
        : { reachable: false, cause: fault };
    const stored = await pending;
    const { isFound = false, guardNamespace } = this.options;
    const facts = {
      ...{ quorum: this.quorum, namespace, name, guardNamespace, isListed: !isFound, now, etcd },
      ...{ set: state.set, missing, hosts: state.pods, hostsUnknown: !state.set && !missing },
      lastVoters: countVoters(this.tracker.members).voters,
      ...storedFacts(stored),
      snapshots: withSaved(undefined, stored?.savedSnapshot, etcd),
    };
    const view = statefulSetView(facts, this.tracker.past(stored));
    const uid = state.set?.uid;
    if (uid !== undefined && (isWhollyRead(view) || uid === stored?.readAs)) this.readAs = uid;
    this.readAs ??= stored?.readAs;
    // Where the StatefulSet itself cannot be read, it is taken to be the one that was.
    const wasRead = this.readAs !== undefined && this.readAs === (uid ?? this.readAs);
    return isFound && !wasRead ? { ...view, topology: 'Unguarded' } : view;
  }
}
