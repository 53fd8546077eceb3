{{- /* The guard makes one Pod from this template on each member's Node. A drain has to evict it, and so has to ask. */ -}}
{{- if include "etcd-guard.gatesDrains" . }}
{{- $metadata := include "etcd-guard.metadata" (dict "root" . "name" "etcd-guard-gate" "namespace" .Release.Namespace) -}}
apiVersion: v1
kind: ServiceAccount
{{ $metadata }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: PodTemplate
{{ $metadata }}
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
    {{- with .Values.priorityClassName }}
    priorityClassName: {{ . | quote }}
    {{- end }}
    {{- with .Values.imagePullSecrets }}
    imagePullSecrets:
      {{- range . }}
      - name: {{ . | quote }}
      {{- end }}
    {{- end }}
    securityContext:
      {{- include "etcd-guard.nonRoot" . | nindent 6 }}
      seccompProfile:
        type: RuntimeDefault
    containers:
      - name: gate
        image: {{ include "etcd-guard.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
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
{{- end }}
