{{- /* No injector annotation: the guard copies ca.crt to caBundle itself, so that a new CA is trusted before it is used. */ -}}
{{- if eq .Values.certificates.source "cert-manager" }}
{{- $issuer := .Values.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "kind" "Issuer" "name" "etcd-guard-ca" -}}
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "etcd-guard.metadata" (dict "root" . "name" "etcd-guard-self-signed" "namespace" .Release.Namespace) }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "etcd-guard.metadata" (dict "root" . "name" "etcd-guard-ca" "namespace" .Release.Namespace) }}
spec:
  isCA: true
  commonName: etcd-guard CA
  secretName: etcd-guard-ca
  duration: 87600h
  issuerRef: {kind: Issuer, name: etcd-guard-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "etcd-guard.metadata" (dict "root" . "name" "etcd-guard-ca" "namespace" .Release.Namespace) }}
spec:
  ca:
    secretName: etcd-guard-ca
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "etcd-guard.ownMetadata" . }}
spec:
  secretName: {{ .Values.certificates.secretName | quote }}
  usages: [digital signature, key encipherment, server auth]
  {{- $host := printf "etcd-guard.%s.svc" .Release.Namespace }}
  {{- with .Values.webhook.url }}{{ $host = (urlParse .).hostname }}{{ end }}
  {{ regexMatch "^[0-9.]+$|:" $host | ternary "ipAddresses" "dnsNames" }}: [{{ $host | quote }}]
  issuerRef:
    {{- toYaml $issuer | nindent 4 }}
{{- end }}
