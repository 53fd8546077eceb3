# ---- The program's settings. These keys, down to `certificates`, become its config file. ----

# enforce: refuse unsafe requests and remove members. warn: only say what would be refused.
mode: enforce
# auto, kubeadm, kubespray, k3s, rke2 or cluster-api. auto reads it from the Nodes.
system: auto
# debug, info, warn or error.
logLevel: info
# false: guard only the StatefulSets. preset=none implies it, unless etcd.endpoints or etcdClient.secretName is set.
guardControlPlane: true
# Stop a departing host's API server before its member is removed, so that no write is lost on it. It lets the guard
# write to /etc/kubernetes/manifests, which is root on the host. For the presets kubeadm and kubespray.
# Unset: on with preset=kubeadm, unless webhook.url or etcdClient.secretName is set.
stopDepartingApiServer:

etcd:
  # Where to find the control plane's etcd. Empty: this host, and the control-plane Nodes' addresses.
  endpoints: []
  # Files on the etcd hosts, to mount instead of the preset's. Set all three or none.
  cacert: ""
  cert: ""
  key: ""

discovery:
  # Find etcd StatefulSets in every namespace, and guard each from the first time that it has been read.
  enabled: true

# etcd StatefulSets to guard whether or not they are found, and even while they cannot be read.
#  - namespace: shop
#    name: etcd
#    endpoints: []          # default: its Pods
#    auth: {username: root, secretName: etcd, passwordKey: etcd-root-password}
#    tls: {secretName: etcd-client, caSecretName: etcd-ca, caKey: ca.crt, certKey: tls.crt, keyKey: tls.key}
statefulSets: []

snapshots:
  # A folder on the hosts. A snapshot is saved there before each removal of ours. It holds every Secret.
  dir: ""
  # How many to keep in it, of each etcd.
  keep: 3
  # A PersistentVolumeClaim to mount at dir instead. preset=none needs one, which all its replicas can write to.
  existingClaim: ""

policy:
  # Make a drain of a member's Node wait until etcd can spare it. Each such Node gets a small gate Pod.
  gateDrains: true
  # Refuse a cordon that would leave too few running members, instead of warning.
  refuseUnsafeCordon: false
  # Refuse a StatefulSet's unsafe scale-down, and the delete of a member's volume claim, instead of warning.
  refuseUnsafeScale: true
  # Refuse the direct delete of a Pod that etcd cannot spare, instead of warning. Rollouts then go at etcd's pace.
  refuseUnsafePodDelete: true
  # Refuse to evict a Pod whose preStop hook would remove its member.
  refuseEvictionWithPreStop: false
  # Put back a member's missing role labels and taints without being asked.
  repairRoleDrift: false
  # Let RKE2 go from two voters to one by its remove annotation. It stops the member as it removes it, which is a race.
  allowRke2TwoToOne: false
  # A running member stays if fewer voters than this would remain.
  minVoters: 0
  # A member counts toward quorum only once it has been healthy this long.
  minHealthyFor: 0s
  # A running member stays unless there is a snapshot this recent, such as 24h.
  maxSnapshotAge: ""
  # NAMESPACE/NAME of a CronJob whose last success counts as a snapshot of the control plane.
  backupCronJob: ""
  # The API server enforces these two, so they need Kubernetes 1.30.
  override:
    # The override's value must be a real reason.
    requireReason: false
    # Setting it takes the ClusterRole etcd-guard-override.
    restricted: false
  # Your own rules, in CEL. docs/policy.md says what they see, and deploy/examples has some.
  #  - name: no-interns
  #    operations: [remove]   # remove, stop, relabel
  #    expression: "!('interns' in user.groups)"
  #    message: ask the platform team
  #    action: deny           # or warn
  rules: []
  # How long a member must be unreachable before an infrastructure controller may delete its Node.
  automatedDeleteAfter: 15m
  # More user names to treat so. Cloud controllers, autoscalers and ServiceAccounts in kube-system need no entry.
  # infrastructureControllers: [system:serviceaccount:ops:node-reaper]

# Durations with a unit, such as {probeTimeout: 500ms}. docs/reference.md lists the keys and their defaults.
timing: {}

webhook:
  # A base URL such as https://10.0.0.1:8443, for a guard that runs outside the cluster. No workload is rendered.
  url: ""
  # The name of the ValidatingWebhookConfiguration.
  configurationName: etcd-guard
  # A CA file on the hosts. Callers must then show a client certificate from it. See also clientCA.
  clientCAFile: ""

certificates:
  # self: the guard issues and renews. cert-manager: the chart asks cert-manager. secret: you supply the Secret.
  source: self
  # The Secret with tls.crt, tls.key and ca.crt, in the release's namespace.
  secretName: etcd-guard-tls
  # Renewal starts when a third of a lifetime is left.
  lifetime: 365d
  caLifetime: 3650d
  # How often each replica checks the Secret and caBundle.
  checkInterval: 10s

# ---- The chart's own values. ----

# kubeadm (Cluster API too), kubespray, k3s or rke2: a DaemonSet on the control-plane hosts, with that system's etcd client files.
# none: a Deployment with no access to any host, for a cluster whose own etcd is external or managed.
preset: kubeadm

# The one image, used by the guard and by the uninstall Job. None is published: build it from the Dockerfile.
image:
  registry: ""
  repository: etcd-guard
  # Default: the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
# Names of image pull Secrets.
imagePullSecrets: []

etcdClient:
  # A Secret with ca.crt, tls.crt and tls.key for etcd. The guard then mounts no host file and does not run as root.
  secretName: ""

clientCA:
  # A ConfigMap that holds the CA of the API server's client certificate. Other callers then get no connection.
  configMapName: ""
  key: ca.crt

certManager:
  # With certificates.source=cert-manager, such as {kind: ClusterIssuer, name: internal}. Empty: a private CA.
  issuerRef: {}

rbac:
  # Lets NodeDeletionStuck name the Pods, VolumeAttachments and Machine that hold a Node. It reads them cluster-wide.
  explainStuckDeletions: true

# With a preset other than none these are ports of the host, and must be free on it.
ports:
  webhook: 9751
  metrics: 9752
# "::" on an IPv6 cluster.
listenAddress: 0.0.0.0

# Only with preset=none. Otherwise there is one Pod on each Node with a role label.
replicas: 2
resources:
  requests:
    cpu: 20m
    memory: 128Mi
  limits:
    memory: 384Mi
priorityClassName: system-cluster-critical
# For the guard's Pods. Under SELinux, reading the host's etcd client files takes {type: spc_t}.
seLinuxOptions: {}
# Replaces the preset's placement when set.
affinity: {}
nodeSelector: {}
# Replaces the default when set. The DaemonSet tolerates every taint, the Deployment none.
tolerations: []
podLabels: {}
podAnnotations: {}
# More environment variables, in the Pod spec's form.
extraEnv: []

cleanup:
  # After helm uninstall, a Job takes the guard's finalizer, label and annotations off every Node.
  enabled: true

# podMonitor and rules need the Prometheus Operator. Their labels are the ones that your Prometheus selects.
monitoring:
  podMonitor:
    enabled: false
    labels: {}
    interval: 30s
  rules:
    enabled: false
    labels: {}
    # Where your copy of docs/monitoring.md can be read. Each alert links to its section.
    runbookUrl: docs/monitoring.md
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
