/** Members that have been given away. */

export type Intent = 'NodeDeleted' | 'RemoveAnnotation' | 'Requested';

/** How far an etcd had come. A restore or a rebuild can keep every ID and the revision, but starts the raft index again. */
export interface LogPosition {
  raftIndex: number;
  revision: number;
}

interface ClaimFields {
  /** A removal's is also the name of the EtcdMemberRemoval that records it. */
  name: string;
  clusterId: string;
  memberId: string;
  memberName: string;
  /** What the admitted request was about. */
  object: { kind: string; name: string; uid: string };
  user: string;
  reservedAt: number;
  /** Only a removal gets to `Removing`: its call to etcd may have been sent. */
  phase: 'Reserved' | 'Removing';
}

/** The authority to remove a member for good. No other claim leads to a removal. */
export interface RemovalClaim extends ClaimFields {
  intent: Intent;
  /** It was admitted as a dead machine, so it says nothing about a member that answers. */
  onlyIfSilent: boolean;
  /** Its record was seen waiting, so a missing record has been withdrawn. */
  recorded?: boolean;
  /** The delete came through the API server on the member's own host. */
  callerOnHost?: boolean;
  /** A guard saw the Node at the moment that its last finalizer went, and it had no override. */
  releaseSeen?: boolean;
  position?: LogPosition;
}

/** The Pod was evicted, or deleted directly. */
export interface PodStopClaim extends ClaimFields {
  intent: 'Evicted';
}

/** It stands only until the StatefulSet shows the update. From then on its size says which members are going. */
export interface ScaleDownClaim extends ClaimFields {
  intent: 'ScaleDown';
  /** The StatefulSet's generation that the update was admitted on. */
  generation: number;
}

/** A drained Node's turn. It has no time limit: it lasts until the Node is uncordoned and its member healthy. */
export interface DrainClaim extends ClaimFields {
  intent: 'Drain';
}

export interface CordonClaim extends ClaimFields {
  intent: 'Cordon';
  /** The Node's version that the admitted update was made on. It can commit on no other. */
  nodeVersion: string;
}

export interface LockClaim extends Omit<CordonClaim, 'intent'> {
  intent: 'Lock';
  /** Also in the Node's annotation. */
  lockId: string;
  ttlSeconds: number;
}

/**
 * One member that has been given away, so that no other decision may count on it. A member can have several claims.
 *
 * All claims on one etcd are in its EtcdQuorum, and every change to them is a compare-and-swap. A claim is written
 * before its request is admitted, and the request may still fail afterwards. So a claim proves only that something was
 * allowed: whether it happened is read from the Node or the Pod, and a claim under which nothing happens lapses.
 */
export type Claim = RemovalClaim | PodStopClaim | ScaleDownClaim | LockClaim | DrainClaim | CordonClaim;

/** Who cordoned a member's Node, which the Node itself does not say. It is only shown, and decides nothing. */
export interface CordonNote {
  uid: string;
  /** The Node's version that the cordon was made on. */
  nodeVersion: string;
  user: string;
  at: number;
}
