import { chmodSync } from 'node:fs';
import https from 'node:https';
import { dirname } from 'node:path';
import { Balancer } from './balancer.js';
import type { CommandOptions, CommandResult } from './command.js';
import type { Daemon } from './daemon.js';
import { EtcdCluster, type AddOptions, type EtcdOptions } from './etcd/cluster.js';
import { CLIENT_PORT, type EtcdMember, type MemberSpec } from './etcd/member.js';
import { DEFAULT_PROGRAM, Guard, type GuardOptions, type GuardProgram } from './guard/guard.js';
import { ApiServer } from './kube/api-server.js';
import type { AuditEvent } from './kube/audit-log.js';
import { ADMIN, Credentials, type User } from './kube/credentials.js';
import { Nodes, type NodeSpec } from './kube/nodes.js';
import { Rest } from './kube/rest.js';
import { findProgram, programVersion } from './programs/finder.js';
import { KUBEADM, type Shape } from './shape.js';
import { favoured, Site } from './site.js';

/** A control-plane machine: an etcd member and its Node. What is given here replaces what the shape says. */
export interface MachineSpec {
  name: string;
  member?: Partial<MemberSpec>;
  /** False: the member has no Node. */
  node?: Omit<NodeSpec, 'name'> | false;
}

/**
 * Which members the API server uses. One that lists a frozen member hangs, so the default is `first`.
 * - `first`: the first machine's member. Leave that one alone.
 * - `failover`: any member that is awake, through a relay in this process. Every machine can be replaced.
 * - `stacked`: each of the first machines has an API server on its own member, as with kubeadm.
 * - a list of machines: their members.
 */
export type Wiring = 'first' | 'failover' | 'stacked' | string[];

export interface LabOptions {
  /** Default: cp1, cp2 and cp3. */
  machines?: (string | MachineSpec)[];
  workers?: (string | NodeSpec)[];
  shape?: Shape;
  wiring?: Wiring;
  kubernetesVersion?: string;
  etcd?: Pick<EtcdOptions, 'version' | 'flags' | 'tls' | 'clusterToken'>;
  apiServerFlags?: string[];
  /** Runs a kube-controller-manager with these controllers, such as `podgc`. */
  controllers?: string[];
}

export interface ClientOptions extends CommandOptions {
  /** Default: the admin's. */
  kubeconfig?: string;
}

export interface CliOptions extends ClientOptions, Partial<GuardProgram> {
  /** Adds the etcd flags: for all members that are awake, or for these machines'. */
  etcd?: boolean | string[];
}

/** Real etcd members and a real API server, on loopback. */
export class Lab {
  readonly shape: Shape;
  readonly kubernetesVersion: string;
  readonly credentials: Credentials;
  readonly apiServers: ApiServer[] = [];
  /** As the admin. */
  readonly api: Rest;
  readonly nodes: Nodes;
  /** The API server that `api`, `kubectl` and new kubeconfigs use. Assign another of `apiServers` to switch. */
  apiServer!: ApiServer;
  private shellPath?: Promise<string>;
  private readonly machines = new Map<string, EtcdMember>();

  private constructor(
    readonly site: Site,
    readonly etcd: EtcdCluster,
    options: LabOptions,
  ) {
    this.shape = options.shape ?? KUBEADM;
    this.kubernetesVersion = options.kubernetesVersion ?? programVersion('kube-apiserver');
    this.credentials = new Credentials(site);
    this.api = this.apiAs(ADMIN);
    this.nodes = new Nodes(this.api, site, this.kubernetesVersion);
  }

  static async start(options: LabOptions = {}): Promise<Lab> {
    const shape = options.shape ?? KUBEADM;
    const machines = (options.machines ?? ['cp1', 'cp2', 'cp3']).map(named);
    const members = machines.map((machine) => memberSpec(shape, machine));
    const site = await Site.open();
    try {
      const etcd = await EtcdCluster.start({ tls: shape.keyType, ...options.etcd, members }, site);
      const lab = new Lab(site, etcd, options);
      machines.forEach(({ name }, index) => lab.machines.set(name, etcd.members[index]!));
      await lab.startApiServers(options);
      for (const machine of machines) await lab.register(machine);
      for (const worker of options.workers ?? []) await lab.nodes.create(named(worker));
      if (options.controllers) await lab.startControllerManager(options.controllers);
      return lab;
    } catch (error) {
      await site.close();
      throw error;
    }
  }

  stop(): Promise<void> {
    return this.site.close();
  }

  /** The admin's. */
  get kubeconfig(): string {
    return this.apiServer.kubeconfig;
  }

  kubeconfigFor(user: User): string {
    return this.credentials.kubeconfig(this.apiServer.url, user);
  }

  async serviceAccountKubeconfig(namespace: string, name: string, server = this.apiServer.url): Promise<string> {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    const { status } = await this.api.create(path, { spec: { expirationSeconds: 86_400 } });
    return this.credentials.kubeconfig(server, { token: status.token });
  }

  /** Put the user in the group `system:masters` unless RBAC is what is being tested. */
  apiAs(user: User): Rest {
    const agent = new https.Agent({ ...this.credentials.tlsFor(user), keepAlive: true });
    this.site.onClose(() => agent.destroy());
    return new Rest(() => this.apiServer.url, agent);
  }

  async kubectl(args: string[], options: ClientOptions = {}): Promise<CommandResult> {
    return this.site.run(await findProgram('kubectl'), args, this.withKubeconfig(options));
  }

  async helm(args: string[], options: ClientOptions = {}): Promise<CommandResult> {
    return this.site.run(await findProgram('helm'), args, this.withKubeconfig(options));
  }

  /** Runs an etcd-guard command, from the build in dist/. */
  cli(args: string[], options: CliOptions = {}): Promise<CommandResult> {
    const { etcd = false, node = DEFAULT_PROGRAM.node, entryPoint = DEFAULT_PROGRAM.entryPoint } = options;
    const through = Array.isArray(etcd) ? etcd.map((name) => this.member(name)) : undefined;
    const flags = [
      '--kubeconfig',
      options.kubeconfig ?? this.kubeconfig,
      ...(etcd ? this.etcd.clientFlags(through) : []),
    ];
    return this.site.run(node, [entryPoint, ...args, ...flags], favoured(options));
  }

  /** Runs a command line as an operator would paste it, with `kubectl` and `etcd-guard` on PATH and aimed at this lab. */
  async shell(commandLine: string, options: ClientOptions = {}): Promise<CommandResult> {
    this.shellPath ??= findProgram('kubectl').then((kubectl) => {
      const programs = { kubectl: [kubectl], 'etcd-guard': [DEFAULT_PROGRAM.node, DEFAULT_PROGRAM.entryPoint] };
      const scripts = Object.entries(programs).map(([name, command]) =>
        this.site.write(`bin/${name}`, `#!/bin/sh\nexec '${command.join("' '")}' "$@"\n`),
      );
      for (const script of scripts) chmodSync(script, 0o755);
      return `${dirname(scripts[0]!)}:${process.env.PATH}`;
    });
    const env = { PATH: await this.shellPath, ...options.env };
    return this.site.run('/bin/sh', ['-c', commandLine], favoured(this.withKubeconfig({ ...options, env })));
  }

  /** Installs the chart and starts `serve`. It returns once the API server is calling the webhook. */
  installGuard(options: GuardOptions = {}): Promise<Guard> {
    return Guard.install(this, options);
  }

  /** The writes that all API servers have answered. */
  audit(): AuditEvent[] {
    return this.apiServers.flatMap((server) => server.audit());
  }

  /** With its default ServiceAccount, which Pods need. */
  async createNamespace(name: string): Promise<void> {
    // An old API server admits no Pod that would mount a token until a controller has made one.
    const account = { metadata: { name: 'default' }, automountServiceAccountToken: false };
    await this.api.request('POST', '/api/v1/namespaces', { metadata: { name } });
    await this.api.request('POST', `/api/v1/namespaces/${name}/serviceaccounts`, account);
    await this.api.get(`/api/v1/namespaces/${name}/serviceaccounts/default`);
  }

  /** The newest member of the machine with this Node name. */
  member(machine: string): EtcdMember {
    const member = this.machines.get(machine);
    if (!member) throw new Error(`The lab has no machine named ${machine}`);
    return member;
  }

  /** A join: the member first, then the Node. */
  async addMachine(given: string | MachineSpec, options: AddOptions = {}): Promise<EtcdMember> {
    const machine = named(given);
    const member = await this.etcd.add(memberSpec(this.shape, machine), options);
    this.machines.set(machine.name, member);
    await this.register(machine);
    return member;
  }

  /** Creates the Node of a machine whose member exists, as its kubelet would. */
  async register(given: string | MachineSpec): Promise<void> {
    const { name, node } = named(given);
    if (node === false) return;
    const member = this.member(name);
    await this.nodes.create({ name, addresses: [member.address], ...this.shape.node(name, member), ...node });
  }

  /** The member dies, and the Node stops being Ready. */
  async powerOff(machine: string): Promise<void> {
    await this.member(machine).kill();
    await this.nodes.setReady(machine, false);
  }

  async powerOn(machine: string): Promise<void> {
    await this.member(machine).start();
    await this.nodes.setReady(machine, true);
  }

  /** Removes whatever is left of a machine, and joins a fresh one of the same name. Far cheaper than a new lab. */
  async replace(given: string | MachineSpec): Promise<EtcdMember> {
    const { name } = named(given);
    await this.etcd.remove(this.member(name));
    await this.nodes.purge(name);
    return this.addMachine(given);
  }

  async startControllerManager(controllers: string[], flags: string[] = []): Promise<Daemon> {
    const command = [
      await findProgram('kube-controller-manager', this.kubernetesVersion),
      `--kubeconfig=${this.kubeconfigFor({ name: 'system:kube-controller-manager', groups: ['system:masters'] })}`,
      `--controllers=${controllers.join(',')}`,
      `--root-ca-file=${this.credentials.files.ca}`,
      '--leader-elect=false',
      '--secure-port=0',
      // Before 1.22 it also serves plain HTTP, on every interface.
      ...(Number(this.kubernetesVersion.split('.')[1]) < 22 ? ['--port=0'] : []),
      ...flags,
    ];
    const daemon = this.site.start('kube-controller-manager', [...command, '--v=1']);
    await daemon.until(() => /Started (controller|")/.test(daemon.output()), 'the controllers to start');
    return daemon;
  }

  private withKubeconfig(options: ClientOptions): CommandOptions {
    return { ...options, env: { ...options.env, KUBECONFIG: options.kubeconfig ?? this.kubeconfig } };
  }

  private async startApiServers({ wiring = 'first', apiServerFlags = [] }: LabOptions): Promise<void> {
    const { etcd } = this;
    const program = await findProgram('kube-apiserver', this.kubernetesVersion);
    for (const local of wiring === 'stacked' ? etcd.members : etcd.members.slice(0, 1)) {
      const etcdUrls = await this.etcdUrlsFor(wiring, local);
      const spec = { program, address: local.address, etcd, etcdUrls, flags: apiServerFlags };
      this.apiServers.push(new ApiServer(this.site, this.credentials, spec));
    }
    this.apiServer = this.apiServers[0]!;
    await Promise.all(this.apiServers.map((server) => server.start()));
  }

  private async etcdUrlsFor(wiring: Wiring, local: EtcdMember): Promise<string[]> {
    const { etcd } = this;
    if (Array.isArray(wiring)) return wiring.map((name) => this.member(name).directUrl);
    if (wiring !== 'failover') return [local.directUrl];
    const relay = await Balancer.start(this.site, { host: etcd.serviceAddress, port: CLIENT_PORT }, () =>
      etcd
        .awake()
        .slice(0, 1)
        .map(({ address, directPort }) => ({ host: address, port: directPort })),
    );
    etcd.onFreeze.push(({ address }) => relay.disconnect(address));
    return [`${etcd.scheme}://${etcd.serviceAddress}:${CLIENT_PORT}`];
  }
}

export const startLab = (options?: LabOptions): Promise<Lab> => Lab.start(options);

function named<Spec extends { name: string }>(given: string | Spec): Spec {
  return typeof given === 'string' ? ({ name: given } as Spec) : given;
}

function memberSpec(shape: Shape, machine: MachineSpec): MemberSpec {
  return { name: shape.memberName(machine.name), ...machine.member };
}
