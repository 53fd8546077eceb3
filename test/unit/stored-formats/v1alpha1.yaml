quorum:
  apiVersion: etcdguard.dev/v1alpha1
  kind: EtcdQuorum
  metadata: { name: control-plane, uid: 7a1d, resourceVersion: '412' }
  status:
    system: kubeadm
    topology: Stacked
    state: MemberUnhealthy
    reachable: true
    quorate: true
    clusterId: cdf818194e3a8c32
    voters: 3
    healthyVoters: 2
    failuresToSpare: 0
    leader: cp1
    members:
      - id: fd422379fda50e48
        name: cp3
        peerURLs: ['https://10.0.0.3:2380']
        clientURLs: ['https://10.0.0.3:2379']
        learner: false
        leader: false
        health: silent
        contact: none
        detail: connection refused
        since: '2030-01-01T00:00:00.000Z'
        match: one
        host: cp3
        evidence: name
        leaving: reserved
    alarms: [{ memberId: fd422379fda50e48, type: NOSPACE }]
    findings:
      - code: MemberUnhealthy
        subject: fd422379fda50e48
        message: Voter fd422379fda50e48 (cp3) is silent.
        fix: [{ text: 'Bring cp3 back, or remove it', command: kubectl delete node cp3 }]
    reservations:
      - name: fd422379fda50e48-9c1eo0sx3k00
        intent: NodeDeleted
        clusterId: cdf818194e3a8c32
        memberId: fd422379fda50e48
        memberName: cp3
        object: { kind: Node, name: cp3, uid: 9c1e }
        user: kubernetes-admin
        reservedAt: '2030-01-01T00:14:00.000Z'
        onlyIfSilent: true
        phase: Removing
    heartbeat:
      {
        at: '2030-01-01T00:14:01.000Z',
        intervalSeconds: 60,
        holder: 'cp1/0.0.0.0:8443',
        namespace: etcd-guard,
        mode: enforce,
      }
removal:
  apiVersion: etcdguard.dev/v1alpha1
  kind: EtcdMemberRemoval
  metadata:
    {
      name: fd422379fda50e48-9c1eo0sx3k00,
      uid: 55ef,
      resourceVersion: '411',
      creationTimestamp: '2030-01-01T00:14:00Z',
    }
  spec:
    quorum: control-plane
    clusterId: cdf818194e3a8c32
    memberId: fd422379fda50e48
    memberName: cp3
    nodeName: cp3
    intent: NodeDeleted
    allowHealthy: false
    requestedBy: kubernetes-admin
    reason: Node cp3 was deleted
  status:
    {
      phase: Removing,
      code: RemovalStarted,
      message: Removing member fd422379fda50e48.,
      updatedAt: '2030-01-01T00:14:00.500Z',
    }
