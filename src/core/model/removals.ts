/** The records of removals, and of the snapshots before them. */
import type { Intent, LogPosition } from './claims.js';

export type RemovalPhase = 'Pending' | 'Blocked' | 'Removing' | 'Succeeded' | 'Cancelled';

export interface RemovalSpec {
  quorum: string;
  clusterId: string;
  memberId: string;
  memberName: string;
  nodeName?: string;
  intent: Intent;
  /** Without it, only a silent member is removed. */
  allowHealthy: boolean;
  requestedBy: string;
  reason: string;
}

export interface RemovalStatus {
  phase: RemovalPhase;
  code?: string;
  message?: string;
  snapshot?: SavedSnapshot;
}

/** A snapshot that the guard or its CLI has written and verified. */
export interface SavedSnapshot {
  clusterId: string;
  /** RFC 3339. When it began. */
  takenAt: string;
  host: string;
  path: string;
  bytes: number;
}

/** Evidence of a snapshot, whoever took it. */
export interface KnownSnapshot {
  takenAt: string;
  source: string;
}

export interface KnownSnapshots {
  known: KnownSnapshot[];
  /** The records that could not be read, and why. */
  unread?: string;
}

/** An EtcdMemberRemoval. */
export interface RemovalRecord {
  name: string;
  uid: string;
  resourceVersion: string;
  createdAt: number;
  /** `own`: it is marked with its own UID. `copy`: it is marked with another's, or a backup tool says that it made it. */
  origin: 'own' | 'copy' | 'unmarked';
  /** Where etcd stood when the request was made, or first seen. */
  position?: LogPosition;
  spec: RemovalSpec;
  status: RemovalStatus & { updatedAt?: number };
}

/** A record that cannot be acted on, and why. */
export interface InvalidRecord {
  name: string;
  why: string;
}

/** Every EtcdMemberRemoval in the cluster. */
export interface RemovalList {
  records: RemovalRecord[];
  invalid: InvalidRecord[];
  crdMissing?: boolean;
}
