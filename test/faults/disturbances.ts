import type { EtcdMember } from '../lab/index.js';
import { type Cut, partition } from './network.js';
import { emptyQuota, fillQuota } from './quota.js';
import type { Stage } from './stage.js';

export type Ending = () => unknown;
/** Puts a fault in place, and gives the way to end it. */
export type MemberDisturbance = (stage: Stage, victim: EtcdMember) => Ending | Promise<Ending>;

export const SKEW = "skew a replica's clock";
/** Longer than the guard's probe timeout. */
const LATENCY_MS = 1200;
const SKEWS_MINUTES = [-4, -2, 2, 4];

/** A member that was removed meanwhile never comes back. */
async function untilBack(stage: Stage, member: EtcdMember): Promise<void> {
  const inControlPlane = stage.historyOf(member) === stage.history;
  const wasRemoved = async (): Promise<boolean> => inControlPlane && !(await stage.lab.etcd.ids()).includes(member.id);
  await stage.until(async () => (await member.healthy()) || wasRemoved(), `${member.name} to be back`);
}

/**
 * A fault that takes a member out of raft, or may. It is `down` only while that is certain. It is in doubt from before
 * the fault begins until the lab's own client gets a read through it.
 */
export function failure(begin: MemberDisturbance, { certain = true } = {}): MemberDisturbance {
  return async (stage, victim) => {
    const history = stage.historyOf(victim);
    const member = victim.id;
    const endDoubt = history.doubt(member);
    const end = await begin(stage, victim);
    if (certain) history.add({ type: 'flag', flag: 'down', member, on: true }, Date.now() + 1);
    return async () => {
      if (certain) history.add({ type: 'flag', flag: 'down', member, on: false }, Date.now() + 1);
      await end();
      await untilBack(stage, victim);
      endDoubt();
    };
  };
}

const cutOff =
  (cut: Cut): MemberDisturbance =>
  (_stage, victim) =>
    partition(victim, cut);

export const MEMBER_FAILURES: Record<string, MemberDisturbance> = {
  'kill a member': failure(async (_stage, victim) => {
    await victim.kill();
    return () => victim.launch();
  }),
  'freeze a member': failure((_stage, victim) => {
    victim.freeze();
    return () => victim.thaw();
  }),
  'partition a member from its peers': failure(cutOff('from its peers')),
  'partition a member from everyone': failure(cutOff('from everyone')),
  // etcd may get its messages across on the connections that the other side opens.
  'one-way partition: peers cannot call a member': failure(cutOff('calls from peers'), { certain: false }),
  'one-way partition: a member cannot call its peers': failure(cutOff('calls to peers'), { certain: false }),
};

/** The member goes on voting and its Node or Pod stays Ready, so the history has it running. */
export const GUARD_BLINDERS: Record<string, MemberDisturbance> = {
  'slow a member': (_stage, victim) => {
    victim.setLatency(LATENCY_MS);
    return () => victim.setLatency(0);
  },
  "drop the guard's calls to a member": cutOff('from the guard, by drop'),
  "reject the guard's calls to a member": cutOff('from the guard, by reject'),
};

const OTHER_DISTURBANCES: Record<string, (stage: Stage) => Promise<Ending>> = {
  'restart the API server': async ({ lab }) => {
    const server = lab.apiServer;
    await server.kill();
    return () => server.start();
  },
  "fill etcd's quota": async (stage) => {
    await fillQuota(stage);
    return () => emptyQuota(stage);
  },
  'kill a replica at random': async ({ guard, random }) => {
    await random.pick(guard.replicas).kill();
    // The stage restarts it.
    return () => undefined;
  },
  [SKEW]: async (stage) => {
    const { guard, random, skews } = stage;
    const replica = random.pick(guard.replicas.filter(({ index }) => !skews.has(index)));
    const unused = SKEWS_MINUTES.map((minutes) => minutes * 60_000).filter((ms) => ![...skews.values()].includes(ms));
    skews.set(replica.index, random.pick(unused));
    await replica.kill();
    await stage.untilGuardServes();
    return () => skews.delete(replica.index);
  },
};

export const DISTURBANCES = { ...MEMBER_FAILURES, ...GUARD_BLINDERS, ...OTHER_DISTURBANCES };

export const isAboutMember = (kind: string): boolean => kind in MEMBER_FAILURES || kind in GUARD_BLINDERS;

/** Begins a fault and records it. Only the faults of members take a victim. */
export async function inject(stage: Stage, kind: string, victim?: EtcdMember): Promise<Ending> {
  const end = await DISTURBANCES[kind]!(stage, victim!);
  stage.fault(kind, victim?.name);
  return end;
}
