import type { Disruption } from '../../core/decide/disruption.js';
import type { Policy } from '../../core/decide/policy.js';
import type { Mode } from '../../core/model.js';
import type { QuorumStore, ReadNode } from '../../core/ports.js';
import type { Clock } from '../../core/runtime.js';
import type { Verdict } from '../../core/verdict.js';
import type { ControlPlaneObserver } from '../../observe/control-plane.js';
import type { StatefulSetObserver } from '../../observe/stateful-set.js';
import type { Caller } from '../admit.js';
import type { Subject } from '../http/review.js';

/** All that a route is handed: observers and the EtcdQuorum store, and no way to remove a member. */
export interface RouteParts {
  plane: ControlPlaneObserver;
  sets: StatefulSetObserver[];
  store: QuorumStore;
  readNode: ReadNode;
  clock: Clock;
  /** Sets a timer, and gives the way to clear it. */
  after(ms: number, run: () => void): () => void;
  policy: Policy;
  mode: Mode;
  /** The guard's own, which has the gates. */
  namespace: string;
  /** This replica's name on the Lease. */
  identity: string;
  /** A view older than this is not used, even for the rules that need no fresh probe. */
  cachedViewMaxAgeMs: number;
}

export type SubjectOf<Action extends Subject['action']> = Subject & { action: Action };

/** One kind of request. A route observes and names the members. It has no rule of its own, and handles no fault. */
export interface Route<Action extends Subject['action']> {
  /** What the request would do, going by what was last seen. If `judge` fails or takes too long, these are answered blind. */
  disruptions(parts: RouteParts, subject: SubjectOf<Action>, caller: Caller): Disruption[];
  /** A verdict for each thing that the request does, to each etcd. */
  judge(parts: RouteParts, subject: SubjectOf<Action>, caller: Caller): Promise<Verdict[]>;
}
