# Whose delete means that the member is to go.
cp3 reboots, and an unlisted cloud controller in kube-system deletes its Node: &reboot
  { members: { cp3: { silentFor: 1m } }, hosts: { cp3: { ready: false } }, delete: cp3, user: 'system:serviceaccount:kube-system:acme-cloud-controller-manager', expect: refuse AutomatedDelete }
any ServiceAccount in kube-system is automation, even after a reboot daemon's cordon: &cordoned
  { <<: *reboot, hosts: { cp3: { ready: false, cordoned: true } }, user: 'system:serviceaccount:kube-system:tidy', says: [Use your own] }
so is a cloud controller in another namespace:
  { <<: *cordoned, user: 'system:serviceaccount:hetzner:hcloud-cloud-controller-manager' }
and one that abbreviates its name:
  { <<: *cordoned, user: 'system:serviceaccount:infra:acme-ccm' }
and a cloud provider:
  { <<: *cordoned, user: 'system:serviceaccount:infra:harvester-cloud-provider' }
and an autoscaler:
  { <<: *cordoned, user: 'system:serviceaccount:scaling:acme-cluster-autoscaler' }
and a cloud controller that has a certificate:
  { <<: *cordoned, user: k3s-cloud-controller-manager }
and kube-controller-manager:
  { <<: *cordoned, user: 'system:kube-controller-manager' }
and a kubelet:
  { <<: *cordoned, user: 'system:node:cp3' }
the setting names more, and takes none away:
  { <<: *cordoned, policy: { infrastructureControllers: [other] }, user: 'system:serviceaccount:kube-system:node-controller' }
any ServiceAccount that deletes an uncordoned Node is automation:
  { <<: *reboot, user: 'system:serviceaccount:ops:reaper', says: [without draining it, unreachable for 15m, have it drain the Node before] }
a pipeline that deletes a healthy Node is told to drain it:
  { delete: cp3, user: 'system:serviceaccount:ci:terraform', says: [is running, kubectl drain cp3], expect: refuse AutomatedDelete }
automation may delete the Node of a machine that is long dead:
  { <<: *reboot, members: { cp3: { silentFor: 15m } }, expect: warn MemberWillBeRemoved }
a pipeline that drains and then deletes removes a healthy member:
  { hosts: { cp3: { cordoned: true } }, delete: cp3, user: 'system:serviceaccount:ci:terraform', expect: warn MemberWillBeRemoved }
and a dead one:
  { <<: *cordoned, user: 'system:serviceaccount:ci:terraform', says: [], expect: warn MemberWillBeRemoved }
a person deletes a dead machine's Node with no drain:
  { <<: *reboot, user: kubernetes-admin, expect: warn MemberWillBeRemoved }
a person's initials are no cloud controller:
  { <<: *reboot, user: ccm@example.com, expect: warn MemberWillBeRemoved }
a Machine's controller in the cluster itself ends a Machine that it could not drain: &machine
  <<: *reboot
  system: rke2
  hosts: { cp3: { annotations: { cluster.x-k8s.io/owner-kind: RKE2ControlPlane, cluster.x-k8s.io/machine: m3 } } }
  user: 'system:serviceaccount:capi-system:capi-manager'
  expect: warn MemberWillBeRemoved
a cloud controller is not a Machine's controller:
  { <<: *machine, user: 'system:serviceaccount:kube-system:acme-cloud-controller-manager', expect: refuse AutomatedDelete }
nor is any other ServiceAccount:
  { <<: *machine, user: 'system:serviceaccount:ops:reaper', expect: refuse AutomatedDelete }
a firewalled member whose kubelet has stopped is not dead while its peer port answers: &firewalled
  members: { cp3: { is: silent, heardByLeader: null, portClosed: true, peerPortAnswers: true } }
  hosts: { cp3: { ready: false } }
  delete: cp3
  expect: refuse NodeNotCordoned
  says: [its peer port answers]
nor when the leader hears nothing from it:
  { <<: *firewalled, members: { cp3: { is: silent, peerPortAnswers: true } } }
a Machine's Node stays while its member's peer port answers:
  { <<: *firewalled, system: cluster-api, expect: refuse ManagedByClusterAPI }
