# What 0.1.0 stores of the snapshot before a removal. It writes nothing into the folder but the file itself.
file: { name: cp3.db, bytes: 675872, modified: '2026-12-30T07:05:43.140Z' }
removal:
  apiVersion: etcdguard.dev/v1alpha1
  kind: EtcdMemberRemoval
  metadata:
    creationTimestamp: '2026-12-30T07:05:42Z'
    generation: 1
    name: cp3
    resourceVersion: '241'
    uid: 26b5a332-d6f4-4e35-913e-87cdc5a9bc26
  spec:
    allowHealthy: true
    clusterId: 5b65b583e1e5f749
    intent: Requested
    memberId: e492b23a8817f997
    quorum: control-plane
  status:
    code: MemberRemoved
    conditions:
      - lastTransitionTime: '2026-12-30T07:05:43.452Z'
        message: Member e492b23a8817f997 has left etcd. The snapshot from before is cp1:/var/lib/etcd-guard/cp3.db.
        reason: MemberRemoved
        status: 'True'
        type: Complete
      - lastTransitionTime: '2026-12-30T07:05:42.000Z'
        message: Member e492b23a8817f997 has left etcd. The snapshot from before is cp1:/var/lib/etcd-guard/cp3.db.
        reason: MemberRemoved
        status: 'False'
        type: Failed
    message: Member e492b23a8817f997 has left etcd. The snapshot from before is cp1:/var/lib/etcd-guard/cp3.db.
    phase: Succeeded
    snapshot:
      bytes: 675872
      clusterId: 5b65b583e1e5f749
      host: cp1
      path: /var/lib/etcd-guard/cp3.db
      takenAt: '2026-12-30T07:05:43.044Z'
    updatedAt: '2026-12-30T07:05:43.452Z'
# Added to the status of the EtcdQuorum in v1alpha1.yaml.
quorumStatus:
  savedSnapshot:
    bytes: 675872
    clusterId: 5b65b583e1e5f749
    host: cp1
    path: /var/lib/etcd-guard/cp3.db
    takenAt: '2026-12-30T07:05:43.044Z'
