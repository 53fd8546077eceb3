# `expect` has the diagnosis of each member that has one, and of `etcd`. `first` is in the first step for it.
a healthy etcd: { expect: {} }
a host that has just gone off:
  { members: { cp3: { silentFor: 20s } }, hosts: { cp3: { ready: false } }, expect: { cp3: Restarting }, first: Wait for cp3 }
a host that has been off for long:
  { members: { cp3: { silentFor: 11m } }, hosts: { cp3: { ready: false } }, expect: { cp3: HostDown }, first: Bring cp3 back }
a first look at a host that has been off for days:
  { members: { cp3: { silentFor: 1s } }, hosts: { cp3: { ready: false, notReadyFor: 72h } }, expect: { cp3: HostDown }, first: Bring cp3 back }
only etcd has stopped:
  { members: { cp3: { silentFor: 3m } }, expect: { cp3: Stopped }, first: kubectl logs etcd-cp3 }
only etcd has stopped, on k3s:
  { system: k3s, members: { cp3: { silentFor: 3m } }, expect: { cp3: Stopped }, first: journalctl --unit k3s }
a learner:
  { members: { cp4: { learner: true, joiningFor: 10s } }, hosts: { cp4: {} }, expect: { cp4: Joining }, first: has been promoted }
a learner in a set whose image joins by itself:
  { system: statefulset, members: { etcd-2: { learner: true, joiningFor: 10s } }, expect: { etcd-2: Rejoining }, first: Wait until etcd-2 }
a Pod that crash-loops on a new volume:
  system: statefulset
  members: { etcd-2: { silentFor: 1m } }
  hosts: { etcd-2: { ready: false, restarted: true, crashLooping: true, claimAge: 50s } }
  expect: { etcd-2: DataLost }
  first: etcd-guard remove-member a2 --quorum shop.etcd
a Pod that crash-loops on its old volume:
  system: statefulset
  members: { etcd-2: { silentFor: 1m } }
  hosts: { etcd-2: { ready: false, restarted: true, crashLooping: true, claimAge: 9h } }
  expect: { etcd-2: CrashLooping }
  first: --previous
a host with a new address:
  { members: { cp3: leaderless }, hosts: { cp3: { addresses: [10.0.1.3] } }, expect: { cp3: AddressChanged }, first: 'member update a3 --peer-urls=https://10.0.1.3:2380' }
a network for peers alone is no new address:
  members: { cp3: leaderless }
  hosts: { cp1: { addresses: [10.0.1.1] }, cp2: { addresses: [10.0.1.2] }, cp3: { addresses: [10.0.1.3] } }
  expect: { cp3: CutOff }
  first: peer port
an expired certificate:
  members: { cp3: { is: unknown, symptom: certificate } }
  etcd: { certificates: [{ kind: server, holder: cp3, notAfter: '2029-12-01T00:00:00Z' }] }
  expect: { cp3: CertificateExpired }
  first: renew
a certificate from another CA:
  { members: { cp3: { is: unknown, symptom: certificate, clientURLs: ['https://10.0.0.3:2379'] } }, expect: { cp3: CertificateWrong }, first: 'openssl s_client -connect 10.0.0.3:2379' }
a name that does not resolve:
  { members: { cp3: { is: unknown, symptom: no-name, clientURLs: ['https://cp3.example:2379'] } }, expect: { cp3: NameNotResolving }, first: getent hosts cp3.example }
a member that only the leader hears:
  { members: { cp3: slow }, expect: { cp3: Firewalled }, first: firewall on port 2379 }
a corrupt member:
  { members: { cp3: leaderless }, etcd: { alarms: [{ memberId: a3, type: CORRUPT }] }, expect: { cp3: Corrupt, etcd: Corrupt }, first: member remove a3 }
an error that says nothing:
  { members: { cp3: { is: unknown, detail: stream reset } }, expect: { cp3: Unknown }, first: 'The guard saw this: stream reset' }
a full etcd:
  { etcd: { alarms: [{ memberId: a1, type: NOSPACE }] }, expect: { etcd: Full } }
an etcd that wants a login:
  { system: statefulset, unreachable: no, etcd: { symptoms: [login] }, expect: { etcd: LoginNeeded }, never: [firewall, Wait] }
an etcd that rejects the guard's certificate:
  { unreachable: no, etcd: { symptoms: [certificate] }, expect: { etcd: CertificateWrong }, first: /etc/kubernetes/pki/etcd/ca.crt, never: [firewall] }
no answer, while the API server works:
  { unreachable: no, etcd: { noAnswer: true }, apiServerAnswered: true, expect: { etcd: Firewalled }, first: firewall, never: [recover] }
no answer, and no API server:
  { unreachable: no, etcd: { noAnswer: true }, expect: { etcd: NoQuorum }, first: Bring the other members back }
no answer from Ready Pods:
  { system: statefulset, unreachable: no, etcd: { noAnswer: true }, expect: { etcd: Firewalled }, first: kubectl get networkpolicies }
a StatefulSet at zero:
  { system: statefulset, set: { replicas: 0 }, unreachable: no, expect: { etcd: Stopped }, first: scaled to zero }
a member with no Node that nothing says is dead:
  members: { cp3: { is: silent, heardByLeader: null } }
  hosts: { cp3: null }
  expect: { cp3: Unknown }
  first: Leave cp3 in place
