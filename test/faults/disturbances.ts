import { randomBytes } from 'node:crypto';
import type { EtcdMember } from '../lab/index.js';
import { endPartition, partition } from './network.js';
import { QUOTA_BYTES, type Stage } from './stage.js';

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

const fillQuota: Disturbance = async (stage) => {
  const { etcd } = stage.lab;
  const call = async (method: string, body: object): Promise<any> =>
    etcd.gateway.call((await etcd.leader()).clientUrl, method, body, 30_000);
  const key = btoa('ballast');
  const value = randomBytes(1024 ** 2).toString('base64');
  const alarms = async (): Promise<any[]> => (await call('maintenance/alarm', { action: 'GET' })).alarms ?? [];
  for (let puts = 0; (await stage.until(alarms, "etcd's alarms")).length === 0; puts++) {
    if (puts > QUOTA_BYTES / 1024 ** 2 + 100) throw new Error('etcd took far more than its quota');
    await call('kv/put', { key, value }).catch(() => undefined);
  }
  return async () => {
    await stage.until(async () => {
      const { header } = await call('kv/deleterange', { key });
      await call('kv/compaction', { revision: header.revision, physical: true }).catch(() => undefined);
      for (const { clientUrl } of etcd.awake()) await etcd.gateway.call(clientUrl, 'maintenance/defragment', {});
      for (const { memberID } of await alarms())
        await call('maintenance/alarm', { action: 'DEACTIVATE', memberID, alarm: 'NOSPACE' });
      return call('kv/put', { key, value: '' });
    }, 'etcd to take writes again');
  };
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
  "fill etcd's quota": fillQuota,
  'kill a replica at random': async ({ guard, random }) => {
    await random.pick(guard.replicas).kill();
    // The stage restarts it.
    return async () => undefined;
  },
};
