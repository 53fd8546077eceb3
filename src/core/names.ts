/** Public names. Users' scripts and stored objects depend on every one of them. */
export const GROUP = 'etcdguard.dev';
export const VERSION = 'v1alpha1';
export const API_VERSION = `${GROUP}/${VERSION}`;
export const CONTROL_PLANE_QUORUM = 'control-plane';

export const OVERRIDE_ANNOTATION = `${GROUP}/override`;
/** When the companion first saw the override, so that its lifetime survives a restart. */
export const OVERRIDE_SEEN_ANNOTATION = `${GROUP}/override-seen`;
export const MEMBER_ID_ANNOTATION = `${GROUP}/member-id`;
export const LOCK_ANNOTATION = `${GROUP}/lock`;
/** On a StatefulSet: `true` if it is etcd though it does not look so, `false` to leave it alone. */
export const GUARD_ANNOTATION = `${GROUP}/guard`;
/** On a StatefulSet: the Secrets of its own namespace that open its etcd. */
export const CREDENTIALS_ANNOTATION = `${GROUP}/credentials`;
export const STATE_ANNOTATION = `${GROUP}/state`;
/** On the Node of a dry-run registration. The webhook says its value back, which proves that it was called. */
export const DOCTOR_ANNOTATION = `${GROUP}/doctor`;
/** On the Node of a dry run. The webhook probes the etcd that it names, and answers with a digest of what it found. */
export const PROBE_ANNOTATION = `${GROUP}/probe`;
/** On the Lease and the guard's Pods: what that replica does that an older one does not. */
export const FEATURES_ANNOTATION = `${GROUP}/features`;
/** On an EtcdMemberRemoval: its own UID. A copy keeps this and gets a new UID, which gives it away. */
export const RECORD_UID_ANNOTATION = `${GROUP}/uid`;
/** On an EtcdMemberRemoval: RAFT-INDEX/REVISION of its etcd when it was asked for. */
export const POSITION_ANNOTATION = `${GROUP}/raft-position`;
export const MEMBER_LABEL = `${GROUP}/member`;
/** On a gate Pod. Its value is a digest of the template that it was made from. */
export const GATE_LABEL = `${GROUP}/gate`;
export const FINALIZER = `${GROUP}/member-removal`;

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';
export const MASTER_LABEL = 'node-role.kubernetes.io/master';
export const ETCD_LABEL = 'node-role.kubernetes.io/etcd';
export const ROLE_LABELS: readonly string[] = [CONTROL_PLANE_LABEL, MASTER_LABEL, ETCD_LABEL];
export const ROLE_TAINTS: readonly string[] = [CONTROL_PLANE_LABEL, MASTER_LABEL];
export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const OUT_OF_SERVICE_TAINT = 'node.kubernetes.io/out-of-service';

export function statefulSetQuorumName(set: { namespace: string; name: string }): string {
  return `${set.namespace}.${set.name}`;
}
