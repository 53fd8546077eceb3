# Steps of the rows in KINDS that no other case needs. kinds.test.ts takes each step out, and some case must then fail.
the remove annotation is claimed:
  { system: k3s, annotate: cp2, expect: warn MemberWillBeRemoved, claims: RemoveAnnotation }
the remove annotation with the override:
  { system: k3s, hosts: { cp2: &override { annotations: { etcdguard.dev/override: x } } }, annotate: cp2, expect: warn Overridden }
the remove annotation with etcd unreadable:
  { system: k3s, unreachable: down, annotate: cp2, expect: refuse EtcdUnreachable }
a lock against a rule:
  { policy: &no-stop { rules: [{ name: window, operations: [stop], expression: 'false' }] }, lock: cp2, expect: refuse PolicyDenied }
an unsafe cordon with the override:
  { refuseUnsafeCordon: true, members: { cp3: silent }, hosts: { cp2: *override }, cordon: cp2, expect: warn Overridden }
a retirement's cordon that cannot be judged:
  { fault: timeout, cordonToRetire: cp2, expect: refuse CannotDecide }
the delete of a Node with one Pod of three:
  { system: statefulset, hosts: &on-w1 { etcd-0: { nodeName: w1 } }, delete: w1, expect: allow Allowed }
the delete of a Node whose Pod's etcd cannot be read:
  { system: statefulset, hosts: *on-w1, unreachable: down, delete: w1, expect: warn EtcdUnreachable }
the cordon of such a Node:
  { system: statefulset, hosts: *on-w1, unreachable: down, policy: *no-stop, cordon: w1, expect: warn EtcdUnreachable }
its cordon with the override, when the rules cannot be asked:
  { system: statefulset, hosts: *on-w1, fault: timeout, policy: *no-stop, node: *override, cordon: w1, expect: allow Overridden }
an eviction is claimed:
  { system: statefulset, evict: etcd-0, expect: allow MemberWillStop, claims: Evicted }
the eviction of a Pod that is already going:
  { system: statefulset, hosts: &going { etcd-0: { terminatingFor: 1s } }, evict: etcd-0, expect: allow AlreadyDeleting }
the delete of a Pod that is already going:
  { system: statefulset, hosts: *going, deletePod: etcd-0, expect: allow AlreadyDeleting }
a Pod's delete that etcd can spare:
  { system: statefulset, deletePod: etcd-0, expect: allow MemberWillStop, claims: Evicted }
a Pod's delete with etcd unreadable:
  { system: statefulset, unreachable: down, deletePod: etcd-0, expect: refuse EtcdUnreachable }
a volume's delete with the override on its Pod:
  { system: statefulset, policy: &strict { refuseUnsafeScale: true }, hosts: { etcd-0: *override }, deleteClaim: data-etcd-0, expect: warn Overridden }
a volume's delete with etcd unreadable:
  { system: statefulset, policy: *strict, unreachable: down, deleteClaim: data-etcd-0, expect: refuse EtcdUnreachable }
an identity annotation is altered together with the override:
  { system: k3s, update: cp2, to: { annotations: { etcd.k3s.cattle.io/node-name: x, etcdguard.dev/override: x } }, expect: warn Overridden }
a taint is dropped with etcd unreadable: &taint
  { unreachable: down, hosts: { cp2: { taints: [{ key: node-role.kubernetes.io/control-plane, effect: NoSchedule }] } }, update: cp2, to: { taints: [] }, expect: nothing, unsaid: [EtcdUnreachable] }
finalizers are stripped with etcd unreadable:
  { unreachable: down, hosts: { cp2: { terminatingFor: 1s, finalizers: [a] } }, update: cp2, to: { finalizers: [] }, expect: nothing, unsaid: [EtcdUnreachable] }
a rule forbids dropping a taint: &ruled
  <<: *taint
  unreachable: null
  policy: { rules: [{ name: fixed, operations: [relabel], expression: 'false' }] }
  expect: warn RoleTaintRemoved,refuse PolicyDenied
  unsaid: []
which cannot be asked with etcd unreadable:
  { <<: *ruled, unreachable: down, expect: refuse EtcdUnreachable, unsaid: [EtcdUnreachable] }
unless the Node has the override:
  { <<: *ruled, unreachable: down, to: { <<: *override, taints: [] }, expect: warn Overridden, unsaid: [EtcdUnreachable] }
a join that cannot be judged:
  { fault: timeout, register: cp4, expect: allow CannotDecide }
