# `first` is in the first step, and `never` is nowhere in the answer.
a member that is seconds into a reboot:
  { members: { cp3: { silentFor: 7s } }, hosts: { cp3: { ready: false } }, stop: cp2, expect: refuse QuorumAtRisk, first: Wait for cp3, says: ['If cp3 is gone for good, remove it:  kubectl delete node cp3'] }
a slow member is not offered for removal:
  { members: { cp3: slow }, stop: cp2, expect: refuse QuorumAtRisk, first: Leave cp3 in place, never: [delete node cp3, remove-member] }
nor is a dead one whose removal is under way:
  { members: { cp3: silent }, reserved: { cp3: {} }, stop: cp2, expect: refuse QuorumAtRisk, first: Wait until cp3 has left, never: [delete node cp3] }
nor one whose removal would be refused:
  { members: { cp1: slow, cp3: silent }, stop: cp2, expect: refuse QuorumAtRisk, never: [delete node cp3] }
stopping a machine while another is cordoned:
  { hosts: { cp3: { cordoned: true } }, stop: cp2, expect: refuse QuorumAtRisk, first: Wait for cp3, never: [Delete cp3] }
deleting a Node while another is cordoned:
  { hosts: { cp2: { cordoned: true }, cp3: { cordoned: true } }, delete: cp2, expect: warn MemberWillBeRemoved, says: [cp3 is cordoned] }
a host that has just gone off, and whose Node is still Ready:
  { members: { cp3: { silentFor: 12s } }, delete: cp3, expect: refuse NodeNotCordoned, says: [is still Ready, kubectl cordon cp3 && kubectl delete node cp3], never: [still in service, drain] }
the override on k3s:
  { system: k3s, members: { cp3: { silentFor: 20m } }, delete: cp2, expect: refuse QuorumAtRisk, says: [k3s then removes its member all the same] }
an eviction while another Pod crash-loops with no member:
  { system: statefulset, members: { etcd-2: null }, evict: etcd-1, expect: refuse QuorumAtRisk, first: Recover Pod etcd-2, never: [Add a member] }
removing a member that answers:
  { remove: a3, expect: refuse MemberIsLive, first: Check that this is the member }
two voters, and the replacement is still a learner:
  { members: { cp3: { learner: true, joiningFor: 20s } }, stop: cp2, expect: refuse QuorumAtRisk, first: has been promoted, never: [Add a member, override] }
a Pod that is joining again by itself:
  system: statefulset
  set: { rejoins: by-itself }
  members: { etcd-2: null }
  hosts: { etcd-2: { ready: false, age: 10s } }
  evict: etcd-1
  expect: refuse QuorumAtRisk
  first: Wait for Pod etcd-2
  never: [Recover Pod, override]
its member is listed, and has not started yet:
  system: statefulset
  members: { etcd-2: { name: '', is: silent, joiningFor: 5s, peer: 'https://etcd-2.etcd-headless.shop.svc:2380' } }
  hosts: { etcd-2: { ready: false, age: 10s } }
  evict: etcd-1
  expect: refuse QuorumAtRisk
  first: which is joining
  never: [Recover Pod, remove-member, override]
a reboot is waited out, and not overridden:
  { members: { cp3: { silentFor: 7s } }, hosts: { cp2: { cordoned: true }, cp3: { ready: false } }, drain: cp2, expect: refuse QuorumAtRisk, never: [override] }
a dead member on a Ready Node is removed by its ID while another host is cordoned:
  members: { cp3: { silentFor: 20m }, cp4: {} }
  hosts: { cp4: { cordoned: true } }
  stop: cp2
  expect: refuse QuorumAtRisk
  says: [etcd-guard remove-member a3]
  never: [kubectl cordon cp3]
a claim's delete offers no removal that would be refused:
  { system: statefulset, members: { etcd-2: { silentFor: 8s } }, deleteClaim: data-etcd-1, expect: refuse MemberIsLive, first: Wait for etcd-2, never: [remove-member a1] }
