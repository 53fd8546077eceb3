import type { Link } from './link.js';
import { probe } from './probe.js';
import type * as ports from './source.js';
import { SETTINGS, type World } from './world.js';

/** All that one guard process is handed. */
export interface Ports {
  clock: ports.Clock;
  timing: ports.RemovalTiming;
  prober: ports.Prober;
  membership: ports.Membership;
  nodes: ports.NodeSource;
  readNode: ports.ReadNode;
  nodeWriter: ports.NodeWriter;
  pods: ports.StatefulSetSource;
  gates: ports.GateStore;
  /** The EtcdQuorum as the companion reaches it, and as the webhook does. */
  quorums: ports.QuorumStore;
  webhookQuorums: ports.QuorumStore;
  removals: ports.RemovalStore;
  /** For `status`, which is no part of the companion's observation. */
  listRemovals: ports.RemovalStore['list'];
}

/** The Nodes that the real source keeps. Every label and finalizer here is a role or a mark. */
function isRelevant({ name, labels, annotations, finalizers }: ports.NodeFacts, memberNames: string[]): boolean {
  return (
    finalizers.length > 0 ||
    Object.keys(labels).length > 0 ||
    Object.keys(annotations).some((key) => key.startsWith('etcdguard.dev/')) ||
    memberNames.some((member) => member === name || member.startsWith(`${name}-`))
  );
}

const BITNAMI = { rejoins: 'by-state', initialClusterState: 'existing' } as const;

/** `skewMs` is how far ahead this process's wall clock is. */
export function portsOver(world: World, link: Link, skewMs: number): Ports {
  const { api, etcd, history, random, scheduler } = world;
  const startedAt = scheduler.now;
  // Every look of the companion begins by listing the removals.
  let lookBegan = 0;
  let watched = api.objects.nodes;
  let listed = { nodes: watched, at: -Infinity };
  const sleep = (ms: number): Promise<void> => new Promise((wake) => link.deliver(ms, wake));
  const quorums: ports.QuorumStore = {
    read: () => link.toApi(() => api.objects.quorum),
    ensure: (name) => link.toApi(() => api.ensureQuorum(name)),
    write: (base, changes) => {
      const since = lookBegan;
      return link.toApi(() => {
        const before = api.objects.quorum?.claims ?? [];
        const written = api.writeQuorum(base, changes);
        for (const { name, memberId, phase } of written?.claims ?? [])
          if (phase === 'Removing' && !before.some((old) => old.name === name && old.phase === phase))
            history.add({ type: 'committed', member: memberId, removal: name, since });
        return written;
      });
    },
  };
  const listRemovals = () => link.toApi(() => ({ records: api.objects.records, invalid: [] }));
  return {
    listRemovals,
    clock: { now: () => Math.floor(scheduler.now) + skewMs, monotonic: () => scheduler.now - startedAt, sleep },
    timing: SETTINGS.timing,
    quorums,
    webhookQuorums: quorums,
    prober: {
      probe: () =>
        link
          .call(() => probe(world))
          .then(
            ({ result, timesOut }) => (timesOut ? sleep(SETTINGS.timing.probeTimeout).then(() => result) : result),
            (error: Error) => ({ reachable: false, cause: error.message }),
          ),
    },
    membership: {
      moveLeader: (from, to) => link.call(() => etcd.moveLeader(from, to)),
      remove: (member, via) => {
        history.add({ type: 'sent', member, since: lookBegan });
        return link.call(() => etcd.remove(member, via));
      },
    },
    nodes: {
      relevantTo: async (names, live) => {
        const lagging = !live && world.faultRate > 0 && random.chance(0.3);
        if (!lagging) watched = live ? await link.toApi(() => api.objects.nodes) : api.objects.nodes;
        return watched.filter((node) => isRelevant(node, names) || live?.also.includes(node.name));
      },
      withAddresses: async (addresses, list) => {
        const at = scheduler.now;
        if (list === 'fresh' || at - listed.at > 30_000)
          listed = { nodes: await link.toApi(() => api.objects.nodes), at };
        return listed.nodes.filter((node) => node.addresses.some((address) => addresses.includes(address)));
      },
    },
    readNode: (name) => link.toApi(() => api.node(name)),
    nodeWriter: {
      patchMetadata: (node, marks) => link.toApi(() => api.mark(node, marks)),
      extend: () => Promise.reject(new Error('role drift is not repaired by default')),
    },
    pods: {
      isNamespaceGoing: () => Promise.resolve(false),
      read: () =>
        link.toApi(() => ({
          set: { uid: 'set', claims: ['data'], preStopRemovesMember: false, ...BITNAMI, ...api.objects.set },
          pods: api.objects.pods,
          seeds: [],
        })),
    },
    gates: {
      list: () => link.toApi(() => ({ template: 'template', gates: api.objects.gates })),
      create: (name, nodeName) =>
        link.toApi(() => {
          const { gates } = api.objects;
          if (!gates.some((gate) => gate.name === name))
            api.replace({ gates: [...gates, { name, nodeName, uid: api.newUid(), isOutdated: false }] });
        }),
      delete: ({ uid }) =>
        link.toApi(() => api.replace({ gates: api.objects.gates.filter((gate) => gate.uid !== uid) })),
    },
    removals: {
      list: () => {
        lookBegan = scheduler.now;
        return listRemovals();
      },
      create: (name, spec) => link.toApi(() => api.createRecord(name, spec)),
      setStatus: (base, status) => link.toApi(() => api.updateRecord(base, { status })),
      mark: (base, position) => link.toApi(() => api.updateRecord(base, { origin: 'own', position })),
      delete: (name) => link.toApi(() => api.deleteRecord(name)),
    },
  };
}
