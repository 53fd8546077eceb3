import type { NodeWriter } from '../../src/companion/marker.js';
import type { RemovalTiming } from '../../src/core/removal-step.js';
import type * as ports from '../../src/core/ports.js';
import type { Clock } from '../../src/core/runtime.js';
import type { Link } from './link.js';
import { SETTINGS, type World } from './world.js';

/** All that one guard process is handed. */
export interface Ports {
  clock: Clock;
  timing: RemovalTiming;
  prober: ports.Prober;
  membership: ports.Membership;
  nodes: ports.NodeSource;
  nodeWriter: NodeWriter;
  pods: ports.StatefulSetSource;
  /** The EtcdQuorum as the companion reaches it, and as the webhook does. */
  quorums: ports.QuorumStore;
  webhookQuorums: ports.QuorumStore;
  removals: ports.RemovalStore;
}

export function portsOver(world: World, link: Link): Ports {
  const { api, etcd, history, random, scheduler } = world;
  // Every look of the companion begins by listing the removals.
  let lookBegan = 0;
  let watched = api.objects.nodes;
  const quorums: ports.QuorumStore = {
    read: () => link.toApi(() => api.objects.quorum),
    ensure: (name) => link.toApi(() => api.ensureQuorum(name)),
    write: (base, changes) => {
      const since = lookBegan;
      return link.toApi(() => {
        const before = api.objects.quorum?.reservations ?? [];
        const written = api.writeQuorum(base, changes);
        for (const { name, memberId, phase } of written?.reservations ?? [])
          if (phase === 'Removing' && !before.some((old) => old.name === name && old.phase === phase))
            history.add({ type: 'committed', member: memberId, removal: name, since });
        return written;
      });
    },
  };
  return {
    clock: { now: () => Math.floor(scheduler.now), sleep: (ms) => new Promise((wake) => link.deliver(ms, wake)) },
    timing: SETTINGS.timing,
    quorums,
    webhookQuorums: quorums,
    prober: {
      probe: () => link.call(() => etcd.probe()).catch((error: Error) => ({ reachable: false, cause: error.message })),
    },
    membership: {
      moveLeader: (from, to) => link.call(() => etcd.moveLeader(from, to)),
      remove: (member, via) => {
        history.add({ type: 'sent', member, since: lookBegan });
        return link.call(() => etcd.remove(member, via));
      },
    },
    nodes: {
      relevantTo: async (_names, live) => {
        const lagging = !live && world.faultRate > 0 && random.chance(0.3);
        if (!lagging) watched = live ? await link.toApi(() => api.objects.nodes) : api.objects.nodes;
        return watched;
      },
    },
    nodeWriter: {
      mark: (node, marks) => link.toApi(() => api.mark(node, marks)),
      extend: () => Promise.reject(new Error('role drift is not repaired by default')),
    },
    pods: {
      read: () =>
        link.toApi(() => ({
          set: { replicas: etcd.members.length, claims: [], preStopRemovesMember: false },
          pods: api.objects.pods,
          seeds: [],
        })),
    },
    removals: {
      list: () => {
        lookBegan = scheduler.now;
        return link.toApi(() => api.objects.records);
      },
      create: (name, spec) => link.toApi(() => api.createRecord(name, spec)),
      setStatus: (base, status) => link.toApi(() => api.setStatus(base, status)),
      delete: (name) => link.toApi(() => api.deleteRecord(name)),
    },
  };
}
