# For Flux 2.5 or later. The GitRepository etcd-guard is your copy of this repository.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: etcd-guard, namespace: flux-system }
spec:
  interval: 10m
  releaseName: etcd-guard
  targetNamespace: etcd-guard
  chart:
    spec:
      chart: deploy/chart
      reconcileStrategy: Revision
      sourceRef: { kind: GitRepository, name: etcd-guard }
  # By default Flux, like Helm, never upgrades CRDs.
  install: { createNamespace: true, crds: CreateReplace }
  # Leave `force` off: it replaces the webhook configuration, which disarms one webhook until a guard is back.
  upgrade: { crds: CreateReplace }
  # The chart leaves out what the guard fills in, so no field needs to be ignored.
  driftDetection: { mode: enabled }
  values:
    preset: kubeadm
    image: { registry: registry.example }
---
# Whatever `dependsOn` this waits until etcd is healthy. Flux's CEL has no clock, so it cannot tell a stale report.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: { name: etcd-healthy, namespace: flux-system }
spec:
  interval: 10m
  timeout: 5m
  sourceRef: { kind: GitRepository, name: flux-system }
  # The folder that holds the HelmRelease.
  path: ./infrastructure/etcd-guard
  prune: false
  healthChecks:
    - { apiVersion: etcdguard.dev/v1alpha1, kind: EtcdQuorum, name: control-plane }
  healthCheckExprs:
    - apiVersion: etcdguard.dev/v1alpha1
      kind: EtcdQuorum
      current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
      # No `failed`: that would end the wait at once, even for a member that is only restarting.
