# `external` lists the addresses of the etcd endpoints in kubeadm's configuration.
an external etcd whose members are on Nodes, with one dead: &kubespray
  external: [10.0.0.1, 10.0.0.2, 10.0.0.3]
  members: { cp1: null, cp2: null, cp3: null, etcd1: {}, etcd2: {}, etcd3: silent }
  stop: cp2
  expect: refuse QuorumAtRisk
its endpoints written as host names:
  { <<: *kubespray, external: [cp1.example.org, cp2.example.org, cp3.example.org] }
its endpoint on loopback:
  { <<: *kubespray, external: [127.0.0.1] }
a control-plane Node with no member, beside a member on a host of its own:
  external: [10.0.0.1, 10.0.0.2, 10.0.0.7]
  members: { cp3: null, etcd7: { clientURLs: ['https://10.0.0.7:2379'] } }
  delete: cp3
  expect: allow NotAMember
the same, where no endpoint says that the member has a host of its own:
  external: [10.0.0.1, 10.0.0.2]
  members: { cp3: null, etcd7: { clientURLs: ['https://10.0.0.7:2379'] } }
  delete: cp3
  expect: refuse MemberAmbiguous
a worker at an external endpoint:
  { external: [10.0.0.7], unreachable: none, hosts: { w7: { roles: [] } }, stop: w7, expect: refuse NotGuarded }
which changes nothing for the other Nodes:
  { external: [10.0.0.7], unreachable: none, hosts: { w7: { roles: [] } }, stop: cp1, expect: allow NotAMember }
stopping a Node of a control plane that is not guarded:
  { unguarded: true, unreachable: none, stop: cp2, expect: refuse NotGuarded }
deleting it needs no override:
  { unguarded: true, unreachable: none, delete: cp2, expect: warn NotGuarded, never: [override] }
nor does its Machine make it safe:
  { system: cluster-api, unguarded: true, unreachable: none, delete: cp2, expect: warn NotGuarded }
a worker beside it:
  { unguarded: true, unreachable: none, hosts: { w7: { roles: [] } }, stop: w7, expect: allow NotAMember, says: [is not guarded] }
a kubeadm host is to be reset:
  { hosts: { cp2: { cordoned: true } }, delete: cp2, expect: warn MemberWillBeRemoved, first: 'Once the member is gone, run kubeadm reset on cp2' }
a dead one too, should it return:
  { members: { cp2: silent }, hosts: { cp2: { ready: false } }, delete: cp2, expect: warn MemberWillBeRemoved, first: If its machine comes back }
a k3s server is to be disabled, or it joins again:
  { system: k3s, hosts: { cp2: { cordoned: true } }, delete: cp2, expect: warn MemberWillBeRemoved, first: systemctl disable --now k3s }
RKE2 from two voters to one keeps its Node: &two
  system: rke2
  members: { cp3: null }
  hosts: { cp3: null, cp2: { annotations: { cluster.x-k8s.io/owner-kind: RKE2ControlPlane, cluster.x-k8s.io/machine: m2 } } }
  annotate: cp2
  expect: refuse QuorumAtRisk
  says: [etcd-guard remove-member a2 --healthy, policy.allowRke2TwoToOne]
  never: [retire]
or is allowed by the setting:
  { <<: *two, policy: { allowRke2TwoToOne: true }, expect: warn MemberWillBeRemoved, says: [] }
which still needs the other voter:
  { <<: *two, policy: { allowRke2TwoToOne: true }, members: { cp3: null, cp1: slow }, says: [] }
and does nothing for four voters with one down:
  { system: rke2, members: { cp4: silent }, hosts: { cp4: {} }, policy: { allowRke2TwoToOne: true }, annotate: cp2, expect: refuse QuorumAtRisk }
retire would strand an RKE2ControlPlane's Machine:
  system: rke2
  hosts: { cp2: { annotations: { cluster.x-k8s.io/owner-kind: RKE2ControlPlane, cluster.x-k8s.io/machine: m2 } } }
  retire: cp2
  expect: refuse ManagedByClusterAPI
  first: machines.cluster.x-k8s.io/m2
