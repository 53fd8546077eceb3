import { gatesOf, GUARD_PODS } from '../e2e/support/drains.js';
import { followAudit } from './audit.js';
import { DISTURBANCES, type Ending, inject, isAboutMember } from './disturbances.js';
import { untilFinished } from './settle.js';
import type { Stage } from './stage.js';
import { replenish } from './storm.js';

/** One eviction of the host's gate. True if the gate has gone. It fails open, so only the audit log tells a grant. */
async function evictGate(stage: Stage, host: string, name: string): Promise<boolean> {
  const { lab, history } = stage;
  const since = Date.now();
  const annotationsOf = followAudit(lab);
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
  const reply = await lab.api.request('POST', `${GUARD_PODS}/${name}/eviction`, eviction).catch(() => undefined);
  const at = Date.now();
  if (!reply?.ok) return reply?.status === 404;
  if ((await annotationsOf(reply.headers['audit-id'])).reason === 'MemberWillStop')
    history.add({ type: 'granted', operation: 'drain', host, members: stage.membersOn(host), since }, at);
  return true;
}

/** Under these faults every host is drained at once. Once they have ended, each drain that waited must get its turn. */
export async function drainEveryHost(stage: Stage, kinds: string[]): Promise<void> {
  const { lab, random, history } = stage;
  const { present } = await replenish(stage);
  const gates = await stage.until(async () => {
    const names = new Map((await gatesOf(lab)).map(({ metadata, spec }) => [spec.nodeName, metadata.name]));
    return present.every((host) => names.has(host)) && names;
  }, 'a gate on every host');
  for (const host of present) await stage.until(() => lab.nodes.cordon(host), `${host} to be cordoned`);
  const victims = random.shuffled(present);
  const endings: Ending[] = [];
  for (const kind of kinds.filter((each) => each in DISTURBANCES))
    endings.push(await inject(stage, kind, isAboutMember(kind) ? lab.member(victims.pop()!) : undefined));
  const isDrained = await Promise.all(present.map((host) => evictGate(stage, host, gates.get(host))));
  await Promise.all(endings.map((end) => end()));
  const finish = async (host: string, index: number): Promise<void> => {
    const drain = () => evictGate(stage, host, gates.get(host));
    const passed = isDrained[index] || (await stage.until(drain, `the turn of ${host}`).catch(() => false));
    history.add({ type: 'bystander', what: `the waiting drain of ${host}, after the faults`, passed });
    history.add({ type: 'released', operation: 'drain', host });
    await stage.until(() => lab.nodes.uncordon(host), `${host} to be uncordoned`);
  };
  await Promise.all(present.map(finish));
  await untilFinished(stage);
}
