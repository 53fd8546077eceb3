import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  cpSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { GUARD_IMAGE as BUILT_IMAGE } from '../../deploy/host/image.js';
import { containerCgroups, removeIfEmpty } from '../../deploy/host/machine.js';
import {
  type CommandOptions,
  type CommandResult,
  programVersion,
  runCommand,
  succeed,
  until,
} from '../../lab/index.js';
import {
  addressOf,
  BALANCER,
  GUARD_IMAGE,
  HOST_NAMES,
  inLab,
  numberOf,
  PAUSE_IMAGE,
  podSubnetOf,
  SYSTEM_IMAGE,
} from './layout.js';
import { traced } from './trace.js';

const NAMESPACES = ['--net', '--mount', '--pid', '--uts', '--ipc'];
const BOOT = fileURLToPath(new URL('boot.sh', import.meta.url));
const ENVIRONMENT = { PATH: '/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' };
const PKI = '/etc/kubernetes/pki/etcd';
const CONTAINERD = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni" }
`;
const CONTAINERD_DATABASES = [
  'io.containerd.metadata.v1.bolt/meta.db',
  'io.containerd.snapshotter.v1.overlayfs/metadata.db',
];

const ip = (...args: string[]): Promise<string> => succeed(runCommand('ip', args), `ip ${args.join(' ')}`);

const imageStore = (): string => inLab('hosts/image-store');

/** Layers never change, so the hosts share them by hard links. Each gets databases of its own. */
async function copyImageStore(target: string): Promise<void> {
  await succeed(runCommand('cp', ['--archive', '--link', imageStore(), target]), 'cp');
  for (const file of CONTAINERD_DATABASES) {
    rmSync(join(target, file));
    cpSync(join(imageStore(), file), join(target, file));
  }
}

/** One machine: namespaces of its own, and a folder for its disk. Its state is all in files, so any process can use it. */
export class Host {
  readonly address: string;

  constructor(readonly name: string) {
    this.address = addressOf(name);
  }

  /** Where a file under /etc or /var is, seen from outside. */
  path(file: string): string {
    return inLab('hosts', this.name, file);
  }

  get isOn(): boolean {
    return existsSync(this.pidFile);
  }

  get hasJoined(): boolean {
    return existsSync(this.path('etc/kubernetes/kubelet.conf'));
  }

  /** A shell command, as root on the host. */
  run(command: string, options: CommandOptions = {}): Promise<CommandResult> {
    const args = [`--target=${this.pid}`, ...NAMESPACES, 'sh', '-ec', command];
    const usual = { env: { ...ENVIRONMENT, HOME: '/run' }, timeoutMs: 300_000 };
    return traced(`${this.name}: ${command}`, runCommand('nsenter', args, { ...usual, ...options }));
  }

  must(command: string): Promise<string> {
    return succeed(this.run(command), `${this.name}: ${command}`);
  }

  /** Against its own member. */
  etcdctl(args: string): Promise<string> {
    return this.must(`etcdctl --cacert ${PKI}/ca.crt --cert ${PKI}/peer.crt --key ${PKI}/peer.key ${args}`);
  }

  write(file: string, content: string): void {
    mkdirSync(dirname(this.path(file)), { recursive: true });
    writeFileSync(this.path(file), content);
  }

  async powerOn(): Promise<void> {
    if (!existsSync(this.path('etc'))) await this.format();
    const log = openSync(this.path('var/log/boot.log'), 'a');
    const boot = [
      ...NAMESPACES,
      '--fork',
      '--kill-child',
      '--mount-proc',
      BOOT,
      this.name,
      this.path('.'),
      inLab('bin'),
    ];
    const child = spawn('unshare', boot, { env: ENVIRONMENT, detached: true, stdio: ['ignore', log, log] });
    child.unref();
    const pid = await until(
      () => readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').trim(),
      `${this.name} to start`,
    );
    writeFileSync(this.pidFile, pid);
    await this.plugIn();
    await until(() => this.must('ctr version'), `containerd on ${this.name}`);
  }

  /** The cable goes first, so that peers get silence and no resets. */
  async cutPower(): Promise<void> {
    const { pid } = this;
    const tasks = `/proc/${pid}/root/run/containerd/io.containerd.runtime.v2.task/k8s.io`;
    const containers = existsSync(tasks) ? readdirSync(tasks) : [];
    await ip('link', 'delete', this.name);
    process.kill(Number(pid), 'SIGKILL');
    await until(() => !existsSync(`/proc/${pid}`), `${this.name} to go off`);
    rmSync(this.pidFile);
    // Each one that is left would stall the next kubelet on this disk for seconds.
    containerCgroups()
      .filter((cgroup) => containers.some((id) => cgroup.endsWith(id)))
      .forEach(removeIfEmpty);
  }

  async destroy(): Promise<void> {
    if (this.isOn) await this.cutPower();
    rmSync(this.path('.'), { recursive: true, force: true });
  }

  /** kubeadm empties etcd's folder before it stops the kubelet, which here restarts a removed member every 2 s. */
  async reset(): Promise<void> {
    await this.must('kubeadm reset --force; rm -rf /var/lib/etcd');
  }

  /** Imports the images once, for every machine that is made afterwards. This one is destroyed. */
  async makeImageStore(): Promise<void> {
    const components = ['apiserver', 'controller-manager', 'scheduler', 'proxy'];
    const names = [
      ...components.map((name) => `registry.k8s.io/kube-${name}:v${programVersion('kubeadm')}`),
      `registry.k8s.io/etcd:${programVersion('etcd')}-0`,
      PAUSE_IMAGE,
    ];
    const images = 'ctr -n k8s.io images';
    await this.powerOn();
    await Promise.all(
      readdirSync(inLab('images')).map((name) => this.must(`${images} import '${inLab('images', name)}'`)),
    );
    await this.must(`${images} tag ${SYSTEM_IMAGE} ${names.join(' ')}`);
    await this.must(`${images} tag ${BUILT_IMAGE} ${GUARD_IMAGE}; ${images} remove ${BUILT_IMAGE}`);
    await this.cutPower();
    renameSync(this.path('var/lib/containerd'), imageStore());
    await this.destroy();
  }

  private get pidFile(): string {
    return inLab(`${this.name}.pid`);
  }

  private get pid(): string {
    return readFileSync(this.pidFile, 'utf8');
  }

  private async format(): Promise<void> {
    for (const folder of ['etc', 'usr', 'usr-work', 'var/lib', 'var/log'])
      mkdirSync(this.path(folder), { recursive: true });
    for (const file of ['passwd', 'group', 'nsswitch.conf', 'ld.so.cache', 'os-release', 'protocols', 'alternatives'])
      if (existsSync(join('/etc', file)))
        cpSync(join('/etc', file), this.path(`etc/${file}`), { recursive: true, verbatimSymlinks: true });
    const ipam = { type: 'host-local', subnet: podSubnetOf(this.name), routes: [{ dst: '0.0.0.0/0' }] };
    this.write(
      'etc/cni/net.d/pods.conflist',
      JSON.stringify({ cniVersion: '0.3.1', name: 'pods', plugins: [{ type: 'ptp', ipam }] }),
    );
    this.write('etc/containerd/config.toml', CONTAINERD);
    this.write('etc/hosts', `127.0.0.1 localhost\n${this.address} ${this.name}\n`);
    this.write('etc/resolv.conf', 'nameserver 127.0.0.1\n');
    this.write('etc/machine-id', `${randomBytes(16).toString('hex')}\n`);
    if (existsSync(imageStore())) await copyImageStore(this.path('var/lib/containerd'));
  }

  private async plugIn(): Promise<void> {
    const { name, pid } = this;
    // The same hardware address after a power cut, so that the others' neighbour caches stay right.
    await ip(
      'link',
      'add',
      name,
      'type',
      'veth',
      'peer',
      'eth0',
      'address',
      `02:78:00:00:00:0${numberOf(name)}`,
      'netns',
      pid,
    );
    await ip('link', 'set', name, 'master', 'lan', 'up');
    const input = [
      'link set lo up',
      `address add ${this.address}/24 dev eth0`,
      'link set eth0 up',
      ...HOST_NAMES.filter((other) => other !== name).map(
        (other) => `route add ${podSubnetOf(other)} via ${addressOf(other)}`,
      ),
      // It leads nowhere, but a ClusterIP needs some route. boot.sh waits for it.
      `route add default via ${BALANCER}`,
    ].join('\n');
    await succeed(runCommand('nsenter', [`--target=${pid}`, '--net', 'ip', '-batch', '-'], { input }), 'ip');
  }
}
