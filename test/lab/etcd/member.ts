import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Daemon } from '../daemon.js';
import { sharesCores } from '../site.js';
import type { EtcdCluster } from './cluster.js';
import { Relay, type Firewall } from './relay.js';

export interface MemberSpec {
  name: string;
  /** Default: the lab's next free address. */
  address?: string;
  /** Its peer URL is on ::1. */
  ipv6Peer?: boolean;
  /** Default: 2380, or a free port on ::1. A member's ID is a hash of its peer URL. */
  peerPort?: number;
  /** Advertised beside its own, such as a Service that all members share. */
  extraClientUrls?: string[];
  /** A relay in this process holds its advertised client port, for `setLatency` and `setFirewall`. */
  relayed?: boolean;
  flags?: string[];
  /** Such as `ip netns exec NAME`. It must exec etcd, so that signals reach it. */
  commandPrefix?: string[];
}

export const CLIENT_PORT = 2379;
const PORT_BEHIND_RELAY = 2377;

/** One etcd process and its data. Membership is the cluster's business. */
export class EtcdMember {
  readonly name: string;
  readonly clientUrl: string;
  /** Where etcd itself listens. The lab and its API servers use this, so a relay never slows them. */
  readonly directPort: number;
  readonly directUrl: string;
  readonly peerUrl: string;
  readonly dataDir: string;
  /** Lower-case hex, as etcdctl prints it. */
  id = '';
  /** What it is told when it starts with no data. */
  bootstrap: { initialCluster: string; state: 'new' | 'existing'; token?: string } = {
    initialCluster: '',
    state: 'new',
  };
  daemon?: Daemon;
  private readonly label: string;
  private readonly relay?: Relay;

  constructor(
    private readonly cluster: EtcdCluster,
    readonly spec: MemberSpec,
    readonly address: string,
    peerPort: number,
  ) {
    this.name = spec.name;
    this.clientUrl = `${cluster.scheme}://${address}:${CLIENT_PORT}`;
    this.directPort = spec.relayed ? PORT_BEHIND_RELAY : CLIENT_PORT;
    this.directUrl = `${cluster.scheme}://${address}:${this.directPort}`;
    this.peerUrl = `${cluster.scheme}://${spec.ipv6Peer ? '[::1]' : address}:${peerPort}`;
    this.label = `etcd-${spec.name}-${address}`;
    this.dataDir = join(cluster.site.dir, `${this.label}.data`);
    if (spec.relayed)
      this.relay = new Relay({ host: address, port: CLIENT_PORT }, { host: address, port: this.directPort });
  }

  get running(): boolean {
    return this.daemon?.running ?? false;
  }

  /** Running and not frozen. */
  get awake(): boolean {
    return this.running && !this.daemon?.frozen;
  }

  /** Starts the process, and waits for nothing. */
  launch(): Daemon {
    if (this.running) throw new Error(`${this.name} is already running`);
    const command = [
      ...(this.spec.commandPrefix ?? []),
      this.cluster.programs.etcd,
      `--name=${this.name}`,
      `--data-dir=${this.dataDir}`,
      `--listen-client-urls=${this.directUrl}`,
      `--advertise-client-urls=${[this.clientUrl, ...(this.spec.extraClientUrls ?? [])].join(',')}`,
      `--listen-peer-urls=${this.peerUrl}`,
      `--initial-advertise-peer-urls=${this.peerUrl}`,
      `--initial-cluster=${this.bootstrap.initialCluster}`,
      `--initial-cluster-state=${this.bootstrap.state}`,
      `--initial-cluster-token=${this.bootstrap.token ?? 'etcd-cluster'}`,
      '--logger=zap',
      // Tests kill the process and never the machine, so what it has written is safe.
      '--unsafe-no-fsync',
      // Heartbeats are most of an idle member's work. An election still starts after a second.
      ...(sharesCores() ? ['--heartbeat-interval=200'] : []),
      ...this.tlsFlags(),
      ...(this.cluster.options.flags ?? []),
      ...(this.spec.flags ?? []),
    ];
    // etcd 3.4 refuses to start on arm64 without this.
    const env = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {};
    this.daemon = this.cluster.site.start(this.label, command, env);
    this.relay?.open();
    void this.daemon.exited.then(() => this.relay?.close());
    return this.daemon;
  }

  /** Starts it and waits until it serves, which takes a quorum. Start several together to regain one. */
  async start(): Promise<void> {
    await this.launch().until(() => this.serves(), `${this.name} to serve`);
  }

  async restart(): Promise<void> {
    await this.kill();
    await this.start();
  }

  async kill(): Promise<void> {
    await this.daemon?.kill();
  }

  /** SIGTERM: a leader hands over first. */
  async stop(): Promise<void> {
    await this.daemon?.stop();
  }

  freeze(): void {
    this.daemon?.freeze();
    this.cluster.onFreeze.forEach((listener) => listener(this));
  }

  thaw(): void {
    this.daemon?.thaw();
  }

  /** Holds each answer on its advertised client port this long. Its peers are unaffected. */
  setLatency(ms: number): void {
    this.requireRelay().latencyMs = ms;
  }

  /** Cuts its advertised client port off. Its peers are unaffected. */
  setFirewall(firewall: Firewall): void {
    this.requireRelay().setFirewall(firewall);
  }

  /** The loss of its disk. */
  async wipe(): Promise<void> {
    await this.kill();
    rmSync(this.dataDir, { recursive: true, force: true });
  }

  /** A linearizable read through this member gets an answer. */
  healthy(): Promise<boolean> {
    return this.read().then(
      () => true,
      () => false,
    );
  }

  /** A learner's refusal of the read is as good a sign as a voter's answer. */
  private async serves(): Promise<boolean> {
    try {
      await this.read();
    } catch (error) {
      if (!(error as Error).message.includes('not supported for learner')) throw error;
    }
    return true;
  }

  private requireRelay(): Relay {
    if (!this.relay) throw new Error(`${this.name} needs \`relayed: true\``);
    return this.relay;
  }

  private read(): Promise<unknown> {
    return this.cluster.gateway.call(this.directUrl, 'kv/range', { key: btoa('health') }, 2000);
  }

  private tlsFlags(): string[] {
    const { authority, site, files, serviceAddress } = this.cluster;
    if (!authority || !files) return [];
    // A peer checks the address that a connection comes from, and on loopback that is 127.0.0.1 or ::1.
    const hosts = [this.address, serviceAddress, '127.0.0.1', '::1', 'localhost'];
    const pair = authority.issue({ commonName: this.name, hosts });
    const flags = [
      `cert-file=${site.write(`${this.label}.crt`, pair.cert)}`,
      `key-file=${site.write(`${this.label}.key`, pair.key)}`,
      `trusted-ca-file=${files.cacert}`,
      'client-cert-auth',
    ];
    return flags.flatMap((flag) => [`--${flag}`, `--peer-${flag}`]);
  }
}
