/** Member and cluster IDs are lower-case hex strings, as etcdctl prints them. Times are milliseconds since the epoch. */
export type * from './model/claims.js';
export * from './model/etcd.js';
export type * from './model/hosts.js';
export type * from './model/removals.js';

/** `Unguarded`: its Nodes may host etcd, and the guard was told not to look; or it is a StatefulSet that was found, and has never been read. */
export type Topology = 'Stacked' | 'External' | 'Absent' | 'Unguarded';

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
