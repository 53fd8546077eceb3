import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Balancer, type EtcdMember, type Guard, type Lab, type Replica, SKEWED_CLOCK, startLab } from '../lab/index.js';
import { toHexId } from '../lab/etcd/gateway.js';
import { API_PORT } from '../lab/kube/api-server.js';
import { Bitnami } from '../lab/stand-ins/index.js';
import type { Random } from '../simulation/random.js';
import { inOwnGroup } from './network.js';
import { RealHistory } from './real-history.js';

export interface StageSpec {
  title: string;
  size: number;
  wiring: 'failover' | 'stacked';
  /** Also guard a StatefulSet, and evict its Pods. */
  statefulSet: boolean;
  /** etcd's own check refuses most unsafe removals. Without it, only the guard stands in their way. */
  etcdChecks: boolean;
}

export const QUOTA_BYTES = 24 * 1024 ** 2;
const INTENT_LIFETIME_MS = 600_000;
/** Long enough for a busy machine. No check depends on how much of it is used. */
export const PATIENCE_MS = 180_000;
export const WORKERS = ['w1', 'w2', 'w3'];
/** The worker of each of the StatefulSet's Pods. The first holds a majority, and the last none. */
const PLACEMENT = ['w1', 'w1', 'w2'];
/** The lapse stays twice the API server's request timeout. */
const REQUEST_TIMEOUT = '15s';
const TIMING = { probeInterval: '1s', leaseDuration: '3s', reservationLapse: '30s', watchTimeout: '10s' };

/** The `kubernetes` Service at its worst: it leads to the replica's own machine until that API server's process is gone. */
async function viaService(lab: Lab, replica: number): Promise<string> {
  const address = { host: lab.etcd.serviceAddress, port: API_PORT + 1 + replica };
  await Balancer.start(lab.site, address, () =>
    [lab.apiServers[replica]!, ...lab.apiServers]
      .filter(({ daemon }) => daemon?.running)
      .slice(0, 1)
      .map((server) => ({ host: server.address, port: API_PORT })),
  );
  return lab.serviceAccountKubeconfig('etcd-guard', 'etcd-guard', `https://${address.host}:${address.port}`);
}

/** One lab with two tapped replicas of the guard, and the histories of its etcds. */
export class Stage {
  readonly history = new RealHistory();
  readonly setHistory = new RealHistory();
  /** While false, a replica that dies stays dead. */
  restartsReplicas = true;
  /** The quota has been filled once, so a newcomer replays that from the log and fills its own. */
  hasHeldBallast = false;
  /** Deletes that got no clear answer, by Node name. One may take effect all the same. */
  readonly unanswered = new Map<string, { since: number; deliberate: boolean }>();
  /** The Node that a machine really has, where that is not the one of its name. Undefined: it has none. */
  readonly actualNodes = new Map<string, string | undefined>();
  /** How wrong each replica's clock is when it next starts, in milliseconds. */
  readonly skews = new Map<number, number>();
  private readonly restarting = new Set<number>();
  /** As of the last member list. A restore may change it. */
  clusterId = '';
  private journalRead = 0;

  private constructor(
    readonly spec: StageSpec,
    readonly random: Random,
    readonly machines: string[],
    readonly lab: Lab,
    readonly guard: Guard,
    readonly bitnami: Bitnami | undefined,
    private readonly tapFolder: string,
  ) {}

  /** `build` is the built checkout whose guard is tested. */
  static async open(spec: StageSpec, random: Random, build: string): Promise<Stage> {
    const names = Array.from({ length: spec.size }, (_, index) => `cp${index + 1}`);
    const lab = await startLab({
      machines: names.map((name, index) => ({ name, member: { commandPrefix: inOwnGroup(index), relayed: true } })),
      workers: WORKERS,
      wiring: spec.wiring,
      etcd: {
        tls: 'ecdsa',
        flags: [`--quota-backend-bytes=${QUOTA_BYTES}`, `--strict-reconfig-check=${spec.etcdChecks}`],
      },
      apiServerFlags: [`--request-timeout=${REQUEST_TIMEOUT}`],
    });
    try {
      const release = { password: false, member: { relayed: true }, placement: PLACEMENT } as const;
      const bitnami = spec.statefulSet ? await Bitnami.install(lab, release) : undefined;
      const tapFolder = dirname(lab.site.write('tap/journal', ''));
      const guard = await lab.installGuard({
        replicas: 2,
        settings: { timing: TIMING, statefulSets: bitnami ? [bitnami.settings] : [] },
        nodeArgs: ['--import', SKEWED_CLOCK, '--import', new URL('tap.js', import.meta.url).href],
        env: { FAULTS_TAP: tapFolder, FAULTS_BUILD: build },
        entryPoint: join(build, 'dist/cli/main.js'),
        chart: join(build, 'deploy/chart'),
        start: false,
      });
      if (spec.wiring === 'stacked')
        guard.kubeconfigs = await Promise.all([0, 1].map((index) => viaService(lab, index)));
      await guard.start();
      const stage = new Stage(spec, random, names, lab, guard, bitnami, tapFolder);
      stage.history.add({ type: 'configured', intentLifetime: INTENT_LIFETIME_MS });
      for (const { id } of lab.etcd.members) stage.history.flag('voter', id, true);
      for (const { id } of bitnami?.etcd.members ?? []) stage.setHistory.flag('voter', id, true);
      const supervisor = setInterval(() => stage.restartDeadReplicas(), 100);
      lab.site.onClose(() => clearInterval(supervisor));
      return stage;
    } catch (error) {
      await lab.stop();
      throw error;
    }
  }

  until<T>(condition: () => T | Promise<T>, what: string): Promise<NonNullable<T>> {
    return this.lab.site.until(condition, what, PATIENCE_MS) as Promise<NonNullable<T>>;
  }

  fault(kind: string, detail?: string): void {
    this.history.add({ type: 'fault', kind, detail });
  }

  historyOf(member: EtcdMember): RealHistory {
    return this.lab.etcd.members.includes(member) ? this.history : this.setHistory;
  }

  nodeOf(machine: string): string | undefined {
    return this.actualNodes.has(machine) ? this.actualNodes.get(machine) : machine;
  }

  /** The control plane's members that really run on this Node. */
  membersOn(node: string): string[] {
    return this.machines.filter((name) => this.nodeOf(name) === node).map((name) => this.lab.member(name).id);
  }

  /** The machines whose members are in etcd's list. Members that have left it enter the history here. */
  async listedMachines(): Promise<string[]> {
    const voters = this.history.members().filter((id) => this.history.sometime('voter', id, Date.now() + 1, Infinity));
    const listed = await this.until(async () => {
      // A linearizable read first, so that the list is not a deposed leader's.
      const leader = await this.lab.etcd.leader();
      return (await leader.healthy()) && this.lab.etcd.gateway.call(leader.directUrl, 'cluster/member/list', {});
    }, "etcd's member list");
    this.clusterId = toHexId(listed.header.cluster_id);
    const ids = listed.members.map(({ ID }: { ID: string }) => toHexId(ID));
    for (const member of voters.filter((id) => !ids.includes(id))) {
      this.history.flag('voter', member, false);
      this.history.add({ type: 'removed', member });
    }
    return this.machines.filter((name) => ids.includes(this.lab.member(name).id));
  }

  /** With kubeadm's wiring, the API server on this member's machine. */
  apiServerOf(member: EtcdMember) {
    return this.spec.wiring === 'stacked'
      ? this.lab.apiServers.find(({ address }) => address === member.address)
      : undefined;
  }

  /** The next replica to finish this step of a removal is killed. */
  setTrap(step: string): void {
    this.lab.site.write(`tap/${step}`, '');
  }

  isTrapSet(step: string): boolean {
    return existsSync(join(this.tapFolder, step));
  }

  clearTrap(step: string): void {
    rmSync(join(this.tapFolder, step), { force: true });
  }

  /** Takes what the replicas have journalled into the history. */
  readJournal(): void {
    const lines = readFileSync(join(this.tapFolder, 'journal'), 'utf8').split('\n').slice(0, -1);
    for (const entry of lines.slice(this.journalRead).map((line) => JSON.parse(line)))
      this.history.add(entry, entry.at);
    this.journalRead = lines.length;
  }

  async killGuard(): Promise<void> {
    this.restartsReplicas = false;
    await this.guard.kill();
  }

  async untilGuardServes(): Promise<void> {
    this.restartsReplicas = true;
    const { replicas } = this.guard;
    await this.until(
      async () => (await Promise.all(replicas.map((replica) => replica.serving && replica.ready()))).every(Boolean),
      'both replicas to be ready',
    );
  }

  private startReplica(replica: Replica): Promise<void> {
    this.guard.options.env!.LAB_CLOCK_SKEW_MS = String(this.skews.get(replica.index) ?? 0);
    return replica.start();
  }

  /** The kubelet's part. A start that fails is made again on the next round. */
  private restartDeadReplicas(): void {
    for (const replica of this.restartsReplicas ? this.guard.replicas : []) {
      if (replica.serving || this.restarting.has(replica.index)) continue;
      this.restarting.add(replica.index);
      void replica
        .kill()
        .then(() => (this.restartsReplicas ? this.startReplica(replica) : undefined))
        .catch(() => undefined)
        .finally(() => this.restarting.delete(replica.index));
    }
  }
}
