import { CRD_MISSING, CRD_OUTDATED, QUORUM_CRD, REMOVAL_CRD } from '../findings/crds.js';
import { allow, cannotClaim, type Question, type ReasonCode, refuse, type Verdict, warn } from '../verdict.js';
import type { View } from '../view.js';
import { type Case, cannotTell, type Doubt } from './case.js';
import type { Disruption, DisruptionKind } from './disruption.js';
import { type Kind, KINDS } from './kinds.js';
import { applyPolicy, NOBODY, type Policy, type User } from './policy.js';
import { checkAlarm, checkQuorum, withCount } from './quorum.js';

/**
 * The one decision. Every request that could cost etcd a member, on any route and from any command, is put as a
 * `Disruption` and goes through the same steps: exempt, certainty, ownership, alarm, quorum, own checks, policy.
 * What differs between kinds is in their rows of `KINDS`.
 */

function questionOf(view: View | undefined, { kind, subject, members, target, particulars }: Disruption): Question {
  return { operation: KINDS[kind].operation, view, host: subject, members, target, particulars };
}

/** The first check that has something to say. */
function examine(kind: Kind, given: Case): Verdict | Doubt {
  const { members, target } = given.disruption;
  const early = kind.certainty?.(given) ?? kind.ownership?.(given);
  if (early) return early;
  if (members.length === 0) return allow(kind.withoutMember ?? 'NotAMember', given.asked);
  if (!kind.quorum) return kind.otherwise(given.asked);
  if (!target) return cannotTell('MemberAmbiguous', given.asked);
  const rule = typeof kind.quorum === 'function' ? kind.quorum(given) : kind.quorum;
  const counted = { ...given, asked: withCount(given, target, rule) };
  return (
    checkAlarm(counted) ?? checkQuorum(counted, target, rule) ?? kind.own?.(counted) ?? kind.otherwise(counted.asked)
  );
}

function conclude(kind: Kind, outcome: Verdict['outcome'], code: ReasonCode, question: Question): Verdict {
  if (outcome === 'refuse') return kind.excuse?.(question) ?? refuse(code, question);
  return (outcome === 'warn' ? warn : allow)(code, { ...question, waived: code });
}

/** The one place where "unsafe" and "cannot tell" become a yes or a no. */
function answer(kind: Kind, found: Verdict | Doubt, given: Case<View | undefined>): Verdict {
  if (found.outcome === 'unknown') {
    const outcome = kind.whenUnknown(found, given);
    return typeof outcome === 'string' ? conclude(kind, outcome, found.code, found.question) : outcome;
  }
  return found.outcome === 'refuse'
    ? conclude(kind, kind.whenUnsafe?.(given.policy) ?? 'refuse', found.code, found)
    : found;
}

/** Nothing is admitted that could not be stored, or carried out. */
function withClaim(kind: Kind, verdict: Verdict, { view, policy }: Case): Verdict {
  const claim = verdict.outcome === 'refuse' ? undefined : kind.claim?.(verdict, policy);
  if (!claim) return verdict;
  const { unusableCrds = [] } = view;
  if (unusableCrds.includes(QUORUM_CRD)) return cannotClaim(verdict, CRD_OUTDATED);
  if (unusableCrds.includes(REMOVAL_CRD) && kind.policy?.operation === 'remove')
    return cannotClaim(verdict, CRD_MISSING);
  return { ...verdict, claim };
}

/** The answer that needs no look at etcd, if there is one. `view` only serves its wording. */
export function exemption(view: View | undefined, disruption: Disruption): Verdict | undefined {
  return KINDS[disruption.kind].exempt?.(questionOf(view, disruption));
}

/** What takes the place of a refusal that came about after `decide`, such as a claim that could not be written. */
export function excuseFor(kind: DisruptionKind, refusal: Verdict): Verdict | undefined {
  return KINDS[kind].excuse?.(refusal);
}

export function decide(view: View, disruption: Disruption, policy: Policy, user: User): Verdict {
  const kind = KINDS[disruption.kind];
  const given: Case = { view, disruption, policy, user, asked: questionOf(view, disruption) };
  const exempt = kind.exempt?.(given.asked);
  if (exempt) return exempt;
  const verdict = answer(kind, examine(kind, given), given);
  const refusesUnsafe = (kind.whenUnsafe?.(policy) ?? 'refuse') === 'refuse';
  const judged = kind.policy ? applyPolicy(verdict, { ...kind.policy, refusesUnsafe }, given) : verdict;
  return withClaim(kind, judged, given);
}

/** Why there is no view to decide on. */
export interface Blindness {
  code: 'CannotDecide' | 'EtcdUnreachable' | 'NotGuarded';
  cause: string;
}

/** The answer to a fault, a deadline or a full queue. It is "cannot tell", and goes by the same row. */
export function decideBlind(disruption: Disruption, policy: Policy, { code, cause }: Blindness): Verdict {
  const kind = KINDS[disruption.kind];
  const asked = { ...questionOf(undefined, disruption), particulars: { ...disruption.particulars, cause } };
  const given = { view: undefined, disruption, policy, user: NOBODY, asked };
  return kind.exempt?.(asked) ?? answer(kind, cannotTell(code, asked), given);
}
