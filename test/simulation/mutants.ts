import type { EtcdProbe } from '../../src/core/model.js';
import type { PromiseName } from '../promises/index.js';
import type { Mutation } from './replica.js';

export interface Mutant {
  /** The safeguard that it lacks. */
  without: string;
  caughtBy: PromiseName;
  /** What the checker must say, so that a mutant is not caught for some other reason. */
  complaint: RegExp;
  mutation: Mutation;
}

/** The webhook decides as if nothing were reserved. Its own entry is still stored, so removals go on. */
const noReservation: Mutation = ({ quorums }, { api }) => ({
  webhookQuorums: {
    ...quorums,
    read: async (name) => {
      const stored = await quorums.read(name);
      return stored && { ...stored, reservations: [] };
    },
    write: (_base, { reservations = [] }) => {
      const current = api.objects.quorum!;
      return quorums.write(current, { reservations: [...current.reservations, ...reservations] });
    },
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
      const starts = changes.reservations?.some(
        (next) => next.phase === 'Removing' && !base.reservations.includes(next),
      );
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
    relevantTo: async (names, live) =>
      (await nodes.relevantTo(names, live)).map((node) => {
        const reservation = api.objects.quorum?.reservations.find(({ object }) => object.uid === node.uid);
        return reservation ? { deletedAt: reservation.reservedAt, ...node } : node;
      }),
  },
});

/** Every Node is taken to have been drained. */
const noDrainRule: Mutation = ({ nodes }) => ({
  nodes: {
    relevantTo: async (names, live) =>
      (await nodes.relevantTo(names, live)).map((node) => ({ ...node, cordoned: true })),
  },
});

const noExpiry: Mutation = ({ timing }) => ({ timing: { ...timing, intentLifetime: Infinity } });

const noLapse: Mutation = ({ timing }) => ({ timing: { ...timing, reservationLapse: Infinity } });

const mutant = (without: string, mutation: Mutation, caughtBy: PromiseName, complaint: RegExp): Mutant => ({
  without,
  mutation,
  caughtBy,
  complaint,
});

/** Each takes one safeguard out by wrapping the ports. The guard's own code has no switch for any of them. */
export const MUTANTS: Mutant[] = [
  mutant('the reservation', noReservation, 'Quorum holds', /admitted/),
  mutant('the fresh probe', noFreshProbe, 'Quorum holds', /left/),
  mutant('the compare-and-swap before removal', noCompareAndSwap, 'Right member', /cancelled/),
  mutant('the intent rule that the delete really happened', noProofOfDelete, 'Right member', /nobody had asked/),
  mutant('the intent rule that a running Node is drained first', noDrainRule, 'Right member', /dead machine/),
  mutant('the intent rule that old intent expires', noExpiry, 'Right member', /expired/),
  mutant('the lapse of reservations', noLapse, 'Removal finishes', /left behind/),
];
