{{/*
The CEL with which the API server sorts requests. An error in the strict webhook's conditions would refuse the request,
so every optional field is tested with has() before it is read. Small parts take a list: the object, then a key.
*/}}

{{- define "etcd-guard.roleLabels" -}}
node-role.kubernetes.io/control-plane node-role.kubernetes.io/master node-role.kubernetes.io/etcd
{{- end -}}

{{- define "etcd-guard.guardedLabels" -}}
{{ include "etcd-guard.roleLabels" . }} etcdguard.dev/member
{{- end -}}

{{- define "cel.labels" -}}
(has({{ . }}.metadata.labels) ? {{ . }}.metadata.labels : {})
{{- end -}}

{{- define "cel.annotations" -}}
(has({{ . }}.metadata.annotations) ? {{ . }}.metadata.annotations : {})
{{- end -}}

{{/* An annotation's value, or ''. The key is a CEL expression. */}}
{{- define "cel.annotation" -}}
({{ last . }} in {{ include "cel.annotations" (first .) }} ? {{ first . }}.metadata.annotations[{{ last . }}] : '')
{{- end -}}

{{- define "cel.user" -}}
(has(request.userInfo.username) ? request.userInfo.username : '')
{{- end -}}

{{- define "cel.guardedNode" -}}
{{ include "etcd-guard.guardedLabels" . | splitList " " | toJson }}.exists(k, k in {{ include "cel.labels" "oldObject" }})
{{- end -}}

{{- define "cel.notOurOwnUpdate" -}}
request.operation != 'UPDATE' || {{ include "cel.user" . }} != 'system:serviceaccount:{{ .Release.Namespace }}:etcd-guard'
{{- end -}}

{{- define "cel.removeRequested" -}}
['etcd.k3s.cattle.io/remove', 'etcd.rke2.cattle.io/remove'].exists(k,
  {{ include "cel.annotation" (list "object" "k") }}.matches('^(?i)true$') &&
  !{{ include "cel.annotation" (list "oldObject" "k") }}.matches('^(?i)true$'))
{{- end -}}

{{/* Only a guard that has worked puts this label on, so an install that never came up blocks nothing. */}}
{{- define "cel.labelled" -}}
(oldObject != null && 'etcdguard.dev/member' in {{ include "cel.labels" "oldObject" }})
{{- end -}}

{{/* A kubelet may give its own Node the member label. A failed call to the strict webhook would show it the secret path. */}}
{{- define "cel.workersKubelet" -}}
({{ include "cel.user" . }}.startsWith('system:node:') &&
  !{{ include "etcd-guard.roleLabels" . | splitList " " | toJson }}.exists(k, k in {{ include "cel.labels" "oldObject" }}))
{{- end -}}

{{/* What must not happen unjudged. A Machine's controller tries its own delete only once, so that one is never held up. */}}
{{- define "cel.strict" -}}
request.resource.resource == 'nodes' && oldObject != null &&
{{ include "cel.guardedNode" . }} &&
!{{ include "cel.workersKubelet" . }} &&
!('etcdguard.dev/override' in {{ include "cel.annotations" "oldObject" }}) &&
(request.operation == 'DELETE'
  ? !has(oldObject.metadata.deletionTimestamp) &&
    !('cluster.x-k8s.io/owner-kind' in {{ include "cel.annotations" "oldObject" }})
  : object != null && !('etcdguard.dev/override' in {{ include "cel.annotations" "object" }}) && (
    (!({{ include "cel.user" . }} in ['system:k3s-supervisor', 'system:rke2-supervisor']) &&
      {{ include "etcd-guard.roleLabels" . | splitList " " | toJson }}.exists(k,
        k in {{ include "cel.labels" "oldObject" }} &&
        !(k in {{ include "cel.labels" "object" }}) &&
        !(k == 'node-role.kubernetes.io/master' &&
          'node-role.kubernetes.io/control-plane' in {{ include "cel.labels" "object" }}))) ||
    {{- include "cel.removeRequested" . | nindent 4 }}))
{{- end -}}

{{- define "cel.roleLabelChanged" -}}
{{ include "etcd-guard.roleLabels" . | splitList " " | toJson }}.exists(k,
  k in {{ include "cel.labels" "oldObject" }} &&
  !(k in {{ include "cel.labels" "object" }} && object.metadata.labels[k] == oldObject.metadata.labels[k]))
{{- end -}}

{{- define "cel.cordoned" -}}
(has({{ . }}.spec) && has({{ . }}.spec.unschedulable) && {{ . }}.spec.unschedulable)
{{- end -}}

{{- define "cel.tainted" -}}
(has({{ . }}.spec) && has({{ . }}.spec.taints) && {{ . }}.spec.taints.exists(t, t.key == k))
{{- end -}}

{{- define "cel.roleTaintRemoved" -}}
['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'].exists(k,
  {{ include "cel.tainted" "oldObject" }} &&
  !{{ include "cel.tainted" "object" }})
{{- end -}}

{{- define "cel.finalizerStripped" -}}
(has(oldObject.metadata.deletionTimestamp) && has(oldObject.metadata.finalizers) &&
  oldObject.metadata.finalizers.exists(f, !has(object.metadata.finalizers) || !(f in object.metadata.finalizers)))
{{- end -}}

{{- define "cel.identityChanged" -}}
['etcd.k3s.cattle.io/node-name', 'etcd.k3s.cattle.io/node-address',
  'etcd.rke2.cattle.io/node-name', 'etcd.rke2.cattle.io/node-address'].exists(k,
  {{ include "cel.annotation" (list "oldObject" "k") }} !=
  {{ include "cel.annotation" (list "object" "k") }})
{{- end -}}

{{/* Takes a key. It is new, or has another value. On a CREATE there is no oldObject. */}}
{{- define "cel.annotationSet" -}}
('{{ . }}' in {{ include "cel.annotations" "object" }} &&
  (oldObject == null || !('{{ . }}' in {{ include "cel.annotations" "oldObject" }}) ||
    object.metadata.annotations['{{ . }}'] != oldObject.metadata.annotations['{{ . }}']))
{{- end -}}

{{- define "cel.lockChanged" -}}
{{ include "cel.annotation" (list "oldObject" "'etcdguard.dev/lock'") }} !=
  {{ include "cel.annotation" (list "object" "'etcdguard.dev/lock'") }}
{{- end -}}

{{/* Every request about a Node that the guard has something to say about, with or without StatefulSets. */}}
{{- define "cel.relevant" -}}
request.operation != 'UPDATE' ||
{{ include "cel.annotationSet" "etcdguard.dev/override" }} ||
{{ include "cel.annotationSet" "etcdguard.dev/probe" }} ||
{{ include "cel.lockChanged" . }} ||
(object != null && oldObject != null &&
  {{ include "cel.guardedNode" . }} && (
  {{- include "cel.roleLabelChanged" . | nindent 4 }} ||
  {{- include "cel.removeRequested" . | nindent 4 }} ||
    ({{ include "cel.cordoned" "object" }} &&
      !{{ include "cel.cordoned" "oldObject" }}) ||
  {{- include "cel.roleTaintRemoved" . | nindent 4 }} ||
  {{- include "cel.finalizerStripped" . | nindent 4 }} ||
  {{- include "cel.identityChanged" . | nindent 4 }}))
{{- end -}}
