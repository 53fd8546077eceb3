{{- /* The API server enforces these by itself, so they hold with the guard dead. */ -}}
{{- $override := .Values.policy.override | default dict }}
{{- if or $override.requireReason $override.restricted }}
{{- if not (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- fail (printf "policy.override needs a ValidatingAdmissionPolicy, and so Kubernetes 1.30 or later; this is %s" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- $metadata := include "etcd-guard.metadata" (dict "root" . "name" "etcd-guard-override") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ $metadata }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [nodes, nodes/status{{ if include "etcd-guard.guardsStatefulSets" . }}, pods, pods/status, persistentvolumeclaims, persistentvolumeclaims/status{{ end }}]
      {{- if include "etcd-guard.guardsStatefulSets" . }}
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [statefulsets, statefulsets/status]
      {{- end }}
  matchConditions:
    - name: sets-a-mark
      expression: |-
        {{- include "cel.annotationSet" "etcdguard.dev/override" | nindent 8 }}
        {{- if $override.restricted }} ||
        (request.resource.resource == 'statefulsets' &&
          {{- include "cel.annotationSet" "etcdguard.dev/guard" | nindent 10 }} &&
          object.metadata.annotations['etcdguard.dev/guard'].matches('(?i)false')) ||
        (request.resource.resource == 'nodes' && (
          {{- include "cel.annotationSet" "etcdguard.dev/member-id" | nindent 10 }} ||
          {{- include "cel.annotationSet" "cluster.x-k8s.io/owner-kind" | nindent 10 }}))
        {{- end }}
  validations:
    {{- if $override.requireReason }}
    - expression: |-
        !{{ include "cel.annotationSet" "etcdguard.dev/override" | indent 8 | trim }} ||
        (object.metadata.annotations['etcdguard.dev/override'].matches(r'[\pL\pN]') &&
          !object.metadata.annotations['etcdguard.dev/override'].matches(r'^[\s"\x27]*<[^>]*>[\s"\x27]*$'))
      message: "etcdguard.dev/override needs a real reason as its value, such as a ticket and what has happened"
    {{- end }}
    {{- if $override.restricted }}
    - expression: authorizer.group('etcdguard.dev').resource('overrides').check('use').allowed()
      reason: Forbidden
      message: "setting etcdguard.dev/override, or an annotation that can get a Node or a StatefulSet past etcd-guard, takes the ClusterRole etcd-guard-override"
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ $metadata }}
spec:
  policyName: etcd-guard-override
  validationActions: [{{ eq .Values.mode "enforce" | ternary "Deny" "Warn" }}, Audit]
{{- if $override.restricted }}
---
# There is no such resource. The policy above only asks whether the user has this right.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ $metadata }}
rules:
  - apiGroups: [etcdguard.dev]
    resources: [overrides]
    verbs: [use]
{{- end }}
{{- end }}
