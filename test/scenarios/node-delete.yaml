# `delete` names the Node. The cases follow the order in which the rules apply.
the override wins over everything:
  { members: { cp3: silent }, hosts: { cp2: { annotations: { etcdguard.dev/override: "new\nrack" } } }, delete: cp2, expect: warn Overridden, says: ['"new\nrack"', will not remove its member] }
k3s ignores the override, and we say so:
  { system: k3s, hosts: { cp2: { annotations: { etcdguard.dev/override: '' } } }, delete: cp2, expect: warn Overridden, says: [k3s ignores the override] }
a terminating Node:
  { members: { cp3: silent }, hosts: { cp2: { terminatingFor: 1s } }, delete: cp2, expect: allow AlreadyDeleting }
Cluster API's Node with a healthy member:
  { system: cluster-api, hosts: { cp2: { cordoned: true } }, delete: cp2, expect: refuse ManagedByClusterAPI, says: [kubectl delete machines.cluster.x-k8s.io/m-cp2 --namespace=default] }
Cluster API's final delete while the member is still listed:
  { system: cluster-api, members: { cp2: silent }, delete: cp2, expect: allow ManagedByClusterAPI }
Cluster API's final delete while etcd cannot be read:
  { system: cluster-api, unreachable: timeout, delete: cp2, expect: allow ManagedByClusterAPI }
a Machine name with shell syntax stays one word:
  { system: cluster-api, hosts: { cp2: { annotations: { cluster.x-k8s.io/machine: "a'; reboot" } } }, delete: cp2, expect: refuse ManagedByClusterAPI, says: ["'machines.cluster.x-k8s.io/a'\\''; reboot'"] }
external etcd:
  { external: [10.9.9.9], unreachable: none, delete: cp2, expect: allow NotAMember }
k3s on sqlite:
  { system: k3s, unreachable: none, hosts: { cp1: { roles: [control-plane] }, cp2: null, cp3: null }, delete: cp1, expect: allow NotAMember }
etcd cannot be read:
  { unreachable: bad certificate, delete: cp2, expect: refuse EtcdUnreachable, says: [bad certificate] }
etcd cannot be read, and the Node has only the member label:
  { unreachable: timeout, hosts: { cp2: { roles: [], labels: { etcdguard.dev/member: 'true' } } }, delete: cp2, expect: refuse EtcdUnreachable }
etcd cannot be read, and the Node is a worker:
  { unreachable: timeout, hosts: { w7: { roles: [] } }, delete: w7, expect: allow NotAMember }
two members have the Node's name:
  { members: { cp4: { name: cp2 } }, hosts: { cp2: { cordoned: true } }, delete: cp2, expect: refuse MemberAmbiguous, says: [member-id=a2, member-id=a4] }
a Ready control-plane Node has no member while a healthy voter has no Node:
  { members: { cp2: { name: other, peer: 'https://10.9.9.9:2380' } }, delete: cp2, expect: refuse MemberAmbiguous, says: [member-id=a2] }
the same, but the Node is not Ready:
  { members: { cp2: { name: other, peer: 'https://10.9.9.9:2380' } }, hosts: { cp2: { ready: false } }, delete: cp2, expect: warn MemberAmbiguous }
the last API server among etcd-only Nodes:
  { system: k3s, hosts: { cp1: { cordoned: true }, cp2: { roles: [etcd] }, cp3: { roles: [etcd] } }, delete: cp1, expect: refuse LastControlPlane }
the last API server, which hosts no member:
  { system: rke2, hosts: { api4: { roles: [control-plane] }, cp1: { roles: [etcd] }, cp2: { roles: [etcd] }, cp3: { roles: [etcd] } }, delete: api4, expect: refuse LastControlPlane }
the other API server is already leaving:
  { system: k3s, members: { cp4: healthy, cp5: healthy }, hosts: { cp1: { cordoned: true }, cp3: { roles: [etcd] }, cp4: { roles: [etcd] }, cp5: { roles: [etcd] } }, reserved: { cp2: {} }, delete: cp1, expect: refuse LastControlPlane }
a worker:
  { hosts: { w7: { roles: [] } }, delete: w7, expect: allow NotAMember }
a dead Harvester Node whose member is already gone:
  { system: rke2, members: { cp1: null }, hosts: { cp1: { ready: false } }, delete: cp1, expect: allow NotAMember }
the only voter, beside a learner:
  { members: { cp2: { learner: true }, cp3: null }, hosts: { cp1: { cordoned: true }, cp3: null }, delete: cp1, expect: refuse LastMember }
another member is reserved:
  { hosts: { cp2: { cordoned: true } }, reserved: { cp3: {} }, delete: cp2, expect: refuse OperationInProgress, says: [Wait until cp3 has left] }
a retry is not blocked by its own reservation:
  { hosts: { cp2: { cordoned: true } }, reserved: { cp2: {} }, delete: cp2, expect: warn MemberWillBeRemoved }
another member is silent:
  members: { cp1: { leader: true }, cp3: { silentFor: 14m } }
  hosts: { cp3: { ready: false } }
  delete: cp2
  expect: refuse QuorumAtRisk
  says:
    - |-
      QuorumAtRisk: without cp2, 1 of 3 etcd voters would be healthy; 2 are needed.
      Bring cp3 back. To see how it is doing:  kubectl describe node cp3
      If cp3 is gone for good, remove it:  kubectl delete node cp3
      To delete cp2 anyway:  kubectl annotate node cp2 etcdguard.dev/override="<why>"
        cp1  a1  healthy, leader
        cp2  a2  healthy
        cp3  a3  unreachable for 14m
another member is of unknown health:
  { members: { cp3: unknown }, delete: cp2, expect: refuse QuorumAtRisk }
another member's Node is terminating with no reservation:
  { hosts: { cp3: { terminatingFor: 1s } }, delete: cp2, expect: refuse QuorumAtRisk }
another member's Node has the remove annotation:
  { system: k3s, hosts: { cp3: { annotations: { etcd.k3s.cattle.io/remove: 'TRUE' } } }, delete: cp2, expect: refuse QuorumAtRisk }
a learner does not stand in for a voter:
  { members: { cp3: silent, cp4: { learner: true } }, delete: cp2, expect: refuse QuorumAtRisk }
an unstarted voter counts, and is not healthy:
  { members: { cp4: { name: '', is: silent } }, delete: cp2, expect: refuse QuorumAtRisk, says: [2 of 4] }
two voters can only shrink in an orderly way:
  { members: { cp3: null }, hosts: { cp3: null }, delete: cp2, expect: refuse QuorumAtRisk, says: [etcd-guard retire cp2] }
a cloud controller, and a member silent for 14 minutes:
  { members: { cp2: { silentFor: 14m } }, hosts: { cp2: { ready: false } }, delete: cp2, user: cloud, expect: refuse AutomatedDelete }
a cloud controller, and a drained healthy member:
  { hosts: { cp2: { cordoned: true } }, delete: cp2, user: cloud, expect: refuse AutomatedDelete }
a cloud controller, and a member silent for 15 minutes:
  { members: { cp2: { silentFor: 15m } }, hosts: { cp2: { ready: false } }, delete: cp2, user: cloud, expect: warn MemberWillBeRemoved }
not cordoned:
  { delete: cp2, expect: refuse NodeNotCordoned, says: [kubectl drain cp2] }
not cordoned and not Ready, but its member answers:
  { hosts: { cp2: { ready: false } }, delete: cp2, expect: refuse NodeNotCordoned }
not cordoned and its member silent, but Ready:
  { members: { cp2: silent }, delete: cp2, expect: refuse NodeNotCordoned }
an unknown target is treated as a live one:
  { members: { cp2: unknown }, hosts: { cp2: { ready: false } }, delete: cp2, expect: refuse NodeNotCordoned }
a member that may be firewalled is live, so reservations count against it:
  { members: { cp2: slow }, hosts: { cp2: { cordoned: true } }, reserved: { cp3: {} }, delete: cp2, expect: refuse OperationInProgress }
drained, with three healthy voters:
  { hosts: { cp2: { cordoned: true } }, delete: cp2, expect: warn MemberWillBeRemoved, says: ['2 voters will remain, with no failure to spare'] }
drained, with five healthy voters:
  { members: { cp4: healthy, cp5: healthy }, hosts: { cp2: { cordoned: true }, cp4: {}, cp5: {} }, delete: cp2, expect: warn MemberWillBeRemoved, says: ['4 voters will remain, with 1 failure to spare'] }
a dead machine can go while another removal waits:
  { members: { cp3: silent }, hosts: { cp2: { terminatingFor: 5s }, cp3: { ready: false } }, reserved: { cp2: {} }, delete: cp3, expect: warn MemberWillBeRemoved }
a dead machine cannot go without a working quorum:
  { members: { cp2: leaderless, cp3: silent }, hosts: { cp3: { ready: false } }, delete: cp3, expect: refuse QuorumAtRisk }
a member's Node that never got its role label is guarded all the same:
  { hosts: { cp2: { roles: [] } }, delete: cp2, expect: refuse NodeNotCordoned }
the Node of a Machine that has just been destroyed:
  { system: rke2, members: { cp2: silent }, hosts: { cp2: { annotations: { cluster.x-k8s.io/owner-kind: RKE2ControlPlane } } }, delete: cp2, expect: warn MemberWillBeRemoved }
the same Node while its member runs:
  { system: rke2, hosts: { cp2: { annotations: { cluster.x-k8s.io/owner-kind: RKE2ControlPlane } } }, delete: cp2, expect: refuse NodeNotCordoned }
