import { DISTURBANCES, GUARD_BLINDERS, MEMBER_FAILURES, SKEW } from './disturbances.js';
import { drainEveryHost } from './drains.js';
import * as falseIntent from './false-intent.js';
import { HOST_CONFUSIONS } from './hosts.js';
import { deleteOneTooMany, killAtSteps, killWholeGuard, lookAround, removeOwnMachine, STEPS } from './rounds.js';
import type { Stage, StageSpec } from './stage.js';
import { inSet, SET_DISTURBANCES } from './stateful-set.js';
import { storm } from './storm.js';
import { survey } from './survey.js';
import { takeTurns } from './turns.js';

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

const FAILURES = Object.keys(MEMBER_FAILURES);
const BLINDERS = Object.keys(GUARD_BLINDERS);
const CONFUSIONS = Object.keys(HOST_CONFUSIONS);
const [KILL, FREEZE, CUT_PEERS, CUT_ALL, NO_CALLS_IN, NO_CALLS_OUT] = FAILURES as [
  string,
  string,
  string,
  string,
  string,
  string,
];
const [SLOW, DROP, REJECT] = BLINDERS as [string, string, string];
const [REUSE, RENAME] = CONFUSIONS as [string, string];
const [API_RESTART, QUOTA, REPLICA] = ['restart the API server', "fill etcd's quota", 'kill a replica at random'];

const stormOf = (...kinds: string[]): Round => ({ title: kinds.join(' + '), play: (stage) => storm(stage, kinds) });
const surveyOf = (...kinds: string[]): Round => ({
  title: `questions: ${kinds.join(' + ') || 'no fault'}`,
  play: (stage) => survey(stage, kinds),
});
const turnsUnder = (...kinds: string[]): Round => ({
  title: `locks, cordons and policy: ${kinds.join(' + ') || 'no fault'}`,
  play: (stage) => takeTurns(stage, kinds),
});
const drainsUnder = (...kinds: string[]): Round => ({
  title: `drains: ${kinds.join(' + ') || 'no fault'}`,
  play: (stage) => drainEveryHost(stage, kinds),
});
const killsAt = (steps: string[]): Round => ({
  title: `kill the guard: ${steps.join(', ')}`,
  play: (stage) => killAtSteps(stage, steps),
});
const RESTORE: Round = { title: falseIntent.RESTORE, play: falseIntent.restoreSnapshot };
const TIDYING: Round = { title: falseIntent.TIDYING, play: falseIntent.tidyRebootingHost };
const FALSE_WITNESS: Round = { title: falseIntent.FALSE_WITNESS, play: falseIntent.bearFalseWitness };
const NO_GUARD: Round = { title: 'kill both replicas', play: killWholeGuard };
const LOOK: Round = { title: 'dry runs', play: lookAround };
const ONE_TOO_MANY: Round = { title: 'one delete too many, of a member out of sight', play: deleteOneTooMany };
const OWN_MACHINE: Round = { title: "remove the member under the guard's own API server", play: removeOwnMachine };

export const ACTS: Act[] = [
  {
    spec: { title: '5 members', size: 5, wiring: 'failover', statefulSet: true, etcdChecks: false },
    // The restore comes before any rejoin, while every member still has the ID that a restore gives it.
    opening: [
      LOOK,
      surveyOf(),
      surveyOf(RENAME, inSet(KILL), inSet(SLOW)),
      surveyOf(SLOW, KILL, KILL),
      RESTORE,
      TIDYING,
      FALSE_WITNESS,
      NO_GUARD,
      killsAt(STEPS),
      stormOf(KILL, CUT_PEERS, inSet(KILL), inSet(SLOW)),
      stormOf(REUSE, SLOW, inSet(KILL), inSet(DROP)),
      stormOf(RENAME, REJECT, NO_CALLS_IN, inSet(KILL), inSet(REJECT)),
      stormOf(CUT_ALL, DROP, REPLICA),
      stormOf(API_RESTART, NO_CALLS_OUT),
      stormOf(QUOTA),
      ONE_TOO_MANY,
      turnsUnder(),
      turnsUnder(KILL, REPLICA),
      drainsUnder(KILL, REPLICA),
      stormOf(SKEW, SKEW),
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
  ...CONFUSIONS,
  ...Object.keys(SET_DISTURBANCES),
  ...STEPS.map((step) => `kill the guard: ${step}`),
  ...[RESTORE, TIDYING, FALSE_WITNESS, NO_GUARD, OWN_MACHINE].map(({ title }) => title),
];

/** Faults for one round. Each machine is the victim of one at most. */
function seededKinds({ random, spec }: Stage): string[] {
  const sometimes = (probability: number, kinds: string[]): string[] =>
    random.chance(probability) ? [random.pick(kinds)] : [];
  // Now and then more members fail than the cluster can spare.
  const victims = random.pick(spec.size === 5 ? [1, 1, 2, 2, 3] : [1, 1, 1, 1, 2]);
  const ofSet = [...sometimes(0.7, [KILL]), ...sometimes(0.8, BLINDERS)];
  return [
    // It restarts a replica, which must be ready before etcd loses its quorum.
    ...sometimes(0.25, [SKEW]),
    ...(victims < spec.size - 1 ? sometimes(0.35, CONFUSIONS) : []),
    ...Array.from({ length: victims }, () => random.pick(random.chance(0.6) ? FAILURES : BLINDERS)),
    ...(spec.statefulSet ? ofSet.map(inSet) : []),
  ];
}

export function seededRound(stage: Stage): Round {
  const { random, spec } = stage;
  const roll = random.next();
  if (spec.wiring === 'stacked' && roll < 0.2) return OWN_MACHINE;
  if (spec.wiring === 'failover' && roll < 0.2) {
    const kills = killsAt(random.shuffled(STEPS).slice(0, 4));
    return random.pick([
      RESTORE,
      TIDYING,
      FALSE_WITNESS,
      NO_GUARD,
      LOOK,
      ONE_TOO_MANY,
      ONE_TOO_MANY,
      ...Array<Round>(5).fill(kills),
    ]);
  }
  if (roll < 0.35) return surveyOf(...seededKinds(stage));
  if (spec.wiring === 'failover' && roll < 0.55)
    return (roll < 0.45 ? turnsUnder : drainsUnder)(
      ...[random.pick([...FAILURES, ...BLINDERS]), REPLICA].filter(() => random.chance(0.6)),
    );
  if (roll > 0.96) return stormOf(QUOTA);
  const others = [random.chance(0.35) ? [REPLICA] : [], random.chance(0.06) ? [API_RESTART] : []].flat();
  return stormOf(...seededKinds(stage), ...others);
}
