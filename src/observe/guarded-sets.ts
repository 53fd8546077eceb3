import type { Settings } from '../config/settings.js';
import { MAX_FOUND_SETS, MAX_FOUND_SETS_IN_NAMESPACE } from '../core/limits.js';
import { statefulSetQuorumName } from '../core/names.js';
import { discover, type SetName } from '../kube/discovery.js';
import type { WatchOptions } from '../kube/watch.js';
import { type Cluster, type Guarded, guardStatefulSet } from './connect.js';
import type { SetEntry } from './stateful-set-source.js';
import type { StatefulSetObserver } from './stateful-set.js';

/** Up to this many are each probed in every interval. More take turns, so that the load stays that of this many. */
const SETS_IN_AN_INTERVAL = 50;
/** The longest name that an EtcdQuorum can have. */
const MAX_NAME = 253;

export type SetEvent = 'added' | 'changed' | 'removed';
type Listener = (event: SetEvent, set: Guarded<StatefulSetObserver>) => void;

/** The StatefulSets that this replica guards: those that are listed, and those that it finds. */
export class GuardedSets {
  /** One array for the life of the process, so that whoever holds it sees the changes. */
  readonly observers: StatefulSetObserver[] = [];
  /** False until the cluster's StatefulSets have been listed once. Until then, none may be taken for gone. */
  isComplete: boolean;
  /** Resolves once that list has been tried. */
  readonly tried: Promise<void>;
  private markTried = (): void => undefined;
  private readonly sets = new Map<string, Guarded<StatefulSetObserver>>();
  private readonly listed: Set<string>;
  private readonly listeners: Listener[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly settings: Settings,
    private readonly guardNamespace: string,
  ) {
    this.listed = new Set(settings.statefulSets.map(statefulSetQuorumName));
    this.isComplete = !settings.discovery.enabled;
    this.tried = this.isComplete ? Promise.resolve() : new Promise((resolve) => (this.markTried = resolve));
    for (const entry of settings.statefulSets) this.add(entry);
  }

  get all(): Guarded<StatefulSetObserver>[] {
    return [...this.sets.values()];
  }

  /** How many times its usual length each background interval is. */
  get stretch(): number {
    return Math.max(1, this.sets.size / SETS_IN_AN_INTERVAL);
  }

  onChange(listener: Listener): void {
    this.listeners.push(listener);
  }

  /** Follows the cluster's StatefulSets until the signal aborts. */
  async run(watching: WatchOptions, signal: AbortSignal): Promise<void> {
    if (!this.settings.discovery.enabled) return;
    const listed = (found: SetName[]): void => {
      const names = new Set(found.map(statefulSetQuorumName));
      for (const { observer } of this.all) if (!names.has(observer.quorum)) this.follow(observer, false);
      for (const set of found) this.follow(set, true);
      this.isComplete = true;
      this.markTried();
    };
    const changed = (set: SetName, isToBeGuarded: boolean): void => this.follow(set, isToBeGuarded);
    await discover(watching, { listed, changed, forbidden: () => this.markTried() }, signal);
    this.markTried();
  }

  private follow({ namespace, name }: SetName, isToBeGuarded: boolean): void {
    const quorum = statefulSetQuorumName({ namespace, name });
    const known = this.sets.get(quorum);
    if (known && (isToBeGuarded || this.listed.has(quorum))) this.tell('changed', known);
    else if (known) this.remove(known);
    else if (isToBeGuarded && quorum.length <= MAX_NAME && this.hasRoomIn(namespace)) this.add({ namespace, name });
  }

  /** `doctor` names those for which there was none. */
  private hasRoomIn(namespace: string): boolean {
    const found = this.observers.filter(({ quorum }) => !this.listed.has(quorum));
    const neighbours = found.filter((each) => each.namespace === namespace);
    return found.length < MAX_FOUND_SETS && neighbours.length < MAX_FOUND_SETS_IN_NAMESPACE;
  }

  private add(entry: SetEntry): void {
    const { cluster, settings, guardNamespace, observers } = this;
    const pace = {
      intervalMs: () => this.stretch * settings.timing.probeInterval,
      turn: () => ({ index: observers.indexOf(set.observer), of: observers.length / this.stretch }),
    };
    const set: Guarded<StatefulSetObserver> = guardStatefulSet(cluster, entry, settings, { guardNamespace, pace });
    if (this.sets.has(set.observer.quorum)) return;
    this.sets.set(set.observer.quorum, set);
    observers.push(set.observer);
    this.tell('added', set);
  }

  private remove(set: Guarded<StatefulSetObserver>): void {
    this.sets.delete(set.observer.quorum);
    this.observers.splice(this.observers.indexOf(set.observer), 1);
    this.tell('removed', set);
  }

  private tell(event: SetEvent, set: Guarded<StatefulSetObserver>): void {
    for (const listener of this.listeners) listener(event, set);
  }
}
