import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type EtcdCluster, type EtcdMember, succeed, until } from '../../lab/index.js';

const BALLAST = btoa('ballast');

export async function callLeader(etcd: EtcdCluster, method: string, body: object): Promise<any> {
  return etcd.gateway.call((await etcd.leader()).directUrl, method, body);
}

export async function alarmsOf(etcd: EtcdCluster): Promise<{ memberID?: string; alarm: string }[]> {
  return (await callLeader(etcd, 'maintenance/alarm', { action: 'GET' })).alarms ?? [];
}

/**
 * Writes until etcd raises NOSPACE. Add no member to this cluster afterwards, even once it is emptied: a newcomer
 * replays the writes from the log, and may end up near its own quota.
 */
export async function fillQuota(etcd: EtcdCluster): Promise<void> {
  const value = randomBytes(1024 ** 2).toString('base64');
  await until(async () => {
    await callLeader(etcd, 'kv/put', { key: BALLAST, value }).catch(() => undefined);
    return (await alarmsOf(etcd)).some(({ alarm }) => alarm === 'NOSPACE');
  }, 'the quota to be full');
}

export async function emptyQuota(etcd: EtcdCluster): Promise<void> {
  const full = Number((await callLeader(etcd, 'maintenance/status', {})).dbSize);
  const { header } = await callLeader(etcd, 'kv/deleterange', { key: BALLAST });
  await callLeader(etcd, 'kv/compaction', { revision: header.revision, physical: true });
  await until(async () => {
    for (const { name, directUrl } of etcd.awake()) {
      await etcd.gateway.call(directUrl, 'maintenance/defragment', {});
      // `physical` waits for the leader's compaction alone.
      const { dbSize } = await etcd.gateway.call(directUrl, 'maintenance/status', {});
      if (Number(dbSize) > full / 2) throw new Error(`${name} still has ${dbSize} bytes`);
    }
    for (const alarm of await alarmsOf(etcd))
      await callLeader(etcd, 'maintenance/alarm', { action: 'DEACTIVATE', ...alarm });
    return callLeader(etcd, 'kv/put', { key: BALLAST, value: '' });
  }, 'etcd to take writes again');
}

/** Changes the bytes of one value in a member's db file, and leaves the member stopped. */
export async function corrupt(etcd: EtcdCluster, member: EtcdMember): Promise<void> {
  const [sound, rotten] = ['sound-value-on-disk', 'wrong-value-on-disk'];
  const file = join(member.dataDir, 'member/snap/db');
  await callLeader(etcd, 'kv/put', { key: btoa('canary'), value: btoa(sound) });
  await until(() => readFileSync(file).includes(sound), `the value to reach ${member.name}'s disk`);
  await member.stop();
  writeFileSync(file, readFileSync(file, 'latin1').replaceAll(sound, rotten), 'latin1');
}

/** Replaces a stopped member's data with the snapshot's. */
export async function restore(etcd: EtcdCluster, member: EtcdMember, snapshot: string, flags: string[]): Promise<void> {
  await member.wipe();
  const command = ['snapshot', 'restore', snapshot, `--data-dir=${member.dataDir}`, ...flags];
  await succeed(etcd.etcdctl(command, { through: [member] }), 'etcdctl snapshot restore');
}
