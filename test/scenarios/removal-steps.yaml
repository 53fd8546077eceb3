# One step of cp2's removal. `reserved.cp2` is its reservation and `record` its EtcdMemberRemoval, where they exist.
a review alone is no intent:
  { reserved: { cp2: {} }, expect: wait }
a reservation lapses when nothing happened:
  { reserved: { cp2: { age: 121s } }, expect: release }
an override ends a reservation that was never used:
  { reserved: { cp2: {} }, hosts: { cp2: { annotations: { etcdguard.dev/override: x } } }, expect: release }
a terminating Node is recorded: &deleted
  { reserved: { cp2: {} }, hosts: { cp2: { terminatingFor: 1s } }, expect: record }
a Node that is gone is recorded, however old the reservation:
  { reserved: { cp2: { age: 5m } }, hosts: { cp2: null }, expect: record }
the member is removed through the leader:
  { <<: *deleted, record: {}, members: { cp3: { leader: true } }, expect: remove via a3 }
leadership moves first, to a member that stays:
  { <<: *deleted, record: {}, members: { cp2: { leader: true }, cp4: {}, cp5: {} }, reserved: { cp2: {}, cp1: {} }, expect: move-leader to a3 }
also from a leader that answers but serves no reads:
  { <<: *deleted, record: {}, members: { cp2: { leader: true, is: leaderless } }, expect: move-leader to a1 }
it waits while another member is down:
  { <<: *deleted, record: {}, members: { cp3: silent }, expect: report Blocked QuorumAtRisk }
it is not sent again while unsafe, even once committed:
  { <<: *deleted, record: {}, members: { cp3: silent }, reserved: { cp2: { phase: Removing } }, expect: report Removing QuorumAtRisk }
it succeeds when the list no longer has the member:
  { <<: *deleted, record: {}, members: { cp2: null }, expect: end Succeeded MemberRemoved }
a list that is not current proves nothing:
  { <<: *deleted, record: {}, members: { cp2: null }, etcd: { quorate: false }, expect: report Blocked QuorumLost }
another cluster:
  { <<: *deleted, record: {}, etcd: { clusterId: c2 }, expect: end Cancelled ClusterChanged }
a record with no reservation has no authority:
  { <<: *deleted, record: {}, reserved: {}, expect: end Cancelled NoIntent }
the override cancels: &overridden
  { <<: *deleted, record: {}, hosts: { cp2: { terminatingFor: 1s, annotations: { etcdguard.dev/override: x } } }, expect: end Cancelled Overridden }
so does one on the new Node of a renamed host:
  { reserved: { cp2: {} }, record: {}, members: { cp2: silent }, hosts: { cp2: null, new2: { roles: [], annotations: { etcdguard.dev/override: x } } }, expect: end Cancelled Overridden }
but not once it is committed:
  { <<: *overridden, reserved: { cp2: { phase: Removing } }, expect: remove via a1 }
the Node registered again with its member healthy:
  { reserved: { cp2: {} }, record: {}, hosts: { cp2: { uid: new } }, expect: end Cancelled NodeReturned }
the Node registered again beside its silent member:
  { reserved: { cp2: {} }, record: {}, hosts: { cp2: { uid: new } }, members: { cp2: silent }, expect: remove via a1 }
the dead machine answers:
  { <<: *deleted, record: {}, reserved: { cp2: { onlyIfSilent: true } }, expect: end Cancelled MemberIsLive }
the dead machine cannot be told from a live one:
  { <<: *deleted, record: {}, reserved: { cp2: { onlyIfSilent: true } }, members: { cp2: unknown }, expect: report Blocked MemberIsLive }
old intent from a snapshot is not replayed against a healthy member:
  { <<: *deleted, record: {}, reserved: { cp2: { age: 11m } }, expect: end Cancelled IntentExpired }
nor if it was committed, though a last call gets time to land:
  { <<: *deleted, record: {}, reserved: { cp2: { age: 11m, phase: Removing } }, expect: report Removing IntentExpired }
after which it is cancelled:
  { <<: *deleted, record: {}, reserved: { cp2: { age: 13m, phase: Removing } }, expect: end Cancelled IntentExpired }
old intent still holds for a silent member:
  { <<: *deleted, record: {}, reserved: { cp2: { age: 2h } }, members: { cp2: silent }, expect: remove via a1 }
k3s gets its grace period:
  { <<: *deleted, system: k3s, record: { age: 29s }, expect: report Pending AwaitingDistribution }
and then the companion steps in:
  { <<: *deleted, system: k3s, record: { age: 31s }, expect: remove via a1 }
a remove annotation that was taken back:
  { system: k3s, reserved: { cp2: { intent: RemoveAnnotation } }, record: { intent: RemoveAnnotation }, expect: end Cancelled Withdrawn }
a request is reserved once the remove rule passes:
  { record: { intent: Requested }, expect: reserve }
a request for a silent member does not touch a healthy one:
  { record: { intent: Requested, allowHealthy: false }, expect: end Cancelled MemberIsLive }
a request whose record was deleted is withdrawn:
  { reserved: { cp2: { intent: Requested } }, expect: release }
warn mode removes nothing:
  { record: { intent: Requested }, mode: warn, expect: end Cancelled WarnMode }
a reservation that a slow clock dated does not lapse early:
  { reserved: { cp2: { age: 5m } }, watchedFor: 10s, expect: wait }
a reservation that a fast clock dated lapses all the same:
  { reserved: { cp2: { age: 0s } }, watchedFor: 121s, expect: release }
a waiting removal whose record was deleted is withdrawn:
  { <<: *deleted, reserved: { cp2: { recorded: true } }, expect: withdraw }
one that has begun is recorded again:
  { <<: *deleted, reserved: { cp2: { recorded: true, phase: Removing } }, expect: record }
a request with a mistyped ID:
  { record: { intent: Requested, memberId: ff }, expect: end Cancelled NoSuchMember }
a request that waited, and whose member someone else removed:
  { record: { intent: Requested }, status: { phase: Blocked, code: QuorumAtRisk }, members: { cp2: null }, expect: end Succeeded MemberRemoved }
a second request for one member takes no second reservation:
  { record: { intent: Requested }, reserved: { other2: { intent: Requested } }, expect: wait }
a running member is kept once its machine is in doubt:
  { reserved: { cp2: {} }, record: {}, hosts: { cp2: { terminatingFor: 1s, ready: false }, new2: { roles: [] } }, expect: report Blocked MemberAmbiguous }
a restore with the same IDs ends a delete's intent: &restored
  <<: *deleted
  record: {}
  reserved: { cp2: { position: { raftIndex: 254, revision: 200 } } }
  members: { cp1: &after { at: { raftIndex: 8, revision: 200 } }, cp2: *after, cp3: *after }
  expect: end Cancelled EtcdRestored
even if the member is down:
  { <<: *restored, members: { cp1: *after, cp2: silent, cp3: *after } }
even if the removal had begun:
  { <<: *restored, reserved: { cp2: { phase: Removing, position: { raftIndex: 254, revision: 200 } } } }
even once the raft index has caught up:
  { <<: *restored, members: { cp1: &later { at: { raftIndex: 5008, revision: 5200 } }, cp2: *later, cp3: *later } }
it ends a request too:
  { <<: *restored, reserved: {}, record: { intent: Requested, position: { raftIndex: 254, revision: 200 } } }
and one that has no position, by the position in the EtcdQuorum:
  { <<: *restored, reserved: { cp2: {} }, reported: { raftIndex: 254, revision: 200 } }
but not one that was made after the restore:
  { <<: *restored, reserved: { cp2: { position: { raftIndex: 8, revision: 200 } } }, reported: { raftIndex: 254, revision: 200 }, expect: remove via a1 }
followers that lag are no restore:
  { <<: *restored, members: { cp1: { at: { raftIndex: 260, revision: 206 } }, cp2: *after, cp3: *after }, expect: remove via a1 }
one follower alone cannot tell a restore:
  { <<: *restored, members: { cp1: *after, cp2: slow, cp3: slow }, expect: report Blocked EtcdRestored }
a copy of a record is no request:
  { record: { intent: Requested, origin: copy }, expect: end Cancelled CopiedRecord }
not for a dead member either:
  { record: { intent: Requested, origin: copy }, members: { cp2: silent }, expect: end Cancelled CopiedRecord }
a running member is kept if its Node vanished unseen: &vanished
  { reserved: { cp2: {} }, record: {}, hosts: { cp2: null }, expect: end Cancelled NodeVanished }
one that may be running waits:
  { <<: *vanished, members: { cp2: slow }, expect: report Blocked NodeVanished }
a dead one's removal still finishes:
  { <<: *vanished, members: { cp2: silent }, expect: remove via a1 }
so does that of a Node which a guard saw go with no override:
  { <<: *vanished, reserved: { cp2: { releaseSeen: true } }, expect: remove via a1 }
but not in a process that started later, since the request that was seen may have failed:
  { <<: *vanished, reserved: { cp2: { releaseSeen: true } }, goneBeforeStart: true, expect: end Cancelled NodeVanished }
nor if the watch saw that Node go with an override that no request showed:
  { <<: *vanished, reserved: { cp2: { releaseSeen: true } }, wentWithOverride: true, expect: end Cancelled Overridden }
a removal that had begun goes on:
  { <<: *vanished, reserved: { cp2: { phase: Removing } }, expect: remove via a1 }
