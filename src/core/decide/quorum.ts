import { isDrain } from '../claims/claim.js';
import { isCordoned, isInUnreadyPod } from '../members.js';
import type { Member, Rule } from '../model.js';
import { checkRule, checkStop, countedVoters, countVoters, hasTurn, isLeaving, type QuorumCheck } from '../quorum.js';
import { type Question, refuse, type Verdict } from '../verdict.js';
import { alarmsIn, isControlPlane, type View } from '../view.js';
import type { Case } from './case.js';

/** How a kind of disruption counts the voters that are left. */
export interface QuorumRule {
  rule: Rule;
  /** The member does not come back, so the only voter may never go. */
  forGood?: boolean;
  /** It is a right to stop the member later. A member that is down may be back by then, so it is not free. */
  later?: boolean;
  /** A cordoned Node may go off at any moment, so its member counts as out. */
  countsCordons?: boolean;
}

function isClaimed(member: Member): boolean {
  return member.leaving === 'reserved' || hasTurn(member);
}

/** Members for which `isBack` holds are counted, whatever else is true of them. */
function count(
  { view, disruption }: Case,
  target: Member,
  how: QuorumRule,
  isBack?: (member: Member) => boolean,
): { check: QuorumCheck; counted: Member[] } {
  // Once a host has been drained, the other cordoned hosts are waiting for it, so it must not wait for them.
  const isDrained = view.claims.some((claim) => isDrain(claim) && claim.memberId === target.id);
  const countsCordons = how.countsCordons === true && isControlPlane(view) && !isDrained;
  // A member in a Pod that is not Ready may be about to restart. Such Pods do not hold each other up, or a template
  // with a broken readiness probe could never be replaced.
  const countsUnready = how.rule === 'stop' && !isInUnreadyPod(target);
  const isAway = (member: Member): boolean =>
    isLeaving(member) || (countsCordons && isCordoned(member)) || (countsUnready && isInUnreadyPod(member));
  const isOut = (member: Member): boolean =>
    disruption.members.includes(member) || (isAway(member) && !isBack?.(member));
  const now = checkRule(how.rule, view.members, target, isOut);
  const later = how.later && now.holds && !target.learner ? checkStop(view.members, target, isOut) : now;
  return { check: later.holds ? now : later, counted: countedVoters(view.members, target, isOut) };
}

/** The question with its numbers. */
export function withCount(given: Case, target: Member, how: QuorumRule): Question {
  return { ...given.asked, ...count(given, target, how) };
}

/** Any sound member may hold the only good copy, so under a CORRUPT alarm only the corrupt one may go. */
function isKeptByAlarm(view: View, member: Member): boolean {
  const corrupt = alarmsIn(view, 'CORRUPT');
  return member.health !== 'silent' && corrupt.length > 0 && !corrupt.some(({ memberId }) => memberId === member.id);
}

export function checkAlarm({ view, disruption, asked }: Case): Verdict | undefined {
  return disruption.members.some((member) => isKeptByAlarm(view, member)) ? refuse('EtcdAlarm', asked) : undefined;
}

/** Where waiting for other requests to finish would be enough, the code says so. */
export function checkQuorum(given: Case, target: Member, how: QuorumRule): Verdict | undefined {
  const { view, asked } = given;
  if (how.forGood && !target.learner && countVoters(view.members).voters === 1) return refuse('LastMember', asked);
  if (asked.check?.holds) return undefined;
  return refuse(count(given, target, how, isClaimed).check.holds ? 'OperationInProgress' : 'QuorumAtRisk', asked);
}
