apiVersion: v1
kind: ConfigMap
{{ include "etcd-guard.ownMetadata" . }}
data:
  config.yaml: |
    {{- include "etcd-guard.config" . | nindent 4 }}
