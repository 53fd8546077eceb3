{{- /* docs/security.md gives the reason for each permission. */ -}}
apiVersion: v1
kind: ServiceAccount
{{ include "etcd-guard.ownMetadata" . }}
{{- $role := dict "root" . "account" "etcd-guard" "kind" "ClusterRole" "name" "etcd-guard" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "etcd-guard.metadata" $role }}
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
    resourceNames: [{{ .Values.webhook.configurationName | quote }}]
    verbs: [get, watch, patch]
  {{- if include "etcd-guard.discovers" . }}
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [list]
  {{- end }}
  {{- if include "etcd-guard.guardsStatefulSets" . }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  {{- end }}
  {{- if .Values.rbac.explainStuckDeletions }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get]
  {{- end }}
  {{- if .Values.policy.maxSnapshotAge }}
  - apiGroups: [k3s.cattle.io]
    resources: [etcdsnapshotfiles]
    verbs: [list]
  {{- end }}
---
{{ include "etcd-guard.binding" $role }}
{{- $role = dict "root" . "account" "etcd-guard" "kind" "Role" "name" "etcd-guard" "namespace" .Release.Namespace }}
{{- $issues := eq .Values.certificates.source "self" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "etcd-guard.metadata" $role }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [etcd-guard]
    verbs: [get, watch, update]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .Values.certificates.secretName | quote }}]
    verbs: [get, watch{{ if $issues }}, update{{ end }}]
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
  {{- if include "etcd-guard.gatesDrains" . }}
  - apiGroups: [""]
    resources: [podtemplates]
    resourceNames: [etcd-guard-gate]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create, delete]
  {{- end }}
  # RBAC cannot limit create by name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  {{- if $issues }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  {{- end }}
---
{{ include "etcd-guard.binding" $role }}
{{- $role = dict "root" . "account" "etcd-guard" "kind" "Role" "name" "etcd-guard-events" "namespace" "default" }}
---
# Events about cluster-scoped objects are kept in the namespace default.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "etcd-guard.metadata" $role }}
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create, patch]
---
{{ include "etcd-guard.binding" $role }}
{{- $role = dict "root" . "account" "etcd-guard" "kind" "Role" "name" "etcd-guard-kubeadm-config" "namespace" "kube-system" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "etcd-guard.metadata" $role }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kubeadm-config]
    verbs: [get]
---
{{ include "etcd-guard.binding" $role }}
{{- with .Values.policy.backupCronJob }}
{{- $role = dict "root" $ "account" "etcd-guard" "kind" "Role" "name" "etcd-guard-backup" "namespace" (dir .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "etcd-guard.metadata" $role }}
rules:
  - apiGroups: [batch]
    resources: [cronjobs]
    resourceNames: [{{ base . | quote }}]
    verbs: [get]
---
{{ include "etcd-guard.binding" $role }}
{{- end }}
{{- /* A Role in a namespace that has gone would fail the upgrade. With no cluster to ask, every namespace is taken to exist. */}}
{{- $active := list }}
{{- if .Values.statefulSets }}
{{- range (lookup "v1" "Namespace" "" "").items }}
{{- if not .metadata.deletionTimestamp }}{{ $active = append $active .metadata.name }}{{ end }}
{{- end }}
{{- end }}
{{- range .Values.statefulSets }}
{{- if or (not $active) (has (toString .namespace) $active) (eq (toString .namespace) $.Release.Namespace) }}
{{- $role = dict "root" $ "account" "etcd-guard" "kind" "Role" "name" (printf "etcd-guard-statefulset-%v" .name) "namespace" .namespace }}
{{- $secrets := list ((.auth | default dict).secretName | default .name) (.tls | default dict).secretName (.tls | default dict).caSecretName }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "etcd-guard.metadata" $role }}
rules:
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [{{ .name | quote }}]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: {{ $secrets | compact | uniq | toJson }}
    verbs: [get]
---
{{ include "etcd-guard.binding" $role }}
{{- end }}
{{- end }}
