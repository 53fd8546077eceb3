import { Link, unlessCallFails } from './link.js';
import { type Ports, portsOver } from './ports.js';
import {
  ControlPlaneObserver,
  type ControlPlaneView,
  decide,
  findingsOf,
  isControlPlane,
  Judge,
  keepClaims,
  keepGates,
  type Log,
  type NodeFacts,
  nodeSafety,
  ofMember,
  planRetirement,
  publish,
  type QuorumStore,
  reconcileNodes,
  Remover,
  type Report,
  reportOf,
  type Retirement,
  roleDrifts,
  StatefulSetObserver,
  type Verdict,
  type View,
} from './source.js';
import { GUARD_NAMESPACE, SETTINGS, STATEFUL_SET, type World } from './world.js';

/** Replaces some of a process's ports. */
export type Mutation = (ports: Ports, world: World) => Partial<Ports>;

const ADMIN = { username: 'admin', groups: [] };
const ignore = (): void => undefined;
const log: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** One run of the guard or its CLI, from its start to its end: the real code, over simulated ports. */
export class Replica {
  readonly link: Link;
  readonly ports: Ports;
  private readonly plane: ControlPlaneObserver;
  private readonly set: StatefulSetObserver;
  private readonly remover: Remover<View>;
  private readonly lastWrite = {};
  private passing = false;
  private woken = false;

  constructor(
    private readonly world: World,
    /** Nothing stops several from believing this at once. */
    public leads: boolean,
    onCrash: () => void,
    mutation?: Mutation,
    skewMs = 0,
  ) {
    this.link = new Link(world, onCrash);
    const real = portsOver(world, this.link, skewMs);
    this.ports = Object.assign({}, real, mutation?.(real, world));
    const { clock, prober, nodes, pods, quorums, removals, membership, timing } = this.ports;
    this.plane = new ControlPlaneObserver({
      clock,
      prober,
      nodes,
      system: 'auto',
      endpoints: [],
      readExternalEndpoints: () => Promise.resolve(undefined),
    });
    this.set = new StatefulSetObserver({ clock, prober, source: pods, ...STATEFUL_SET });
    const startedAt = world.scheduler.now;
    const [observer, mode] = [this.observer, world.mode];
    this.remover = new Remover<View>({
      observer,
      quorums,
      removals,
      membership,
      timing,
      clock,
      mode,
      log,
      policy: world.policy,
      onStatus: ignore,
      wentWithOverride: (uid) => (world.wentWithOverride.get(uid) ?? -Infinity) > startedAt,
    });
  }

  /** The webhook for one request. `writes` collects what that request tries to write. */
  webhook(writes: string[]): Judge {
    const { clock, webhookQuorums, readNode } = this.ports;
    const { policy, mode } = this.world;
    const store: QuorumStore = {
      read: (name) => webhookQuorums.read(name),
      ensure: (name) => (writes.push('the EtcdQuorum'), webhookQuorums.ensure(name)),
      write: (base, changes) => (writes.push('the claims'), webhookQuorums.write(base, changes)),
    };
    const after = (ms: number, run: () => void): (() => void) => {
      let isCleared = false;
      this.link.deliver(ms, () => isCleared || run());
      return () => void (isCleared = true);
    };
    const sets = this.world.kind === 'StatefulSet' ? [this.set] : [];
    const parts = { plane: this.plane, sets, store, readNode, clock, after, policy, mode };
    return new Judge({ ...parts, namespace: GUARD_NAMESPACE, identity: 'guard', cachedViewMaxAgeMs: 12_000 });
  }

  /** One pass at a time. A wake during a pass makes another follow it. */
  async wake(): Promise<void> {
    this.woken = true;
    if (this.passing || !this.link.alive) return;
    this.passing = true;
    while (this.woken) {
      this.woken = false;
      await unlessCallFails(this.pass());
    }
    this.passing = false;
  }

  async status(): Promise<Report> {
    const removals = await this.ports.listRemovals();
    const view = await this.observe();
    return reportOf(view, findingsOf(view, { ...SETTINGS.timing, removals }));
  }

  /** Undefined when there is no such Node, here and in `judgeRetirement`. */
  checkStop(name: string): Promise<Verdict | undefined> {
    return this.aboutNode(name, (view, node) =>
      nodeSafety('stop', { node, plane: view, sets: [] }, this.world.policy, ADMIN),
    );
  }

  judgeRetirement(name: string): Promise<Retirement | undefined> {
    return this.aboutNode(name, (view, node) => planRetirement(view, node, this.world.policy, ADMIN));
  }

  async judgeRemoval(memberId: string, allowHealthy: boolean): Promise<Verdict> {
    const view = await this.observe();
    return decide(view, ofMember(view, 'remove-member', memberId, { allowHealthy }), this.world.policy, ADMIN);
  }

  async roleDrifts(): Promise<ReturnType<typeof roleDrifts>> {
    const view = await this.observe();
    return isControlPlane(view) ? roleDrifts(view) : [];
  }

  private get observer(): ControlPlaneObserver | StatefulSetObserver {
    return this.world.kind === 'ControlPlane' ? this.plane : this.set;
  }

  private async observe(subject?: NodeFacts): Promise<View> {
    const stored = await this.ports.quorums.read(this.observer.quorum);
    return this.observer.observeLive(stored, { nodeName: subject?.name });
  }

  private async aboutNode<T>(
    name: string,
    judge: (view: ControlPlaneView, node: NodeFacts) => T,
  ): Promise<T | undefined> {
    const subject = this.world.api.node(name);
    const view = subject && (await this.observe(subject));
    if (!isControlPlane(view)) return undefined;
    const node = view.hosts.find((host) => host.name === name);
    return node && judge(view, node);
  }

  private async pass(): Promise<void> {
    if (!this.leads) return void (await this.remover.observe());
    const { nodeWriter: nodes, quorums, removals, membership, readNode, clock, timing } = this.ports;
    const { mode } = this.world;
    const parts = { nodes, quorums, membership, readNode, clock, log, events: { emit: ignore }, mode };
    let state = await this.remover.run();
    const { gates } = this.ports;
    // Every call here is a chance of a fault, so histories with no drain are spared these.
    while (
      this.world.hasGates &&
      isControlPlane(state.view) &&
      (await keepGates({ ...parts, gates }, { ...state, view: state.view }))
    )
      state = await this.remover.run();
    const { view, records } = state;
    await keepClaims({ ...parts, reservationLapse: timing.reservationLapse }, state);
    if (!isControlPlane(view)) return;
    const { overrideLifetime } = SETTINGS.timing;
    await reconcileNodes({ ...parts, overrideLifetime, repairRoleDrift: false }, view, records);
    const signature = { holder: 'guard', namespace: 'etcd-guard', mode, intervalSeconds: 60 };
    await publish({ ...parts, removals, signature, lastWrite: this.lastWrite }, state, reportOf(view, []));
  }
}
