# What cannot be seen is never safe. `slow` is a member that did not answer, and that the leader hears from.
a slow Pod while another is down:
  { system: statefulset, members: { etcd-0: silent, etcd-1: slow }, evict: etcd-1, expect: refuse QuorumAtRisk }
a dead Pod while the quorum works without a majority that answered:
  { system: statefulset, members: { etcd-0: silent, etcd-1: slow }, evict: etcd-0, expect: refuse QuorumAtRisk }
a dead Pod when there is no quorum to lose:
  { system: statefulset, etcd: { quorate: false }, members: { etcd-0: &closed { is: silent, heardByLeader: null, portClosed: true }, etcd-1: *closed, etcd-2: leaderless }, hosts: { etcd-0: { ready: false } }, evict: etcd-0, expect: allow MemberSilent }
a closed port on a Ready Pod, while no member that answers has quorum:
  { system: statefulset, etcd: { quorate: false }, members: { etcd-0: *closed, etcd-1: *closed, etcd-2: leaderless }, evict: etcd-0, expect: refuse QuorumAtRisk }
stopping a Node with no role while etcd cannot be read:
  { unreachable: timeout, hosts: { new3: { roles: [] } }, stop: new3, expect: refuse EtcdUnreachable }
a slow member while another is being removed:
  { members: { cp3: slow }, hosts: { cp3: { cordoned: true } }, reserved: { cp2: {} }, delete: cp3, expect: refuse OperationInProgress }
a slow member whose Node is not Ready:
  { members: { cp3: slow }, hosts: { cp3: { ready: false } }, remove: a3, expect: refuse MemberIsLive, says: [the leader hears from it] }
a leader that does not answer us:
  { members: { cp3: { is: silent, heardByLeader: null, leader: true } }, hosts: { cp3: { ready: false } }, remove: a3, expect: refuse MemberIsLive, says: [the others follow it] }
two members unheard while reads succeed:
  { members: { cp2: &mute { is: silent, heardByLeader: null }, cp3: *mute }, hosts: { cp2: { ready: false }, cp3: { ready: false } }, remove: a3, expect: refuse QuorumAtRisk, says: [a member that did not answer is voting] }
no word from the leader, and a Node that is not Ready:
  { system: k3s, members: { cp3: *mute }, hosts: { cp3: { ready: false } }, remove: a3, expect: warn MemberWillBeRemoved }
no word from the leader, and a closed port on a Ready Node:
  { system: k3s, members: { cp3: *closed }, remove: a3, expect: refuse MemberIsLive, says: [firewalled] }
no word from the leader, and a closed port with no Node:
  { system: k3s, members: { cp3: *closed }, hosts: { cp3: null }, remove: a3, expect: warn MemberWillBeRemoved }
no word from the leader, and another member at its address:
  { system: k3s, members: { cp3: { <<: *mute, addressTaken: true } }, remove: a3, expect: warn MemberWillBeRemoved }
never having had a Node is no witness:
  { system: k3s, members: { cp3: *mute }, hosts: { cp3: null }, remove: a3, expect: refuse MemberIsLive }
a Node that is matched by address alone is no witness:
  { members: { cp3: { <<: *mute, name: other } }, hosts: { cp3: { ready: false, cordoned: true } }, delete: cp3, expect: refuse MemberAmbiguous }
a sound member under a CORRUPT alarm:
  { system: statefulset, etcd: &corrupt { alarms: [{ memberId: a2, type: CORRUPT }] }, members: { etcd-2: leaderless, etcd-3: {}, etcd-4: {} }, hosts: { etcd-3: {}, etcd-4: {} }, set: { replicas: 5 }, evict: etcd-1, expect: refuse EtcdAlarm, says: [member a2 (etcd-2)], first: remove etcd-2 }
the corrupt member itself:
  { system: statefulset, etcd: *corrupt, members: { etcd-2: leaderless }, evict: etcd-2, expect: allow MemberWillStop }
a CORRUPT alarm that names nobody:
  { system: statefulset, etcd: { alarms: [{ memberId: '0', type: CORRUPT }] }, evict: etcd-1, expect: refuse EtcdAlarm, says: [not known whose], never: [former member], first: hashkv }
a dead Node at the address of a healthy voter that has no Node:
  { members: { cp4: {} }, hosts: { old4: &dead { ready: false, cordoned: true } }, delete: old4, expect: refuse MemberAmbiguous, says: ['https://10.0.0.4:2380', member-id=none] }
a dead Node at the address of a joiner that has not started:
  { members: { cp4: { name: '', learner: true, is: silent } }, hosts: { old4: *dead }, delete: old4, expect: refuse MemberAmbiguous }
the same Node, once it is said to host no member:
  { members: { cp4: {} }, hosts: { old4: { <<: *dead, annotations: { etcdguard.dev/member-id: none } } }, delete: old4, expect: warn MemberAmbiguous, says: [no member will be removed] }
a dead Node at the address of a dead member:
  { members: { cp4: silent }, hosts: { old4: *dead }, delete: old4, expect: warn MemberWillBeRemoved }
the old Node of a renamed host:
  { hosts: { cp3: *dead, new3: { roles: [] } }, delete: cp3, expect: refuse MemberAmbiguous, says: [new3 looks like the same machine, kubectl label node new3] }
stopping a renamed host under its new name:
  { hosts: { cp3: null, new3: { roles: [] } }, stop: new3, expect: refuse MemberAmbiguous }
a worker that claims a member's address can still be deleted:
  { hosts: { w3: { roles: [] } }, delete: w3, expect: warn MemberAmbiguous }
and does not hold up that member's own delete:
  { hosts: { cp3: { cordoned: true }, w3: { roles: [] } }, delete: cp3, expect: warn MemberWillBeRemoved }
stopping a control-plane Node that is not Ready, while a slow voter has no Node:
  { members: { cp2: { is: slow, name: other, peer: 'https://10.9.9.9:2380' } }, hosts: { cp2: { ready: false } }, stop: cp2, expect: refuse MemberAmbiguous }
stopping a rebuilt machine whose Node is pinned to its dead member:
  { members: { cp2: { is: silent, peer: 'https://10.9.9.9:2380' }, cp4: { name: cp2, peer: 'https://10.0.0.2:2380' } }, hosts: { cp2: { annotations: { etcdguard.dev/member-id: a2 } } }, stop: cp2, expect: refuse MemberAmbiguous, says: [member-id=a4] }
a control-plane Node is not said to host no member while a dead voter has no Node:
  { members: { cp3: silent }, hosts: { cp3: null, cp4: {} }, stop: cp4, expect: warn MemberAmbiguous, says: [member-id=a3] }
a host of another cluster:
  { etcd: &split { otherClusters: [{ clusterId: c2, url: 'https://10.0.0.2:2379' }] }, members: { cp2: null }, stop: cp2, expect: refuse EtcdClusterSplit, says: ['cp2 (https://10.0.0.2:2379)'] }
a host of our own cluster while there is another:
  { etcd: *split, members: { cp2: null, cp4: {} }, hosts: { cp4: {} }, stop: cp1, expect: refuse EtcdClusterSplit }
removing a running member while there is another cluster:
  { etcd: *split, remove: a3, healthy: true, expect: refuse EtcdClusterSplit }
a list that may be out of date does not show that a Node has no member:
  { etcd: { quorate: false }, members: { cp1: leaderless, cp2: null }, stop: cp2, expect: refuse EtcdUnreachable }
nor that its role label may go:
  { etcd: { quorate: false }, members: { cp1: leaderless, cp2: null }, update: cp2, to: { roles: [] }, expect: refuse EtcdUnreachable }
a Pod whose member goes by another name:
  { system: statefulset, members: { etcd-1: { name: one } }, evict: etcd-1, expect: refuse MemberAmbiguous }
Cluster API's Node while its member is slow:
  { system: cluster-api, members: { cp2: slow }, delete: cp2, expect: refuse ManagedByClusterAPI }
a worker that holds two of three Pods:
  { system: statefulset, hosts: { etcd-0: &w1 { nodeName: w1 }, etcd-1: *w1 }, stop: w1, expect: refuse QuorumAtRisk, says: [shop.etcd], first: kubectl drain w1 }
a worker that holds one:
  { system: statefulset, hosts: { etcd-0: *w1 }, stop: w1, expect: allow Allowed }
a worker that holds one, while another is down:
  { system: statefulset, members: { etcd-2: silent }, hosts: { etcd-0: *w1 }, stop: w1, expect: refuse QuorumAtRisk, first: Wait for etcd-2 }
a worker that holds one, while that etcd cannot be read:
  { system: statefulset, unreachable: timeout, hosts: { etcd-0: *w1 }, stop: w1, expect: refuse EtcdUnreachable }
a worker that holds none:
  { system: statefulset, unreachable: timeout, hosts: { etcd-0: *w1 }, stop: w2, expect: allow NotAMember }
k3s would remove the member that a Node's annotation names, whatever its pin says:
  { system: k3s, hosts: { cp3: { <<: *dead, annotations: { etcdguard.dev/member-id: none } } }, delete: cp3, expect: refuse MemberAmbiguous, says: [kubectl label node cp3 node-role.kubernetes.io/etcd-] }
a renamed host whose member is down does not host none:
  { members: { cp3: silent }, hosts: { cp3: *dead, new3: { roles: [] } }, stop: new3, expect: allow MemberSilent }
a closed port is no witness while a Ready Node has the member's address:
  { members: { cp3: *closed }, hosts: { cp3: null, w9: { roles: [], addresses: [10.0.0.3] } }, remove: a3, expect: refuse MemberIsLive }
