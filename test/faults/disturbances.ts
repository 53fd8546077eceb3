import type { EtcdMember } from '../lab/index.js';
import { endPartition, partition } from './network.js';
import { emptyQuota, fillQuota } from './quota.js';
import type { Stage } from './stage.js';

/** Puts a fault in place, and gives the way to end it. Only faults of members use the victim. */
export type Disturbance = (stage: Stage, victim: EtcdMember) => Promise<() => Promise<void>>;

/** `down` is set once the fault is in place and cleared before it ends, so the history never overstates it. */
function ofMember(begin: (member: EtcdMember) => unknown, end: (member: EtcdMember) => unknown): Disturbance {
  return async ({ history }, victim) => {
    await begin(victim);
    history.add({ type: 'flag', flag: 'down', member: victim.id, on: true }, Date.now() + 1);
    return async () => {
      history.add({ type: 'flag', flag: 'down', member: victim.id, on: false }, Date.now() + 1);
      await end(victim);
    };
  };
}

function cutOffFrom(whom: 'peers' | 'everyone'): Disturbance {
  return ofMember((member) => partition(member, whom), endPartition);
}

const restartApiServer: Disturbance = async (stage) => {
  const server = stage.lab.apiServer;
  await server.kill();
  return () => server.start();
};

export const MEMBER_DISTURBANCES: Record<string, Disturbance> = {
  'kill a member': ofMember(
    (member) => member.kill(),
    (member) => member.launch(),
  ),
  'freeze a member': ofMember(
    (member) => member.freeze(),
    (member) => member.thaw(),
  ),
  'partition a member from its peers': cutOffFrom('peers'),
  'partition a member from everyone': cutOffFrom('everyone'),
};

export const DISTURBANCES: Record<string, Disturbance> = {
  ...MEMBER_DISTURBANCES,
  'restart the API server': restartApiServer,
  "fill etcd's quota": async (stage) => {
    await fillQuota(stage);
    return () => emptyQuota(stage);
  },
  'kill a replica at random': async ({ guard, random }) => {
    await random.pick(guard.replicas).kill();
    // The stage restarts it.
    return async () => undefined;
  },
};
