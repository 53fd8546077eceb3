import { adviceIsSafe } from './advice-is-safe.js';
import { adviceMakesProgress } from './advice-makes-progress.js';
import type { History } from './history.js';
import { policyHolds } from './policy-holds.js';
import { quorumHolds } from './quorum-holds.js';
import { removalFinishes } from './removal-finishes.js';
import { rightMember } from './right-member.js';
import { safeMeansKnown } from './safe-means-known.js';

/** Each checker returns the ways in which a history breaks its promise. */
export const PROMISES = {
  'Quorum holds': quorumHolds,
  'Right member': rightMember,
  'Removal finishes': removalFinishes,
  'Never in the way': (history: History): string[] =>
    history.all('bystander').flatMap(({ what, passed }) => (passed ? [] : [`${what} was obstructed`])),
  'Looking is free': (history: History): string[] =>
    history.all('looked').flatMap(({ what, changes }) => changes.map((change) => `${what} changed ${change}`)),
  'Safe means known': safeMeansKnown,
  'Policy holds': policyHolds,
};

export type PromiseName = keyof typeof PROMISES;

export const CHECKERS = { ...PROMISES, 'Advice is safe': adviceIsSafe, 'Advice makes progress': adviceMakesProgress };

export interface Violation {
  promise: keyof typeof CHECKERS;
  message: string;
}

export function violationsIn(history: History): Violation[] {
  return (Object.keys(CHECKERS) as Violation['promise'][]).flatMap((promise) =>
    CHECKERS[promise](history).map((message) => ({ promise, message })),
  );
}
