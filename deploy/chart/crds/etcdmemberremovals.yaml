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
