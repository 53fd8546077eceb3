/** The Kubernetes objects that members run on, and how they are matched. */
import type { Health, ProbedMember } from './etcd.js';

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
