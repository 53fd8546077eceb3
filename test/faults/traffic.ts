import { setTimeout as pause } from 'node:timers/promises';
import { type ApiReply, nodePath, REMOVALS } from '../lab/index.js';
import { followApiServers } from './api-servers.js';
import { followAudit } from './audit.js';
import type { Stage } from './stage.js';

export function recordDelete(stage: Stage, name: string, since: number, deliberate: boolean, automated = false): void {
  const members = stage.membersOn(name);
  stage.unanswered.delete(name);
  stage.history.add({
    type: 'admitted',
    operation: 'delete',
    host: name,
    members,
    since,
    effectAt: Date.now(),
    deliberate,
    automated,
  });
}

/** One `kubectl delete node`, for a Node that exists and is not terminating. True if it was admitted. */
export async function deleteNode(stage: Stage, name: string, drained: boolean): Promise<boolean> {
  const earlier = stage.unanswered.get(name);
  const [since, deliberate] = [earlier?.since ?? Date.now(), drained || (earlier?.deliberate ?? false)];
  const reply = await stage.lab.api.request('DELETE', nodePath(name)).catch(() => undefined);
  if (reply?.ok) recordDelete(stage, name, since, deliberate);
  else if (reply?.status !== 403) stage.unanswered.set(name, { since, deliberate });
  return reply?.ok ?? false;
}

export async function drain(stage: Stage, name: string): Promise<void> {
  await stage.until(() => stage.lab.nodes.cordon(name), `${name} to be cordoned`);
}

/** Keeps asking, as an operator would, until the delete of a drained Node has taken effect. */
export async function insistOnDelete(stage: Stage, name: string): Promise<void> {
  await stage.until(async () => {
    const node = await stage.lab.nodes.find(name);
    return !node || node.metadata.deletionTimestamp || deleteNode(stage, name, true);
  }, `the delete of ${name} to be admitted`);
}

/** Asks for a member's removal if it is dead, as `remove-member` does without `--healthy`, and awaits a first answer. */
export async function requestRemoval(stage: Stage, name: string): Promise<void> {
  const { lab, history } = stage;
  const memberId = lab.member(name).id;
  const record = {
    apiVersion: 'etcdguard.dev/v1alpha1',
    kind: 'EtcdMemberRemoval',
    metadata: { name: `${name}-${Date.now()}` },
    spec: { clusterId: stage.clusterId, memberId, memberName: name, requestedBy: 'the fault campaign' },
  };
  history.add({ type: 'requested', member: memberId, allowHealthy: false });
  await stage.until(async () => {
    const reply = await lab.api.request('POST', REMOVALS, record);
    if (reply.ok || reply.status === 409) return true;
    throw new Error(reply.message);
  }, `the removal of ${name} to be requested`);
  const path = `${REMOVALS}/${record.metadata.name}`;
  // The API server that is asked may go with the member.
  const read = () => lab.api.request('GET', path, undefined, 3000).catch(() => followApiServers(stage));
  await stage.until(async () => (await read())?.json.status?.code, `the removal of ${name} to be judged`);
}

/** Evicts or deletes every Pod at once, asks to delete its claim and to scale down, and lets none start again until all have their answers. */
export async function evictAll(stage: Stage): Promise<void> {
  const { bitnami, lab, setHistory, random } = stage;
  if (!bitnami) return;
  bitnami.holdsStarts = true;
  const annotationsOf = followAudit(lab);
  const evict = async (name: string) => {
    const since = Date.now();
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
    const path = `${bitnami.podsPath}/${name}`;
    const request = random.chance(0.5)
      ? lab.api.request('POST', `${path}/eviction`, eviction)
      : lab.api.request('DELETE', path);
    const reply = await request.catch(() => undefined);
    return { name, since, at: Date.now(), auditId: reply?.ok ? reply.headers['audit-id'] : undefined };
  };
  // As dry runs, because one that failed open would leave a StatefulSet that no later round could use.
  const isAdmitted = async (request: Promise<ApiReply>): Promise<boolean> => {
    const reply = await request.catch(() => undefined);
    return reply?.ok === true && (await annotationsOf(reply.headers['audit-id'])).decision === 'allowed';
  };
  const victim = random.pick(bitnami.etcd.members);
  const askedAt = Date.now();
  const [losesData, shrinks] = await Promise.all([
    isAdmitted(lab.api.request('DELETE', `${bitnami.claimsPath}/data-${victim.name}?dryRun=All`)),
    isAdmitted(lab.api.request('PATCH', `${bitnami.setPath}/scale?dryRun=All`, { spec: { replicas: 2 } })),
  ]);
  if (losesData) setHistory.add({ type: 'lost data', member: victim.id, since: askedAt });
  if (shrinks) {
    const { name: host, id } = bitnami.etcd.member(bitnami.podNames[2]!);
    const effectAt = Date.now();
    setHistory.add({
      type: 'admitted',
      operation: 'evict',
      host,
      members: [id],
      since: askedAt,
      effectAt,
      deliberate: true,
    });
    setHistory.add({ type: 'kept', member: id }, effectAt + 1);
    await pause(2);
  }
  const answers = await Promise.all(random.shuffled(bitnami.podNames).map(evict));
  // Evictions fail open, so only the audit log tells which of them the guard admitted.
  for (const { name, since, at, auditId } of answers.filter((answer) => answer.auditId !== undefined)) {
    if ((await annotationsOf(auditId)).decision !== 'allowed') continue;
    const members = [bitnami.etcd.member(name).id];
    setHistory.add(
      { type: 'admitted', operation: 'evict', host: name, members, since, effectAt: at, deliberate: true },
      at,
    );
  }
  for (const { id } of bitnami.etcd.members) setHistory.add({ type: 'kept', member: id }, Date.now() + 1);
  bitnami.holdsStarts = false;
}
