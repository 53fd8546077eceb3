import type { Mode } from '../core/model.js';
import type { EventSink } from '../core/ports.js';
import type { Clock, Log } from '../core/runtime.js';
import { readNode } from '../kube/nodes.js';
import type { Cluster } from '../observe/connect.js';
import type { ControlPlaneObserver } from '../observe/control-plane.js';
import type { StatefulSetObserver } from '../observe/stateful-set.js';
import { type DecisionRecord, reviewHandler, type ReviewHandler } from './handler.js';
import { LockAdmission } from './lock-admission.js';
import { NodeAdmission, type NodeAdmissionOptions } from './node-admission.js';
import { PodAdmission } from './pod-admission.js';

export interface WebhookParts {
  cluster: Pick<Cluster, 'api' | 'quorums'>;
  settings: { mode: Mode; policy: NodeAdmissionOptions['policy']; timing: { probeInterval: number } };
  identity: string;
  events: EventSink;
  clock: Clock;
  log: Log;
  onDecision: (record: DecisionRecord) => void;
}

const CACHED_VIEW_INTERVALS = 4;

/** The webhook is handed observers and the EtcdQuorum store: no way to remove a member. */
export function handlerOver(
  plane: ControlPlaneObserver,
  sets: StatefulSetObserver[],
  parts: WebhookParts,
): ReviewHandler {
  const { cluster, settings, clock, log, events, onDecision } = parts;
  const { mode, policy, timing } = settings;
  const shared = {
    store: cluster.quorums,
    clock,
    policy,
    mode,
    readNode: (name: string) => readNode(cluster.api, name),
  };
  const enforcingAs = mode === 'enforce' ? parts.identity : undefined;
  const cachedViewMaxAgeMs = CACHED_VIEW_INTERVALS * timing.probeInterval;
  return reviewHandler({
    nodes: new NodeAdmission({ ...shared, observer: plane, enforcingAs, cachedViewMaxAgeMs }),
    pods: new PodAdmission(sets, shared.store, clock, policy, shared.readNode),
    locks: new LockAdmission({ ...shared, plane, sets }),
    removals: { ...shared, observers: [plane, ...sets] },
    changes: { sets, store: shared.store, refuseUnsafe: policy.refuseUnsafeScale ?? false },
    mode,
    clock,
    log,
    events,
    onDecision,
  });
}
