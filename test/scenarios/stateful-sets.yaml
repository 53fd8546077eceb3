scaling from three to one with the members still listed:
  system: statefulset
  policy: &lax { refuseUnsafeScale: false }
  scale: 1
  expect: warn QuorumAtRisk
  says: ['stops etcd-2 and etcd-1', '1 of 3 etcd voters', 'remove-member a1 --quorum shop.etcd --healthy', '--replicas=1']
  first: remove-member a2
the same, where that is refused:
  { system: statefulset, policy: &strict { refuseUnsafeScale: true }, scale: 1, expect: refuse QuorumAtRisk, says: [kubectl annotate statefulset etcd] }
the same, with the override on only one of the Pods that would go:
  { system: statefulset, hosts: { etcd-2: &overridden { annotations: { etcdguard.dev/override: x } } }, scale: 1, expect: refuse QuorumAtRisk }
the same, with the override on both:
  { system: statefulset, hosts: { etcd-1: *overridden, etcd-2: *overridden }, scale: 1, expect: warn Overridden }
scaling from three to two keeps quorum, and leaves a member behind:
  { system: statefulset, policy: *strict, scale: 2, expect: warn MemberRemains, claims: ScaleDown, first: remove-member a2 }
scaling to two while another member is down:
  { system: statefulset, policy: *strict, members: { etcd-0: silent }, scale: 2, expect: refuse QuorumAtRisk, first: Wait for etcd-0, never: [remove-member] }
scaling to two while another Pod is being evicted:
  { system: statefulset, policy: *strict, reserved: { etcd-0: { intent: Evicted } }, scale: 2, expect: refuse OperationInProgress }
scaling once the member is gone: { system: statefulset, policy: *strict, members: { etcd-2: null }, scale: 2, expect: allow Allowed }
scaling to nothing: { system: statefulset, scale: 0, expect: warn ScaledToZero, first: keep its volume claims, never: [remove-member] }
scaling while etcd cannot be read: { system: statefulset, policy: *strict, unreachable: wrong password, scale: 1, expect: refuse EtcdUnreachable }
scaling a set whose ordinals start at one:
  { system: statefulset, set: { firstOrdinal: 1 }, members: { etcd-0: null, etcd-3: {} }, hosts: { etcd-0: null, etcd-3: {} }, scale: 2, expect: warn MemberRemains, says: ['stops etcd-3,', '--replicas=2'] }
a Pod that was scaled away, and still runs, does not count for an eviction:
  { system: statefulset, set: { replicas: 3 }, members: { etcd-3: {} }, hosts: { etcd-3: {} }, evict: etcd-0, expect: refuse QuorumAtRisk }
a running member's claim: { system: statefulset, policy: *lax, deleteClaim: data-etcd-1, expect: warn MemberIsLive, first: remove-member a1 }
a running member's claim, where that is refused: { system: statefulset, policy: *strict, deleteClaim: data-etcd-1, expect: refuse MemberIsLive }
a dead member's claim: { system: statefulset, policy: *strict, members: { etcd-1: silent }, deleteClaim: data-etcd-1, expect: warn MemberRemains }
a claim that quorum needs back:
  system: statefulset
  policy: *strict
  set: { replicas: 1 }
  etcd: { quorate: false }
  members: { etcd-0: leaderless, etcd-1: silent, etcd-2: silent }
  hosts: { etcd-1: null, etcd-2: null }
  deleteClaim: data-etcd-2
  expect: refuse QuorumAtRisk
  first: scale back to 3
the claim of a Pod with no member: { system: statefulset, policy: *strict, members: { etcd-1: null }, deleteClaim: data-etcd-1, expect: allow NotAMember }
a claim of another StatefulSet whose name ends alike: { system: statefulset, policy: *strict, deleteClaim: data-other-etcd-1, expect: nothing }
a claim whose StatefulSet is gone: { system: statefulset, policy: *strict, missing: true, unreachable: gone, deleteClaim: data-etcd-1, expect: nothing }
an eviction whose hook removes the member: { system: statefulset, set: &hook { preStopRemovesMember: true }, evict: etcd-1, expect: warn PreStopRemovesMember, claims: Evicted }
the same, where hooks are refused:
  { system: statefulset, policy: &noHook { refuseEvictionWithPreStop: true }, set: *hook, evict: etcd-1, expect: refuse PreStopRemovesMember, first: removeMemberOnContainerTermination=false }
a Pod that still has the hook which its template has lost:
  { system: statefulset, policy: *noHook, hosts: { etcd-1: { preStopRemovesMember: true } }, evict: etcd-1, expect: refuse PreStopRemovesMember }
a hook on a Pod whose member is down: { system: statefulset, policy: *noHook, set: *hook, members: { etcd-1: silent }, evict: etcd-1, expect: allow MemberSilent }
