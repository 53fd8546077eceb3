# For the system-upgrade-controller. `cordon: true` waits for nothing. This drain evicts only the gate, so the Job waits
# for its turn and other Pods stay. The controller uncordons the Node when the Job is done.
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: servers
  namespace: system-upgrade
spec:
  serviceAccountName: system-upgrade
  concurrency: 1
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
  drain:
    podSelector:
      matchExpressions:
        - {key: etcdguard.dev/gate, operator: Exists}
  channel: https://update.k3s.io/v1-release/channels/stable
  upgrade:
    image: rancher/k3s-upgrade
