import { markNodes } from '../../src/companion/marker.js';
import { Remover } from '../../src/companion/remover.js';
import type { View } from '../../src/core/model.js';
import type { QuorumStore } from '../../src/core/ports.js';
import type { Log } from '../../src/core/runtime.js';
import { ControlPlane } from '../../src/guard/control-plane.js';
import { NodeAdmission } from '../../src/guard/node-admission.js';
import { PodAdmission } from '../../src/guard/pod-admission.js';
import { GuardedStatefulSet } from '../../src/guard/stateful-set.js';
import { Link } from './link.js';
import { type Ports, portsOver } from './ports.js';
import { SETTINGS, STATEFUL_SET, type World } from './world.js';

/** Replaces some of a process's ports. */
export type Mutation = (ports: Ports, world: World) => Partial<Ports>;

const ignore = (): void => undefined;
const log: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** One run of the guard, from its start to its crash: the real code, over simulated ports. */
export class Replica {
  readonly link: Link;
  private readonly ports: Ports;
  private readonly plane: ControlPlane;
  private readonly set: GuardedStatefulSet;
  private readonly remover: Remover<View>;
  private passing = false;
  private woken = false;

  constructor(
    private readonly world: World,
    /** Nothing stops several from believing this at once. */
    public leads: boolean,
    onCrash: () => void,
    mutation?: Mutation,
  ) {
    this.link = new Link(world, onCrash);
    const real = portsOver(world, this.link);
    const ports = (this.ports = { ...real, ...mutation?.(real, world) });
    const isExternalEtcdConfigured = (): Promise<boolean> => Promise.resolve(false);
    this.plane = new ControlPlane({ ...ports, system: 'auto', endpoints: [], isExternalEtcdConfigured });
    this.set = new GuardedStatefulSet({ ...ports, ...STATEFUL_SET, source: ports.pods });
    const observer = world.kind === 'ControlPlane' ? this.plane : this.set;
    this.remover = new Remover<View>({ ...ports, observer, mode: world.mode, log, onStatus: ignore });
  }

  /** The webhook for one request. `writes` collects what that request tries to write. */
  webhook(writes: string[]): { nodes: NodeAdmission; pods: PodAdmission } {
    const { clock, webhookQuorums } = this.ports;
    const store: QuorumStore = {
      read: (name) => webhookQuorums.read(name),
      ensure: (name) => (writes.push('the EtcdQuorum'), webhookQuorums.ensure(name)),
      write: (base, changes) => (writes.push('the reservations'), webhookQuorums.write(base, changes)),
    };
    return {
      nodes: new NodeAdmission({ plane: this.plane, store, clock, policy: SETTINGS.policy, snapshotMaxAgeMs: 12_000 }),
      pods: new PodAdmission([this.set], store, clock),
    };
  }

  /** One pass at a time. A wake during a pass makes another follow it. */
  async wake(): Promise<void> {
    this.woken = true;
    if (this.passing || !this.link.alive) return;
    this.passing = true;
    while (this.woken) {
      this.woken = false;
      // A failed call ends a pass. Any other error is a fault in the code.
      await this.pass().catch((error: unknown) => {
        if (!(error instanceof Error) || error.constructor !== Error) throw error;
      });
    }
    this.passing = false;
  }

  private async pass(): Promise<void> {
    if (!this.leads) return void (await this.remover.look());
    const { view, records } = await this.remover.run();
    if (view.kind !== 'ControlPlane') return;
    const { nodeWriter: nodes, quorums } = this.ports;
    const policy = { mode: this.world.mode, overrideLifetime: SETTINGS.timing.overrideLifetime };
    await markNodes(
      { nodes, quorums, events: { emit: ignore }, log, repairRoleDrift: false, ...policy },
      view,
      records,
    );
  }
}
