{{- if not .Values.webhook.url }}
{{- if eq (int .Values.ports.webhook) (int .Values.ports.metrics) }}{{ fail "ports.webhook and ports.metrics must differ" }}{{ end }}
{{- $onHosts := include "etcd-guard.onHosts" . }}
{{- $hostFiles := include "etcd-guard.hostFiles" . | fromJson }}
{{- $address := contains ":" .Values.listenAddress | ternary (printf "[%s]" .Values.listenAddress) .Values.listenAddress -}}
apiVersion: v1
kind: Service
{{ include "etcd-guard.ownMetadata" . }}
spec:
  selector:
    {{- include "etcd-guard.selectorLabels" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
---
apiVersion: apps/v1
kind: {{ if $onHosts }}DaemonSet{{ else }}Deployment{{ end }}
{{ include "etcd-guard.ownMetadata" . }}
spec:
  {{- if not $onHosts }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "etcd-guard.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "etcd-guard.selectorLabels" . | fromYaml) (include "etcd-guard.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (include "etcd-guard.config" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: etcd-guard
      {{- include "etcd-guard.placement" . | nindent 6 }}
      {{- if .Values.tolerations }}
      tolerations:
        {{- toYaml .Values.tolerations | nindent 8 }}
      {{- else if $onHosts }}
      tolerations:
        - operator: Exists
      {{- end }}
      securityContext:
        {{- if hasKey $hostFiles "etcd-key" }}
        # Only root may read the host's etcd client key.
        runAsUser: 0
        {{- else }}
        {{- include "etcd-guard.nonRoot" . | nindent 8 }}
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: guard
          {{- include "etcd-guard.container" . | nindent 10 }}
          args:
            - serve
            - --config=/etc/etcd-guard/config/config.yaml
            - --namespace={{ .Release.Namespace }}
            - --listen={{ $address }}:{{ .Values.ports.webhook }}
            - --metrics-listen={{ $address }}:{{ .Values.ports.metrics }}
          ports:
            - name: webhook
              containerPort: {{ .Values.ports.webhook }}
            - name: metrics
              containerPort: {{ .Values.ports.metrics }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          lifecycle:
            # Keep answering until the Service has stopped sending requests here.
            preStop:
              exec:
                command: [node, -e, "setTimeout(() => {}, 3000)"]
          volumeMounts:
            - name: config
              mountPath: /etc/etcd-guard/config
              readOnly: true
            {{- range $name, $path := $hostFiles }}
            - name: {{ $name }}
              mountPath: {{ $path | quote }}
              readOnly: true
            {{- end }}
            {{- if .Values.etcdClient.secretName }}
            - name: etcd-client
              mountPath: /etc/etcd-guard/etcd-client
              readOnly: true
            {{- end }}
            {{- if .Values.clientCA.configMapName }}
            - name: client-ca
              mountPath: /etc/etcd-guard/client-ca
              readOnly: true
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: etcd-guard
        {{- range $name, $path := $hostFiles }}
        - name: {{ $name }}
          hostPath:
            path: {{ $path | quote }}
            type: File
        {{- end }}
        {{- with .Values.etcdClient.secretName }}
        - name: etcd-client
          secret:
            secretName: {{ . | quote }}
            defaultMode: 288 # 0440
        {{- end }}
        {{- with .Values.clientCA.configMapName }}
        - name: client-ca
          configMap:
            name: {{ . | quote }}
        {{- end }}
{{- end }}
