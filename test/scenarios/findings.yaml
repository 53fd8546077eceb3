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
  { system: k3s, etcd: { quorate: false }, members: { cp1: leaderless, cp2: silent, cp3: silent }, expect: [QuorumLost control-plane, MemberUnhealthy a2, MemberUnhealthy a3], says: [k3s server --cluster-reset] }
an alarm that outlived its member:
  { etcd: { alarms: [{ memberId: ff, type: NOSPACE }] }, expect: [EtcdAlarm ff/NOSPACE], says: [former member ff] }
external etcd: { external: true, unreachable: none, expect: [] }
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
a member that was never reached may be behind a firewall:
  { members: { cp3: { is: silent, everReached: false } }, expect: [MemberUnhealthy a3, NoFaultTolerance control-plane], says: [a firewall on port 2379] }
