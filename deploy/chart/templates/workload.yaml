{{- if not .Values.webhook.url }}
{{- if eq (int .Values.ports.webhook) (int .Values.ports.metrics) }}{{ fail "ports.webhook and ports.metrics must differ" }}{{ end }}
{{- $onHosts := include "etcd-guard.onHosts" . }}
{{- $hostFiles := include "etcd-guard.hostFiles" . | fromJson }}
{{- $perHost := include "etcd-guard.perHostFolder" . }}
{{- $stops := include "etcd-guard.stopsApiServer" . }}
{{- if and $stops (not (has .Values.preset (list "kubeadm" "kubespray"))) }}{{ fail "stopDepartingApiServer needs the preset kubeadm or kubespray, whose API server is a static Pod" }}{{ end }}
{{- $snapshots := .Values.snapshots | default dict }}
{{- $snapshotsOnHost := and $snapshots.dir (not $snapshots.existingClaim) }}
{{- if and $snapshotsOnHost (not $onHosts) }}{{ fail "preset=none mounts no host folder: with snapshots.dir, set snapshots.existingClaim" }}{{ end }}
{{- $container := dict "root" . }}
{{- if $onHosts }}{{ $_ := set $container "env" (list (dict "name" "ETCD_GUARD_NODE_NAME" "valueFrom" (dict "fieldRef" (dict "fieldPath" "spec.nodeName")))) }}{{ end }}
{{- if include "etcd-guard.readsOthersFiles" . }}{{ $_ := set $container "capabilities" (list "DAC_OVERRIDE") }}{{ end }}
{{- /* A Pod that does not know the secret path would answer 404, which is a yes from a webhook that fails open. */}}
{{- $served := dict "etcdguard.dev/serves" "secret-path" }}
{{- $address := contains ":" .Values.listenAddress | ternary (printf "[%s]" .Values.listenAddress) .Values.listenAddress -}}
apiVersion: v1
kind: Service
{{ include "etcd-guard.ownMetadata" . }}
spec:
  selector:
    {{- include "etcd-guard.selectorLabels" . | nindent 4 }}
    {{- toYaml $served | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
  {{- if and $onHosts (semverCompare ">=1.34.0-0" .Capabilities.KubeVersion.Version) }}
  # A host that has lost power stays behind the Service for a minute. Its own Pod is the one that an API server can rely on.
  trafficDistribution: PreferSameNode
  {{- end }}
{{- if and (not $onHosts) (hasPrefix "system-" (.Values.priorityClassName | default "")) (ne .Release.Namespace "kube-system") }}
---
# GKE admits this priority class outside kube-system only where a quota names it.
apiVersion: v1
kind: ResourceQuota
{{ include "etcd-guard.ownMetadata" . }}
spec:
  hard:
    pods: {{ add 10 (mul 2 .Values.replicas) | quote }}
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [{{ .Values.priorityClassName | quote }}]
{{- end }}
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
        {{- merge (include "etcd-guard.selectorLabels" . | fromYaml) (include "etcd-guard.labels" . | fromYaml) $served .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (include "etcd-guard.config" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: etcd-guard
      {{- include "etcd-guard.placement" . | nindent 6 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      {{- if .Values.tolerations }}
      tolerations:
        {{- toYaml .Values.tolerations | nindent 8 }}
      {{- else if $onHosts }}
      tolerations:
        - operator: Exists
      {{- end }}
      securityContext:
        {{- if or (hasKey $hostFiles "etcd-key") $perHost $stops $snapshotsOnHost }}
        # The host's files are closed to other users.
        runAsUser: 0
        {{- else }}
        {{- include "etcd-guard.nonRoot" . | nindent 8 }}
        {{- end }}
        {{- with .Values.seLinuxOptions }}
        seLinuxOptions:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: guard
          {{- include "etcd-guard.container" $container | nindent 10 }}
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
            {{- if $perHost }}
            {{- range list ".pem" "-key.pem" }}
            - name: etcd-host-files
              subPathExpr: node-$(ETCD_GUARD_NODE_NAME){{ . }}
              mountPath: {{ $perHost }}/node-self{{ . }}
              readOnly: true
            {{- end }}
            {{- end }}
            {{- if $stops }}
            - name: manifests
              mountPath: /etc/kubernetes/manifests
            {{- end }}
            {{- with $snapshots.dir }}
            - name: snapshots
              mountPath: {{ . | quote }}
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
        {{- with $perHost }}
        # Only two files of it are mounted. A hostPath cannot depend on the Node's name, and a subPath can.
        - name: etcd-host-files
          hostPath:
            path: {{ . }}
            type: Directory
        {{- end }}
        {{- if $stops }}
        - name: manifests
          hostPath:
            path: /etc/kubernetes/manifests
            # A host that keeps its manifests elsewhere must still get a guard.
            type: DirectoryOrCreate
        {{- end }}
        {{- if $snapshotsOnHost }}
        - name: snapshots
          hostPath:
            path: {{ $snapshots.dir | quote }}
            type: DirectoryOrCreate
        {{- else if $snapshots.dir }}
        - name: snapshots
          persistentVolumeClaim:
            claimName: {{ $snapshots.existingClaim | quote }}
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
