import { hasPolicy } from '../core/decide/policy.js';
import { poll } from '../core/poll.js';
import { describeError } from '../core/runtime.js';
import { KubeGateStore } from '../kube/gates.js';
import { LeaseStore, type Standing } from '../kube/lease.js';
import type { Guarded } from '../observe/connect.js';
import type { ControlPlaneObserver } from '../observe/control-plane.js';
import type { Observer } from '../observe/observer.js';
import { systemClock } from '../runtime/clock.js';
import { Election } from './election.js';
import { ReconcileLoop } from './loop.js';
import { hostDuties, type Placement } from './on-host.js';
import { pruneQuorums } from './prune.js';
import { type CompanionParts, reconcileOptionsFor } from './reconcile-options.js';

export interface CompanionService {
  isLeading(): boolean;
  whyNotReady(): string | undefined;
  /** Runs until the signal aborts, finishes the reconcile under way, and hands over the Lease. */
  run(signal: AbortSignal): Promise<void>;
}

/** A reconcile of an etcd with no quorum takes several seconds. One this overdue is not coming. */
const RECONCILE_OVERDUE_MS = 20_000;
/** The next leader waits for this. */
const MARK_STOPPED_MS = 1000;

function blindness({ last }: ControlPlaneObserver): string | undefined {
  return last?.topology === 'Stacked' && !last.etcd.reachable ? `EtcdUnreachable: ${last.etcd.cause}` : undefined;
}

/** The loops, the election and the watches that wake them. */
export function companionService(
  plane: Guarded<ControlPlaneObserver>,
  sets: Guarded<Observer>[],
  parts: CompanionParts,
  placement: Placement,
): CompanionService {
  const { cluster, settings, namespace, identity, log } = parts;
  const { api, nodes, quorums, removals } = cluster;
  const clock = systemClock;
  const { probeInterval, leaseDuration, watchTimeout, heartbeat } = settings.timing;
  const isLeading = (): boolean => election.isLeading;
  const duties = hostDuties(plane.observer, parts, placement);
  const { ownHost } = duties;
  const onObserved: CompanionParts['onObserved'] = (view, records) => {
    duties.follow(view, records);
    election.reconsider();
  };
  const leases = new LeaseStore(api, namespace, hasPolicy(settings.policy) ? ['policy'] : []);
  const loopOver = (guarded: Guarded<Observer>, gates?: KubeGateStore): ReconcileLoop =>
    new ReconcileLoop(
      guarded.observer.quorum,
      { ...reconcileOptionsFor(guarded, { ...parts, ownHost, onObserved, nodeName: placement.nodeName }), gates },
      isLeading,
      leases,
      cluster,
    );
  const gates =
    settings.policy.gateDrains && settings.guardControlPlane ? new KubeGateStore(api, namespace) : undefined;
  const main = loopOver(plane, gates);
  const loops = [main, ...sets.map((set) => loopOver(set))];
  const wakeAll = (): void => loops.forEach((loop) => loop.wake());
  const isWorking = (): boolean =>
    clock.monotonic() - (main.completedAt ?? -Infinity) < probeInterval + RECONCILE_OVERDUE_MS;
  const standing = (): Standing => ({ blind: blindness(plane.observer) !== undefined, host: ownHost?.state });
  const candidate = { identity, durationMs: leaseDuration, isWorking, standing, onElected: wakeAll };
  const election = new Election({ ...candidate, leases, clock, log });
  // A lock holds the StatefulSets on its Node too.
  const onNodeChange = (isLock = false): void => (isLock && isLeading() ? wakeAll() : main.wake());
  const watching = { api, clock, log, timeoutMs: watchTimeout };
  const kept = [plane, ...sets].map(({ observer }) => observer.quorum);
  const prune = async (): Promise<void> => {
    if (isLeading())
      await pruneQuorums(quorums, kept, heartbeat, clock.now()).catch((error: unknown) =>
        log.warn({ code: 'PruneFailed' }, describeError(error)),
      );
  };
  return {
    isLeading,
    whyNotReady: () => {
      if (!nodes.isCurrent) return 'NodesNotWatched: the Node list is not current';
      return isWorking()
        ? blindness(plane.observer)
        : `PassFailed: ${main.fault ?? 'no reconcile has finished lately'}`;
    },
    run: async (signal) => {
      await Promise.all([
        nodes.watch(watching, onNodeChange, signal),
        // Not on the leader's own writes of a status, or each would cost it a list.
        removals.watchNew(watching, () => isLeading() && wakeAll(), signal),
        quorums.changes.run(watching, signal),
        // A gate that goes is a drain, whose member may be etcd's leader.
        gates?.changes.run(watching, signal, () => isLeading() && main.wake()),
        leases.changes.run(watching, signal, () => election.leaseChanged()),
        ...loops.map((loop) => loop.run(probeInterval, signal)),
        election.run(signal),
        duties.run(signal),
        poll(clock, { everyMs: heartbeat, signal }, prune, () => false),
      ]);
      const marking = isLeading() ? loops.map((loop) => loop.markStopped()) : [];
      await Promise.race([Promise.allSettled(marking), clock.sleep(MARK_STOPPED_MS)]);
      await election.resign().catch((error: unknown) => log.warn({ code: 'LeaseNotReleased' }, describeError(error)));
    },
  };
}
