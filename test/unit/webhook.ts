import { MemoryQuorumStore } from '../../src/companion/memory-stores.js';
import { looksLikeEtcdHost } from '../../src/core/nodes.js';
import { Judge } from '../../src/webhook/judge.js';
import { NOW } from '../scenarios/scenario.js';

/** An observer that always sees this view. */
export function observing(view: any, changes: object = {}): any {
  const observe = async () => view;
  return {
    ...{ quorum: view.quorum, namespace: view.namespace, name: view.name, last: view, knownMembers: view.members },
    ...{ observeLive: observe, observeCached: observe, unguarded: view.topology === 'Unguarded' },
    owns: () => true,
    isGuarded: true,
    isNamespaceGoing: async () => false,
    couldHostMember: (node) => looksLikeEtcdHost(node) || view.members.some(({ name }) => name === node.name),
    profileWith: () => view.profile,
    ...changes,
  };
}

/** The webhook's real routes, over these observers. `expire` makes every deadline pass. */
export function webhookOver(plane: any, sets: any[], policy: any, changes: object = {}) {
  const timers = new Set<() => void>();
  const store = new MemoryQuorumStore();
  const judge = new Judge({
    ...{
      plane,
      sets,
      store,
      policy,
      mode: 'enforce',
      namespace: 'etcd-guard',
      identity: 'guard',
      cachedViewMaxAgeMs: 1000,
    },
    clock: { now: () => NOW, monotonic: () => 0, sleep: async () => undefined },
    after: (_, run) => (timers.add(run), () => void timers.delete(run)),
    readNode: async (name) => plane.last?.hosts.find((node) => node.name === name),
    ...changes,
  });
  return {
    store,
    expire: () => timers.forEach((run) => run()),
    ask: (subject: any, caller: object = {}) =>
      judge.verdictsOn(subject, {
        user: { username: 'admin', groups: [] },
        dryRun: false,
        deadline: NOW + 9000,
        ...caller,
      }),
  };
}
