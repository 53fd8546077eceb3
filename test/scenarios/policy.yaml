# `policy` is as in the config file. Every member has been healthy for an hour, unless `healthyFor` says otherwise.
a delete below the minimum: &three
  { policy: { minVoters: 3 }, hosts: { cp2: { cordoned: true } }, delete: cp2, expect: refuse BelowMinimumVoters, says: [policy.minVoters], first: Add a member }
nobody is told to drain a Node that policy would keep:
  { <<: *three, hosts: {} }
a Node that policy would let go is to be drained first:
  { policy: { minVoters: 2 }, delete: cp2, expect: refuse NodeNotCordoned }
the remove annotation below the minimum:
  { policy: { minVoters: 3 }, system: k3s, annotate: cp2, expect: refuse BelowMinimumVoters }
a removal by ID below the minimum:
  { policy: { minVoters: 3 }, remove: a2, healthy: true, expect: refuse BelowMinimumVoters }
replacement first: &four
  { policy: { minVoters: 3 }, members: { cp4: {} }, hosts: { cp4: {}, cp2: { cordoned: true } }, delete: cp2, expect: warn MemberWillBeRemoved }
a learner is no replacement yet:
  { <<: *four, members: { cp4: { learner: true } }, expect: refuse BelowMinimumVoters }
a member that is already leaving does not remain: &five
  { policy: { minVoters: 4 }, members: { cp4: {}, cp5: {} }, hosts: { cp4: {}, cp5: {}, cp2: { cordoned: true } }, reserved: { cp5: {} }, delete: cp2, expect: refuse BelowMinimumVoters }
a locked one does:
  { <<: *five, reserved: {}, locked: [cp5], expect: warn MemberWillBeRemoved }
the minimum never keeps a dead member:
  { policy: { minVoters: 3, minHealthyFor: 1d }, members: { cp2: silent }, hosts: { cp2: { ready: false } }, delete: cp2, expect: warn MemberWillBeRemoved }
nor holds up a reboot:
  { policy: { minVoters: 3 }, stop: cp2, expect: allow Allowed }
the override skips policy:
  { policy: { minVoters: 3, rules: [{ name: never, expression: 'false' }] }, hosts: { cp2: { annotations: { etcdguard.dev/override: x } } }, remove: a2, healthy: true, expect: warn MemberWillBeRemoved, says: ['Overridden: but for the override', minVoters] }
a member that has only just come back: &flapping
  { policy: { minHealthyFor: 30s }, members: { cp3: { healthyFor: 12s } }, stop: cp2, expect: refuse MemberRecovering, says: [cp3 has not been seen healthy for 30s] }
may itself be stopped:
  { <<: *flapping, stop: cp3, expect: allow Allowed, says: [] }
and counts in the end:
  { <<: *flapping, members: { cp3: { healthyFor: 30s } }, expect: allow Allowed, says: [] }
a cordon beside it is only warned of:
  { policy: { minHealthyFor: 30s }, members: { cp3: { healthyFor: 12s } }, cordon: cp2, expect: warn MemberRecovering }
unless unsafe cordons are refused:
  { policy: { minHealthyFor: 30s, refuseUnsafeCordon: true }, members: { cp3: { healthyFor: 12s } }, cordon: cp2, expect: refuse MemberRecovering }
an eviction beside it:
  { policy: { minHealthyFor: 30s }, system: statefulset, members: { etcd-2: { healthyFor: 1s } }, evict: etcd-1, expect: refuse MemberRecovering }
a rule refuses a cordon, whatever the setting: &never
  { policy: { rules: [{ name: freeze, expression: 'false', message: not today. }] }, cordon: cp2, expect: refuse PolicyDenied, says: ['the rule freeze says: not today.'] }
a rule is asked only about its operations:
  { policy: { rules: [{ name: freeze, operations: [remove], expression: 'false' }] }, stop: cp2, expect: allow Allowed }
and never about a Node with no member:
  { <<: *never, hosts: { w7: { roles: [] } }, cordon: w7, expect: allow NotAMember, says: [] }
nor about a Machine's final delete:
  { policy: { rules: [{ name: freeze, expression: 'false' }] }, system: rke2, members: { cp2: silent }, hosts: { cp2: { annotations: { cluster.x-k8s.io/owner-kind: RKE2ControlPlane } } }, delete: cp2, expect: warn MemberWillBeRemoved }
a rule that only warns:
  { policy: { rules: [{ name: soon, expression: 'false', action: warn }] }, stop: cp2, expect: warn Allowed, says: ['only as a warning, the rule soon'] }
a rule that cannot be evaluated refuses:
  { policy: { rules: [{ name: tier, expression: "true && node.labels['tier'] == 'a'" }] }, stop: cp2, expect: refuse PolicyDenied, says: ['rule tier', 'No such key: tier, at line 1, column 9'] }
so does one that takes too long:
  policy: { rules: [{ name: slow, expression: "cel.bind(s, user.username.split(''), cel.bind(l, s + s + s + s + s + s + s + s + s + s, cel.bind(m, l + l + l + l + l, m.all(a, m.all(b, m.all(c, a == c))))))" }] }
  user: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
  stop: cp2
  expect: refuse PolicyDenied
  says: ['rule slow says: it was not evaluated within']
a lock counts against a stop: &locked
  { locked: [cp3], stop: cp2, expect: refuse OperationInProgress, first: 'Wait for cp3, which admin has locked', says: [etcd-guard unlock cp3] }
and against a delete:
  { locked: [cp3], hosts: { cp2: { cordoned: true } }, delete: cp2, expect: refuse OperationInProgress }
but not against the removal of a dead member:
  { locked: [cp3], members: { cp2: silent }, hosts: { cp2: { ready: false } }, delete: cp2, expect: warn MemberWillBeRemoved }
nor against its own Node's cordon:
  { locked: [cp3], cordon: cp3, policy: { refuseUnsafeCordon: true }, expect: allow Allowed }
nobody is told to remove a locked member while it reboots:
  { locked: [cp3], members: { cp3: silent }, stop: cp2, expect: refuse QuorumAtRisk, never: [delete node] }
a cordon that its Node does not show yet counts against a cordon:
  { cordoning: [cp3], cordon: cp2, policy: { refuseUnsafeCordon: true }, expect: refuse QuorumAtRisk }
and not against a delete:
  { cordoning: [cp3], hosts: { cp2: { cordoned: true } }, delete: cp2, expect: warn MemberWillBeRemoved }
a lock whose Node has moved on without it counts no more:
  { locked: [cp3], hosts: { cp3: { resourceVersion: '2' } }, stop: cp2, expect: allow Allowed }
no snapshot is known:
  { policy: &fresh { maxSnapshotAge: 1h }, hosts: &drained { cp2: { cordoned: true } }, delete: cp2, expect: refuse SnapshotTooOld, first: etcd-guard snapshot save }
the snapshot is too old:
  { policy: *fresh, snapshotAt: '2029-12-31T22:59:00Z', hosts: *drained, delete: cp2, expect: refuse SnapshotTooOld, says: ['2029-12-31T22:59'] }
the snapshot is recent:
  { policy: *fresh, snapshotAt: '2029-12-31T23:01:00Z', hosts: *drained, delete: cp2, expect: warn MemberWillBeRemoved }
a snapshot from the future proves nothing:
  { policy: *fresh, snapshotAt: '2030-01-01T01:00:00Z', hosts: *drained, delete: cp2, expect: refuse SnapshotTooOld }
a dead member needs no snapshot:
  { policy: *fresh, members: { cp2: silent }, hosts: { cp2: { ready: false } }, delete: cp2, expect: warn MemberWillBeRemoved }
a reboot needs no snapshot: { policy: *fresh, stop: cp2, expect: allow Allowed }
the removal's own snapshot is recent enough:
  { policy: *fresh, snapshots: &own { dir: /backup }, hosts: *drained, delete: cp2, expect: warn MemberWillBeRemoved }
k3s removes the member itself, before any snapshot of ours:
  { system: k3s, policy: *fresh, snapshots: *own, hosts: *drained, delete: cp2, expect: refuse SnapshotTooOld }
retire on k3s is a removal of ours:
  { system: k3s, policy: *fresh, snapshots: *own, retire: cp2, expect: warn MemberWillBeRemoved }
