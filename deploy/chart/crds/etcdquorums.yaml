apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdquorums.etcdguard.dev
spec:
  group: etcdguard.dev
  scope: Cluster
  names:
    kind: EtcdQuorum
    plural: etcdquorums
    singular: etcdquorum
    categories: [etcd-guard]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: System, type: string, jsonPath: .status.system }
        - { name: Voters, type: integer, jsonPath: .status.voters }
        - { name: Healthy, type: integer, jsonPath: .status.healthyVoters }
        - { name: Spare, type: integer, jsonPath: .status.failuresToSpare }
        - { name: Leader, type: string, jsonPath: .status.leader }
        - { name: State, type: string, jsonPath: .status.state }
        - { name: Heartbeat, type: date, jsonPath: .status.heartbeat.at }
        - { name: Cluster ID, type: string, jsonPath: .status.clusterId, priority: 1 }
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Stale After, type: string, jsonPath: .status.staleAfter, priority: 1 }
      schema:
        openAPIV3Schema:
          description: EtcdQuorum is the health of one guarded etcd, and the members that were admitted to leave it. Its name is control-plane, or NAMESPACE.NAME of a StatefulSet. The guard and its CLI write it. Do not edit it.
          type: object
          properties:
            status:
              description: What the guard last saw.
              type: object
              properties:
                conditions:
                  description: Ready is True while there is no finding, and Quorate while etcd serves. Both are Unknown when the guard cannot see etcd or has been stopped. They hold only until staleAfter.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: { type: string, description: The condition's name. }
                      status: { type: string, description: 'True, False or Unknown.' }
                      reason: { type: string, description: A code for why it has this status. }
                      message: { type: string, description: A sentence on why it has this status. }
                      lastTransitionTime: { type: string, format: date-time, description: When its status last changed. }
                staleAfter: { type: string, format: date-time, description: 'Once this time has passed, the guard has missed two heartbeats, and nothing here can be trusted.' }
                system: { type: string, description: 'What runs this etcd: kubeadm, kubespray, k3s, rke2, cluster-api or statefulset.' }
                topology: { type: string, description: 'Stacked when the members run on this cluster''s Nodes or Pods. Otherwise External, Absent or Unguarded.' }
                state: { type: string, description: 'Healthy, NoStackedEtcd, NotGuarded, or the code of the gravest finding.' }
                reachable: { type: boolean, description: Whether the member list can be read. }
                cause: { type: string, description: Why the member list cannot be read. }
                quorate: { type: boolean, description: Whether any member serves linearizable reads. }
                diagnosis: { type: string, description: 'Why etcd cannot be read or takes no writes, such as NoQuorum.' }
                clusterId: { type: string, description: 'etcd''s cluster ID, in lower-case hex.' }
                voters: { type: integer, description: How many members vote. Learners do not. }
                healthyVoters: { type: integer, description: How many voters serve linearizable reads. }
                failuresToSpare: { type: integer, description: 'How many more voters can fail before quorum is lost, once those that are drained, locked or leaving have stopped.' }
                survivesZoneLoss: { type: boolean, description: Whether quorum outlasts the loss of any one zone. Absent if a zone is not known. }
                criticalZones: { type: array, items: { type: string }, description: The zones whose loss ends quorum. }
                leader: { type: string, description: The name of etcd's leader. }
                members:
                  description: etcd's members, each beside its Node or Pod.
                  type: array
                  items:
                    type: object
                    properties:
                      id: { type: string, description: 'The member ID, in lower-case hex.' }
                      name: { type: string, description: The member's name. Empty until it has started. }
                      peerURLs: { type: array, items: { type: string }, description: Where the other members reach it. }
                      clientURLs: { type: array, items: { type: string }, description: Where clients reach it. }
                      learner: { type: boolean, description: 'Whether it is a learner, which does not vote.' }
                      leader: { type: boolean, description: Whether it is etcd's leader. }
                      health: { type: string, description: 'healthy, unknown, or silent for a member that is down.' }
                      diagnosis: { type: string, description: 'Why it is not a healthy voter, such as Restarting or Firewalled.' }
                      contact: { type: string, description: 'How far the probe got: full, partial, fault or none.' }
                      detail: { type: string, description: Why it is not healthy. }
                      heardByLeader: { type: boolean, description: 'It did not answer, and the leader is receiving from it.' }
                      peerPortAnswers: { type: boolean, description: 'It did not answer, and its peer port finished a handshake.' }
                      since: { type: string, format: date-time, description: When its health last changed. Absent while it is healthy. }
                      healthySince: { type: string, format: date-time, description: Since when it has been seen healthy without a break. }
                      joiningSince: { type: string, format: date-time, description: 'Since when it has been a learner, or has not started.' }
                      joinedAt: { type: string, format: date-time, description: When its join last advanced. }
                      match: { type: string, description: 'How many Nodes or Pods fit it: one, none or ambiguous.' }
                      host: { type: string, description: Its Node or Pod. }
                      node: { type: string, description: The Node that its Pod is on. }
                      zone: { type: string, description: Its Node's zone. }
                      evidence: { type: string, description: 'What it was matched by: member-id, distribution-annotation, name, similar-name or peer-address.' }
                      leaving: { type: string, description: 'Why it no longer counts toward quorum, such as a removal or a lock.' }
                      lostHost: { type: boolean, description: 'Whether it has had a Node or Pod, and has none now.' }
                      overridden: { type: boolean, description: Whether its Node or Pod has the override annotation. }
                      version: { type: string, description: 'Its etcd version. Like its sizes, indexes and latency, this is as of the heartbeat.' }
                      dbSizeBytes: { type: integer, description: The size of its database file. }
                      dbSizeInUseBytes: { type: integer, description: What defragmenting would leave of it. }
                      quotaBytes: { type: integer, description: The size at which etcd stops taking writes. }
                      revision: { type: integer, description: The revision of its key space. }
                      raftIndex: { type: integer, description: The last entry that it knows to be committed. }
                      raftLag: { type: integer, description: How many committed entries it has yet to apply. }
                      latencyMs: { type: integer, description: How long its Status call took. }
                maintenance:
                  description: The members whose hosts are cordoned, drained or locked.
                  type: array
                  items:
                    type: object
                    properties:
                      node: { type: string, description: The Node. }
                      memberId: { type: string, description: The member on it. }
                      state: { type: string, description: 'cordoned, drained or locked.' }
                      user: { type: string, description: Who did it. Absent where no guard saw the request. }
                      since: { type: string, format: date-time, description: When it was done. }
                cordons:
                  description: The guard's notes of who cordoned a member's Node.
                  type: array
                  items:
                    type: object
                    properties:
                      uid: { type: string, description: The Node's UID. }
                      nodeVersion: { type: string, description: The version of the Node that was cordoned. }
                      user: { type: string, description: Who asked. }
                      at: { type: string, format: date-time, description: When it was admitted. }
                gated:
                  description: The Nodes that have had a gate Pod. One that is cordoned and has lost its gate has been drained.
                  type: object
                  properties:
                    template: { type: string, description: The UID of the PodTemplate that the gates were made from. }
                    nodes: { type: array, items: { type: string }, description: The Nodes' UIDs. }
                alarms:
                  description: The alarms that etcd has raised.
                  type: array
                  items:
                    type: object
                    properties:
                      memberId: { type: string, description: The member that raised it. }
                      type: { type: string, description: NOSPACE or CORRUPT. }
                otherClusters:
                  description: Endpoints on etcd's hosts that answer for another cluster.
                  type: array
                  items:
                    type: object
                    properties:
                      clusterId: { type: string, description: That cluster's ID. }
                      url: { type: string, description: The endpoint. }
                certificates:
                  description: The certificates of etcd and its clients that could be read.
                  type: array
                  items:
                    type: object
                    properties:
                      kind: { type: string, description: 'ca, server, peer or client.' }
                      holder: { type: string, description: 'The member that presents it, or the file or Secret that has it.' }
                      notAfter: { type: string, format: date-time, description: When it expires. }
                lastSnapshot:
                  description: The newest snapshot that is known, whoever took it.
                  type: object
                  properties:
                    takenAt: { type: string, format: date-time, description: When it was taken. }
                    source: { type: string, description: Where the guard learned of it. }
                savedSnapshot:
                  description: The last snapshot that the guard or its CLI took.
                  type: object
                  properties:
                    clusterId: { type: string, description: The etcd cluster that it is of. }
                    takenAt: { type: string, format: date-time, description: When it was begun. }
                    host: { type: string, description: The machine whose disk it is on. }
                    path: { type: string, description: Its file on that machine. }
                    bytes: { type: integer, description: Its size. }
                findings:
                  description: What needs attention, the gravest first.
                  type: array
                  items:
                    type: object
                    properties:
                      code: { type: string, description: 'The kind of finding, such as StaleMember.' }
                      subject: { type: string, description: 'The member, Node or Pod that it is about.' }
                      message: { type: string, description: What is wrong. }
                      fix:
                        description: What to do, in order.
                        type: array
                        items:
                          type: object
                          properties:
                            text: { type: string, description: The step in words. }
                            command: { type: string, description: 'The command to type, if there is one.' }
                reservations:
                  description: Members that were admitted to leave, or whose Node is locked, drained or being cordoned. Every change is a compare-and-swap.
                  type: array
                  items:
                    type: object
                    required: [name, intent, clusterId, memberId, object, reservedAt, phase]
                    properties:
                      name: { type: string, description: 'The reservation''s name, which is also that of its EtcdMemberRemoval.' }
                      intent: { type: string, enum: [NodeDeleted, RemoveAnnotation, Requested, Evicted, ScaleDown, Lock, Drain, Cordon], description: What was admitted. }
                      clusterId: { type: string, description: The etcd cluster that it holds for. }
                      memberId: { type: string, description: The member that is leaving. }
                      memberName: { type: string, description: That member's name. }
                      object:
                        description: The object whose request was admitted.
                        type: object
                        required: [kind, name, uid]
                        properties:
                          kind: { type: string, description: Its kind. }
                          name: { type: string, description: Its name. }
                          uid: { type: string, description: Its UID. A new object of the same name does not inherit the reservation. }
                      user: { type: string, description: Who asked. }
                      reservedAt: { type: string, format: date-time, description: When it was admitted. }
                      onlyIfSilent: { type: boolean, description: It was admitted as a dead machine. }
                      phase: { type: string, enum: [Reserved, Removing], description: Removing once the call to etcd may have been sent. }
                      recorded: { type: boolean, description: Deleting its EtcdMemberRemoval withdraws it. }
                      callerOnHost: { type: boolean, description: The delete came through the API server on the member's own host. }
                      releaseSeen: { type: boolean, description: 'A guard saw the Node lose its last finalizer, and it had no override.' }
                      position:
                        description: Where etcd stood when it was admitted. An etcd that is behind this has been restored.
                        type: object
                        properties:
                          raftIndex: { type: integer, description: The last raft entry that was applied. }
                          revision: { type: integer, description: The revision of its data. }
                      nodeVersion: { type: string, description: 'For a lock or a cordon, the version of the Node that it was admitted on.' }
                      generation: { type: integer, description: 'For a scale-down, the generation of the StatefulSet that it was admitted on.' }
                      lockId: { type: string, description: 'For a lock, the ID in the Node''s annotation.' }
                      ttlSeconds: { type: integer, description: 'For a lock, how long it lasts.' }
                position:
                  description: Where etcd stood when it was last read. An etcd that is behind this has been restored.
                  type: object
                  properties:
                    clusterId: { type: string, description: The etcd cluster that it is of. }
                    raftIndex: { type: integer, description: The last raft entry that was applied. }
                    revision: { type: integer, description: The revision of its data. }
                readAs: { type: string, description: 'The UID of the StatefulSet, once its etcd has been read. From then on it is guarded.' }
                objectUID: { type: string, description: 'This object''s own UID. With another, the status is a copy and its reservations do not count.' }
                heartbeat:
                  description: Who published this report, and when. It is renewed even if nothing has changed.
                  type: object
                  properties:
                    at: { type: string, format: date-time, description: When it was last written. }
                    intervalSeconds: { type: integer, description: How often it is renewed. }
                    holder: { type: string, description: The replica that published this. }
                    namespace: { type: string, description: Where its Lease is. }
                    mode: { type: string, description: enforce or warn. }
