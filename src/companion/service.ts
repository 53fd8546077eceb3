import { hasPolicy } from '../core/decide/policy.js';
import { poll } from '../core/poll.js';
import { isFinished } from '../core/removal/records.js';
import { describeError } from '../core/runtime.js';
import { KubeGateStore } from '../kube/gates.js';
import { LeaseStore, type Standing } from '../kube/lease.js';
import type { Guarded } from '../observe/connect.js';
import type { ControlPlaneObserver } from '../observe/control-plane.js';
import type { GuardedSets } from '../observe/guarded-sets.js';
import type { Observer } from '../observe/observer.js';
import { systemClock } from '../runtime/clock.js';
import { Election } from './election.js';
import { ReconcileLoop } from './loop.js';
import { type HostDuties, hostDuties, type Placement } from './on-host.js';
import { pruneQuorums } from './prune.js';
import { type CompanionParts, reconcileOptionsFor } from './reconcile-options.js';
import { SetLoops } from './set-loops.js';

/** A reconcile of an etcd with no quorum takes several seconds. One this overdue is not coming. */
const RECONCILE_OVERDUE_MS = 20_000;
/** The next leader waits for this. */
const MARK_STOPPED_MS = 1000;
const PRUNE_CHECK_MS = 500;

function blindness({ last }: ControlPlaneObserver): string | undefined {
  return last?.topology === 'Stacked' && !last.etcd.reachable ? `EtcdUnreachable: ${last.etcd.cause}` : undefined;
}

/** The loops, the election and the watches that wake them. */
export class CompanionService {
  private readonly duties: HostDuties;
  private readonly leases: LeaseStore;
  private readonly gates?: KubeGateStore;
  private readonly main: ReconcileLoop;
  private readonly setLoops: SetLoops;
  private readonly election: Election;
  /** On the monotonic clock. */
  private pruneDueAt = 0;
  /** The StatefulSets that have gone since the last search for their reports. */
  private seenToGo = new Set<string>();

  constructor(
    private readonly plane: Guarded<ControlPlaneObserver>,
    private readonly sets: GuardedSets,
    private readonly parts: CompanionParts,
    private readonly placement: Placement,
  ) {
    const { cluster, settings, namespace, identity, log, metrics } = parts;
    const { policy, guardControlPlane, timing } = settings;
    this.duties = hostDuties(plane.observer, parts, placement);
    this.leases = new LeaseStore(cluster.api, namespace, hasPolicy(policy) ? ['policy'] : []);
    this.gates = policy.gateDrains && guardControlPlane ? new KubeGateStore(cluster.api, namespace) : undefined;
    this.main = this.loopOver(plane);
    this.setLoops = new SetLoops({
      sets,
      probeIntervalMs: timing.probeInterval,
      loopOver: (set) => this.loopOver(set),
      onGone: (quorum) => {
        this.leases.forget(quorum);
        if (this.isLeading()) this.seenToGo.add(quorum);
        if (metrics?.forget(quorum) !== false) this.pruneDueAt = 0;
      },
    });
    this.election = new Election({
      ...{ identity, durationMs: timing.leaseDuration, leases: this.leases, clock: systemClock, log },
      isWorking: () => this.isWorking(),
      standing: (): Standing => ({ blind: blindness(plane.observer) !== undefined, host: this.duties.ownHost?.state }),
      onElected: () => {
        this.pruneDueAt = 0;
        for (const loop of this.loops) loop.wake();
      },
    });
  }

  isLeading(): boolean {
    return this.election.isLeading;
  }

  whyNotReady(): string | undefined {
    if (!this.parts.cluster.nodes.isCurrent) return 'NodesNotWatched: the Node list is not current';
    return this.isWorking()
      ? blindness(this.plane.observer)
      : `PassFailed: ${this.main.fault ?? 'no reconcile has finished lately'}`;
  }

  /** Runs until the signal aborts, finishes the reconcile under way, and hands over the Lease. */
  async run(signal: AbortSignal): Promise<void> {
    const { main, election, parts } = this;
    const { cluster, settings, log } = parts;
    const { api, nodes, quorums, removals } = cluster;
    const { probeInterval, watchTimeout } = settings.timing;
    const watching = { api, clock: systemClock, log, timeoutMs: watchTimeout };
    await Promise.all([
      nodes.watch(watching, (isLock) => this.nodeChanged(isLock), signal),
      // Not on the leader's own writes of a status, or each would cost it a list.
      removals.watchNew(watching, () => void this.removalAdded(), signal),
      quorums.changes.run(watching, signal, (name, version) => {
        if (this.isLeading()) this.loopNamed(name)?.quorumChanged(version);
      }),
      this.gates?.changes.run(watching, signal, () => this.isLeading() && main.wake()),
      this.leases.changes.run(watching, signal, () => election.leaseChanged()),
      main.run({ intervalMs: () => probeInterval }, signal),
      this.setLoops.run(signal),
      this.sets.run(watching, signal),
      election.run(signal),
      this.duties.run(signal),
      poll(
        systemClock,
        { everyMs: PRUNE_CHECK_MS, signal },
        () => this.pruneIfDue(),
        () => false,
      ),
    ]);
    const marking = this.isLeading() ? this.loops.map((loop) => loop.markStopped()) : [];
    await Promise.race([Promise.allSettled(marking), systemClock.sleep(MARK_STOPPED_MS)]);
    await election.resign().catch((error: unknown) => log.warn({ code: 'LeaseNotReleased' }, describeError(error)));
  }

  private get loops(): ReconcileLoop[] {
    return [this.main, ...this.setLoops.all];
  }

  private loopNamed(quorum: string): ReconcileLoop | undefined {
    return quorum === this.plane.observer.quorum ? this.main : this.setLoops.named(quorum);
  }

  private loopOver(guarded: Guarded<Observer>): ReconcileLoop {
    const { parts, duties, placement } = this;
    const isMain = guarded === this.plane;
    const options = reconcileOptionsFor(guarded, {
      ...parts,
      ownHost: duties.ownHost,
      nodeName: placement.nodeName,
      heartbeatFactor: () => (isMain ? 1 : Math.ceil(this.sets.stretch)),
      onObserved: (view, records) => {
        duties.follow(view, records);
        if (isMain) this.election.reconsider();
      },
    });
    const gates = isMain ? this.gates : undefined;
    const isLeading = (): boolean => this.isLeading();
    return new ReconcileLoop(guarded.observer.quorum, { ...options, gates }, isLeading, this.leases, parts.cluster);
  }

  private isWorking(): boolean {
    const sinceMs = systemClock.monotonic() - (this.main.completedAt ?? -Infinity);
    return sinceMs < this.parts.settings.timing.probeInterval + RECONCILE_OVERDUE_MS;
  }

  /** A lock holds the StatefulSets on its Node too. */
  private nodeChanged(isLock = false): void {
    this.main.wake();
    if (!isLock || !this.isLeading()) return;
    for (const loop of this.setLoops.all) if (loop.isOccupied) loop.wake({ isUrgent: true });
  }

  private async removalAdded(): Promise<void> {
    if (!this.isLeading()) return;
    this.main.wake();
    if (this.sets.observers.length === 0) return;
    const { records = [] } = (await this.parts.cluster.removals.list().catch(() => undefined)) ?? {};
    for (const { spec } of records.filter((record) => !isFinished(record)))
      this.setLoops.named(spec.quorum)?.wake({ isUrgent: true });
  }

  private async pruneIfDue(): Promise<void> {
    const { plane, sets, parts } = this;
    if (!this.isLeading() || !sets.isComplete || systemClock.monotonic() < this.pruneDueAt) return;
    const isRoutine = this.pruneDueAt > 0;
    this.pruneDueAt = systemClock.monotonic() + parts.settings.timing.heartbeat * sets.stretch;
    const isKept = (quorum: string): boolean =>
      quorum === plane.observer.quorum || sets.observers.some((set) => set.quorum === quorum && !set.hasGone);
    if (isRoutine && parts.cluster.quorums.changes.names?.every(isKept)) return;
    const { seenToGo } = this;
    this.seenToGo = new Set();
    await pruneQuorums(parts.cluster.quorums, isKept, seenToGo, systemClock.now()).catch((error: unknown) =>
      parts.log.warn({ code: 'PruneFailed' }, describeError(error)),
    );
  }
}
