# For k3s on Kubernetes 1.28 or later. Rendered from deploy/chart by `npm run manifests`: do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: etcd-guard
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# Source: etcd-guard/crds/etcdmemberremovals.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdmemberremovals.etcdguard.dev
spec:
  group: etcdguard.dev
  scope: Cluster
  names:
    kind: EtcdMemberRemoval
    plural: etcdmemberremovals
    singular: etcdmemberremoval
    categories: [etcd-guard]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Member, type: string, jsonPath: .spec.memberId }
        - { name: Node, type: string, jsonPath: .spec.nodeName }
        - { name: Phase, type: string, jsonPath: .status.phase }
        - { name: Code, type: string, jsonPath: .status.code }
        - { name: By, type: string, jsonPath: .spec.requestedBy }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
        - { name: Quorum, type: string, jsonPath: .spec.quorum, priority: 1 }
        - { name: Snapshot, type: string, jsonPath: .status.snapshot.path, priority: 1 }
        - { name: Message, type: string, jsonPath: .status.message, priority: 1 }
      schema:
        openAPIV3Schema:
          description: EtcdMemberRemoval is a request to remove one etcd member, and its record. Whoever may create one may remove members.
          type: object
          required: [spec]
          properties:
            spec:
              description: Which member to remove.
              type: object
              required: [clusterId, memberId]
              properties:
                quorum: { type: string, default: control-plane, description: The name of the EtcdQuorum that it belongs to. }
                clusterId: { type: string, pattern: '^[0-9a-f]{1,16}$', description: 'etcd''s cluster ID, in lower-case hex. Nothing is removed from any other cluster.' }
                memberId: { type: string, pattern: '^[0-9a-f]{1,16}$', description: 'The member ID, in lower-case hex, as etcdctl prints it.' }
                memberName: { type: string, description: 'The member''s name, for the record.' }
                nodeName: { type: string, description: 'Its Node, for the record.' }
                intent:
                  description: Why it is removed. NodeDeleted and RemoveAnnotation are the guard's own, and count only with the reservation of the same name.
                  type: string
                  enum: [NodeDeleted, RemoveAnnotation, Requested]
                  default: Requested
                allowHealthy: { type: boolean, default: false, description: 'If true, the member is removed even though it may be running. If false, it must be down.' }
                requestedBy: { type: string, description: 'Who asked, as its author says. etcd-guard history has the user whom the API server authenticated.' }
                reason: { type: string, description: 'Why, for the record.' }
            status:
              description: How far the removal has come.
              type: object
              properties:
                conditions:
                  description: Complete is True once the member is gone, and Failed once the removal is cancelled.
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
                phase: { type: string, enum: [Pending, Blocked, Removing, Succeeded, Cancelled], description: Succeeded and Cancelled are final. Blocked is tried again. }
                code: { type: string, description: A code for why it is in this phase. }
                message: { type: string, description: A sentence on why it is in this phase. }
                updatedAt: { type: string, format: date-time, description: When this status was written. }
                snapshot:
                  description: The snapshot that was taken before the removal.
                  type: object
                  properties:
                    clusterId: { type: string, description: The etcd cluster that it is of. }
                    takenAt: { type: string, format: date-time, description: When it was begun. }
                    host: { type: string, description: The machine whose disk it is on. }
                    path: { type: string, description: Its file on that machine. }
                    bytes: { type: integer, description: Its size. }
---
# Source: etcd-guard/crds/etcdquorums.yaml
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
---
# Source: etcd-guard/templates/gates.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "etcd-guard-gate"
  namespace: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
automountServiceAccountToken: false
---
# Source: etcd-guard/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "etcd-guard"
  namespace: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
---
# Source: etcd-guard/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: "etcd-guard"
  namespace: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
data:
  config.yaml: |
    certificates:
      caLifetime: 3650d
      checkInterval: 10s
      lifetime: 365d
      secretName: etcd-guard-tls
      source: self
    discovery:
      enabled: true
    etcd:
      cacert: ""
      cert: ""
      endpoints: []
      key: ""
    guardControlPlane: true
    logLevel: info
    mode: enforce
    policy:
      allowRke2TwoToOne: false
      automatedDeleteAfter: 15m
      backupCronJob: ""
      gateDrains: true
      maxSnapshotAge: ""
      minHealthyFor: 0s
      minVoters: 0
      override:
        requireReason: false
        restricted: false
      refuseEvictionWithPreStop: false
      refuseUnsafeCordon: false
      refuseUnsafePodDelete: true
      refuseUnsafeScale: true
      repairRoleDrift: false
      rules: []
    snapshots:
      dir: ""
      existingClaim: ""
      keep: 3
    statefulSets: []
    stopDepartingApiServer: false
    system: auto
    timing: {}
    webhook:
      clientCAFile: ""
      configurationName: etcd-guard
      url: ""
---
# Source: etcd-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  - apiGroups: [etcdguard.dev]
    resources: [etcdquorums]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [etcdguard.dev]
    resources: [etcdmemberremovals]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [etcdguard.dev]
    resources: [etcdquorums/status, etcdmemberremovals/status]
    verbs: [update]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: ["etcd-guard"]
    verbs: [get, watch, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get]
---
# Source: etcd-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "etcd-guard"
subjects:
  - kind: ServiceAccount
    name: etcd-guard
    namespace: "etcd-guard"
---
# Source: etcd-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "etcd-guard"
  namespace: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [etcd-guard]
    verbs: [get, watch, update]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: ["etcd-guard-tls"]
    verbs: [get, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [etcd-guard]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - etcd-guard-history-removals
      - etcd-guard-history-overrides
      - etcd-guard-history-admitted
      - etcd-guard-history-refusals
    verbs: [get, update]
  - apiGroups: [""]
    resources: [podtemplates]
    resourceNames: [etcd-guard-gate]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create, delete]
  # RBAC cannot limit create by name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
# Source: etcd-guard/templates/rbac.yaml
# Events about cluster-scoped objects are kept in the namespace default.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "etcd-guard-events"
  namespace: "default"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create, patch]
---
# Source: etcd-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "etcd-guard-kubeadm-config"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kubeadm-config]
    verbs: [get]
---
# Source: etcd-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "etcd-guard"
  namespace: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "etcd-guard"
subjects:
  - kind: ServiceAccount
    name: etcd-guard
    namespace: "etcd-guard"
---
# Source: etcd-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "etcd-guard-events"
  namespace: "default"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "etcd-guard-events"
subjects:
  - kind: ServiceAccount
    name: etcd-guard
    namespace: "etcd-guard"
---
# Source: etcd-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "etcd-guard-kubeadm-config"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "etcd-guard-kubeadm-config"
subjects:
  - kind: ServiceAccount
    name: etcd-guard
    namespace: "etcd-guard"
---
# Source: etcd-guard/templates/workload.yaml
apiVersion: v1
kind: Service
metadata:
  name: "etcd-guard"
  namespace: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/component: guard
    etcdguard.dev/serves: secret-path
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
---
# Source: etcd-guard/templates/workload.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: "etcd-guard"
  namespace: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: etcd-guard
      app.kubernetes.io/component: guard
  template:
    metadata:
      labels:
        app.kubernetes.io/component: guard
        app.kubernetes.io/instance: etcd-guard
        app.kubernetes.io/name: etcd-guard
        app.kubernetes.io/version: 0.1.0
        etcdguard.dev/serves: secret-path
      annotations:
        checksum/config: e7477c3f3c3ffc9b4025a4bc2c3f5628a2bbbb20c90c674634ad5534c6ffe1dd
    spec:
      serviceAccountName: etcd-guard
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      enableServiceLinks: false
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: node-role.kubernetes.io/control-plane
                    operator: Exists
              - matchExpressions:
                  - key: node-role.kubernetes.io/master
                    operator: Exists
              - matchExpressions:
                  - key: node-role.kubernetes.io/etcd
                    operator: Exists
      priorityClassName: "system-cluster-critical"
      tolerations:
        - operator: Exists
      securityContext:
        # The host's files are closed to other users.
        runAsUser: 0
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: guard
          image: "etcd-guard:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 384Mi
            requests:
              cpu: 20m
              memory: 128Mi
          env:
            - name: ETCD_GUARD_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          args:
            - serve
            - --config=/etc/etcd-guard/config/config.yaml
            - --namespace=etcd-guard
            - --listen=0.0.0.0:9751
            - --metrics-listen=0.0.0.0:9752
          ports:
            - name: webhook
              containerPort: 9751
            - name: metrics
              containerPort: 9752
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          lifecycle:
            # Keep answering until the Service has stopped sending requests here.
            preStop:
              exec:
                command: [node, -e, "setTimeout(() => {}, 3000)"]
          volumeMounts:
            - name: config
              mountPath: /etc/etcd-guard/config
              readOnly: true
            - name: etcd-ca
              mountPath: "/var/lib/rancher/k3s/server/tls/etcd/server-ca.crt"
              readOnly: true
            - name: etcd-cert
              mountPath: "/var/lib/rancher/k3s/server/tls/etcd/client.crt"
              readOnly: true
            - name: etcd-key
              mountPath: "/var/lib/rancher/k3s/server/tls/etcd/client.key"
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: etcd-guard
        - name: etcd-ca
          hostPath:
            path: "/var/lib/rancher/k3s/server/tls/etcd/server-ca.crt"
            type: File
        - name: etcd-cert
          hostPath:
            path: "/var/lib/rancher/k3s/server/tls/etcd/client.crt"
            type: File
        - name: etcd-key
          hostPath:
            path: "/var/lib/rancher/k3s/server/tls/etcd/client.key"
            type: File
---
# Source: etcd-guard/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
webhooks:
- name: strict.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      name: etcd-guard
      namespace: "etcd-guard"
      port: 443
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [DELETE]
      resources: [nodes]
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [nodes, nodes/status]
  matchConditions:
    - name: not-our-own-update
      expression: |-
        request.operation != 'UPDATE' || (has(request.userInfo.username) ? request.userInfo.username : '') != 'system:serviceaccount:etcd-guard:etcd-guard'
    - name: can-cost-a-member
      expression: |-
        request.resource.resource == 'nodes' && oldObject != null &&
        ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd","etcdguard.dev/member"].exists(k, k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {})) &&
        !((has(request.userInfo.username) ? request.userInfo.username : '').startsWith('system:node:') &&
          !["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd"].exists(k, k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}))) &&
        !('etcdguard.dev/override' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})) &&
        (request.operation == 'DELETE'
          ? !has(oldObject.metadata.deletionTimestamp) &&
            !('cluster.x-k8s.io/owner-kind' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}))
          : object != null && !('etcdguard.dev/override' in (has(object.metadata.annotations) ? object.metadata.annotations : {})) && (
            (!((has(request.userInfo.username) ? request.userInfo.username : '') in ['system:k3s-supervisor', 'system:rke2-supervisor']) &&
              ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd"].exists(k,
                k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}) &&
                !(k in (has(object.metadata.labels) ? object.metadata.labels : {})) &&
                !(k == 'node-role.kubernetes.io/master' &&
                  'node-role.kubernetes.io/control-plane' in (has(object.metadata.labels) ? object.metadata.labels : {})))) ||
            ['etcd.k3s.cattle.io/remove', 'etcd.rke2.cattle.io/remove'].exists(k,
              (k in (has(object.metadata.annotations) ? object.metadata.annotations : {}) ? object.metadata.annotations[k] : '').matches('^(?i)true$') &&
              !(k in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) ? oldObject.metadata.annotations[k] : '').matches('^(?i)true$'))))
    - name: has-the-member-label
      expression: |-
        (oldObject != null && 'etcdguard.dev/member' in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}))
- name: advisory.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 8
  clientConfig:
    service:
      name: etcd-guard
      namespace: "etcd-guard"
      port: 443
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, DELETE]
      resources: [nodes]
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [nodes, nodes/status]
  matchConditions:
    - name: not-our-own-update
      expression: |-
        request.operation != 'UPDATE' || (has(request.userInfo.username) ? request.userInfo.username : '') != 'system:serviceaccount:etcd-guard:etcd-guard'
    - name: concerns-etcd
      expression: |-
        request.operation != 'UPDATE' ||
        ('etcdguard.dev/override' in (has(object.metadata.annotations) ? object.metadata.annotations : {}) &&
          (oldObject == null || !('etcdguard.dev/override' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})) ||
            object.metadata.annotations['etcdguard.dev/override'] != oldObject.metadata.annotations['etcdguard.dev/override'])) ||
        ('etcdguard.dev/probe' in (has(object.metadata.annotations) ? object.metadata.annotations : {}) &&
          (oldObject == null || !('etcdguard.dev/probe' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})) ||
            object.metadata.annotations['etcdguard.dev/probe'] != oldObject.metadata.annotations['etcdguard.dev/probe'])) ||
        ('etcdguard.dev/lock' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) ? oldObject.metadata.annotations['etcdguard.dev/lock'] : '') !=
          ('etcdguard.dev/lock' in (has(object.metadata.annotations) ? object.metadata.annotations : {}) ? object.metadata.annotations['etcdguard.dev/lock'] : '') ||
        (object != null && oldObject != null &&
          ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd","etcdguard.dev/member"].exists(k, k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {})) && (
            ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd"].exists(k,
              k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}) &&
              !(k in (has(object.metadata.labels) ? object.metadata.labels : {}) && object.metadata.labels[k] == oldObject.metadata.labels[k])) ||
            ['etcd.k3s.cattle.io/remove', 'etcd.rke2.cattle.io/remove'].exists(k,
              (k in (has(object.metadata.annotations) ? object.metadata.annotations : {}) ? object.metadata.annotations[k] : '').matches('^(?i)true$') &&
              !(k in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) ? oldObject.metadata.annotations[k] : '').matches('^(?i)true$')) ||
            ((has(object.spec) && has(object.spec.unschedulable) && object.spec.unschedulable) &&
              !(has(oldObject.spec) && has(oldObject.spec.unschedulable) && oldObject.spec.unschedulable)) ||
            ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'].exists(k,
              (has(oldObject.spec) && has(oldObject.spec.taints) && oldObject.spec.taints.exists(t, t.key == k)) &&
              !(has(object.spec) && has(object.spec.taints) && object.spec.taints.exists(t, t.key == k))) ||
            (has(oldObject.metadata.deletionTimestamp) && has(oldObject.metadata.finalizers) &&
              oldObject.metadata.finalizers.exists(f, !has(object.metadata.finalizers) || !(f in object.metadata.finalizers))) ||
            ['etcd.k3s.cattle.io/node-name', 'etcd.k3s.cattle.io/node-address',
              'etcd.rke2.cattle.io/node-name', 'etcd.rke2.cattle.io/node-address'].exists(k,
              (k in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) ? oldObject.metadata.annotations[k] : '') !=
              (k in (has(object.metadata.annotations) ? object.metadata.annotations : {}) ? object.metadata.annotations[k] : ''))))
    - name: not-for-the-strict-webhook
      expression: |-
        !((oldObject != null && 'etcdguard.dev/member' in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {})) &&
        request.resource.resource == 'nodes' && oldObject != null &&
        ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd","etcdguard.dev/member"].exists(k, k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {})) &&
        !((has(request.userInfo.username) ? request.userInfo.username : '').startsWith('system:node:') &&
          !["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd"].exists(k, k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}))) &&
        !('etcdguard.dev/override' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})) &&
        (request.operation == 'DELETE'
          ? !has(oldObject.metadata.deletionTimestamp) &&
            !('cluster.x-k8s.io/owner-kind' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}))
          : object != null && !('etcdguard.dev/override' in (has(object.metadata.annotations) ? object.metadata.annotations : {})) && (
            (!((has(request.userInfo.username) ? request.userInfo.username : '') in ['system:k3s-supervisor', 'system:rke2-supervisor']) &&
              ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd"].exists(k,
                k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}) &&
                !(k in (has(object.metadata.labels) ? object.metadata.labels : {})) &&
                !(k == 'node-role.kubernetes.io/master' &&
                  'node-role.kubernetes.io/control-plane' in (has(object.metadata.labels) ? object.metadata.labels : {})))) ||
            ['etcd.k3s.cattle.io/remove', 'etcd.rke2.cattle.io/remove'].exists(k,
              (k in (has(object.metadata.annotations) ? object.metadata.annotations : {}) ? object.metadata.annotations[k] : '').matches('^(?i)true$') &&
              !(k in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) ? oldObject.metadata.annotations[k] : '').matches('^(?i)true$')))))
- name: unlabelled.strict.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service:
      name: etcd-guard
      namespace: "etcd-guard"
      port: 443
  matchConditions:
    - name: not-our-own-update
      expression: |-
        request.operation != 'UPDATE' || (has(request.userInfo.username) ? request.userInfo.username : '') != 'system:serviceaccount:etcd-guard:etcd-guard'
    - name: can-cost-a-member
      expression: |-
        request.resource.resource == 'nodes' && oldObject != null &&
        ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd","etcdguard.dev/member"].exists(k, k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {})) &&
        !((has(request.userInfo.username) ? request.userInfo.username : '').startsWith('system:node:') &&
          !["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd"].exists(k, k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}))) &&
        !('etcdguard.dev/override' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})) &&
        (request.operation == 'DELETE'
          ? !has(oldObject.metadata.deletionTimestamp) &&
            !('cluster.x-k8s.io/owner-kind' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}))
          : object != null && !('etcdguard.dev/override' in (has(object.metadata.annotations) ? object.metadata.annotations : {})) && (
            (!((has(request.userInfo.username) ? request.userInfo.username : '') in ['system:k3s-supervisor', 'system:rke2-supervisor']) &&
              ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd"].exists(k,
                k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}) &&
                !(k in (has(object.metadata.labels) ? object.metadata.labels : {})) &&
                !(k == 'node-role.kubernetes.io/master' &&
                  'node-role.kubernetes.io/control-plane' in (has(object.metadata.labels) ? object.metadata.labels : {})))) ||
            ['etcd.k3s.cattle.io/remove', 'etcd.rke2.cattle.io/remove'].exists(k,
              (k in (has(object.metadata.annotations) ? object.metadata.annotations : {}) ? object.metadata.annotations[k] : '').matches('^(?i)true$') &&
              !(k in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) ? oldObject.metadata.annotations[k] : '').matches('^(?i)true$'))))
    - name: lacks-the-member-label
      expression: |-
        !(oldObject != null && 'etcdguard.dev/member' in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}))
- name: evictions.advisory.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 10
  clientConfig:
    service:
      name: etcd-guard
      namespace: "etcd-guard"
      port: 443
- name: statefulsets.advisory.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 10
  clientConfig:
    service:
      name: etcd-guard
      namespace: "etcd-guard"
      port: 443
- name: pods.advisory.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 10
  clientConfig:
    service:
      name: etcd-guard
      namespace: "etcd-guard"
      port: 443
- name: cordons.advisory.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 8
  clientConfig:
    service:
      name: etcd-guard
      namespace: "etcd-guard"
      port: 443
  matchConditions:
    - name: cordons-a-worker
      expression: |-
        (has(object.spec) && has(object.spec.unschedulable) && object.spec.unschedulable) &&
        !(has(oldObject.spec) && has(oldObject.spec.unschedulable) && oldObject.spec.unschedulable)
    - name: not-for-another-webhook
      expression: |-
        !(request.operation != 'UPDATE' ||
        ('etcdguard.dev/override' in (has(object.metadata.annotations) ? object.metadata.annotations : {}) &&
          (oldObject == null || !('etcdguard.dev/override' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})) ||
            object.metadata.annotations['etcdguard.dev/override'] != oldObject.metadata.annotations['etcdguard.dev/override'])) ||
        ('etcdguard.dev/probe' in (has(object.metadata.annotations) ? object.metadata.annotations : {}) &&
          (oldObject == null || !('etcdguard.dev/probe' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})) ||
            object.metadata.annotations['etcdguard.dev/probe'] != oldObject.metadata.annotations['etcdguard.dev/probe'])) ||
        ('etcdguard.dev/lock' in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) ? oldObject.metadata.annotations['etcdguard.dev/lock'] : '') !=
          ('etcdguard.dev/lock' in (has(object.metadata.annotations) ? object.metadata.annotations : {}) ? object.metadata.annotations['etcdguard.dev/lock'] : '') ||
        (object != null && oldObject != null &&
          ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd","etcdguard.dev/member"].exists(k, k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {})) && (
            ["node-role.kubernetes.io/control-plane","node-role.kubernetes.io/master","node-role.kubernetes.io/etcd"].exists(k,
              k in (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}) &&
              !(k in (has(object.metadata.labels) ? object.metadata.labels : {}) && object.metadata.labels[k] == oldObject.metadata.labels[k])) ||
            ['etcd.k3s.cattle.io/remove', 'etcd.rke2.cattle.io/remove'].exists(k,
              (k in (has(object.metadata.annotations) ? object.metadata.annotations : {}) ? object.metadata.annotations[k] : '').matches('^(?i)true$') &&
              !(k in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) ? oldObject.metadata.annotations[k] : '').matches('^(?i)true$')) ||
            ((has(object.spec) && has(object.spec.unschedulable) && object.spec.unschedulable) &&
              !(has(oldObject.spec) && has(oldObject.spec.unschedulable) && oldObject.spec.unschedulable)) ||
            ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'].exists(k,
              (has(oldObject.spec) && has(oldObject.spec.taints) && oldObject.spec.taints.exists(t, t.key == k)) &&
              !(has(object.spec) && has(object.spec.taints) && object.spec.taints.exists(t, t.key == k))) ||
            (has(oldObject.metadata.deletionTimestamp) && has(oldObject.metadata.finalizers) &&
              oldObject.metadata.finalizers.exists(f, !has(object.metadata.finalizers) || !(f in object.metadata.finalizers))) ||
            ['etcd.k3s.cattle.io/node-name', 'etcd.k3s.cattle.io/node-address',
              'etcd.rke2.cattle.io/node-name', 'etcd.rke2.cattle.io/node-address'].exists(k,
              (k in (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}) ? oldObject.metadata.annotations[k] : '') !=
              (k in (has(object.metadata.annotations) ? object.metadata.annotations : {}) ? object.metadata.annotations[k] : '')))))
- name: drains.advisory.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 10
  clientConfig:
    service:
      name: etcd-guard
      namespace: "etcd-guard"
      port: 443
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods/eviction]
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: "etcd-guard"
  matchConditions:
    - name: evicts-a-gate
      expression: has(request.name) && request.name.startsWith('etcd-guard-gate-')
- name: gates.advisory.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 10
  clientConfig:
    service:
      name: etcd-guard
      namespace: "etcd-guard"
      port: 443
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [DELETE]
      resources: [pods]
  objectSelector:
    matchExpressions:
      - key: etcdguard.dev/gate
        operator: Exists
- name: removals.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 3
  clientConfig:
    service:
      name: etcd-guard
      namespace: "etcd-guard"
      port: 443
  rules:
    - apiGroups: [etcdguard.dev]
      apiVersions: [v1alpha1]
      operations: [CREATE, UPDATE]
      resources: [etcdmemberremovals]
  matchConditions:
    - name: asks-for-a-removal
      expression: "oldObject == null ? object.spec.intent == 'Requested' : object.spec != oldObject.spec"
---
# Source: etcd-guard/templates/gates.yaml
apiVersion: v1
kind: PodTemplate
metadata:
  name: "etcd-guard-gate"
  namespace: "etcd-guard"
  labels:
    app.kubernetes.io/instance: etcd-guard
    app.kubernetes.io/name: etcd-guard
    app.kubernetes.io/version: 0.1.0
template:
  metadata:
    labels:
      app.kubernetes.io/name: etcd-guard
      app.kubernetes.io/component: gate
    annotations:
      # Other tools that evict Pods must leave these alone, or ignore them.
      descheduler.alpha.kubernetes.io/prefer-no-eviction: "true"
      sidecar.istio.io/inject: "false"
      linkerd.io/inject: disabled
  spec:
    serviceAccountName: etcd-guard-gate
    automountServiceAccountToken: false
    enableServiceLinks: false
    dnsPolicy: Default
    # With no grace period, an eviction needs no kubelet.
    terminationGracePeriodSeconds: 0
    tolerations:
      - operator: Exists
    priorityClassName: "system-cluster-critical"
    securityContext:
      runAsNonRoot: true
      runAsUser: 65532
      runAsGroup: 65532
      fsGroup: 65532
      seccompProfile:
        type: RuntimeDefault
    containers:
      - name: gate
        image: "etcd-guard:0.1.0"
        imagePullPolicy: IfNotPresent
        command: [sleep, "2147483647"]
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        resources:
          requests: {cpu: 1m, memory: 2Mi}
          # The container runtime needs this much to start it.
          limits: {memory: 32Mi}
