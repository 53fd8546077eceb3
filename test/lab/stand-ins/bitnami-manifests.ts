export interface ReleaseSpec {
  namespace: string;
  name: string;
  replicas: number;
  /** root's. False turns authentication off. */
  password: string | false;
  /** Mutual TLS, with a client's certificate in the Secret `<name>-tls`. */
  tls: boolean;
  /** As before chart 11: the preStop hook removes the member. */
  preStop: boolean;
}

export const PRE_STOP_SCRIPT = '/opt/bitnami/scripts/etcd/prestop.sh';

const CERTS = '/opt/bitnami/etcd/certs/client/';
const TLS_VARIABLES = Object.entries({ CERT: 'tls.crt', KEY: 'tls.key', TRUSTED_CA: 'ca.crt' }).map(([name, file]) => ({
  name: `ETCD_${name}_FILE`,
  value: CERTS + file,
}));

/** The parts of the chart's StatefulSet that anything here reads. */
export function statefulSetManifest({ name, replicas, password, tls, preStop }: ReleaseSpec): object {
  const labels = { 'app.kubernetes.io/name': 'etcd', 'app.kubernetes.io/instance': name };
  const authentication =
    password === false
      ? { name: 'ALLOW_NONE_AUTHENTICATION', value: 'yes' }
      : { name: 'ETCD_ROOT_PASSWORD', valueFrom: { secretKeyRef: { name, key: 'etcd-root-password' } } };
  const container = {
    name: 'etcd',
    image: 'bitnami/etcd',
    ports: [
      { name: 'client', containerPort: 2379 },
      { name: 'peer', containerPort: 2380 },
    ],
    env: [authentication, { name: 'ETCD_INITIAL_CLUSTER_STATE', value: 'new' }, ...(tls ? TLS_VARIABLES : [])],
    volumeMounts: tls ? [{ name: 'certs', mountPath: CERTS }] : undefined,
    lifecycle: preStop ? { preStop: { exec: { command: [PRE_STOP_SCRIPT] } } } : undefined,
  };
  const volumes = tls ? [{ name: 'certs', secret: { secretName: `${name}-tls` } }] : undefined;
  return {
    metadata: { name, labels },
    spec: {
      replicas,
      serviceName: `${name}-headless`,
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [container], volumes } },
      volumeClaimTemplates: [claimManifest('data')],
    },
  };
}

export function claimManifest(name: string): object {
  return { metadata: { name }, spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } };
}

export function podManifest(set: any, name: string, nodeName: string | undefined, revision: string): object {
  const { metadata, spec } = set.spec.template;
  const owner = { apiVersion: 'apps/v1', kind: 'StatefulSet', name: set.metadata.name, uid: set.metadata.uid };
  return {
    metadata: {
      name,
      labels: { ...metadata.labels, 'statefulset.kubernetes.io/pod-name': name, 'controller-revision-hash': revision },
      ownerReferences: [{ ...owner, controller: true }],
    },
    spec: {
      ...spec,
      nodeName,
      hostname: name,
      subdomain: set.spec.serviceName,
      volumes: [...(spec.volumes ?? []), { name: 'data', persistentVolumeClaim: { claimName: `data-${name}` } }],
    },
  };
}

export function podStatus(podIP: string, ready: boolean, restartCount: number, crash?: string): object {
  const state = { running: crash ? null : {}, waiting: crash ? { reason: 'CrashLoopBackOff', message: crash } : null };
  return {
    phase: 'Running',
    podIP,
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
    containerStatuses: [{ name: 'etcd', image: 'bitnami/etcd', imageID: '', ready, restartCount, state }],
  };
}
