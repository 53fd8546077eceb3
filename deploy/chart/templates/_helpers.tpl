{{/* Names are fixed, not taken from the release: a cluster has one guard, and a second install should collide. */}}

{{- define "etcd-guard.selectorLabels" -}}
app.kubernetes.io/name: etcd-guard
app.kubernetes.io/component: guard
{{- end -}}

{{- define "etcd-guard.labels" -}}
app.kubernetes.io/name: etcd-guard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{- define "etcd-guard.image" -}}
{{- $image := .Values.image -}}
{{- with $image.registry }}{{ trimSuffix "/" . }}/{{ end }}{{ $image.repository }}
{{- if $image.digest }}@{{ $image.digest }}{{ else }}:{{ $image.tag | default .Chart.AppVersion }}{{ end }}
{{- end -}}

{{/* Not empty when the guard runs on the control-plane hosts. */}}
{{- define "etcd-guard.onHosts" -}}
{{- if ne .Values.preset "none" }}true{{ end -}}
{{- end -}}

{{/* A JSON object from volume name to host file. Single files only: their folders also hold CA keys. */}}
{{- define "etcd-guard.hostFiles" -}}
{{- $etcd := .Values.etcd -}}
{{- $files := dict -}}
{{- $presetOfSystem := get (dict "auto" .Values.preset "cluster-api" "kubeadm") .Values.system | default .Values.system -}}
{{- if or $etcd.cacert $etcd.cert $etcd.key -}}
  {{- if not (and $etcd.cacert $etcd.cert $etcd.key) }}{{ fail "set all of etcd.cacert, etcd.cert and etcd.key, or none" }}{{ end -}}
  {{- if .Values.etcdClient.secretName }}{{ fail "set either etcdClient.secretName or etcd.cacert, etcd.cert and etcd.key" }}{{ end -}}
  {{- $files = dict "etcd-ca" $etcd.cacert "etcd-cert" $etcd.cert "etcd-key" $etcd.key -}}
{{- else if .Values.etcdClient.secretName -}}
{{- else if and (eq .Values.preset "kubespray") (has $presetOfSystem (list "kubeadm" "kubespray")) -}}
  {{- $files = dict "etcd-ca" "/etc/ssl/etcd/ssl/ca.pem" -}}
{{- else if and (ne .Values.preset "none") (ne .Values.preset $presetOfSystem) -}}
  {{- fail (printf "preset=%s mounts files that the hosts of system=%s do not have: set preset=%s" .Values.preset .Values.system $presetOfSystem) -}}
{{- else if eq .Values.preset "kubeadm" -}}
  {{- $dir := "/etc/kubernetes/pki/etcd/" -}}
  {{- $files = dict "etcd-ca" (print $dir "ca.crt") "etcd-cert" (print $dir "healthcheck-client.crt") "etcd-key" (print $dir "healthcheck-client.key") -}}
{{- else if ne .Values.preset "none" -}}
  {{- $dir := printf "/var/lib/rancher/%s/server/tls/etcd/" .Values.preset -}}
  {{- $files = dict "etcd-ca" (print $dir "server-ca.crt") "etcd-cert" (print $dir "client.crt") "etcd-key" (print $dir "client.key") -}}
{{- end -}}
{{- with .Values.webhook.clientCAFile -}}
  {{- if $.Values.clientCA.configMapName }}{{ fail "set either clientCA.configMapName or webhook.clientCAFile" }}{{ end -}}
  {{- $_ := set $files "client-ca" . -}}
{{- end -}}
{{- if and $files (eq .Values.preset "none") }}{{ fail "preset=none mounts no host files: use etcdClient.secretName and clientCA.configMapName" }}{{ end -}}
{{- toJson $files -}}
{{- end -}}

{{/* Not empty when each host has client files of its own name, which the Pod then finds in this folder. */}}
{{- define "etcd-guard.perHostFolder" -}}
{{- if and (eq .Values.preset "kubespray") (not .Values.etcd.key) (not .Values.etcdClient.secretName) }}/etc/ssl/etcd/ssl{{ end -}}
{{- end -}}

{{/* Not empty when the client files may belong to the user etcd. Root reads those only with a capability. */}}
{{- define "etcd-guard.readsOthersFiles" -}}
{{- if and (not .Values.etcdClient.secretName) (or .Values.etcd.key (has .Values.preset (list "kubespray" "rke2"))) }}true{{ end -}}
{{- end -}}

{{/* Not empty when the control plane's etcd is to be guarded, and can be reached. */}}
{{- define "etcd-guard.guardsControlPlane" -}}
{{- $reachable := or (ne .Values.preset "none") .Values.etcd.endpoints .Values.etcdClient.secretName -}}
{{- if and $reachable (ne (toString .Values.guardControlPlane) "false") }}true{{ end -}}
{{- end -}}

{{/* Not empty when drains take turns. A value that `helm upgrade --reuse-values` leaves out counts as true. */}}
{{- define "etcd-guard.gatesDrains" -}}
{{- if and (include "etcd-guard.guardsControlPlane" .) (ne (toString .Values.policy.gateDrains) "false") }}true{{ end -}}
{{- end -}}

{{/* Not empty when the guard finds StatefulSets itself. */}}
{{- define "etcd-guard.discovers" -}}
{{- if ne (toString (.Values.discovery | default dict).enabled) "false" }}true{{ end -}}
{{- end -}}

{{- define "etcd-guard.guardsStatefulSets" -}}
{{- if or .Values.statefulSets (include "etcd-guard.discovers" .) }}true{{ end -}}
{{- end -}}

{{/* Not empty when a departing host's API server is stopped. Unset, it is on wherever the guard runs as root on kubeadm's hosts. */}}
{{- define "etcd-guard.stopsApiServer" -}}
{{- if kindIs "bool" .Values.stopDepartingApiServer -}}
  {{- if .Values.stopDepartingApiServer }}true{{ end -}}
{{- else if and (eq .Values.preset "kubeadm") (include "etcd-guard.guardsControlPlane" .) (not .Values.webhook.url) (not .Values.etcdClient.secretName) -}}
  true
{{- end -}}
{{- end -}}

{{/* The config file. The program rejects keys that it does not know, so only its own are picked. */}}
{{- define "etcd-guard.config" -}}
{{- $config := pick .Values "mode" "system" "logLevel" "etcd" "discovery" "statefulSets" "snapshots" "policy" "timing" "webhook" "certificates" | deepCopy -}}
{{- $_ := set $config "guardControlPlane" (not (empty (include "etcd-guard.guardsControlPlane" .))) -}}
{{- $_ = set $config "stopDepartingApiServer" (not (empty (include "etcd-guard.stopsApiServer" .))) -}}
{{- if and (eq .Values.preset "kubespray") (eq .Values.system "auto") }}{{ $_ := set $config "system" "kubespray" }}{{ end -}}
{{- if not .Values.webhook.url -}}
  {{- if .Values.etcdClient.secretName -}}
    {{- range $setting, $file := dict "cacert" "ca.crt" "cert" "tls.crt" "key" "tls.key" -}}
      {{- $_ := set $config.etcd $setting (print "/etc/etcd-guard/etcd-client/" $file) -}}
    {{- end -}}
  {{- end -}}
  {{- if .Values.clientCA.configMapName -}}
    {{- $_ := set $config.webhook "clientCAFile" (print "/etc/etcd-guard/client-ca/" .Values.clientCA.key) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $config -}}
{{- end -}}

{{/* What the guard's Pods and the uninstall Job's share. The Job needs the image, which may be only on those hosts. */}}
{{- define "etcd-guard.placement" -}}
{{- if include "etcd-guard.onHosts" . -}}
hostNetwork: true
dnsPolicy: ClusterFirstWithHostNet
{{ end -}}
enableServiceLinks: false
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
affinity:
{{- if .Values.affinity }}
  {{- toYaml .Values.affinity | nindent 2 }}
{{- else if include "etcd-guard.onHosts" . }}
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        {{- /* Never the member label: a kubelet may set that on its own Node, and would be handed the guard's token. */}}
        {{- range include "etcd-guard.roleLabels" . | splitList " " }}
        - matchExpressions:
            - key: {{ . }}
              operator: Exists
        {{- end }}
{{- else }}
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels:
              {{- include "etcd-guard.selectorLabels" . | nindent 14 }}
{{- end }}
{{- end -}}

{{- define "etcd-guard.nonRoot" -}}
runAsNonRoot: true
runAsUser: 65532
runAsGroup: 65532
fsGroup: 65532
{{- end -}}

{{/* Takes root, and optionally the capabilities to add and more env. */}}
{{- define "etcd-guard.container" -}}
{{- $given := . }}{{ with .root -}}
image: {{ include "etcd-guard.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
    {{- with $given.capabilities }}
    add: {{ toJson . }}
    {{- end }}
{{- with .Values.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with concat ($given.env | default list) (.Values.extraEnv | default list) }}
env:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Binds a role of the same name. Takes root, kind, name and account, and optionally namespace and annotations. */}}
{{- define "etcd-guard.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
{{ include "etcd-guard.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .account }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}

{{/* Takes root and name, and optionally namespace, labels and annotations. */}}
{{- define "etcd-guard.metadata" -}}
metadata:
  name: {{ .name | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- merge (dict) (.labels | default dict) (include "etcd-guard.labels" .root | fromYaml) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{/* The metadata of an object named etcd-guard in the release's namespace. */}}
{{- define "etcd-guard.ownMetadata" -}}
{{ include "etcd-guard.metadata" (dict "root" . "name" "etcd-guard" "namespace" .Release.Namespace) }}
{{- end -}}
