import {
  type Guard,
  type GuardOptions,
  type Lab,
  type LabOptions,
  nodePath,
  QUORUMS,
  REMOVALS,
  startLab,
  until,
} from '../../lab/index.js';
import { OVERRIDE, QUICK, untilGuarded } from './steps.js';

const MACHINES = ['cp1', 'cp2', 'cp3'];
const OPTIONS: GuardOptions = { settings: { timing: QUICK } };
/** Just over the probe's timeout. */
export const SLOW_MS = 1200;

const relayed = (name: string) => ({ name, member: { relayed: true } });

/** Three guarded machines that the tests of one file share. The API server uses cp1's member, so leave that one alone. */
export class ControlPlane {
  private constructor(
    readonly lab: Lab,
    readonly guard: Guard,
  ) {}

  /** The guard is not running until the first `reset`. */
  static async start(etcd: LabOptions['etcd'] = {}): Promise<ControlPlane> {
    // Without etcd's own check, only the guard stands in the way of a bad removal, and no change waits out 5 s.
    const flags = ['--strict-reconfig-check=false', ...(etcd.flags ?? [])];
    const lab = await startLab({ machines: MACHINES.map(relayed), etcd: { ...etcd, flags } });
    try {
      return new ControlPlane(lab, await lab.installGuard({ ...OPTIONS, start: false }));
    } catch (error) {
      await lab.stop();
      throw error;
    }
  }

  /** Until the next `reset`. The chart stays as it is. */
  async restartGuard(changes: GuardOptions): Promise<void> {
    await this.guard.stop();
    this.guard.options = { ...this.guard.options, ...changes };
    await this.guard.start();
  }

  /** Back to three healthy, guarded machines, with cp1 leading and no removal on record. */
  async reset(): Promise<void> {
    const { lab, guard } = this;
    // What a failed test left under way must not be carried out in the next.
    await lab.api.request('PATCH', `${QUORUMS}/control-plane/status`, { status: { reservations: [] } });
    await lab.api.delete(REMOVALS);
    await this.resetMembers();
    await this.resetNodes();
    await lab.etcd.moveLeader('cp1');
    if (guard.options !== OPTIONS) await guard.stop();
    guard.options = OPTIONS;
    await guard.start();
    await untilGuarded(guard, MACHINES);
    await guard.untilHealthy();
  }

  /** The IDs that etcd should list if exactly these machines are members. */
  idsOf(...machines: string[]): string[] {
    return machines.map((name) => this.lab.member(name).id).sort();
  }

  /** What the guard has published about a machine's member. */
  untilHealth(machine: string, health: string): Promise<any> {
    const { id } = this.lab.member(machine);
    return until(async () => {
      const member = (await this.guard.quorum()).status.members.find((each) => each.id === id);
      expect(member).toMatchObject({ health });
      return member;
    }, `${machine} to be ${health}`);
  }

  /** A removal as an operator writes one by hand. */
  async requestRemoval(name: string, spec: object): Promise<any> {
    const { clusterId } = (await this.guard.quorum()).status;
    const type = { apiVersion: 'etcdguard.dev/v1alpha1', kind: 'EtcdMemberRemoval' };
    return this.lab.api.create(REMOVALS, { ...type, metadata: { name }, spec: { clusterId, ...spec } });
  }

  private async resetMembers(): Promise<void> {
    const { lab } = this;
    const wanted = MACHINES.map((name) => lab.member(name));
    for (const member of wanted) {
      member.setLatency(0);
      member.setFirewall('off');
    }
    const before = await lab.etcd.ids();
    await Promise.all(lab.etcd.members.filter(({ id }) => !before.includes(id)).map((member) => member.kill()));
    await lab.etcd.heal();
    for (const member of lab.etcd.members)
      if (before.includes(member.id) && !wanted.includes(member)) await lab.etcd.remove(member);
    for (const { name, id } of wanted) if (!before.includes(id)) await lab.replace(relayed(name));
  }

  private async resetNodes(): Promise<void> {
    const { lab } = this;
    for (const name of await lab.nodes.names()) {
      const { metadata } = (await lab.nodes.find(name)) ?? {};
      const usable = MACHINES.includes(name) && metadata && !metadata.deletionTimestamp;
      if (!usable) await lab.nodes.purge(name);
    }
    for (const name of MACHINES) {
      if (!(await lab.nodes.find(name))) await lab.register(name);
      await lab.api.patch(nodePath(name), {
        metadata: { annotations: { [OVERRIDE]: null } },
        spec: { unschedulable: null },
      });
      await lab.nodes.setReady(name, true);
    }
  }
}
