import { stringify } from 'yaml';
import { programVersion } from '../../lab/index.js';
import { THRIFTY_FLAGS } from '../../lab/kube/thrift.js';
import type { Host } from './host.js';
import { BALANCER } from './layout.js';

/** The lab has no registry, and is no machine of its own. */
export const IGNORED_PREFLIGHT = '--ignore-preflight-errors=SystemVerification,ImagePull';
const CONFIG = '/etc/kubeadm.yaml';
const flags = (values: Record<string, string>) => ({
  extraArgs: Object.entries(values).map(([name, value]) => ({ name, value })),
});

/**
 * A dead host's Node stays Ready for 25 s instead of 50. That is still longer than a reboot here, and than the load
 * balancer takes to notice, so the guard meets a dead member on a Ready Node.
 */
const TEST_TIMING = {
  controllerManager: flags({ 'node-monitor-grace-period': '25s', 'node-monitor-period': '1s' }),
  // Heartbeats are most of an idle member's work. An election still starts after a second.
  etcd: { 'heartbeat-interval': '200' },
  kubelet: {
    crashLoopBackOff: { maxContainerRestartPeriod: '2s' },
    fileCheckFrequency: '1s',
    nodeLeaseDurationSeconds: 8,
    nodeStatusUpdateFrequency: '2s',
  },
};

/** A Go program spends less of the cores with one thread and fewer collections. */
const extraEnvs = Object.entries({ GOMAXPROCS: '1', GOGC: '300' }).map(([name, value]) => ({ name, value }));

/** Two cores run three control planes, so etcd does not wait for the disk, and handshakes use the cheaper keys. */
function configuration(): string {
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const timing = process.env.CLUSTER_REAL_TIMING ? undefined : TEST_TIMING;
  const documents = [
    {
      apiVersion,
      kind: 'InitConfiguration',
      skipPhases: ['addon/coredns'],
      nodeRegistration: { imagePullPolicy: 'Never', ignorePreflightErrors: ['SystemVerification'] },
    },
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      kubernetesVersion: `v${programVersion('kubeadm')}`,
      controlPlaneEndpoint: `${BALANCER}:6443`,
      networking: { podSubnet: '10.244.0.0/16' },
      encryptionAlgorithm: 'ECDSA-P256',
      apiServer: { extraEnvs, ...flags(THRIFTY_FLAGS) },
      controllerManager: { extraEnvs, ...timing?.controllerManager },
      scheduler: { extraEnvs },
      dns: { disabled: true },
      etcd: {
        local: {
          imageTag: `${programVersion('etcd')}-0`,
          extraEnvs,
          ...flags({ 'unsafe-no-fsync': 'true', ...timing?.etcd }),
        },
      },
    },
    {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      cgroupDriver: 'cgroupfs',
      cgroupsPerQOS: false,
      enforceNodeAllocatable: ['none'],
      evictionHard: { 'memory.available': '1Mi' },
      failSwapOn: false,
      featureGates: { KubeletInUserNamespace: true, KubeletCrashLoopBackOffMax: true },
      imageGCHighThresholdPercent: 100,
      makeIPTablesUtilChains: false,
      ...timing?.kubelet,
    },
    {
      apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
      kind: 'KubeProxyConfiguration',
      // The table's size is the whole machine's. Zero leaves it alone.
      conntrack: { maxPerCore: 0, min: 0, tcpCloseWaitTimeout: '0s', tcpEstablishedTimeout: '0s' },
    },
  ];
  return documents.map((document) => stringify(document)).join('---\n');
}

export async function init(host: Host): Promise<void> {
  host.write(CONFIG, configuration());
  await host.must(`kubeadm init --config ${CONFIG}`);
}

export async function joinControlPlane(host: Host, member: Host): Promise<void> {
  member.write(CONFIG, configuration());
  const uploaded = await member.must(`kubeadm init phase upload-certs --upload-certs --config ${CONFIG}`);
  const command = (await member.must('kubeadm token create --print-join-command')).trim();
  const key = uploaded.trim().split('\n').at(-1);
  await host.must(`${command} --control-plane --certificate-key ${key} ${IGNORED_PREFLIGHT}`);
}
