{{- $monitoring := .Values.monitoring }}
{{- $own := dict "root" . "name" "etcd-guard" "namespace" .Release.Namespace }}
{{- if and $monitoring.podMonitor.enabled (not .Values.webhook.url) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "etcd-guard.metadata" (merge (dict "labels" $monitoring.podMonitor.labels) $own) }}
spec:
  selector:
    matchLabels:
      {{- include "etcd-guard.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ $monitoring.podMonitor.interval }}
{{- end }}
{{- if $monitoring.rules.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "etcd-guard.metadata" (merge (dict "labels" $monitoring.rules.labels) $own) }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "docs/monitoring.md" $monitoring.rules.runbookUrl | trim | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "etcd-guard.metadata" (merge (dict "name" "etcd-guard-dashboard" "labels" $monitoring.dashboard.labels) $own) }}
data:
  etcd-guard.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
