# A Pod's direct delete, a rollout, scaling to zero, and members that are not named after their Pods.
a delete that etcd can spare claims its member:
  { system: statefulset, deletePod: etcd-2, expect: allow MemberWillStop, claims: Evicted }
a delete with another member down:
  { system: statefulset, members: &down { etcd-0: silent }, deletePod: etcd-2, expect: refuse QuorumAtRisk, first: Wait for etcd-0 }
the same, where that is only warned of:
  { system: statefulset, policy: &lax { refuseUnsafePodDelete: false }, members: *down, deletePod: etcd-2, expect: warn QuorumAtRisk }
a safe delete claims nothing where unsafe ones are only warned of:
  { system: statefulset, policy: *lax, deletePod: etcd-2, expect: allow MemberWillStop, claims: null }
a delete while another Pod is being evicted:
  { system: statefulset, reserved: &evicted { etcd-0: { intent: Evicted } }, deletePod: etcd-2, expect: refuse OperationInProgress, says: [restarting (stopped by admin 1s ago)] }
a delete as soon as the last Pod is back, before its claim is released:
  { system: statefulset, reserved: *evicted, hosts: { etcd-0: { uid: new } }, deletePod: etcd-2, expect: allow MemberWillStop, claims: Evicted }
a delete against a rule:
  { system: statefulset, policy: { rules: [{ name: no, operations: [stop], expression: 'false' }] }, deletePod: etcd-2, expect: refuse PolicyDenied }
a delete while the guard is at fault: { system: statefulset, fault: timeout, deletePod: etcd-2, expect: refuse CannotDecide }
a member whose Pod is not Ready does not count:
  { system: statefulset, hosts: { etcd-0: &unready { ready: false, unready: true } }, evict: etcd-2, expect: refuse QuorumAtRisk, first: Wait until Pod etcd-0 is Ready }
Pods with a broken readiness probe can be replaced:
  { system: statefulset, hosts: { etcd-0: *unready, etcd-1: *unready, etcd-2: *unready }, deletePod: etcd-2, expect: allow MemberWillStop, claims: Evicted }
the Pod of a member that is down can be deleted: { system: statefulset, members: *down, deletePod: etcd-0, expect: allow MemberSilent }
any Pod can be deleted once quorum is lost:
  { system: statefulset, etcd: { quorate: false }, members: { etcd-0: silent, etcd-1: silent, etcd-2: leaderless }, deletePod: etcd-2, expect: warn QuorumLost }
a Pod that is not Ready can be deleted when etcd answers nobody and most are not:
  { system: statefulset, unreachable: no answer, etcd: { noAnswer: true }, hosts: { etcd-0: *unready, etcd-1: *unready }, deletePod: etcd-1, expect: warn QuorumLost }
but not when a member turns the guard away, and so is running:
  { system: statefulset, unreachable: not trusted, hosts: { etcd-0: *unready, etcd-1: *unready }, deletePod: etcd-1, expect: refuse EtcdUnreachable }
unless no Pod is Ready, as when their certificates have expired:
  { system: statefulset, unreachable: not trusted, hosts: { etcd-0: *unready, etcd-1: *unready, etcd-2: *unready }, deletePod: etcd-1, expect: warn QuorumLost }
a member with no leader does not prove that the two which the guard cannot reach have none:
  system: statefulset
  etcd: { quorate: false }
  members: { etcd-0: &hidden { is: silent, heardByLeader: null }, etcd-1: *hidden, etcd-2: leaderless }
  deletePod: etcd-1
  expect: refuse QuorumAtRisk
but a Pod that is still Ready may be serving:
  { system: statefulset, unreachable: no answer, hosts: { etcd-0: *unready, etcd-1: *unready }, deletePod: etcd-2, expect: refuse EtcdUnreachable }
unless the others have stopped:
  { system: statefulset, unreachable: no answer, hosts: { etcd-0: &looping { ready: false, crashLooping: true }, etcd-1: *looping }, deletePod: etcd-2, expect: warn QuorumLost }
an etcd that cannot be read is not taken for small while it has three Pods:
  { system: statefulset, unreachable: no answer, set: { replicas: 2 }, evict: etcd-1, expect: refuse EtcdUnreachable }
nor if it had three voters when it was last read:
  { system: statefulset, unreachable: no answer, set: { replicas: 2 }, lastVoters: 3, hosts: { etcd-2: null }, evict: etcd-1, expect: refuse EtcdUnreachable }
an etcd that is only hidden from the guard has not lost quorum:
  { system: statefulset, unreachable: no answer, deletePod: etcd-2, expect: refuse EtcdUnreachable }
a Pod that does not run can be deleted though etcd is hidden:
  { system: statefulset, unreachable: no answer, hosts: { etcd-2: { running: false, ready: false } }, deletePod: etcd-2, expect: allow MemberSilent }
the controller's delete finishes a scale-down: { system: statefulset, set: { replicas: 0 }, deletePod: etcd-2, expect: allow AlreadyDeleting }
after a scale to two, three voters still count:
  { system: statefulset, set: { replicas: 2 }, evict: etcd-0, expect: refuse QuorumAtRisk }
an eviction while a scale-down is being admitted:
  { system: statefulset, reserved: { etcd-2: { intent: ScaleDown, generation: 1 } }, evict: etcd-0, expect: refuse OperationInProgress }
the only voter can be stopped:
  { system: statefulset, members: { etcd-1: null, etcd-2: null }, deletePod: etcd-0, expect: warn NoFaultTolerance }
a Pod whose data is on an emptyDir:
  { system: statefulset, set: { losesDataWithPod: true }, evict: etcd-1, expect: warn MemberLosesData, claims: Evicted }
a Pod whose claim has been deleted:
  { system: statefulset, hosts: { etcd-1: { terminatingClaim: data-etcd-1 } }, deletePod: etcd-1, expect: warn MemberLosesData, claims: Evicted, says: [data-etcd-1] }
a rollout that will go through: { system: statefulset, rollout: true, expect: allow Allowed }
a rollout that will wait says why:
  { system: statefulset, members: *down, rollout: true, expect: warn QuorumAtRisk, says: ['the rollout will wait: without etcd-2'], first: Wait for etcd-0 }
a rollout while etcd cannot be read: { system: statefulset, unreachable: down, rollout: true, expect: warn EtcdUnreachable }
scaling to zero with a hook that removes members:
  { system: statefulset, set: { preStopRemovesMember: true }, scale: 0, expect: refuse QuorumAtRisk, first: turn off the preStop hook }
scaling to zero where that deletes the claims:
  { system: statefulset, set: &deletes { scalingDeletesClaims: true }, scale: 0, expect: refuse QuorumAtRisk, first: whenScaled to Retain }
scaling to two where that deletes a running member's claim:
  { system: statefulset, set: *deletes, scale: 2, expect: refuse MemberIsLive, first: remove-member a2 }
scaling with the override on the StatefulSet: { system: statefulset, set: &override { override: migration }, scale: 1, expect: warn Overridden, says: [migration] }
a claim's delete with the override on the StatefulSet: { system: statefulset, set: *override, deleteClaim: data-etcd-1, expect: warn Overridden }
the override on the StatefulSet is not for its Pods:
  { system: statefulset, set: *override, members: *down, evict: etcd-2, expect: refuse QuorumAtRisk }
members with a prefix, whose peer URLs name their Pods:
  system: statefulset
  members:
    etcd-0: { name: one, peer: 'http://etcd-0.peers.shop.svc.corp.example:2380' }
    etcd-1: { name: main-etcd-1 }
    etcd-2: { name: main-etcd-2 }
  evict: etcd-0
  expect: allow MemberWillStop
the claim of a member with a prefix:
  { system: statefulset, members: { etcd-1: { name: main-etcd-1 } }, deleteClaim: data-etcd-1, expect: refuse MemberIsLive }
one that has never been read holds up no eviction: { system: statefulset, unguarded: true, unreachable: tls, evict: etcd-1, expect: warn NotGuarded }
one that has never been read holds up no delete: { system: statefulset, unguarded: true, unreachable: tls, deletePod: etcd-1, expect: warn NotGuarded }
one that has never been read holds up no scale-down: { system: statefulset, unguarded: true, unreachable: tls, scale: 1, expect: warn NotGuarded }
one that has never been read keeps no claim: { system: statefulset, unguarded: true, unreachable: tls, deleteClaim: data-etcd-1, expect: warn NotGuarded }
one that has never been read holds up no lock:
  { system: statefulset, unguarded: true, unreachable: tls, hosts: { etcd-0: { nodeName: w1 } }, lock: w1, expect: warn NotGuarded }
