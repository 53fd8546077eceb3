{{- /*
Runs after the webhooks and the guard are gone, so it depends on neither, and nothing puts the finalizers back.
The release's own RBAC is gone by then too, so the Job brings its own.
kubectl knows no hooks, and would run it at once. A plain `helm template` knows no kinds, so it leaves the Job out.
*/ -}}
{{- if and .Values.cleanup.enabled (not .Values.webhook.url) (.Capabilities.APIVersions.Has "batch/v1/Job") }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $common := dict "root" . "name" "etcd-guard-cleanup" "account" "etcd-guard-cleanup" }}
{{- $cluster := merge (dict "kind" "ClusterRole" "annotations" $hook) $common }}
{{- $local := merge (dict "kind" "Role" "namespace" .Release.Namespace "annotations" $hook) $common -}}
apiVersion: v1
kind: ServiceAccount
{{ include "etcd-guard.metadata" $local }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "etcd-guard.metadata" $cluster }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, patch]
---
{{ include "etcd-guard.binding" $cluster }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "etcd-guard.metadata" $local }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [etcd-guard]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, delete]
---
{{ include "etcd-guard.binding" $local }}
---
apiVersion: batch/v1
kind: Job
{{ include "etcd-guard.metadata" (dict "root" . "name" "etcd-guard-cleanup" "namespace" .Release.Namespace "annotations" (merge (dict "helm.sh/hook-weight" "1") $hook)) }}
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        {{- include "etcd-guard.labels" . | nindent 8 }}
        app.kubernetes.io/component: cleanup
    spec:
      serviceAccountName: etcd-guard-cleanup
      restartPolicy: Never
      {{- include "etcd-guard.placement" . | nindent 6 }}
      {{- /* The ResourceQuota that a managed cluster may want for the priority class is gone by now. */}}
      {{- if and .Values.priorityClassName (include "etcd-guard.onHosts" .) }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      {{- end }}
      # Not every taint: the Job must not be sent to a dead Node.
      tolerations:
        {{- range append (include "etcd-guard.roleLabels" . | splitList " ") "node.kubernetes.io/unschedulable" }}
        - {key: {{ . }}, operator: Exists}
        {{- end }}
        - {key: CriticalAddonsOnly, operator: Exists}
        {{- with .Values.tolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      securityContext:
        {{- include "etcd-guard.nonRoot" . | nindent 8 }}
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: cleanup
          {{- include "etcd-guard.container" (dict "root" .) | nindent 10 }}
          args: [cleanup, --yes, --wait=60s, --namespace={{ .Release.Namespace }}]
{{- end }}
