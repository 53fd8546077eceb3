import { type Guard, type Lab, nodePath, type Replica, until } from '../lab/index.js';
import type { Build } from './builds.js';

export const MACHINES = ['cp1', 'cp2', 'cp3'];
/** A probe that timed out on a busy machine would leave fields out, which would look like their loss. */
const SETTINGS = { timing: { probeInterval: '500ms', probeTimeout: '3s' } };
export const FINALIZER = 'etcdguard.dev/member-removal';
export const LEASE = '/apis/coordination.k8s.io/v1/namespaces/etcd-guard/leases/etcd-guard';

export const leads = async (replica: Replica): Promise<boolean> =>
  /^etcd_guard_leader 1/m.test(await replica.metrics());

export const deleteNode = (lab: Lab, name: string) => lab.api.request('DELETE', nodePath(name));

export async function expectMembers(lab: Lab, machines: string[]): Promise<void> {
  expect(await lab.etcd.ids()).toEqual(machines.map((name) => lab.member(name).id).sort());
}

export async function untilGuarded(guard: Guard): Promise<void> {
  await guard.untilHealthy();
  for (const name of MACHINES)
    await until(
      async () => (await guard.lab.nodes.find(name)).metadata.finalizers?.includes(FINALIZER),
      `the finalizer on ${name}`,
    );
}

export async function install(lab: Lab, build: Build): Promise<Guard> {
  const guard = await lab.installGuard({ ...build, settings: SETTINGS });
  await untilGuarded(guard);
  return guard;
}

export function untilRemoval(guard: Guard, machine: string, phase: string): Promise<any> {
  const { id } = guard.lab.member(machine);
  return until(async () => {
    const removals = await guard.removals();
    const found = removals.find(({ spec, status }) => spec.memberId === id && status?.phase === phase);
    if (!found) throw new Error(JSON.stringify(removals.map(({ status }) => status)));
    return found;
  }, `the removal of ${machine} to be ${phase}`);
}

/** Admits a Node's delete while the Lease is held elsewhere, so that nothing is carried out until `freeLease`. */
export async function admitWithoutRemoving(guard: Guard, machine: string): Promise<void> {
  const { lab } = guard;
  await lab.api.patch(LEASE, { spec: { holderIdentity: 'another-replica', leaseDurationSeconds: 3600 } });
  await until(async () => !(await leads(guard.replicas[0])), 'the guard to lose the Lease');
  await lab.nodes.cordon(machine);
  expect(await deleteNode(lab, machine)).toMatchObject({ ok: true });
}

export const freeLease = (lab: Lab) => lab.api.patch(LEASE, { spec: { holderIdentity: null } });

/** Leaves cp3's delete admitted, and its removal blocked because cp2 is down. Gives the record. */
export async function blockRemoval(guard: Guard): Promise<any> {
  await admitWithoutRemoving(guard, 'cp3');
  await guard.lab.powerOff('cp2');
  await freeLease(guard.lab);
  return untilRemoval(guard, 'cp3', 'Blocked');
}
