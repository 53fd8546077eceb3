# What once depended on the route that a request took.
retire of a KubeadmControlPlane's Node with etcd unreadable:
  { system: cluster-api, unreachable: down, retire: cp2, expect: refuse ManagedByClusterAPI, says: [Delete its Machine], never: [is running] }
retire of a KubeadmControlPlane's Node whose member is dead:
  { system: cluster-api, members: { cp2: silent }, retire: cp2, expect: refuse ManagedByClusterAPI, never: [is running] }
retire of a KubeadmControlPlane's Node whose member has gone:
  { system: cluster-api, members: { cp2: null }, retire: cp2, expect: refuse ManagedByClusterAPI }
retire with etcd unreadable:
  { unreachable: down, retire: cp2, expect: refuse EtcdUnreachable }
retire of a dead member:
  { members: { cp2: silent }, retire: cp2, expect: warn MemberWillBeRemoved }
retire outside a rule's window for cordons:
  { policy: { rules: [{ name: window, operations: [stop], expression: 'false' }] }, retire: cp2, expect: refuse PolicyDenied }
retire beside another cordon, where unsafe cordons are refused:
  { refuseUnsafeCordon: true, hosts: { cp3: { cordoned: true } }, retire: cp2, expect: refuse QuorumAtRisk }
retire beside another cordon, where they are not:
  { hosts: { cp3: { cordoned: true } }, retire: cp2, expect: warn MemberWillBeRemoved }
a Machine's final delete with etcd unreadable:
  { system: cluster-api, unreachable: down, delete: cp2, expect: allow ManagedByClusterAPI }

cp2 is locked, and cp3's etcd restarts while its lock waits:
  { locked: [cp2], members: { cp3: silent }, lock: cp3, expect: refuse OperationInProgress, first: Wait for cp2 }
the same for check stop:
  { locked: [cp2], members: { cp3: silent }, stop: cp3, expect: refuse OperationInProgress }
the same for a cordon:
  { refuseUnsafeCordon: true, cordoning: [cp2], members: { cp3: silent }, cordon: cp3, expect: refuse QuorumAtRisk }
the same for a StatefulSet's Pod:
  { system: statefulset, reserved: { etcd-0: { intent: Evicted } }, members: { etcd-1: silent }, hosts: { etcd-1: { nodeName: w1 } }, lock: w1, expect: refuse OperationInProgress }
a member that is down is locked when no other is:
  { members: { cp3: silent }, lock: cp3, expect: allow Allowed, claims: Lock }
it is free to remove beside a lock:
  { locked: [cp2], members: { cp3: silent }, hosts: { cp3: { ready: false } }, delete: cp3, expect: warn MemberWillBeRemoved }
a worker's lock claims nothing:
  { lock: w1, expect: allow NotAMember, claims: null }
a lock with etcd unreadable:
  { unreachable: down, lock: cp2, expect: refuse EtcdUnreachable }
a safe cordon is claimed where unsafe ones are refused:
  { refuseUnsafeCordon: true, cordon: cp2, expect: allow Allowed, claims: Cordon }
and not otherwise:
  { cordon: cp2, expect: allow Allowed, claims: null }
a cordon that a rule could not be asked about:
  { unreachable: down, policy: { rules: [{ name: window, operations: [stop], expression: 'true' }] }, cordon: cp2, expect: refuse EtcdUnreachable }
one that only a warning rule could not be asked about:
  { unreachable: down, policy: { rules: [{ name: window, operations: [stop], action: warn, expression: 'true' }] }, cordon: cp2, expect: warn EtcdUnreachable }

the removal CRD is missing: &no-crd
  { unusableCrds: [etcdmemberremovals.etcdguard.dev], hosts: { cp2: { cordoned: true } }, delete: cp2, expect: refuse CannotReserve, says: [CRD is not installed] }
which a lock does not need:
  { unusableCrds: [etcdmemberremovals.etcdguard.dev], lock: cp2, expect: allow Allowed, claims: Lock }
the EtcdQuorum CRD is too old for a delete:
  { <<: *no-crd, unusableCrds: [etcdquorums.etcdguard.dev], says: [older than this guard, deploy/chart/crds] }
and for a lock:
  { unusableCrds: [etcdquorums.etcdguard.dev], lock: cp2, expect: refuse CannotReserve }
which is nothing to a question:
  { unusableCrds: [etcdquorums.etcdguard.dev], stop: cp2, expect: allow Allowed }

a rule forbids a user's evictions, and that user scales down: &scale-rule
  system: statefulset
  policy: { rules: [{ name: no-interns, operations: [stop], expression: "user.username != 'intern'" }] }
  user: intern
  scale: 2
  expect: refuse PolicyDenied
the rule is asked about every member that would stop:
  { <<: *scale-rule, policy: { refuseUnsafeScale: false, rules: [{ name: keep-1, operations: [stop], expression: "member.name != 'etcd-1'" }] }, scale: 1 }
another user's scale-down passes it:
  { <<: *scale-rule, user: admin, expect: warn MemberRemains }
a scale-down to one while etcd-1 is down:
  { system: statefulset, policy: { refuseUnsafeScale: true }, members: { etcd-1: silent }, scale: 1, expect: refuse QuorumAtRisk, first: Wait for etcd-1, never: [remove the member etcd-2] }
a scale-down with no quorum gives the cause, and not the size:
  { system: statefulset, policy: { refuseUnsafeScale: true }, etcd: { quorate: false }, scale: 1, expect: refuse EtcdUnreachable, says: [no member serves reads], never: [': 1.'] }

a request for a removal meets the rules:
  { policy: { rules: [{ name: never, operations: [remove], expression: 'false' }] }, request: a2, expect: refuse PolicyDenied }
and only the rules:
  { policy: { minVoters: 3 }, members: { cp3: silent }, request: a2, expect: allow Allowed }
a request that the rules cannot be asked about:
  { unreachable: down, request: a2, expect: refuse EtcdUnreachable }

the delete of a Node that has most of a StatefulSet is warned of: &two-pods
  { system: statefulset, hosts: { etcd-0: { nodeName: w1 }, etcd-1: { nodeName: w1 } }, delete: w1, expect: warn QuorumAtRisk }
unless the Node has the override:
  { <<: *two-pods, node: { annotations: { etcdguard.dev/override: x } }, expect: allow Overridden }
so is its cordon:
  { system: statefulset, hosts: { etcd-0: { nodeName: w1 }, etcd-1: { nodeName: w1 } }, cordon: w1, expect: warn QuorumAtRisk }
which only a rule refuses:
  { system: statefulset, policy: { rules: [{ name: window, operations: [stop], expression: 'false' }] }, hosts: { etcd-0: { nodeName: w1 } }, cordon: w1, expect: refuse PolicyDenied }
