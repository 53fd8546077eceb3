import { guardAnnotations, type Guard, type Lab, nodePath, until } from '../../lab/index.js';

export const FINALIZER = 'etcdguard.dev/member-removal';
export const OVERRIDE = 'etcdguard.dev/override';

/** Quick passes, so that tests do not wait on the default interval. */
export const QUICK = { probeInterval: '700ms', leaseDuration: '4s' };

/** The published report shows these Nodes with healthy members, and each has the guard's finalizer. */
export async function untilGuarded(guard: Guard, names: string[]): Promise<void> {
  await until(
    async () => {
      const { members = [], reservations = [] } = (await guard.quorum())?.status ?? {};
      const nodes = await Promise.all(names.map((name) => guard.lab.nodes.find(name)));
      const healthy = (name) =>
        members.some(
          (member) => member.id === guard.lab.member(name).id && member.host === name && member.health === 'healthy',
        );
      return (
        reservations.length === 0 &&
        names.every(healthy) &&
        nodes.every((node) => node.metadata.finalizers?.includes(FINALIZER))
      );
    },
    `${names.join(', ')} to be guarded`,
  );
}

export async function findingsOf(guard: Guard, code: string): Promise<any[]> {
  return ((await guard.quorum())?.status?.findings ?? []).filter((finding) => finding.code === code);
}

export function untilRemoval(guard: Guard, memberId: string, phase: string): Promise<any> {
  return until(
    async () =>
      (await guard.removals()).find(({ spec, status }) => spec.memberId === memberId && status?.phase === phase),
    `the removal of ${memberId} to be ${phase}`,
  );
}

export async function reservationsOf(guard: Guard): Promise<any[]> {
  return (await guard.quorum()).status.reservations;
}

/** The guard's audit annotations on the request that got this reply. */
export function auditOf(lab: Lab, reply: { headers: any }): Promise<Record<string, string>> {
  return until(() => {
    const event = lab.audit().find(({ auditID }) => auditID === reply.headers['audit-id']);
    return event && guardAnnotations(event);
  }, 'the audit event');
}

export function deleteNode(lab: Lab, name: string, query = '') {
  return lab.api.request('DELETE', nodePath(name) + query);
}

export function patchNode(lab: Lab, name: string, patch: object, subresource = '') {
  return lab.api.request('PATCH', nodePath(name) + subresource, patch);
}

/** Resolves once the guard has looked at the cluster at least twice more, so it has had its chance to act. */
export async function afterTwoPasses(guard: Guard): Promise<void> {
  const lookedAt = async () =>
    /^etcd_guard_last_observation_timestamp_seconds\S* (\S+)/m.exec(await guard.replicas[0].metrics())?.[1];
  for (let pass = 0; pass < 3; pass += 1) {
    const before = await lookedAt();
    await until(async () => (await lookedAt()) !== before, 'another pass');
  }
}
