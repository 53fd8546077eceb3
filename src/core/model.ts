/** Member and cluster IDs are lower-case hex strings, as etcdctl prints them. Times are milliseconds since the epoch. */
export interface ListedMember {
  id: string;
  /** Empty until the member has started. */
  name: string;
  peerURLs: string[];
  clientURLs: string[];
  learner: boolean;
}

/**
 * How far a probe got. `full`: all that the member should serve. `partial`: it answered Status, but served no read or
 * is corrupt. `fault`: the failure may be ours, such as a rejected certificate. `none`: nothing answered as this member.
 */
export type Contact = 'full' | 'partial' | 'fault' | 'none';

/** Why a call failed, where the error itself tells. `closed`: the port refuses, or there is no route to it. */
export type Symptom = 'timeout' | 'closed' | 'no-name' | 'certificate' | 'login' | 'login-hangs' | 'no-credentials';

/** Why a member is not healthy, or an etcd cannot be used. `src/core/diagnosis.ts` derives one from all the evidence. */
export type DiagnosisCode = (typeof DIAGNOSES)[number];

export const DIAGNOSES = [
  'Restarting',
  'Joining',
  'Rejoining',
  'HostDown',
  'Stopped',
  'CrashLooping',
  'DataLost',
  'AddressChanged',
  'CertificateExpired',
  'CertificateWrong',
  'NameNotResolving',
  'LoginNeeded',
  'NoCredentials',
  'Firewalled',
  'CutOff',
  'NoQuorum',
  'Full',
  'Corrupt',
  'Unknown',
] as const;

/** What a member that answered says of itself. */
export interface Vitals {
  version: string;
  dbSizeBytes: number;
  dbSizeInUseBytes: number;
  /** Absent where its metrics cannot be read. */
  quotaBytes?: number;
  revision: number;
  /** The last entry that it knows to be committed. */
  raftIndex: number;
  /** How many committed entries it has yet to apply, going by the member that is furthest ahead. */
  raftLag: number;
  /** Of its Status call, with the handshake on a new connection. */
  latencyMs: number;
}

export interface ProbedMember extends ListedMember, MemberTimes {
  /** The members that answered name it as their leader. */
  leader: boolean;
  contact: Contact;
  /** Why the contact is not `full`. */
  detail?: string;
  symptom?: Symptom;
  /** Its port refuses, or there is no route to it. */
  portClosed?: boolean;
  /** Another member answers at its own address. */
  addressTaken?: boolean;
  /** Whether the leader is receiving from it. Asked only about a member that did not answer, and not always to be had. */
  heardByLeader?: boolean;
  /** Its peer port finished a handshake. Tried only for a member that did not answer. */
  peerPortAnswers?: boolean;
  /** The guard's judgement, when the member comes from its report. */
  reportedHealth?: Health;
  reportedDiagnosis?: DiagnosisCode;
  vitals?: Vitals;
}

/** What only earlier probes can tell. */
export interface MemberTimes {
  /** When its health last changed. Absent while it is healthy. */
  since?: number;
  /** Since when it has been seen healthy without a break. */
  healthySince?: number;
  /** When it was first seen as a learner, or unstarted. */
  joiningSince?: number;
  /** When its join last advanced. Absent once its Node has a role, or should have had one by now. */
  joinedAt?: number;
}

/** Something at an etcd host's address that answers for another cluster. */
export interface OtherCluster {
  clusterId: string;
  url: string;
}

export interface Alarm {
  memberId: string;
  type: string;
}

/** A certificate that etcd or one of its clients depends on. */
export interface EtcdCertificate {
  kind: 'ca' | 'server' | 'peer' | 'client';
  /** The member that presents it, or the file or Secret that has it. */
  holder: string;
  /** RFC 3339. */
  notAfter: string;
}

export interface EtcdState {
  reachable: true;
  clusterId: string;
  /** The member list was read after a linearizable read, so it is current. Otherwise it is one member's memory. */
  quorate: boolean;
  members: ProbedMember[];
  alarms: Alarm[];
  otherClusters?: OtherCluster[];
  certificates?: EtcdCertificate[];
}

export interface UnreadEtcd {
  reachable: false;
  /** What was seen, for people. */
  cause: string;
  /** Of all the endpoints that were tried. */
  symptoms?: Symptom[];
  /** Every endpoint was closed or mute, which is also how an etcd that restarted without quorum looks. */
  noAnswer?: boolean;
  /** The guard's judgement, when this comes from its report. */
  reportedDiagnosis?: DiagnosisCode;
  certificates?: EtcdCertificate[];
}

export type EtcdProbe = EtcdState | UnreadEtcd;

/** Only `healthy` counts toward quorum, and only `silent` is evidence of a dead machine. */
export type Health = 'healthy' | 'unknown' | 'silent';

/** The object that stands for a member's machine or process. */
export interface Host {
  kind: 'Node' | 'Pod';
  name: string;
  namespace?: string;
  uid: string;
  annotations: Record<string, string>;
  ready: boolean;
  deletedAt?: number;
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface NodeFacts extends Host {
  kind: 'Node';
  resourceVersion: string;
  labels: Record<string, string>;
  finalizers: string[];
  taints: Taint[];
  addresses: string[];
  cordoned: boolean;
  kubeletVersion: string;
  createdAt?: number;
  /** When its Ready condition turned False or Unknown. */
  notReadySince?: number;
}

export interface PodFacts extends Host {
  kind: 'Pod';
  namespace: string;
  running: boolean;
  /** Its own Ready condition is False. One that has no such condition says nothing. */
  unready?: boolean;
  /** Absent until it has one, and once it has ended. */
  ip?: string;
  /** A volume claim of its own that has been deleted, and goes as soon as the Pod stops. */
  terminatingClaim?: string;
  /** A container has been restarted, so the Pod is not merely starting. */
  restarted: boolean;
  /** The kubelet is holding a container back because it keeps failing, or has restarted it several times in vain. */
  crashLooping?: boolean;
  /** When a container of it last started. */
  startedAt?: number;
  /** When the newest of its volume claims was made. */
  claimCreatedAt?: number;
  nodeName?: string;
  /** Its Node's. */
  zone?: string;
  createdAt?: number;
  /** By its own spec, which may be older than the template. Absent where that was not read. */
  preStopRemovesMember?: boolean;
}

export type Evidence = 'member-id' | 'distribution-annotation' | 'name' | 'similar-name' | 'peer-address';

/** No hosts: no match. `ambiguous` may list a single host, which another member claims just as strongly. */
export interface Match<H extends Host = Host> {
  kind: 'one' | 'none' | 'ambiguous';
  hosts: H[];
  evidence?: Evidence;
  /** Other hosts that look like the member's machine. */
  lookAlikes?: H[];
}

/** A member, with all that the rules need to know about it. */
export interface Member<H extends Host = Host> extends ProbedMember {
  health: Health;
  match: Match<H>;
  leaving?: 'reserved' | 'terminating' | 'asked to leave' | 'locked' | 'drained';
  /** Its Node's cordon was admitted, and the Node does not show it yet. */
  cordoning?: boolean;
  /** In a StatefulSet: the Pod that it belongs in, whether or not that exists now. */
  pod?: string;
  /** It matches a host, or once did. */
  hadHost?: boolean;
  /** It belongs on a machine that is no Node. */
  offCluster?: boolean;
}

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

/** `Unguarded`: its Nodes may host etcd, and the guard was told not to look; or it is a StatefulSet that was found, and has never been read. */
export type Topology = 'Stacked' | 'External' | 'Absent' | 'Unguarded';

/** The Secrets that open a StatefulSet's etcd, with the keys of its entry under `statefulSets`. */
export interface Credentials {
  auth?: { secretName?: string; passwordKey: string };
  tls?: { secretName: string; caSecretName?: string; caKey?: string; certKey: string; keyKey: string };
}

export interface StatefulSetFacts {
  uid?: string;
  generation?: number;
  /** The reason of the override on the StatefulSet itself. */
  override?: string;
  /** The claims of the Pods that are scaled away are deleted with them. */
  scalingDeletesClaims?: boolean;
  losesDataWithPod?: boolean;
  /** A tool such as Helm 4 owns its fields by server-side apply, and so conflicts with whoever else changes one. */
  isServerSideApplied?: boolean;
  /** The name of etcd's container. */
  container?: string;
  /** Those that its own Pods are given. */
  credentials?: Credentials;
  replicas: number;
  /** The StatefulSet's `volumeClaimTemplates`, by name. */
  claims: string[];
  preStopRemovesMember: boolean;
  /** The template's ETCD_INITIAL_CLUSTER_STATE, if it sets one. */
  initialClusterState?: string;
  /** The first Pod's ordinal, if it is not 0. */
  firstOrdinal?: number;
  /**
   * How its image joins a Pod that has no member. `by-state`: if it is empty, and told that the cluster exists.
   * `by-itself`: whatever its data and that variable. Absent for an image that we do not know.
   */
  rejoins?: 'by-state' | 'by-itself';
  /** Set where its chart removes the surplus members itself, in an upgrade. */
  shrinksByUpgrade?: { release?: string; chartVersion?: string };
  /** A Pod that starts and finds too few healthy peers deletes its data, and restores the last scheduled snapshot. */
  restoresWithoutPeers?: boolean;
}

/** The paths of an etcd client's credentials, named after etcdctl's flags. */
export interface ClientFiles {
  cacert?: string;
  cert?: string;
  key?: string;
}

export type Mode = 'enforce' | 'warn';

/**
 * `stop`: the cluster survives if the target goes off this instant. `remove`: it survives an orderly removal while the
 * target still runs, which is the only way from two voters to one.
 */
export type Rule = 'stop' | 'remove';

/** As Kubernetes defines it. */
export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  lastTransitionTime: string;
}
