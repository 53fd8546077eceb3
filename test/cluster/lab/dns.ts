import { cluster } from './cluster.js';
import { SYSTEM_IMAGE } from './layout.js';

const metadata = { name: 'kube-dns', namespace: 'kube-system' };
const labels = { 'k8s-app': 'kube-dns' };
const COREFILE = '.:53 {\n  ready\n  kubernetes cluster.local in-addr.arpa {\n    ttl 1\n  }\n}\n';

/** A DaemonSet, so that a drain leaves it alone. It has the address that kubeadm gives every kubelet. */
const objects = [
  { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
  { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { Corefile: COREFILE } },
  {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRoleBinding',
    metadata: { name: metadata.name },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' },
    subjects: [{ kind: 'ServiceAccount', ...metadata }],
  },
  {
    apiVersion: 'v1',
    kind: 'Service',
    metadata,
    spec: { clusterIP: '10.96.0.10', selector: labels, ports: [{ port: 53, protocol: 'UDP' }] },
  },
  {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata,
    spec: {
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: metadata.name,
          dnsPolicy: 'Default',
          terminationGracePeriodSeconds: 0,
          tolerations: [{ operator: 'Exists' }],
          volumes: [{ name: 'config', configMap: { name: metadata.name } }],
          containers: [
            {
              name: 'coredns',
              image: SYSTEM_IMAGE,
              command: ['coredns', '-conf', '/etc/coredns/Corefile'],
              volumeMounts: [{ name: 'config', mountPath: '/etc/coredns' }],
              readinessProbe: { httpGet: { path: '/ready', port: 8181 }, periodSeconds: 1 },
            },
          ],
        },
      },
    },
  },
];
const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });

export async function startDns(): Promise<void> {
  await cluster.must(
    'kubectl apply -f -; kubectl rollout status daemonset/kube-dns --namespace kube-system --timeout=3m',
    { input },
  );
}

export async function stopDns(): Promise<void> {
  await cluster.must('kubectl delete --ignore-not-found -f -', { input });
}
