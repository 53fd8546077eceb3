import type { Settings } from '../config/settings.js';
import type { RemovalClaim, RemovalRecord } from '../core/model.js';
import { CONTROL_PLANE_QUORUM } from '../core/names.js';
import { isFinished } from '../core/removal/records.js';
import { reportOf } from '../core/report.js';
import type { TrailSink } from '../core/trail/entry.js';
import type { View } from '../core/view.js';
import { EtcdMembership } from '../etcd/membership.js';
import { readDeletionHolds } from '../kube/deletion-holds.js';
import { readNode } from '../kube/nodes.js';
import type { Metrics } from '../metrics/metrics.js';
import { guardedStatefulSets } from '../observe/access.js';
import type { Cluster, Guarded } from '../observe/connect.js';
import { gatherFindings } from '../observe/findings.js';
import type { Observer } from '../observe/observer.js';
import { systemClock } from '../runtime/clock.js';
import type { Announcer } from './announce.js';
import type { OwnHost } from './own-host.js';
import type { ReconcileOptions } from './reconcile.js';
import { Recorder } from './recorder.js';
import { Remover } from './remover.js';
import { Snapshotter } from './snapshotter.js';

export interface CompanionParts extends Announcer {
  cluster: Cluster;
  settings: Settings;
  namespace: string;
  identity: string;
  trail: TrailSink;
  metrics?: Metrics;
  ownHost?: OwnHost;
  nodeName?: string;
  onObserved?(view: View, records: RemovalRecord[]): void;
  /** How many times its usual length the time between heartbeats is. */
  heartbeatFactor?(): number;
  /** It runs once, and exits. */
  once?: boolean;
}

function announceRemoval({ events, log, metrics }: CompanionParts, record: RemovalRecord): void {
  const { name, uid, spec, status } = record;
  const { phase, code = phase, message = '' } = status;
  const type = phase === 'Blocked' || phase === 'Cancelled' ? 'Warning' : 'Normal';
  const { quorum, memberId: member, nodeName, requestedBy: user } = spec;
  const about = { kind: 'EtcdMemberRemoval', name, uid } as const;
  log.info({ code, removal: name, phase, quorum, member, name: nodeName, user }, message);
  events.emit({ about, type, code, message: `${nodeName ?? spec.memberName}: ${message}` });
  if (isFinished(record)) metrics?.removalEnded(spec.quorum, phase);
}

/** All that a reconcile of one etcd needs. `serve` and `reconcile` share it. */
export function reconcileOptionsFor(
  { observer, connections }: Guarded<Observer>,
  parts: CompanionParts,
): ReconcileOptions {
  const { cluster, settings, namespace, identity, events, trail, log, metrics, ownHost } = parts;
  const { api, nodes, quorums, removals } = cluster;
  const { mode, timing, policy } = settings;
  const shared = { quorums, removals, nodes, mode, clock: systemClock, log };
  const membership = new EtcdMembership(connections);
  const waitMs = parts.once ? timing.intentLifetime : undefined;
  const snapshotter = Snapshotter.for(settings.snapshots, { ...shared, connections, nodeName: parts.nodeName, waitMs });
  const recorder = new Recorder(observer, { events, trail, clock: systemClock });
  const onStatus = (record: RemovalRecord, claim: RemovalClaim | undefined): void => {
    announceRemoval(parts, record);
    recorder.statusChanged(record, claim);
  };
  let lastRecords: RemovalRecord[] = [];
  return {
    ...shared,
    snapshotter,
    remover: new Remover({
      ...shared,
      observer,
      membership,
      timing,
      policy,
      ownHost,
      wentWithOverride: (uid) => nodes.wentWithOverride(uid),
      snapshots: snapshotter?.gate,
      trustsClock: parts.once,
      onStatus,
    }),
    membership,
    readNode: (name) => readNode(api, name),
    reservationLapse: timing.reservationLapse,
    events: recorder,
    overrideLifetime: timing.overrideLifetime,
    repairRoleDrift: policy.repairRoleDrift,
    lastWrite: {},
    signature: {
      holder: identity,
      namespace,
      mode,
      get intervalSeconds() {
        return Math.ceil(timing.heartbeat / 1000) * (parts.heartbeatFactor?.() ?? 1);
      },
    },
    findings: { timing, readHolds: (node) => readDeletionHolds(api, node) },
    guardedQuorums: async () => [CONTROL_PLANE_QUORUM, ...(await guardedStatefulSets(parts))],
    onReport: (view, report, records) => {
      metrics?.observed(view, report);
      parts.onObserved?.(view, records);
      snapshotter?.tidy(records.filter(({ spec }) => spec.quorum === view.quorum));
      recorder.catchUp(records);
      lastRecords = records;
    },
    onUnobserved: async () => {
      const view = metrics && (await observer.observeEtcdAlone?.());
      const last = { records: lastRecords, invalid: [] };
      if (view) metrics.observed(view, reportOf(view, await gatherFindings(view, last, { timing })));
    },
  };
}
