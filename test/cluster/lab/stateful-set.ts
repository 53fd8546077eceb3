import { cluster } from './cluster.js';
import { SYSTEM_IMAGE } from './layout.js';

const ORDINALS = [0, 1, 2];
const addressOf = (pod: string): string => `${pod}.db.shop.svc.cluster.local`;
const labels = { app: 'db' };
const metadata = (name: string) => ({ name, namespace: 'shop' });

const service = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: metadata('db'),
  spec: {
    clusterIP: 'None',
    publishNotReadyAddresses: true,
    selector: labels,
    ports: [2379, 2380].map((port) => ({ name: `p${port}`, port })),
  },
};

/** Each Pod's data is on one host, so an evicted Pod waits for that host. */
const volume = (ordinal: number) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  metadata: { name: `db-${ordinal}` },
  spec: {
    capacity: { storage: '1Gi' },
    accessModes: ['ReadWriteOnce'],
    claimRef: metadata(`data-db-${ordinal}`),
    hostPath: { path: '/var/lib/db', type: 'DirectoryOrCreate' },
    nodeAffinity: {
      required: {
        nodeSelectorTerms: [
          { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [`cp${ordinal + 1}`] }] },
        ],
      },
    },
  },
});

const own = addressOf('$HOSTNAME');
const etcd = `[ -e /data/broken ] && exit 1; exec etcd --name=$HOSTNAME --data-dir=/data/etcd --unsafe-no-fsync
  --listen-client-urls=http://0.0.0.0:2379 --advertise-client-urls=http://${own}:2379
  --listen-peer-urls=http://0.0.0.0:2380 --initial-advertise-peer-urls=http://${own}:2380
  --initial-cluster=${ORDINALS.map((ordinal) => `db-${ordinal}=http://${addressOf(`db-${ordinal}`)}:2380`).join()}`;

const statefulSet = {
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  metadata: metadata('db'),
  spec: {
    replicas: 3,
    serviceName: 'db',
    podManagementPolicy: 'Parallel',
    selector: { matchLabels: labels },
    volumeClaimTemplates: [
      {
        metadata: { name: 'data' },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      },
    ],
    template: {
      metadata: { labels },
      spec: {
        terminationGracePeriodSeconds: 3,
        tolerations: [{ key: 'node-role.kubernetes.io/control-plane' }],
        containers: [
          {
            name: 'etcd',
            image: SYSTEM_IMAGE,
            command: ['sh', '-c', etcd.replaceAll('\n', '')],
            volumeMounts: [{ name: 'data', mountPath: '/data' }],
            readinessProbe: { httpGet: { path: '/health', port: 2379 }, periodSeconds: 1 },
          },
        ],
      },
    },
  },
};

const objects = [
  { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } },
  service,
  ...ORDINALS.map(volume),
  statefulSet,
];
const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });

/** The etcd StatefulSet shop/db, with db-0 on cp1 and so on. */
export async function createStatefulSet(): Promise<void> {
  await cluster.must('kubectl apply -f -; kubectl rollout status statefulset/db --namespace shop --timeout=3m', {
    input,
  });
}

export async function deleteStatefulSet(): Promise<void> {
  await cluster.must('kubectl delete --ignore-not-found -f -', { input });
  for (const host of cluster.hosts) await host.must('rm -rf /var/lib/db');
}

const hostOf = (ordinal: number) => cluster.host(`cp${ordinal + 1}`);

export const podOf = (ordinal: number): Promise<any> => cluster.api().get(`/api/v1/namespaces/shop/pods/db-${ordinal}`);

/** Through that Pod. A write, or a read, is answered only by a quorum. */
export async function etcdctlThrough(ordinal: number, args: string): Promise<string> {
  const { status } = await podOf(ordinal);
  return hostOf(ordinal).must(`etcdctl --endpoints=http://${status.podIP}:2379 ${args}`);
}

/** Its container crashes, again and again, until it is mended. */
export async function breakMember(ordinal: number): Promise<void> {
  const { status } = await podOf(ordinal);
  const id = status.containerStatuses[0].containerID.split('//')[1];
  await hostOf(ordinal).must(`touch /var/lib/db/broken; ctr --namespace k8s.io tasks kill --signal SIGKILL ${id}`);
}

export async function mendMember(ordinal: number): Promise<void> {
  await hostOf(ordinal).must('rm /var/lib/db/broken');
}
