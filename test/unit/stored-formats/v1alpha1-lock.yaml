# After `etcd-guard lock cp2 --ttl 2h --reason "kernel update"`, as release 994733c stores it.
quorum:
  apiVersion: etcdguard.dev/v1alpha1
  kind: EtcdQuorum
  metadata:
    creationTimestamp: '2026-12-30T07:03:54Z'
    generation: 1
    name: control-plane
    resourceVersion: '237'
    uid: 98490626-b0a5-4d81-b146-41a603160d3d
  status:
    alarms: []
    clusterId: 74619f1d97c395c8
    conditions:
      - lastTransitionTime: '2026-12-30T07:03:55.601Z'
        message: 3 of 3 voters are healthy.
        reason: Healthy
        status: 'True'
        type: Ready
      - lastTransitionTime: '2026-12-30T07:03:55.601Z'
        message: 3 of 3 voters are healthy.
        reason: ServesReads
        status: 'True'
        type: Quorate
    failuresToSpare: 1
    findings: []
    healthyVoters: 3
    heartbeat:
      at: '2026-12-30T07:03:58.901Z'
      holder: cp1/0.0.0.0:8443
      intervalSeconds: 60
      mode: enforce
      namespace: etcd-guard
    leader: cp1
    members:
      - clientURLs:
          - https://10.0.0.1:2379
        contact: full
        dbSizeBytes: 819200
        dbSizeInUseBytes: 552960
        evidence: name
        health: healthy
        healthySince: '2026-12-30T07:03:55.382Z'
        host: cp1
        id: d9cb82d2e173c2cb
        latencyMs: 19
        leader: true
        learner: false
        match: one
        name: cp1
        peerURLs:
          - https://10.0.0.1:2380
        quotaBytes: 2147483648
        raftIndex: 246
        raftLag: 0
        revision: 236
        version: 3.5.16
      - clientURLs:
          - https://10.0.0.2:2379
        contact: full
        dbSizeBytes: 778240
        dbSizeInUseBytes: 696320
        evidence: name
        health: healthy
        healthySince: '2026-12-30T07:03:55.382Z'
        host: cp2
        id: a6bb47d80a481291
        latencyMs: 20
        leader: false
        learner: false
        leaving: locked
        match: one
        name: cp2
        peerURLs:
          - https://10.0.0.2:2380
        quotaBytes: 2147483648
        raftIndex: 246
        raftLag: 0
        revision: 236
        version: 3.5.16
      - clientURLs:
          - https://10.0.0.3:2379
        contact: full
        dbSizeBytes: 827392
        dbSizeInUseBytes: 692224
        evidence: name
        health: healthy
        healthySince: '2026-12-30T07:03:55.382Z'
        host: cp3
        id: 91d2fc1f816553d8
        latencyMs: 10
        leader: false
        learner: false
        match: one
        name: cp3
        peerURLs:
          - https://10.0.0.3:2380
        quotaBytes: 2147483648
        raftIndex: 246
        raftLag: 0
        revision: 236
        version: 3.5.16
    quorate: true
    reachable: true
    reservations:
      - clusterId: 74619f1d97c395c8
        intent: Evicted
        memberId: a6bb47d80a481291
        memberName: cp2
        name: lock-475f4bd9-7200s-a6bb47d80a481291
        object:
          kind: NodeLock
          name: cp2
          uid: 004fdc17-f971-425c-b429-7305416f707a@227
        onlyIfSilent: false
        phase: Reserved
        reservedAt: '2026-12-30T07:03:58.712Z'
        user: kubernetes-admin
    staleAfter: '2026-12-30T07:06:01.901Z'
    state: Healthy
    system: kubeadm
    topology: Stacked
    voters: 3
node:
  kind: Node
  apiVersion: v1
  metadata:
    name: cp2
    uid: 004fdc17-f971-425c-b429-7305416f707a
    resourceVersion: '235'
    creationTimestamp: '2026-12-30T07:03:49Z'
    labels:
      etcdguard.dev/member: 'true'
      kubernetes.io/hostname: cp2
      kubernetes.io/os: linux
      node-role.kubernetes.io/control-plane: ''
    annotations:
      etcdguard.dev/lock: 475f4bd9 7200s kernel update
      kubeadm.alpha.kubernetes.io/cri-socket: unix:///var/run/containerd/containerd.sock
    finalizers:
      - etcdguard.dev/member-removal
  spec:
    taints:
      - key: node-role.kubernetes.io/control-plane
        effect: NoSchedule
  status:
    conditions:
      - type: Ready
        status: 'True'
        lastHeartbeatTime: '2026-12-30T07:03:49Z'
        lastTransitionTime: '2026-12-30T07:03:49Z'
        reason: KubeletReady
    addresses:
      - type: InternalIP
        address: 10.0.0.2
