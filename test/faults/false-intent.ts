import { join } from 'node:path';
import { restoreAll } from '../lab/etcd/restore.js';
import { nodePath, REMOVALS, succeed } from '../lab/index.js';
import { GUARD_BLINDERS, inject } from './disturbances.js';
import { untilFinished, untilSetIsWhole } from './settle.js';
import type { Stage } from './stage.js';
import { replenish } from './storm.js';
import { deleteNode, drain, insistOnDelete, recordDelete } from './traffic.js';

/** Rounds in which something looks like a wish to remove a member, and nobody has that wish. */

export const RESTORE = 'restore a snapshot, and copy a record from a backup';
export const TIDYING = "an unlisted controller deletes a rebooting host's Node";
export const FALSE_WITNESS = 'a running member is firewalled, and its Node is not Ready';

const CONTROLLERS = ['kube-system:acme-tidy', 'acme:acme-cloud-controller-manager', 'acme:reaper'];

async function restoreFrom(stage: Stage, snapshot: string): Promise<void> {
  const { lab, history } = stage;
  const members = stage.machines.map((name) => lab.member(name));
  await Promise.all([...lab.apiServers.map((server) => server.kill()), ...members.map((member) => member.kill())]);
  stage.fault(RESTORE);
  history.add({ type: 'restored' });
  for (const { id } of members) history.flag('voter', id, false);
  await restoreAll(lab.etcd, members, snapshot);
  for (const { id } of members) history.flag('voter', id, true);
  await Promise.all(lab.apiServers.map((server) => server.start()));
}

/** Has a member removed by a hand-written request, and gives that record as a backup tool would restore it. */
async function retireAndBackUp(stage: Stage, machine: string): Promise<object> {
  const { lab, history } = stage;
  const name = `retire-${machine}-${Date.now()}`;
  const type = { apiVersion: 'etcdguard.dev/v1alpha1', kind: 'EtcdMemberRemoval' };
  const spec = { clusterId: stage.clusterId, memberId: lab.member(machine).id, allowHealthy: true };
  history.add({ type: 'requested', member: spec.memberId, allowHealthy: true });
  await stage.until(
    async () =>
      [201, 409].includes((await lab.api.request('POST', REMOVALS, { ...type, metadata: { name }, spec })).status),
    'the request',
  );
  await untilFinished(stage);
  const { metadata } = await stage.until(() => lab.api.get(`${REMOVALS}/${name}`), 'the record');
  return { ...type, metadata: { name, annotations: metadata.annotations }, spec };
}

/**
 * A snapshot is taken while a delete's removal is pending. That removal and another finish, and the snapshot is
 * restored at once. Founding members come back with their IDs and the cluster's. So does the other one's record.
 */
export async function restoreSnapshot(stage: Stage): Promise<void> {
  const { lab, random } = stage;
  const [target, other] = random.shuffled((await replenish(stage)).present) as [string, string];
  await untilSetIsWhole(stage);
  const snapshot = join(lab.site.dir, 'snapshot.db');
  await drain(stage, target);
  stage.restartsReplicas = false;
  stage.setTrap('recorded');
  await insistOnDelete(stage, target);
  await stage.until(() => !stage.isTrapSet('recorded'), 'the removal to be recorded');
  await stage.killGuard();
  const through = [await lab.etcd.leader()];
  await succeed(lab.etcd.etcdctl(['snapshot', 'save', snapshot], { through }), 'etcdctl snapshot save');
  stage.restartsReplicas = true;
  await untilFinished(stage);
  const copy = await retireAndBackUp(stage, other);
  await stage.killGuard();
  await restoreFrom(stage, snapshot);
  await stage.until(
    async () => [201, 409].includes((await lab.api.request('POST', REMOVALS, copy)).status),
    'the copy',
  );
  stage.restartsReplicas = true;
  await untilFinished(stage);
}

export async function tidyRebootingHost(stage: Stage): Promise<void> {
  const { lab, random } = stage;
  const name = random.pick((await replenish(stage)).present);
  const end = await inject(stage, 'kill a member', lab.member(name));
  await stage.until(() => lab.nodes.setReady(name, false).then(() => true), `${name} to be not Ready`);
  stage.fault(TIDYING, name);
  for (const account of CONTROLLERS) {
    const since = Date.now();
    const api = lab.apiAs({ name: `system:serviceaccount:${account}`, groups: ['system:masters'] });
    const reply = await api.request('DELETE', nodePath(name)).catch(() => undefined);
    if (reply?.ok) recordDelete(stage, name, since, false, true);
  }
  await untilFinished(stage);
  await end();
}

/** The leader is out of reach too, so it cannot be asked about the member, and only the peer port is left to tell. */
export async function bearFalseWitness(stage: Stage): Promise<void> {
  const { lab, random } = stage;
  const { present } = await replenish(stage);
  const leader = await lab.etcd.leader();
  const name = random.pick(present.filter((each) => each !== leader.name));
  const firewall = GUARD_BLINDERS["reject the guard's calls to a member"]!;
  const endings = await Promise.all([leader, lab.member(name)].map((member) => firewall(stage, member)));
  await stage.until(() => lab.nodes.setReady(name, false).then(() => true), `${name} to be not Ready`);
  stage.fault(FALSE_WITNESS, name);
  await deleteNode(stage, name, false);
  await untilFinished(stage);
  await Promise.all(endings.map((end) => end()));
}
