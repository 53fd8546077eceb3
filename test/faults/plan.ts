import { DISTURBANCES, MEMBER_DISTURBANCES } from './disturbances.js';
import { killAtSteps, killWholeGuard, lookAround, removeOwnMachine, restoreSnapshot, STEPS } from './rounds.js';
import type { Stage, StageSpec } from './stage.js';
import { storm } from './storm.js';

export interface Round {
  title: string;
  play(stage: Stage): Promise<void>;
}

export interface Act {
  spec: StageSpec;
  /** Played first, in order. */
  opening: Round[];
  /** Its part of the faults that were asked for. Seeded rounds follow the opening until it has had them. */
  share: number;
}

const MEMBER_KINDS = Object.keys(MEMBER_DISTURBANCES);
const [KILL, FREEZE, CUT_PEERS, CUT_ALL] = MEMBER_KINDS as [string, string, string, string];
const [API_RESTART, QUOTA, REPLICA] = ['restart the API server', "fill etcd's quota", 'kill a replica at random'];

const stormOf = (...kinds: string[]): Round => ({
  title: kinds.join(' + ') || 'concurrent requests alone',
  play: (stage) => storm(stage, kinds),
});
const killsAt = (steps: string[]): Round => ({
  title: `kill the guard: ${steps.join(', ')}`,
  play: (stage) => killAtSteps(stage, steps),
});
const RESTORE: Round = { title: 'restore a snapshot', play: restoreSnapshot };
const NO_GUARD: Round = { title: 'kill both replicas', play: killWholeGuard };
const LOOK: Round = { title: 'dry runs', play: lookAround };
const OWN_MACHINE: Round = { title: "remove the member under the guard's own API server", play: removeOwnMachine };

export const ACTS: Act[] = [
  {
    spec: { title: '5 members', size: 5, wiring: 'failover', statefulSet: true, etcdChecks: false },
    // The restore comes before any rejoin, while every member still has the ID that a restore gives it.
    opening: [
      LOOK,
      RESTORE,
      NO_GUARD,
      killsAt(STEPS),
      stormOf(),
      stormOf(KILL, CUT_PEERS),
      stormOf(CUT_ALL, REPLICA),
      stormOf(API_RESTART),
      stormOf(QUOTA),
    ],
    share: 0.5,
  },
  {
    spec: { title: "3 members, kubeadm's wiring", size: 3, wiring: 'stacked', statefulSet: false, etcdChecks: true },
    opening: [stormOf(FREEZE), OWN_MACHINE],
    share: 0.1,
  },
  {
    spec: { title: '3 members', size: 3, wiring: 'failover', statefulSet: true, etcdChecks: false },
    opening: [],
    share: 0.4,
  },
];

/** Every run must have injected each of these. */
export const KINDS = [
  ...Object.keys(DISTURBANCES),
  ...STEPS.map((step) => `kill the guard: ${step}`),
  ...[RESTORE, NO_GUARD, OWN_MACHINE].map(({ title }) => title),
];

export function seededRound({ random, spec }: Stage): Round {
  const roll = random.next();
  if (spec.wiring === 'stacked' && roll < 0.25) return OWN_MACHINE;
  if (spec.wiring === 'failover' && roll < 0.25) {
    const steps = random.shuffled(STEPS).slice(0, 4);
    return random.pick([RESTORE, NO_GUARD, LOOK, ...Array<Round>(5).fill(killsAt(steps))]);
  }
  if (roll > 0.93) return stormOf(QUOTA);
  // Now and then more members fail than the cluster can spare.
  const failures = random.pick(spec.size === 5 ? [1, 1, 2, 2, 3] : [1, 1, 1, 1, 2]);
  const others = [random.chance(0.4) ? [REPLICA] : [], random.chance(0.08) ? [API_RESTART] : []].flat();
  return stormOf(...Array.from({ length: failures }, () => random.pick(MEMBER_KINDS)), ...others);
}
