import type { Seat } from '../model.js';
import { isLeaving, type Rule, type Sum, sumFor, tally } from '../sums.js';
import { type Question, refuse, type Verdict } from '../verdict.js';

export interface QuorumCheck {
  question: Question & { target: Seat; sum: Sum };
  refusal?: Verdict;
}

/** The rows that every way of taking a member out shares. `isStopped` names members to count as out, besides those leaving. */
export function checkQuorum<S extends Seat>(
  rule: Rule,
  seats: S[],
  target: S,
  asked: Question,
  isStopped: (seat: S) => boolean = () => false,
): QuorumCheck {
  const isOut = (seat: S): boolean => isLeaving(seat) || isStopped(seat);
  const question = { ...asked, target, sum: sumFor(rule, seats, target, isOut) };
  if (question.sum.holds) return { question };
  const unreserved = sumFor(rule, seats, target, (seat) => seat.leaving !== 'reserved' && isOut(seat));
  return { question, refusal: refuse(unreserved.holds ? 'OperationInProgress' : 'QuorumAtRisk', question) };
}

/** As `checkQuorum`, for a member that will not come back. */
export function checkRemoval(rule: Rule, seats: Seat[], target: Seat, asked: Question): QuorumCheck {
  const check = checkQuorum(rule, seats, target, asked);
  const isOnlyVoter = !target.learner && tally(seats).voters === 1;
  return isOnlyVoter ? { ...check, refusal: refuse('LastMember', check.question) } : check;
}
