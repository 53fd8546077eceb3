import { cpSync, existsSync, readFileSync, readdirSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import {
  Balancer,
  CONTROL_PLANE,
  findProgram,
  startLab,
  succeed,
  type Daemon,
  type Lab,
  type Site,
} from '../../lab/index.js';
import { BASE_IMAGE } from './image.js';

export const HOST_ADDRESS = '10.77.0.1';
export const ETCD_PKI = '/etc/kubernetes/pki/etcd';

const KUBERNETES_SERVICE = '10.96.0.1';
const SOCKET = '/run/containerd/containerd.sock';
const TMPFS = 0x01021994;
const CONTROLLERS = [
  ...['daemonset', 'deployment', 'replicaset', 'job', 'endpoint', 'endpointslice'],
  ...['garbagecollector', 'serviceaccount', 'root-ca-cert-publisher'],
];

/** What follows writes to /etc and starts a kubelet, which must never happen on a real machine. */
export function requirePrivateHost(): void {
  const covered = [
    '/etc',
    '/var/lib',
    '/proc/sys/vm/overcommit_memory',
    '/proc/sys/kernel/panic',
    '/proc/sys/kernel/panic_on_oops',
  ];
  if (!covered.every((path) => statfsSync(path).type === TMPFS)) throw new Error('Run this through enter.sh');
}

/**
 * Three etcd members and a control plane. The machine cp1 is this host, laid out as kubeadm does it, with a real kubelet.
 * There is no kube-proxy: the API server looks up a Service's endpoints itself, and a relay stands at its own ClusterIP.
 */
export async function startCluster(archives: string[]): Promise<Lab> {
  requirePrivateHost();
  const lab = await startLab({
    machines: [{ name: 'cp1', member: { address: '127.0.0.1' }, node: false }, 'cp2', 'cp3'],
  });
  const { site } = lab;
  for (const address of [HOST_ADDRESS, KUBERNETES_SERVICE])
    await succeed(site.run('ip', ['address', 'add', `${address}/32`, 'dev', 'lo']), 'ip');
  await Balancer.start(site, { host: KUBERNETES_SERVICE, port: 443 }, () => [{ host: '127.0.0.1', port: 6443 }]);

  const { cacert, cert, key } = lab.etcd.files!;
  cpSync(cacert, join(ETCD_PKI, 'ca.crt'));
  cpSync(cert, join(ETCD_PKI, 'healthcheck-client.crt'));
  cpSync(key, join(ETCD_PKI, 'healthcheck-client.key'));
  cpSync(site.write('ca-key', 'stands for the key that no Pod may see'), join(ETCD_PKI, 'ca.key'));

  await Promise.all([lab.startControllerManager(CONTROLLERS), startScheduler(lab), startContainerd(site, archives)]);
  const kubelet = await startKubelet(lab);
  const ready = async (): Promise<boolean> =>
    (await lab.nodes.find('cp1'))?.status.conditions.some((c: any) => c.type === 'Ready' && c.status === 'True');
  await kubelet.until(ready, 'the kubelet to be Ready');
  await lab.nodes.label('cp1', { [CONTROL_PLANE]: '' });
  await lab.api.patch('/api/v1/nodes/cp1', { spec: { taints: [{ key: CONTROL_PLANE, effect: 'NoSchedule' }] } });
  return lab;
}

export function ctr(site: Site, ...args: string[]): Promise<string> {
  return succeed(site.run('ctr', ['--address', SOCKET, '--namespace', 'k8s.io', ...args]), `ctr ${args[0]}`);
}

/** The end of what every container has printed, for a failure's report. */
export function containerLogs(): string {
  const folder = '/var/log/pods';
  const files = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [];
  const tails = files.filter((file) => file.endsWith('.log'));
  return tails.map((file) => `${file}\n${readFileSync(join(folder, file), 'utf8').slice(-3000)}`).join('\n');
}

async function startScheduler(lab: Lab): Promise<void> {
  const kubeconfig = lab.kubeconfigFor({ name: 'system:kube-scheduler' });
  const flags = [`--kubeconfig=${kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
  lab.site.start('kube-scheduler', [await findProgram('kube-scheduler'), ...flags]);
}

async function startContainerd(site: Site, archives: string[]): Promise<void> {
  const snapshotter = readFileSync('/proc/filesystems', 'utf8').includes('overlay') ? 'overlayfs' : 'native';
  // Every Pod here uses the host's network, but a Node is not Ready without a network configuration.
  const network = { cniVersion: '0.3.1', name: 'unused', plugins: [{ type: 'loopback' }] };
  cpSync(site.write('network.json', JSON.stringify(network)), '/etc/cni/net.d/unused.conflist');
  const config = `
    version = 2
    disabled_plugins = ["io.containerd.internal.v1.opt"]
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "${BASE_IMAGE}"
    restrict_oom_score_adj = true
    disable_apparmor = true
    [plugins."io.containerd.grpc.v1.cri".containerd]
    snapshotter = "${snapshotter}"
  `;
  const daemon = site.start('containerd', ['containerd', '--config', site.write('containerd.toml', config)]);
  await daemon.until(() => existsSync(SOCKET) && ctr(site, 'version'), 'containerd to answer');
  for (const archive of archives) await ctr(site, 'images', 'import', '--snapshotter', snapshotter, archive);
}

async function startKubelet(lab: Lab): Promise<Daemon> {
  const config = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    containerRuntimeEndpoint: `unix://${SOCKET}`,
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    cgroupDriver: 'cgroupfs',
    failSwapOn: false,
    nodeStatusUpdateFrequency: '2s',
    makeIPTablesUtilChains: false,
    featureGates: { KubeletInUserNamespace: true },
    volumePluginDir: '/var/lib/kubelet/volume-plugins',
    clusterDNS: ['10.96.0.10'],
    // No image can be pulled again, and the machine's free space is not this test's business.
    imageGCHighThresholdPercent: 100,
    evictionHard: { 'memory.available': '1Mi' },
  };
  return lab.site.start('kubelet', [
    await findProgram('kubelet'),
    `--config=${lab.site.write('kubelet.yaml', JSON.stringify(config))}`,
    `--kubeconfig=${lab.kubeconfigFor({ name: 'system:node:cp1', groups: ['system:nodes'] })}`,
    `--node-ip=${HOST_ADDRESS}`,
  ]);
}
