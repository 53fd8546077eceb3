# The eviction of cp2's gate. `drained` lists the Nodes that have the turn. `retried` says whether kubectl waits or fails.
a drain that etcd can spare takes the turn:
  { hosts: &cp2 { cp2: &cordoned { cordoned: true } }, drain: cp2, expect: allow MemberWillStop, claims: Drain }
a drain with another host down waits:
  { hosts: *cp2, members: { cp3: silent }, drain: cp2, expect: refuse QuorumAtRisk, retried: true }
a drain waits for the host that has the turn:
  hosts: &both { cp2: *cordoned, cp3: *cordoned }
  drained: [cp3]
  drain: cp2
  expect: refuse OperationInProgress
  retried: true
  says: [cp3 has the turn (drained by admin), kubectl uncordon cp3]
a drain waits for a host that is uncordoned and not yet healthy:
  { hosts: *cp2, drained: [cp3], members: { cp3: unknown }, drain: cp2, expect: refuse QuorumAtRisk, says: [cp3 has the turn] }
a drain waits for a lock on another host:
  { hosts: *cp2, locked: [cp3], drain: cp2, expect: refuse OperationInProgress, says: [etcd-guard unlock cp3] }
a cordon alone holds up no drain:
  { hosts: *both, drain: cp2, expect: allow MemberWillStop }
a waiting drain does not slip through while its own member restarts:
  { hosts: *both, drained: [cp3], members: { cp2: silent }, drain: cp2, expect: refuse OperationInProgress }
of five voters, two hosts have a turn at once:
  { hosts: { <<: *both, cp4: {}, cp5: {} }, members: { cp4: {}, cp5: {} }, drained: [cp3], drain: cp2, expect: allow MemberWillStop }
a dead host is drained whoever has the turn:
  hosts: { cp2: { cordoned: true, ready: false }, cp3: *cordoned }
  members: { cp2: silent }
  drained: [cp3]
  drain: cp2
  expect: allow MemberSilent
  claims: Drain
the only voter is drained, with a warning:
  { hosts: { cp1: null, cp2: *cordoned, cp3: null }, members: { cp1: null, cp3: null }, drain: cp2, expect: warn NoFaultTolerance }
of two voters neither is drained, and the drain fails:
  hosts: &two { cp2: *cordoned, cp3: null }
  members: { cp3: null }
  drain: cp2
  expect: refuse QuorumAtRisk
  retried: false
  says: [etcd-guard retire cp2, kubectl uncordon cp2]
with two voters and a learner, the drain waits for its promotion:
  { hosts: *cp2, members: { cp3: { learner: true } }, drain: cp2, expect: refuse QuorumAtRisk, retried: true, says: [promoted] }
a Machine is drained on its way from two voters to one:
  { system: cluster-api, hosts: *two, members: { cp3: null }, drain: cp2, expect: allow MemberWillStop }
a Machine is cordoned on its way from two voters to one, where unsafe cordons are refused:
  { system: cluster-api, refuseUnsafeCordon: true, hosts: { cp3: null }, members: { cp3: null }, cordon: cp2, expect: allow Allowed }
of two Machines only one is drained:
  { system: cluster-api, hosts: { <<: *two, cp1: *cordoned }, members: { cp3: null }, drained: [cp1], drain: cp2, expect: refuse OperationInProgress }
the gate of a Node that is not cordoned stays:
  { drain: cp2, expect: refuse NodeNotCordoned, retried: false }
a drain whose cordon a rule has refused fails with that rule:
  policy: &window { rules: [{ name: window, operations: [stop], expression: 'false' }] }
  drain: cp2
  expect: refuse PolicyDenied
  retried: false
a drain outside a maintenance window fails:
  { policy: *window, hosts: *cp2, drain: cp2, expect: refuse PolicyDenied, retried: false }
the holder of a lock drains, whatever has happened since:
  { policy: *window, hosts: *cp2, locked: [cp2], members: { cp3: silent }, drain: cp2, expect: allow HoldsLock }
another user's lock is no way past a rule:
  { policy: *window, hosts: *cp2, locked: [cp2], user: intern, drain: cp2, expect: refuse PolicyDenied }
an overridden drain passes, and takes the turn:
  hosts: { cp2: { cordoned: true, annotations: { etcdguard.dev/override: x } } }
  members: { cp3: silent }
  drain: cp2
  expect: warn Overridden
  claims: Drain
a drain waits while etcd cannot be read:
  { hosts: *cp2, unreachable: down, drain: cp2, expect: refuse EtcdUnreachable, retried: true }
a drain waits while the guard is at fault:
  { hosts: *cp2, fault: timeout, drain: cp2, expect: refuse CannotDecide, retried: true }
a drain fails while the CRD is too old for its turn:
  { hosts: *cp2, unusableCrds: [etcdquorums.etcdguard.dev], drain: cp2, expect: refuse CannotReserve, retried: false }
a drained host counts against the delete of another:
  { hosts: *both, drained: [cp3], delete: cp2, expect: refuse OperationInProgress }
a drained host can be deleted:
  { hosts: *cp2, drained: [cp2], delete: cp2, expect: warn MemberWillBeRemoved }
the lock of a drained host is renewed though another drain is waiting:
  { hosts: *both, drained: [cp2], locked: [cp2], lock: cp2, expect: allow Allowed, claims: Lock }
