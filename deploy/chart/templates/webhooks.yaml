{{- /* Takes root and name, and optionally failurePolicy and timeout. caBundle and the secret path are the guard's to fill in. */ -}}
{{- define "etcd-guard.webhook" -}}
- name: {{ .name }}.etcdguard.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: {{ .failurePolicy | default "Ignore" }}
  timeoutSeconds: {{ .timeout | default 10 }}
  clientConfig:
    {{- if .root.Values.webhook.url }}
    url: {{ printf "%s/validate" (trimSuffix "/" .root.Values.webhook.url) | quote }}
    {{- else }}
    service:
      name: etcd-guard
      namespace: {{ .root.Release.Namespace | quote }}
      port: 443
    {{- end }}
{{- end -}}

{{- /* Takes a list: the operations, then the resources. */ -}}
{{- define "etcd-guard.rule" -}}
- apiGroups: [""]
  apiVersions: [v1]
  operations: [{{ first . }}]
  resources: [{{ last . }}]
{{- end -}}

{{- /* Cluster API's final delete and a kubelet's registration give up after 10 s, and must outlast a guard that hangs. */ -}}
{{- $advisoryTimeout := 8 -}}

apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "etcd-guard.metadata" (dict "root" . "name" .Values.webhook.configurationName) }}
webhooks:
{{- if semverCompare ">=1.28.0-0" .Capabilities.KubeVersion.Version }}
{{ include "etcd-guard.webhook" (dict "root" . "name" "strict" "failurePolicy" (eq .Values.mode "enforce" | ternary "Fail" "Ignore")) }}
  rules:
    {{- include "etcd-guard.rule" (list "DELETE" "nodes") | nindent 4 }}
    {{- include "etcd-guard.rule" (list "UPDATE" "nodes, nodes/status") | nindent 4 }}
  matchConditions:
    - name: not-our-own-update
      expression: |-
        {{- include "cel.notOurOwnUpdate" . | nindent 8 }}
    - name: can-cost-a-member
      expression: |-
        {{- include "cel.strict" . | nindent 8 }}
    - name: has-the-member-label
      expression: |-
        {{- include "cel.labelled" . | nindent 8 }}
{{ include "etcd-guard.webhook" (dict "root" . "name" "advisory" "timeout" $advisoryTimeout) }}
  rules:
    {{- include "etcd-guard.rule" (list "CREATE, DELETE" "nodes") | nindent 4 }}
    {{- include "etcd-guard.rule" (list "UPDATE" "nodes, nodes/status") | nindent 4 }}
  matchConditions:
    - name: not-our-own-update
      expression: |-
        {{- include "cel.notOurOwnUpdate" . | nindent 8 }}
    - name: concerns-etcd
      expression: |-
        {{- include "cel.relevant" . | nindent 8 }}
    - name: not-for-the-strict-webhook
      expression: |-
        !({{ include "cel.labelled" . }} &&
        {{ include "cel.strict" . | indent 8 | trim }})
{{- if eq .Values.mode "enforce" }}
{{- /* No rules: the guard copies the strict webhook's once it works. An apply or a sync leaves a field that it never set. */}}
{{ include "etcd-guard.webhook" (dict "root" . "name" "unlabelled.strict" "failurePolicy" "Fail") }}
  matchConditions:
    - name: not-our-own-update
      expression: |-
        {{- include "cel.notOurOwnUpdate" . | nindent 8 }}
    - name: can-cost-a-member
      expression: |-
        {{- include "cel.strict" . | nindent 8 }}
    - name: lacks-the-member-label
      expression: |-
        !{{ include "cel.labelled" . }}
{{- end }}
{{- else }}
{{- /*
Without matchConditions a dead guard could block its own override, so everything fails open. A selector cannot say
"or", so each label has an entry that leaves out the labels before it. Kubelets give up on a status update after 10 s,
so those entries wait for less.
*/}}
{{ include "etcd-guard.webhook" (dict "root" . "name" "advisory" "timeout" $advisoryTimeout) }}
  rules:
    {{- include "etcd-guard.rule" (list "CREATE, DELETE" "nodes") | nindent 4 }}
{{- $labels := include "etcd-guard.guardedLabels" . | splitList " " }}
{{- range $index, $label := $labels }}
{{- range $resource, $timeout := dict "nodes" 10 "nodes/status" 3 }}
{{ include "etcd-guard.webhook" (dict "root" $ "name" (printf "%s-%s.advisory" (base $label) (base $resource)) "timeout" $timeout) }}
  rules:
    {{- include "etcd-guard.rule" (list "UPDATE" $resource) | nindent 4 }}
  objectSelector:
    matchExpressions:
      - key: {{ $label }}
        operator: Exists
      {{- range slice $labels 0 $index }}
      - key: {{ . }}
        operator: DoesNotExist
      {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- if include "etcd-guard.guardsStatefulSets" . }}
{{- /* No rules: the guard aims these at the StatefulSets that it guards, so that no other Pod's request comes to it. */}}
{{ include "etcd-guard.webhook" (dict "root" . "name" "evictions.advisory") }}
{{ include "etcd-guard.webhook" (dict "root" . "name" "statefulsets.advisory") }}
{{ include "etcd-guard.webhook" (dict "root" . "name" "pods.advisory") }}
{{- if semverCompare ">=1.28.0-0" .Capabilities.KubeVersion.Version }}
{{ include "etcd-guard.webhook" (dict "root" . "name" "cordons.advisory" "timeout" $advisoryTimeout) }}
  matchConditions:
    - name: cordons-a-worker
      expression: |-
        {{ include "cel.cordoned" "object" }} &&
        !{{ include "cel.cordoned" "oldObject" }}
    - name: not-for-another-webhook
      expression: |-
        !({{ include "cel.relevant" . | indent 8 | trim }})
{{- else }}
  objectSelector:
    matchExpressions:
      - key: statefulset.kubernetes.io/pod-name
        operator: Exists
{{- end }}
{{- end }}
{{- if include "etcd-guard.gatesDrains" . }}
{{- /* An Eviction has no labels, so a gate's is known by its namespace and name. */}}
{{ include "etcd-guard.webhook" (dict "root" . "name" "drains.advisory") }}
  rules:
    {{- include "etcd-guard.rule" (list "CREATE" "pods/eviction") | nindent 4 }}
  {{- if semverCompare ">=1.21.0-0" .Capabilities.KubeVersion.Version }}
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
  {{- end }}
  {{- if semverCompare ">=1.28.0-0" .Capabilities.KubeVersion.Version }}
  matchConditions:
    - name: evicts-a-gate
      expression: has(request.name) && request.name.startsWith('etcd-guard-gate-')
  {{- end }}
{{ include "etcd-guard.webhook" (dict "root" . "name" "gates.advisory") }}
  rules:
    {{- include "etcd-guard.rule" (list "DELETE" "pods") | nindent 4 }}
  objectSelector:
    matchExpressions:
      - key: etcdguard.dev/gate
        operator: Exists
{{- end }}
{{- /*
Only a webhook learns who asks for a removal. A record's status is a subresource, and never comes here. Without rules
it only records, and must not hold up a command that removes a member while the guard hangs.
*/}}
{{- $judges := not (empty .Values.policy.rules) }}
{{ include "etcd-guard.webhook" (dict "root" . "name" "removals" "failurePolicy" (and $judges (eq .Values.mode "enforce") | ternary "Fail" "Ignore") "timeout" ($judges | ternary 10 3)) }}
  rules:
    - apiGroups: [etcdguard.dev]
      apiVersions: [v1alpha1]
      operations: [CREATE, UPDATE]
      resources: [etcdmemberremovals]
  {{- if semverCompare ">=1.28.0-0" .Capabilities.KubeVersion.Version }}
  matchConditions:
    - name: asks-for-a-removal
      expression: "oldObject == null ? object.spec.intent == 'Requested' : object.spec != oldObject.spec"
  {{- end }}
