import { findingsOf } from '../findings/index.js';
import { hostOf } from '../members.js';
import type { Member, NodeFacts } from '../model.js';
import { isNode, isPod, overrideOf } from '../nodes.js';
import { ownerKindOf } from '../profiles/machines.js';
import { memberReport, type MemberReport, type Report, reportOf } from '../report.js';
import { isRefusal, type Objection, refuse, type Verdict, warn } from '../verdict.js';
import type { View } from '../view.js';
import type { Disruption } from './disruption.js';
import { checkSettings, type PolicySettings } from './policy-settings.js';

export const POLICY_OPERATIONS = ['remove', 'stop', 'relabel'] as const;
export type PolicyOperation = (typeof POLICY_OPERATIONS)[number];

/** As the API server authenticated them. */
export interface User {
  username: string;
  groups: string[];
}

/** For a decision that does not depend on who asks. */
export const NOBODY: User = { username: '', groups: [] };

/** What a rule sees. */
export interface RuleInput {
  operation: PolicyOperation;
  user: User;
  node?: NodeFacts;
  member: MemberReport;
  etcd: Report & { quorum: string };
  now: number;
}

/** The operator's own rules, compiled. */
export interface Rules {
  covers(operation: PolicyOperation): boolean;
  /** One of those that cover it can refuse, and does not only warn. */
  denies(operation: PolicyOperation): boolean;
  /** A rule that fails to evaluate objects. */
  objectionsTo(input: RuleInput): Objection[];
}

export interface Policy extends PolicySettings {
  rules?: Rules;
  gateDrains?: boolean;
  refuseUnsafeCordon?: boolean;
  refuseUnsafeScale?: boolean;
  refuseUnsafePodDelete?: boolean;
  allowRke2TwoToOne?: boolean;
  infrastructureControllers?: string[];
  automatedDeleteAfter?: number;
}

/** What the policy takes a kind of disruption for. */
export interface PolicyScope {
  operation: PolicyOperation;
  rulesOnly?: boolean;
  /** Absent where it always applies. */
  appliesIf?: (policy: Policy) => boolean | undefined;
}

/** A setting is a quorum rule with fewer members counted, so it refuses only where that rule would. A rule always does. */
type Scope = PolicyScope & { refusesUnsafe: boolean };

interface Request {
  view: View;
  disruption: Disruption;
  policy: Policy;
  user: User;
}

export function hasRules({ rules }: Policy): boolean {
  return POLICY_OPERATIONS.some((operation) => rules?.covers(operation));
}

export function hasPolicy(policy: Policy): boolean {
  return [policy.minVoters, policy.minHealthyFor, policy.maxSnapshotAge].some(Boolean) || hasRules(policy);
}

/** The reason of an override on the Node or Pod or other object that is asked about, or on the member's. */
export function overrideOn({ host, target, particulars }: Verdict): string | undefined {
  const hosts = [...(host ? [host] : []), ...(target?.match.hosts ?? [])];
  return particulars?.override ?? hosts.map(overrideOf).find((reason) => reason !== undefined);
}

/** A rule sees the findings that one observation can give, and none that take a timer. */
const NOTHING_IS_STUCK = { stuckLearnerAfter: Infinity, stuckDeletionAfter: Infinity };

function nodeOf(member: Member, { subject, podNodes = [] }: Disruption): NodeFacts | undefined {
  if (subject && isNode(subject)) return subject;
  const pod = hostOf(member) ?? subject;
  return podNodes.find(({ name }) => pod && isPod(pod) && name === pod.nodeName);
}

/** The rules are asked about each member that would go. */
function applyRules(verdict: Verdict, target: Member, operation: PolicyOperation, request: Request): Verdict {
  const { view, disruption, policy, user } = request;
  const { rules } = policy;
  if (!rules?.covers(operation)) return verdict;
  const node = nodeOf(target, disruption);
  if (disruption.kind === 'delete-node' && target.health === 'silent' && node && ownerKindOf(node) !== undefined)
    return verdict;
  const etcd = { ...reportOf(view, findingsOf(view, NOTHING_IS_STUCK)), quorum: view.quorum };
  const all = [...new Set([target, ...disruption.members])].flatMap((member) =>
    rules.objectionsTo({
      operation,
      user,
      node: nodeOf(member, disruption),
      member: memberReport(member),
      etcd,
      now: view.now,
    }),
  );
  const objections = all.filter(({ rule }, index) => all.findIndex((other) => other.rule === rule) === index);
  if (objections.length === 0) return verdict;
  const denials = objections.filter(({ action }) => action === 'deny');
  return denials.length > 0
    ? refuse('PolicyDenied', { ...verdict, objections: denials })
    : warn(verdict.code, { ...verdict, objections: [...(verdict.objections ?? []), ...objections] });
}

/** Someone else has answered for these, or the policy has been asked already. */
const BEYOND_POLICY: Verdict['code'][] = [
  'Overridden',
  'AlreadyDeleting',
  'ManagedByClusterAPI',
  'HoldsLock',
  'NotGuarded',
  'QuorumLost',
];

function checkPolicy(verdict: Verdict, scope: Scope, request: Request): Verdict {
  const { target, code } = verdict;
  if (isRefusal(verdict) || !target || BEYOND_POLICY.includes(code)) return verdict;
  const against = scope.rulesOnly ? undefined : checkSettings(verdict, scope.operation === 'remove', request.policy);
  if (against && scope.refusesUnsafe) return against;
  const advised = against ? warn(against.code, { ...against, waived: against.code }) : verdict;
  return applyRules(advised, target, scope.operation, request);
}

/** Policy only adds refusals: a verdict that refuses still refuses. */
export function applyPolicy(verdict: Verdict, scope: Scope, request: Request): Verdict {
  if (scope.appliesIf && !scope.appliesIf(request.policy)) return verdict;
  if (verdict.code === 'NodeNotCordoned') {
    // Nobody is told to drain a Node that policy would then keep.
    const drained = checkPolicy(warn('MemberWillBeRemoved', verdict), scope, request);
    return isRefusal(drained) ? drained : verdict;
  }
  const judged = checkPolicy(verdict, scope, request);
  if (judged === verdict || overrideOn(verdict) === undefined) return judged;
  if (!isRefusal(judged)) return verdict;
  const objections = judged.objections?.map((objection): Objection => ({ ...objection, action: 'overridden' }));
  return warn(verdict.code, { ...verdict, objections });
}
