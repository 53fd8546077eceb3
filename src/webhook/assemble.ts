import type { Policy } from '../core/decide/policy.js';
import type { Mode } from '../core/model.js';
import type { EventSink } from '../core/ports.js';
import type { Clock, Log } from '../core/runtime.js';
import type { TrailSink } from '../core/trail/entry.js';
import { readNode } from '../kube/nodes.js';
import type { Cluster } from '../observe/connect.js';
import type { ControlPlaneObserver } from '../observe/control-plane.js';
import type { StatefulSetObserver } from '../observe/stateful-set.js';
import { type DecisionRecord, reviewHandler, type ReviewHandler } from './handler.js';

export interface WebhookParts {
  cluster: Pick<Cluster, 'api' | 'quorums'>;
  settings: { mode: Mode; policy: Policy; timing: { probeInterval: number } };
  namespace: string;
  identity: string;
  events: EventSink;
  trail: TrailSink;
  clock: Clock;
  log: Log;
  onDecision: (record: DecisionRecord) => void;
}

const CACHED_VIEW_INTERVALS = 4;

export function handlerOver(
  plane: ControlPlaneObserver,
  sets: StatefulSetObserver[],
  { cluster, settings, namespace, identity, clock, log, events, trail, onDecision }: WebhookParts,
): ReviewHandler {
  const { mode, policy, timing } = settings;
  return reviewHandler({
    plane,
    sets,
    store: cluster.quorums,
    readNode: (name) => readNode(cluster.api, name),
    clock,
    after: (ms, run) => {
      const timer = setTimeout(run, ms);
      return () => clearTimeout(timer);
    },
    policy,
    mode,
    namespace,
    identity,
    cachedViewMaxAgeMs: CACHED_VIEW_INTERVALS * timing.probeInterval,
    log,
    events,
    trail,
    onDecision,
  });
}
