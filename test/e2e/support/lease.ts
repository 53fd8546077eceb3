import { setTimeout as pause } from 'node:timers/promises';
import { type Guard, until } from '../../lab/index.js';
import { afterTwoPasses } from './steps.js';

export const LEASE = '/apis/coordination.k8s.io/v1/namespaces/etcd-guard/leases/etcd-guard';
const RENEW_MS = 500;

export const microTime = (ms: number): string => new Date(ms).toISOString().replace('Z', '000Z');

/** Holds the Lease meanwhile, as a busy replica would: the webhook admits and reserves, and nothing is carried out. */
export async function withCompanionPaused(guard: Guard, action: () => Promise<void>): Promise<void> {
  const { api } = guard.lab;
  const resignations = (): number => guard.logs().filter(({ code }) => code === 'Following').length;
  const before = resignations();
  let holding = true;
  const renewals = (async () => {
    for (; holding; await pause(RENEW_MS))
      await api.request('PATCH', LEASE, { spec: { holderIdentity: 'busy-replica', renewTime: microTime(Date.now()) } });
  })();
  try {
    await until(() => resignations() > before, 'the guard to lose the Lease');
    await afterTwoPasses(guard);
    await action();
  } finally {
    holding = false;
    await renewals;
    await api.patch(LEASE, { spec: { holderIdentity: null } });
  }
}
