# States rebuilt from public reports. The keys are those of findings.yaml.
'k3s-io/k3s#4210: a server has lost its database, and may not join under its old name':
  system: k3s
  members: { cp3: { silentFor: 30m } }
  hosts: { cp3: { ready: false } }
  expect: [MemberUnhealthy a3, NoFaultTolerance control-plane]
  says: [Bring cp3 back, kubectl delete node cp3]
'kubernetes/kubeadm#2997: the second member is a learner that never catches up':
  members: { cp2: { is: leaderless, learner: true, joiningFor: 10m }, cp3: null }
  hosts: { cp2: { roles: [] }, cp3: null }
  expect: [StuckLearner a2, NoFaultTolerance control-plane]
  says: [remove-member a2, 'peer port, 2380', kubectl logs etcd-cp2]
  never: [Add a member]
'kubernetes-sigs/cluster-api#13221: a Machine that never joined has left a learner':
  system: cluster-api
  members: { cp4: { name: '', learner: true, is: silent, joiningFor: 20m } }
  expect: [StuckLearner a4]
  says: [etcd-guard remove-member a4]
'etcd-io/etcd#3505: a second voter was added to the only one, and never started':
  etcd: { quorate: false }
  members: { cp1: leaderless, cp2: { name: '', is: silent, heardByLeader: null, joiningFor: 10m }, cp3: null }
  hosts: { cp2: null, cp3: null }
  expect: [QuorumLost control-plane, StuckLearner a2]
  says: ['Start the member that was added, with the peer URL https://10.0.0.2:2380', etcd-guard recover]
  never: [with their data, remove-member]
'etcd-io/etcd#10002: a voter was added again, and its etcd does not start':
  members: { cp3: { name: '', is: silent, joiningFor: 1h } }
  expect: [StuckLearner a3, NoFaultTolerance control-plane]
  says: [remove-member a3, kubectl logs etcd-cp3]
  never: [Wait]
'bitnami/charts#25234: a Pod crash-loops on the data of a member that was removed':
  system: statefulset
  members: { etcd-2: null }
  hosts: { etcd-2: { ready: false, restarted: true, crashLooping: true } }
  expect: [MemberMissing etcd-2, NoFaultTolerance shop.etcd]
  says: [kubectl delete pvc data-etcd-2, kubectl delete pod etcd-2, Recover Pod etcd-2]
  never: [Add a member]
'milvus-io/milvus#40575: four Pods of five have lost their members at once':
  system: statefulset
  set: { replicas: 5 }
  members: { etcd-1: null, etcd-2: null }
  hosts:
    etcd-1: &looping { ready: false, restarted: true, crashLooping: true }
    etcd-2: *looping
    etcd-3: *looping
    etcd-4: *looping
  expect: [MemberMissing etcd-1, MemberMissing etcd-2, MemberMissing etcd-3, MemberMissing etcd-4, NoFaultTolerance shop.etcd]
  says: [kubectl delete pod etcd-1, one at a time]
  never: [Add a member, delete pod etcd-2, etcd-0]
'rancher-archives/rke#798: a rebuilt host has founded a cluster of its own, at its old address':
  members: { cp3: { silentFor: 20m, addressTaken: true } }
  etcd: { otherClusters: [{ clusterId: c2, url: 'https://10.0.0.3:2379' }] }
  expect: [EtcdClusterSplit control-plane]
  says: ['cp3 (https://10.0.0.3:2379) for a separate cluster', move their data aside]
'k3s-io/k3s#5576: a server came back under another hostname':
  system: k3s
  hosts: { cp3: { ready: false }, renamed3: { roles: [] } }
  expect: [MemberAmbiguous a3]
  says: [If renamed3 hosts member a3]
  never: [remove-member, delete node]
'bitnami/charts#1513: the only Pod crash-loops after a restart':
  system: statefulset
  set: { replicas: 1 }
  unreachable: connection refused
  etcd: { noAnswer: true }
  hosts: { etcd-0: *looping, etcd-1: null, etcd-2: null }
  expect: [EtcdUnreachable shop.etcd]
  says: [kubectl logs etcd-0 --namespace shop --tail 100 --previous, Bring its member back]
  never: [other members]
