# `update` names the Node and `to` what it becomes. The other keys name the Node, Pod or member ID that is asked about.
removing the role label:
  { update: cp2, to: { roles: [] }, expect: refuse RoleLabelProtected }
changing its value:
  { update: cp2, to: { labels: { node-role.kubernetes.io/control-plane: 'true' } }, expect: refuse RoleLabelProtected }
removing master when it is the only role label:
  { hosts: { cp2: { roles: [master] } }, update: cp2, to: { roles: [] }, expect: refuse RoleLabelProtected }
removing master while control-plane stays:
  { hosts: { cp2: { roles: [master, control-plane] } }, update: cp2, to: { roles: [control-plane] }, expect: nothing }
restoring a wrong value:
  { hosts: { cp2: { labels: { node-role.kubernetes.io/control-plane: 'yes' } } }, update: cp2, to: { labels: {} }, expect: nothing }
removing the label from a Node with no member:
  { members: { cp2: null }, update: cp2, to: { roles: [] }, expect: nothing }
removing the label while etcd cannot be read:
  { unreachable: timeout, update: cp2, to: { roles: [] }, expect: refuse EtcdUnreachable }
removing the label together with setting the override:
  { update: cp2, to: { roles: [], annotations: { etcdguard.dev/override: why } }, expect: warn Overridden }
k3s needs the value true:
  { system: k3s, update: cp2, to: { labels: { node-role.kubernetes.io/etcd: '' } }, expect: refuse RoleLabelProtected }
k3s restarted with --disable-etcd drops its own marks:
  { system: k3s, update: cp2, to: { roles: [control-plane] }, user: 'system:k3s-supervisor', expect: nothing }
dropping an identity annotation:
  { system: rke2, update: cp2, to: { annotations: { etcd.rke2.cattle.io/node-name: null } }, expect: refuse IdentityProtected }
correcting an identity annotation:
  { system: k3s, hosts: { cp2: { annotations: { etcd.k3s.cattle.io/node-name: wrong } } }, update: cp2, to: { annotations: {} }, expect: nothing }
an identity annotation stays while etcd cannot be read:
  { system: k3s, unreachable: timeout, update: cp2, to: { annotations: { etcd.k3s.cattle.io/node-name: x } }, expect: refuse EtcdUnreachable }
removing the taint:
  { hosts: { cp2: { taints: [{ key: node-role.kubernetes.io/control-plane, effect: NoSchedule }] } }, update: cp2, to: { taints: [] }, expect: warn RoleTaintRemoved }
stripping the finalizers while the member remains:
  { hosts: { cp2: { terminatingFor: 1m, finalizers: [etcdguard.dev/member-removal] } }, reserved: { cp2: {} }, update: cp2, to: { finalizers: [] }, expect: warn MemberRemains, says: [the removal goes on] }
another controller finishes with its own finalizer:
  { hosts: { cp2: { terminatingFor: 1m, finalizers: [a/b, c/d] } }, update: cp2, to: { finalizers: [c/d] }, expect: nothing }
a safe cordon:
  { cordon: cp2, expect: allow Allowed }
a cordon while another member is cordoned:
  { hosts: { cp2: { cordoned: true } }, cordon: cp3, expect: warn QuorumAtRisk, says: [kubectl uncordon cp2] }
the same, with the setting that refuses it:
  { hosts: { cp2: { cordoned: true } }, cordon: cp3, refuseUnsafeCordon: true, expect: refuse QuorumAtRisk }
cordoning a dead machine:
  { members: { cp3: silent }, cordon: cp3, refuseUnsafeCordon: true, expect: allow Allowed }
stopping a machine while another is cordoned and off:
  { members: { cp2: silent }, hosts: { cp2: { cordoned: true } }, stop: cp3, expect: refuse QuorumAtRisk }
registering under a stale member's name:
  { members: { cp3: silent }, hosts: { cp3: null }, register: CP3, addresses: [10.1.1.1], expect: warn StaleMember, says: [etcd-guard remove-member a3] }
registering at a stale member's address:
  { members: { cp3: silent }, hosts: { cp3: null }, register: new, addresses: [10.0.0.3], expect: warn StaleMember }
registering beside a healthy member, as in every join:
  { hosts: { cp3: null }, register: cp3, addresses: [10.0.0.3], expect: allow Allowed }
k3s takes two voters to one by the remove rule:
  { system: k3s, members: { cp1: { leader: true }, cp3: null }, hosts: { cp3: null }, annotate: cp1, expect: warn MemberWillBeRemoved, says: [1 voter will remain] }
RKE2 stops etcd at once, so it needs the stop rule:
  { system: rke2, members: { cp3: null }, hosts: { cp3: null }, annotate: cp1, expect: refuse QuorumAtRisk }
the remove annotation while another member is reserved:
  { system: k3s, reserved: { cp3: {} }, annotate: cp2, expect: refuse OperationInProgress }
the remove annotation on the only voter:
  { system: k3s, members: { cp2: null, cp3: null }, annotate: cp1, expect: refuse LastMember }
the remove annotation on a Node with no member:
  { system: rke2, members: { cp2: null, cp3: silent }, annotate: cp2, expect: allow NotAMember }
the remove annotation on the last API server:
  { system: k3s, hosts: { cp2: { roles: [etcd] }, cp3: { roles: [etcd] } }, annotate: cp1, expect: refuse LastControlPlane }
removing a stale member by ID:
  { members: { cp3: silent }, hosts: { cp3: null }, remove: a3, expect: warn MemberWillBeRemoved }
removing a healthy member without saying so:
  { remove: a3, expect: refuse MemberIsLive, says: [etcd-guard remove-member a3 --healthy] }
removing a healthy member of Cluster API's:
  { system: cluster-api, remove: a3, healthy: true, expect: refuse ManagedByClusterAPI }
removing a healthy member while another is silent:
  { members: { cp2: silent }, remove: a3, healthy: true, expect: refuse QuorumAtRisk }
a safe eviction:
  { system: statefulset, evict: etcd-1, expect: allow MemberWillStop }
a second eviction:
  { system: statefulset, reserved: { etcd-2: { intent: Evicted } }, evict: etcd-1, expect: refuse OperationInProgress }
an eviction while another Pod has been force-deleted and still answers:
  { system: statefulset, hosts: { etcd-2: null }, evict: etcd-1, expect: refuse QuorumAtRisk }
a healthy Pod, after another's member was removed:
  { system: statefulset, members: { etcd-2: null }, evict: etcd-1, expect: refuse QuorumAtRisk, says: [kubectl annotate pod etcd-1 --namespace shop] }
the Pod whose member was removed:
  { system: statefulset, members: { etcd-2: null }, evict: etcd-2, expect: allow NotAMember }
a silent Pod:
  { system: statefulset, members: { etcd-2: silent }, evict: etcd-2, expect: allow MemberSilent }
a set too small to spare a Pod:
  { system: statefulset, set: { replicas: 2 }, members: { etcd-2: null }, evict: etcd-1, expect: warn NoFaultTolerance }
an eviction while etcd cannot be read:
  { system: statefulset, unreachable: wrong password, evict: etcd-1, expect: refuse EtcdUnreachable, says: [wrong password] }
an unsafe direct delete of a Pod:
  { system: statefulset, members: { etcd-2: silent }, deletePod: etcd-1, expect: refuse QuorumAtRisk }
an override that is waiting on another Node is shown:
  { hosts: { cp3: { annotations: { etcdguard.dev/override: x } } }, stop: cp2, expect: allow Allowed, says: ['cp3  a3  healthy, overridden'] }
