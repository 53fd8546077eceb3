# `expect` lists every finding, as code and subject, in order. `says` must appear in their text, in order.
a healthy cluster: { expect: [] }
Nodes that all have only the old master label:
  { hosts: { cp1: { roles: [master] }, cp2: { roles: [master] }, cp3: { roles: [master] } }, expect: [] }
a member left behind:
  { members: { cp3: silent }, hosts: { cp3: null }, expect: [StaleMember a3, NoFaultTolerance control-plane], says: [etcd-guard remove-member a3] }
a machine that is rebooting:
  { members: { cp3: silent }, expect: [MemberUnhealthy a3, NoFaultTolerance control-plane] }
an unknown member with no Node is not called stale:
  { members: { cp3: unknown }, hosts: { cp3: null }, expect: [MemberUnhealthy a3, NoFaultTolerance control-plane] }
a healthy member with no Node:
  { hosts: { cp3: null }, expect: [MemberWithoutNode a3], says: [etcdguard.dev/member-id] }
a join that is seconds old:
  { members: { cp4: { name: '', learner: true, is: silent, joiningFor: 10s } }, expect: [] }
a join that failed:
  { members: { cp4: { name: '', learner: true, is: silent, joiningFor: 6m } }, expect: [StuckLearner a4], says: [etcd-guard remove-member a4] }
lost quorum points to the system's recovery:
  { system: k3s, etcd: { quorate: false }, members: { cp1: leaderless, cp2: silent, cp3: silent }, expect: [QuorumLost control-plane, MemberUnhealthy a2, MemberUnhealthy a3], says: [loses nothing, etcd-guard recover] }
an alarm that outlived its member:
  { etcd: { alarms: [{ memberId: ff, type: NOSPACE }] }, expect: [EtcdAlarm ff/NOSPACE], says: [former member ff] }
external etcd: { external: [10.9.9.9], unreachable: none, expect: [] }
a VKS Node that never got its labels or taint:
  system: cluster-api
  hosts:
    cp1: { roles: [] }
    cp2: &vks { roles: [control-plane, master], taints: [{ key: node-role.kubernetes.io/control-plane, effect: NoSchedule }] }
    cp3: *vks
  expect: [RoleDrift cp1]
  says: ['control-plane=""', 'master=""', 'control-plane:NoSchedule', etcd-guard repair cp1]
a label with the wrong value:
  { system: cluster-api, hosts: { cp1: { labels: { node-role.kubernetes.io/control-plane: 'true' } } }, expect: [RoleDrift cp1] }
an etcd-only Node has not drifted:
  { system: k3s, hosts: { cp3: { roles: [etcd] } }, expect: [] }
a Harvester Node that hangs in deletion:
  system: rke2
  members: { cp1: null }
  hosts: { cp1: { ready: false, terminatingFor: 1h, finalizers: [wrangler.cattle.io/node-remove-controller, wrangler.cattle.io/harvester-network-manager-node-controller] } }
  expect: [NodeDeletionStuck cp1, NoFaultTolerance control-plane]
  says: ["node-remove-controller (Harvester, until the Node's Machine is deleted)", promotes a worker only once]
a Pod whose member is gone gets its recovery in a safe order:
  system: statefulset
  set: { preStopRemovesMember: true, initialClusterState: new }
  members: { etcd-2: null }
  expect: [MemberMissing etcd-2, PreStopRemovesMember shop.etcd, NoFaultTolerance shop.etcd]
  says: [have quorum, OnDelete, ETCD_INITIAL_CLUSTER_STATE=existing, delete pvc data-etcd-2, delete pod etcd-2]
a Pod that is being recreated is not stale:
  { system: statefulset, members: { etcd-2: silent }, hosts: { etcd-2: null }, expect: [MemberUnhealthy a2, NoFaultTolerance shop.etcd] }
a member left behind by scaling down is:
  { system: statefulset, members: { etcd-3: silent }, expect: [StaleMember a3, NoFaultTolerance shop.etcd], says: [remove-member a3 --quorum shop.etcd] }
the only voter is never offered for removal:
  { members: { cp2: null, cp3: null }, hosts: { cp1: null, cp2: null, cp3: null }, expect: [MemberWithoutNode a1, NoFaultTolerance control-plane], says: [It is the only voter] }
a silent member on a Ready Node is waited for:
  { members: { cp3: silent }, expect: [MemberUnhealthy a3, NoFaultTolerance control-plane], says: [may be restarting, kubectl cordon cp3] }
a member that only the guard cannot reach may be behind a firewall:
  { members: { cp3: slow }, expect: [MemberUnhealthy a3, NoFaultTolerance control-plane], says: [a firewall on port 2379] }
a Node whose member was removed behind its back:
  { hosts: { cp4: {} }, lostMember: { cp4: 31s }, expect: [NodeWithoutMember cp4], says: [cp4 (10.0.0.4), Wait, kubectl delete node cp4] }
a Node whose member was removed a moment ago:
  { hosts: { cp4: {} }, lostMember: { cp4: 5s }, expect: [] }
a new Node that is waiting for its member:
  { hosts: { cp4: { age: 2m } }, expect: [] }
an old Node with an etcd role and no member:
  { hosts: { cp4: { age: 6m } }, expect: [NodeWithoutMember cp4] }
a joining member that has no Node yet:
  { members: { cp4: { joinedFor: 20s } }, expect: [] }
a joining member whose Node has no role yet:
  { members: { cp4: { joinedFor: 20s } }, hosts: { cp4: { roles: [] } }, expect: [] }
a join that never got its role:
  { members: { cp4: { joinedFor: 40s } }, hosts: { cp4: { roles: [] } }, expect: [RoleDrift cp4] }
a renamed host:
  { hosts: { cp3: { ready: false }, new3: { roles: [] } }, expect: [MemberAmbiguous a3], says: [cp3 (10.0.0.3), new3 (10.0.0.3) looks like the same machine] }
a member whose host has a new address:
  members: { cp1: { clientURLs: ['https://10.0.0.1:2379'] }, cp3: { peer: 'https://10.0.9.3:2380', clientURLs: ['https://10.0.0.3:2379'] } }
  expect: [MemberAddressChanged a3]
  says: [10.0.9.3, 10.0.0.3]
a network for peers alone:
  members: { cp1: { peer: 'https://10.0.9.1:2380', clientURLs: ['https://10.0.0.1:2379'] }, cp3: { peer: 'https://10.0.9.3:2380', clientURLs: ['https://10.0.0.3:2379'] } }
  expect: []
hosts that answer for different clusters:
  { etcd: { otherClusters: [{ clusterId: c2, url: 'https://10.0.0.2:2379' }, { clusterId: c3, url: 'https://10.0.0.3:2379' }] }, members: { cp2: null, cp3: null }, expect: [EtcdClusterSplit control-plane], says: [cp1, cp2, cp3, Stop nothing] }
a renamed and readdressed host whose member is down is offered the pin before a reset:
  { members: { cp3: silent }, hosts: { cp3: null, cp4: { age: 6m } }, expect: [StaleMember a3, NodeWithoutMember cp4, NoFaultTolerance control-plane], says: ['If cp4 hosts member a3'] }
a pin with a mistyped ID:
  { hosts: { cp3: { annotations: { etcdguard.dev/member-id: a33 } } }, expect: [MemberWithoutNode a3], says: ['Node cp3 is pinned to "a33", which is no member'] }
an external etcd with one member on a host of its own, and a control-plane Node with none:
  { external: [10.0.0.1, 10.0.0.2, 10.0.0.7], members: { cp3: null, etcd7: { clientURLs: ['https://10.0.0.7:2379'] } }, expect: [] }
a database near its quota is defragmented a member at a time, the leader last:
  members:
    cp1: { leader: true, clientURLs: ['https://10.0.0.1:2379'], vitals: &full { dbSizeBytes: 900000000, quotaBytes: 1073741824 } }
    cp2: { clientURLs: ['https://10.0.0.2:2379'], vitals: *full }
  expect: [DatabaseNearQuota control-plane]
  says: ['cp1, cp2 is over 80% of its quota of 1 GiB', 'https://10.0.0.2:2379 --cacert /etc/kubernetes/pki/etcd/ca.crt', defrag, 'https://10.0.0.1:2379']
a database near its quota is not defragmented while a voter is down:
  members: { cp1: { vitals: *full }, cp3: silent }
  expect: [MemberUnhealthy a3, DatabaseNearQuota control-plane, NoFaultTolerance control-plane]
  says: [Bring the other members back first]
  never: [defrag]
a database with room: { members: { cp1: { vitals: { dbSizeBytes: 1900000000, quotaBytes: 8589934592 } } }, expect: [] }
a quota that cannot be read is taken to be the default:
  { system: k3s, members: { cp1: { vitals: { dbSizeBytes: 1900000000 } } }, expect: [DatabaseNearQuota control-plane], says: [its own cannot be read] }
a database beyond the default quota has a larger one: { members: { cp1: { vitals: { dbSizeBytes: 3000000000 } } }, expect: [] }
a voter far behind: { members: { cp2: { vitals: { raftLag: 1001 } }, cp3: { vitals: { raftLag: 1000 } } }, expect: [MemberLagging a2] }
a learner that is catching up: { members: { cp4: { learner: true, joiningFor: 10s, vitals: { raftLag: 90000 } } }, expect: [] }
NOSPACE on several members has its steps once:
  etcd: { alarms: [{ memberId: a1, type: NOSPACE }, { memberId: a2, type: NOSPACE }] }
  members: { cp1: { leader: true, vitals: { <<: *full, revision: 77 } } }
  expect: [EtcdAlarm a1/NOSPACE, EtcdAlarm a2/NOSPACE]
  says: [kubectl exec --namespace kube-system etcd-cp1, compact --physical 77, Defragment cp2, defragment cp3, defragment cp1, alarm disarm, end this one too]
a set that was scaled from three to one is scaled back:
  system: statefulset
  set: { replicas: 1 }
  etcd: { quorate: false }
  members: { etcd-0: leaderless, etcd-1: silent, etcd-2: silent }
  hosts: { etcd-1: null, etcd-2: null }
  expect: [QuorumLost shop.etcd, StaleMember a1, StaleMember a2]
  says: [scale back to 3, kubectl scale statefulset etcd --namespace shop --replicas=3]
  never: [snapshot, remove-member]
a Pod that stays Pending is led out of a lost volume:
  system: statefulset
  members: { etcd-2: silent }
  hosts: { etcd-2: &pending { running: false, ready: false } }
  expect: [MemberUnhealthy a2, NoFaultTolerance shop.etcd]
  says: [Wait for etcd-2, remove-member a2, OnDelete, ETCD_INITIAL_CLUSTER_STATE=existing, delete pvc data-etcd-2, delete pod etcd-2]
it keeps its steps once its member is removed:
  { system: statefulset, members: { etcd-2: null }, hosts: { etcd-2: *pending }, expect: [MemberMissing etcd-2, NoFaultTolerance shop.etcd], says: [delete pvc data-etcd-2] }
a new Pod that is only starting:
  { system: statefulset, members: { etcd-2: null }, hosts: { etcd-2: { <<: *pending, age: 5s } }, expect: [NoFaultTolerance shop.etcd] }
an image that joins by itself keeps its template and its claim:
  { system: statefulset, set: { rejoins: by-itself }, members: { etcd-2: null }, expect: [MemberMissing etcd-2, NoFaultTolerance shop.etcd], says: [delete pod etcd-2], never: [set env, pvc] }
that image still needs a new claim for a lost volume:
  { system: statefulset, set: { rejoins: by-itself }, members: { etcd-2: silent }, hosts: { etcd-2: *pending }, expect: [MemberUnhealthy a2, NoFaultTolerance shop.etcd], says: [remove-member a2, delete pvc data-etcd-2], never: [set env] }
an image that we do not know may need its member added:
  { system: statefulset, set: { rejoins: null }, members: { etcd-2: null }, expect: [MemberMissing etcd-2, NoFaultTolerance shop.etcd], says: [etcdctl member add] }
k3s after a restore, where the only member has asked to leave:
  system: k3s
  members: { cp2: null, cp3: null }
  hosts: { cp1: { annotations: { etcd.k3s.cattle.io/remove: 'true' } }, cp2: null, cp3: null }
  expect: [NoFaultTolerance control-plane]
  says: [kubectl annotate node cp1 etcd.k3s.cattle.io/remove-, Add a member]
two voters and a learner:
  { members: { cp3: { learner: true, joiningFor: 20s } }, expect: [NoFaultTolerance control-plane], says: [has been promoted], never: [Add a member] }
a k3s server has moved, and only its client URL says so:
  system: k3s
  members:
    cp1: { clientURLs: ['https://10.0.0.1:2379'] }
    cp3: { clientURLs: ['https://10.0.1.3:2379'] }
  hosts: { cp3: { ready: false } }
  expect: [MemberAddressChanged a3]
  says: [has moved to 10.0.1.3, 'member update a3 --peer-urls=https://10.0.1.3:2380']
a client URL that all members share tells of no move:
  members: { cp1: &balanced { clientURLs: ['https://10.0.9.9:2379'] }, cp2: *balanced, cp3: *balanced }
  hosts: { cp3: { ready: false } }
  expect: []
a Pod has lost its data, and crash-loops while its member is listed:
  system: statefulset
  members: { etcd-2: { silentFor: 100s } }
  hosts: { etcd-2: { ready: false, restarted: true, claimAge: 90s } }
  expect: [MemberUnhealthy a2, NoFaultTolerance shop.etcd]
  says: [remove-member a2, kubectl delete pvc data-etcd-2, kubectl delete pod etcd-2]
  never: [Wait]
a member with no Node is not left with a choice that is false:
  { hosts: { cp3: null, cp4: {} }, expect: [MemberWithoutNode a3], says: [If cp4 hosts member a3, restart the kubelet] }
a member left behind is not offered for a removal that would be refused:
  members: { cp3: silent, cp4: slow }
  hosts: { cp3: null, cp4: {} }
  expect: [StaleMember a3, MemberUnhealthy a4, NoFaultTolerance control-plane]
  says: [Mend the other members first]
  never: [remove-member]
a learner that runs on a Machine goes with that Machine:
  system: cluster-api
  members: { cp4: { learner: true, joiningFor: 6m } }
  hosts: { cp4: {} }
  expect: [StuckLearner a4]
  says: [kubectl delete machines.cluster.x-k8s.io/m-cp4]
  never: [remove-member]
