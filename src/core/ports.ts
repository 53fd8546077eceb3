import type { Gate } from './gates.js';
import type {
  Claim,
  Condition,
  CordonNote,
  EtcdProbe,
  LogPosition,
  Mode,
  NodeFacts,
  PodFacts,
  RemovalList,
  RemovalRecord,
  RemovalSpec,
  RemovalStatus,
  SavedSnapshot,
  StatefulSetFacts,
} from './model.js';
import type { Report } from './report.js';

/** Reads etcd. It has no way to change it. */
export interface Prober {
  /**
   * One fresh round over every member. `seeds` are where to start when the members are not known. `always` are asked
   * even when they are, in case another cluster answers there. Never rejects.
   */
  probe(seeds: string[], always?: string[]): Promise<EtcdProbe>;
}

/** Changes etcd's membership. An error does not mean that nothing happened. */
export interface Membership {
  moveLeader(fromId: string, toId: string): Promise<void>;
  remove(memberId: string, viaId: string): Promise<void>;
}

export interface NodeSource {
  /**
   * The Nodes that have a role label, metadata of ours, or a name like one of these members'.
   * With `live`, those and the ones that it names are read from the API server now.
   */
  relevantTo(memberNames: string[], live?: { also: string[] }): Promise<NodeFacts[]>;
  /** Every Node that has one of these addresses, workers too. It takes a full list, which may be an earlier one. */
  withAddresses(addresses: string[], list: 'fresh' | 'old'): Promise<NodeFacts[]>;
}

/** A live read. */
export type ReadNode = (name: string) => Promise<NodeFacts | undefined>;

export interface StatefulSetSource {
  /** Always a live read. `set` is absent when the StatefulSet does not exist. `fault` says why etcd cannot be probed. */
  read(): Promise<{ set?: StatefulSetFacts; pods: PodFacts[]; seeds: string[]; fault?: string }>;
  isNamespaceGoing(): Promise<boolean>;
}

/** Who last published a report. The Lease in `namespace` tells whether that guard is still running. */
export interface Heartbeat {
  at: number;
  intervalSeconds: number;
  holder: string;
  namespace: string;
  mode: Mode;
}

export interface QuorumContent {
  claims: Claim[];
  cordons?: CordonNote[];
  /** The UIDs of the Nodes that have had a gate, and of the template that the gates were made from. */
  gated?: { template: string; nodes: string[] };
  /** The UID of the StatefulSet, once its etcd has been read. From then on it is guarded, whatever happens. */
  readAs?: string;
  report?: Report;
  /** Where etcd last stood. Unlike the report, it stays while etcd cannot be read. */
  position?: LogPosition & { clusterId: string };
  conditions?: Condition[];
  heartbeat?: Heartbeat;
  /** The last of ours. */
  savedSnapshot?: SavedSnapshot;
}

/** An EtcdQuorum, at one version. */
export interface StoredQuorum extends QuorumContent {
  name: string;
  uid: string;
  resourceVersion: string;
  /** A write has come back whole, so the CRD knows every field of a claim. An older one drops them in silence. */
  keepsClaims: boolean;
}

export interface QuorumStore {
  read(name: string): Promise<StoredQuorum | undefined>;
  /** Reads it, and creates it if there is none. */
  ensure(name: string): Promise<StoredQuorum>;
  /** A compare-and-swap on the version of `base`. Undefined when someone else wrote first. */
  write(base: StoredQuorum, changes: Partial<QuorumContent>): Promise<StoredQuorum | undefined>;
}

export interface GateStore {
  /** `template` is the UID of the chart's template. Undefined where there is none. */
  list(): Promise<{ template: string; gates: Gate[] } | undefined>;
  create(name: string, nodeName: string): Promise<void>;
  delete(gate: Gate): Promise<void>;
}

export interface RemovalStore {
  list(): Promise<RemovalList>;
  /** Undefined when the name is taken. */
  create(name: string, spec: RemovalSpec, position?: LogPosition): Promise<RemovalRecord | undefined>;
  /** Writes its own UID on it, and the position. A compare-and-swap, like `setStatus`. */
  mark(base: RemovalRecord, position?: LogPosition): Promise<RemovalRecord | undefined>;
  /** A compare-and-swap on the version of `base`. Undefined when someone else wrote first. */
  setStatus(base: RemovalRecord, status: RemovalStatus & { updatedAt: number }): Promise<RemovalRecord | undefined>;
  delete(name: string): Promise<void>;
}

export interface GuardEvent {
  about: { kind: 'Node' | 'EtcdQuorum' | 'EtcdMemberRemoval'; name: string; uid: string };
  type: 'Normal' | 'Warning';
  code: string;
  message: string;
  /** Present on the Events of the audit trail. Those that differ only in their message are merged. */
  audit?: AuditFacts;
}

export interface AuditFacts {
  decision: 'denied' | 'would-deny' | 'allowed';
  operation: string;
  user: string;
  policy?: string;
}

export interface EventSink {
  /** Best effort: it never throws, and the caller does not wait. */
  emit(event: GuardEvent): void;
}
