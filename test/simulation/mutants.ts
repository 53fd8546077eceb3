import type { Violation } from '../promises/index.js';
import { renameHost } from './host-actions.js';
import { crashReplica, powerOff, rebuildAndCopyRecords, reviveOne } from './machine-actions.js';
import { deleteUndrained, drainAndDelete, forgeReview, requestRemoval } from './node-actions.js';
import { evict } from './pod-actions.js';
import { askToStop } from './questions.js';
import {
  cutOffThen,
  deleteAndBreakTheGlass,
  deleteAndRestore,
  deleteDuringHandover,
  falseWitness,
  rebootAndTidy,
} from './races.js';
import type { Mutation } from './replica.js';
import type { Variation } from './scenario.js';
import type { Claim, EtcdProbe, NodeFacts, ProbedMember } from './source.js';
import { guardedCordon, lock } from './turn-actions.js';

/** Its system and actions are those that need the safeguard, so that a few histories are enough to miss it. */
export interface Mutant extends Variation {
  /** The safeguard that it lacks. */
  without: string;
  caughtBy: Violation['promise'];
  /** What the checker must say, so that a mutant is not caught for some other reason. */
  complaint: RegExp;
  mutation: Mutation;
}

const isTurn = ({ intent }: Claim): boolean => intent === 'Lock' || intent === 'Cordon';

/** The webhook decides as if nothing were reserved. Its own entry is still stored, so removals go on. */
const noReservation: Mutation = ({ quorums }, { api }) => ({
  webhookQuorums: {
    ...quorums,
    read: async (name) => {
      const stored = await quorums.read(name);
      return stored && { ...stored, claims: stored.claims.filter(isTurn) };
    },
    write: (_base, { claims = [] }) => {
      const current = api.objects.quorum!;
      return quorums.write(current, { claims: [...new Set([...current.claims, ...claims])] });
    },
  },
});

/** The same for locks and cordons. */
const noTurns: Mutation = ({ quorums }) => ({
  webhookQuorums: {
    ...quorums,
    read: (name) =>
      quorums
        .read(name)
        .then((stored) => stored && { ...stored, claims: stored.claims.filter((claim) => !isTurn(claim)) }),
  },
});

/** A probe's result is used again for one probe interval. */
const noFreshProbe: Mutation = ({ prober, clock }) => {
  let last: { probe: EtcdProbe; at: number } | undefined;
  return {
    prober: {
      probe: async (seeds) => {
        if (!last || clock.now() - last.at > 3000) last = { probe: await prober.probe(seeds), at: clock.now() };
        return last.probe;
      },
    },
  };
};

/** The two writes that start a removal overwrite whatever is there. */
const noCompareAndSwap: Mutation = ({ quorums, removals }, { api }) => ({
  quorums: {
    ...quorums,
    write: (base, changes) => {
      const starts = changes.claims?.some((next) => next.phase === 'Removing' && !base.claims.includes(next));
      return quorums.write((starts && api.objects.quorum) || base, changes);
    },
  },
  removals: {
    ...removals,
    setStatus: (base, status) => {
      const current = api.objects.records.find(({ name }) => name === base.name);
      return removals.setStatus((status.code === 'RemovalStarted' && current) || base, status);
    },
  },
});

/** A reservation is taken as proof that its Node was deleted. */
const noProofOfDelete: Mutation = ({ nodes }, { api }) => ({
  nodes: {
    ...nodes,
    relevantTo: async (names, live) =>
      (await nodes.relevantTo(names, live)).map((node) => {
        const reservation = api.objects.quorum?.claims.find(({ object }) => object.uid === node.uid);
        return reservation ? { ...node, deletedAt: node.deletedAt ?? reservation.reservedAt } : node;
      }),
  },
});

/** Every Node is taken to have been drained. */
const noDrainRule: Mutation = ({ nodes }) => ({
  nodes: {
    ...nodes,
    relevantTo: async (names, live) =>
      (await nodes.relevantTo(names, live)).map((node) => ({ ...node, cordoned: true })),
  },
});

const noExpiry: Mutation = ({ timing }) => ({ timing: { ...timing, intentLifetime: Infinity } });

const noLapse: Mutation = ({ timing }) => ({ timing: { ...timing, reservationLapse: Infinity } });

/** As in the first release: a member that does not answer is dead, whatever else is known. */
const noAnswerIsDead: Mutation = ({ prober }) => {
  const asDead = (member: ProbedMember): ProbedMember =>
    member.contact === 'none'
      ? { ...member, leader: false, portClosed: true, heardByLeader: false, peerPortAnswers: false }
      : member;
  return {
    prober: {
      probe: async (seeds) => {
        const probe = await prober.probe(seeds);
        return probe.reachable ? { ...probe, members: probe.members.map(asDead) } : probe;
      },
    },
  };
};

/** As in the first release: a Node that matches no member hosts none. The address of one with no role is not looked at. */
const noMatchIsNoMember: Mutation = ({ nodes }) => {
  const hasRole = ({ labels }: NodeFacts): boolean => Object.keys(labels).some((key) => key.startsWith('node-role.'));
  return {
    nodes: {
      relevantTo: async (names, live) =>
        (await nodes.relevantTo(names, live)).map((node) => (hasRole(node) ? node : { ...node, addresses: [] })),
      withAddresses: () => Promise.resolve([]),
    },
  };
};

/** The probe does not learn this about any member. */
const unaware =
  (field: keyof ProbedMember): Mutation =>
  ({ prober }) => ({
    prober: {
      probe: async (seeds) => {
        const probe = await prober.probe(seeds);
        return probe.reachable
          ? { ...probe, members: probe.members.map((each) => ({ ...each, [field]: undefined })) }
          : probe;
      },
    },
  });

/** Every record is taken for an original. */
const noMark: Mutation = ({ removals }) => ({
  removals: {
    ...removals,
    list: async () => {
      const { records, invalid } = await removals.list();
      return { invalid, records: records.map((each) => (each.origin === 'copy' ? { ...each, origin: 'own' } : each)) };
    },
  },
});

/** A claim whose Node has gone no longer says that it was about a Node. */
const noDoubt: Mutation = ({ quorums }, { api }) => ({
  quorums: {
    ...quorums,
    ensure: async (name) => {
      const stored = await quorums.ensure(name);
      const claims = stored.claims.map((claim) =>
        api.node(claim.object.name) ? claim : { ...claim, object: { ...claim.object, kind: 'Pod' as const } },
      );
      return { ...stored, claims };
    },
  },
});

/** Each takes one safeguard out by wrapping the ports. The guard's own code has no switch for any of them. */
export const MUTANTS: Mutant[] = [
  {
    without: 'the raft index, which tells a restore',
    mutation: unaware('vitals'),
    system: 'kubeadm',
    actions: [deleteAndRestore],
    caughtBy: 'Right member',
    complaint: /before a restore/,
  },
  {
    without: 'the mark that tells a copied record',
    mutation: noMark,
    system: 'kubeadm',
    actions: [rebuildAndCopyRecords],
    caughtBy: 'Right member',
    complaint: /before a restore/,
  },
  {
    without: 'the peer port as a witness',
    mutation: unaware('peerPortAnswers'),
    system: 'k3s',
    actions: [falseWitness],
    caughtBy: 'Right member',
    complaint: /while running|was running/,
  },
  {
    without: 'doubt about a Node that vanished unseen',
    mutation: noDoubt,
    system: 'kubeadm',
    actions: [deleteAndBreakTheGlass],
    caughtBy: 'Right member',
    complaint: /went with the override/,
  },
  {
    without: 'the intent rule that a ServiceAccount drains first',
    mutation: noDrainRule,
    system: 'kubeadm',
    actions: [rebootAndTidy],
    caughtBy: 'Right member',
    complaint: /tidying/,
  },
  {
    without: 'the reservation',
    mutation: noReservation,
    system: 'kubeadm',
    actions: [drainAndDelete],
    caughtBy: 'Quorum holds',
    complaint: /admitted/,
  },
  {
    without: "a lock's claim",
    mutation: noTurns,
    system: 'kubeadm',
    actions: [lock, drainAndDelete],
    caughtBy: 'Quorum holds',
    complaint: /admitted (lock|delete)/,
  },
  {
    without: "a cordon's claim",
    mutation: noTurns,
    system: 'kubeadm',
    policy: 0,
    actions: [guardedCordon],
    caughtBy: 'Quorum holds',
    complaint: /admitted cordon/,
  },
  {
    without: 'counting reserved members against minVoters',
    mutation: noReservation,
    system: 'kubeadm',
    policy: 2,
    actions: [drainAndDelete],
    caughtBy: 'Policy holds',
    complaint: /below the minimum/,
  },
  {
    without: 'the fresh probe',
    mutation: noFreshProbe,
    system: 'kubeadm',
    actions: [drainAndDelete, powerOff],
    caughtBy: 'Quorum holds',
    complaint: /left/,
  },
  {
    without: 'the compare-and-swap before removal',
    mutation: noCompareAndSwap,
    system: 'kubeadm',
    actions: [deleteDuringHandover, reviveOne],
    caughtBy: 'Right member',
    complaint: /cancelled/,
  },
  {
    without: 'the intent rule that the delete really happened',
    mutation: noProofOfDelete,
    system: 'kubeadm',
    actions: [forgeReview],
    caughtBy: 'Right member',
    complaint: /nobody had asked/,
  },
  {
    without: 'the intent rule that a running Node is drained first',
    mutation: noDrainRule,
    system: 'kubeadm',
    actions: [deleteUndrained],
    caughtBy: 'Right member',
    complaint: /dead machine/,
  },
  {
    without: 'the intent rule that old intent expires',
    mutation: noExpiry,
    system: 'kubeadm',
    actions: [requestRemoval, crashReplica, powerOff, reviveOne],
    caughtBy: 'Right member',
    complaint: /expired/,
  },
  {
    without: 'the lapse of reservations',
    mutation: noLapse,
    system: 'kubeadm',
    actions: [forgeReview],
    caughtBy: 'Removal finishes',
    complaint: /left behind/,
  },
  {
    without: 'a second witness before an eviction',
    mutation: noAnswerIsDead,
    system: 'statefulset',
    actions: [cutOffThen(evict)],
    caughtBy: 'Quorum holds',
    complaint: /admitted evict/,
  },
  {
    without: 'a second witness before a removal',
    mutation: noAnswerIsDead,
    system: 'kubeadm',
    actions: [cutOffThen(requestRemoval), reviveOne, reviveOne, reviveOne],
    caughtBy: 'Right member',
    complaint: /dead machine/,
  },
  {
    without: 'doubt before "safe"',
    mutation: noMatchIsNoMember,
    system: 'kubeadm',
    actions: [renameHost, askToStop, powerOff],
    caughtBy: 'Safe means known',
    complaint: /safe to stop/,
  },
  {
    without: 'doubt about a Node that matches no member',
    mutation: noMatchIsNoMember,
    system: 'kubeadm',
    actions: [renameHost],
    caughtBy: 'Safe means known',
    complaint: /host no member/,
  },
  {
    without: 'doubt about a renamed host',
    mutation: noMatchIsNoMember,
    system: 'kubeadm',
    actions: [renameHost],
    caughtBy: 'Right member',
    complaint: /dead machine/,
  },
];
