import { succeed } from '../command.js';
import type { EtcdCluster } from './cluster.js';
import type { EtcdMember } from './member.js';

/** Restores a snapshot on these members under their old names and URLs, as a runbook does. Founders keep their IDs. */
export async function restoreAll(etcd: EtcdCluster, members: EtcdMember[], snapshot: string): Promise<void> {
  await Promise.all(members.map((member) => member.wipe()));
  const initialCluster = members.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join(',');
  const restore = async (member: EtcdMember): Promise<void> => {
    const { name, peerUrl, dataDir } = member;
    const flags = [`--name=${name}`, `--data-dir=${dataDir}`, `--initial-advertise-peer-urls=${peerUrl}`];
    const command = ['snapshot', 'restore', snapshot, `--initial-cluster=${initialCluster}`, ...flags];
    await succeed(etcd.etcdctl(command, { through: members }), 'etcdctl snapshot restore');
    member.bootstrap = { initialCluster, state: 'new' };
  };
  await Promise.all(members.map(restore));
  await Promise.all(members.map((member) => member.start()));
  for (const { id, peerUrls } of await etcd.list()) members.find(({ peerUrl }) => peerUrls.includes(peerUrl))!.id = id;
}
