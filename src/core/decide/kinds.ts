import type { Claim } from '../model.js';
import { isNode } from '../nodes.js';
import { profileOfNode } from '../profiles/detection.js';
import { countVoters } from '../quorum.js';
import { allow, type Operation, type Question, type ReasonCode, refuse, type Verdict, warn } from '../verdict.js';
import { isListCurrent, type View } from '../view.js';
import type { Case, Check, Doubt } from './case.js';
import * as certainty from './certainty.js';
import { checkDeleteIntent, mayEndMachine } from './delete-intent.js';
import type { DisruptionKind } from './disruption.js';
import { checkTurn, mayShrinkToOne } from './drain.js';
import { type Exemption, overridden, overriddenOrDeleted } from './exemption.js';
import * as ownership from './ownership.js';
import type { Policy, PolicyScope } from './policy.js';
import type { QuorumRule } from './quorum.js';
import { checkScaledClaims, warnOfLoss } from './stateful-set.js';

type Outcome = Verdict['outcome'];

/** All that sets one kind of disruption apart. `decide` reads the fields in the order in which they stand here. */
export interface Kind {
  /** Its name in logs, metrics and the audit trail. */
  operation: Operation;
  /** Lets it pass unchecked. */
  exempt?: Exemption;
  certainty?: Check;
  ownership?: Check;
  /** The code when it turns out to be about no member. `NotAMember` by default. */
  withoutMember?: ReasonCode;
  /** Absent for what stops no member. */
  quorum?: QuorumRule | ((given: Case) => QuorumRule);
  own?: Check;
  /** The answer when no check has had anything to say. */
  otherwise: (asked: Question) => Verdict;
  /** What it must claim before it goes ahead. */
  claim?: (verdict: Verdict, policy: Policy) => Claim['intent'] | undefined;
  /** What becomes of a check's refusal. It stands by default. */
  whenUnsafe?: (policy: Policy) => Outcome;
  /** What becomes of "cannot tell", which is also the finding for a fault, a deadline and a full queue. */
  whenUnknown: (doubt: Doubt, given: Case<View | undefined>) => Outcome | Verdict;
  /** Takes the place of a refusal. Unlike `exempt`, it leaves the checks to run, and to warn. */
  excuse?: Exemption;
  policy?: PolicyScope;
}

const always = (outcome: Outcome) => (): Outcome => outcome;
const admitted =
  (code: ReasonCode) =>
  (asked: Question): Verdict =>
    allow(code, asked);
const announced =
  (code: ReasonCode) =>
  (asked: Question): Verdict =>
    warn(code, asked);
const forbidden =
  (code: ReasonCode) =>
  (asked: Question): Verdict =>
    refuse(code, asked);
const claimsOn =
  (code: ReasonCode, intent: Claim['intent']): Kind['claim'] =>
  (verdict) =>
    verdict.code === code ? intent : undefined;
const claimsMembers =
  (intent: Claim['intent']): Kind['claim'] =>
  ({ members = [] }) =>
    members.length > 0 ? intent : undefined;
const refusesIf = (condition: boolean | undefined): Outcome => (condition ? 'refuse' : 'warn');

/** What the guard was told to leave alone it does not call safe, and does not hold up either. */
const refusedIfGuarded = ({ code }: Doubt): Outcome => refusesIf(code !== 'NotGuarded');

/** A Machine's controller tries its delete only once, so for want of an answer from etcd that delete passes. */
const refusedUnlessMachineEnds: Kind['whenUnknown'] = (doubt, { view, disruption: { subject } }) => {
  const { code, question } = doubt;
  const isBlind = code === 'EtcdUnreachable' || code === 'CannotDecide';
  const endsMachine =
    subject &&
    isNode(subject) &&
    ((view?.profile ?? profileOfNode(subject)).controllingMachine?.(subject) ?? (isBlind && mayEndMachine(subject)));
  return endsMachine && code !== 'NotGuarded'
    ? allow('ManagedByClusterAPI', { ...question, waived: code })
    : refusedIfGuarded(doubt);
};

/** A rule is about a member. Where none can be named, or the guard is at fault, it has not been asked. */
function skipsRule({ code, question }: Doubt, { rules }: Policy, operation: PolicyScope['operation']): boolean {
  return (code === 'CannotDecide' || !question.target) && rules?.denies(operation) === true;
}

/** k3s removes a member while it runs. RKE2 stops it first, so there two voters become one only by a setting. */
function ruleOfDistribution({ view, policy }: Case): QuorumRule {
  const { removeRule = 'stop', twoToOneSetting } = view.profile.distribution ?? {};
  const isExcepted = twoToOneSetting && policy[twoToOneSetting] && countVoters(view.members).voters === 2;
  return { rule: isExcepted ? 'remove' : removeRule, forGood: true };
}

const STOP_LATER: QuorumRule = { rule: 'stop', later: true, countsCordons: true };

/** May this machine go off for a while? */
const stop: Kind = {
  operation: 'stop',
  certainty: certainty.ofMachineOutage,
  quorum: STOP_LATER,
  otherwise: admitted('Allowed'),
  whenUnknown: always('refuse'),
  policy: { operation: 'stop' },
};

/** A member that is down needs no claim, and neither does one that passed without being counted. */
const isCountedOut = ({ check, waived }: Verdict): boolean => check?.rule === 'stop' && check.holds && !waived;

const podStop = {
  exempt: overriddenOrDeleted,
  certainty: certainty.ofPodStop,
  quorum: { rule: 'stop' },
  own: warnOfLoss,
  otherwise: (asked) => allow(asked.target?.health === 'silent' ? 'MemberSilent' : 'MemberWillStop', asked),
} satisfies Partial<Kind>;

const metadata = { operation: 'update-node', certainty: certainty.ofMetadata } satisfies Partial<Kind>;

export const KINDS: Record<DisruptionKind, Kind> = {
  'delete-node': {
    operation: 'delete-node',
    exempt: overriddenOrDeleted,
    certainty: certainty.ofNodeDelete,
    ownership: ownership.ownerOfDeletedNode,
    quorum: { rule: 'stop', forGood: true },
    own: checkDeleteIntent,
    otherwise: announced('MemberWillBeRemoved'),
    claim: claimsOn('MemberWillBeRemoved', 'NodeDeleted'),
    whenUnknown: refusedUnlessMachineEnds,
    policy: { operation: 'remove' },
  },
  // k3s and RKE2 remove a member, with no DELETE and no check of their own, when its Node gets an annotation.
  'remove-annotation': {
    operation: 'remove-annotation',
    exempt: overriddenOrDeleted,
    certainty: certainty.ofRemoveAnnotation,
    ownership: ownership.ownerOfAnnotatedNode,
    quorum: ruleOfDistribution,
    otherwise: announced('MemberWillBeRemoved'),
    claim: claimsOn('MemberWillBeRemoved', 'RemoveAnnotation'),
    whenUnknown: refusedIfGuarded,
    policy: { operation: 'remove' },
  },
  // The delete that ends a retirement. Its member has gone by then, so it counts no quorum, and nothing exempts it.
  retire: {
    operation: 'delete-node',
    certainty: certainty.ofRetirement,
    ownership: ownership.ownerOfRetiredNode,
    otherwise: admitted('Allowed'),
    whenUnknown: always('refuse'),
  },
  // An orderly removal by ID: the companion's last check, `retire` and `remove-member`. The companion makes the claim.
  'remove-member': {
    operation: 'remove-member',
    certainty: certainty.ofMemberById,
    ownership: ownership.ownerOfRunningMember,
    quorum: { rule: 'remove', forGood: true },
    own: ({ disruption: { target, allowHealthy }, asked }) =>
      allowHealthy || target?.health === 'silent' ? undefined : refuse('MemberIsLive', asked),
    otherwise: announced('MemberWillBeRemoved'),
    whenUnknown: always('refuse'),
    policy: { operation: 'remove' },
  },
  // A new EtcdMemberRemoval. Only now is its author known to the rules. All else is checked as `remove-member`, later.
  'request-removal': {
    operation: 'remove-member',
    certainty: certainty.ofAbsence,
    otherwise: admitted('Allowed'),
    whenUnknown: always('refuse'),
    policy: { operation: 'remove', rulesOnly: true },
  },
  stop,
  lock: { ...stop, claim: claimsMembers('Lock') },
  // The eviction of a Node's gate. Cordons do not count, or two drains would wait for each other. An overridden drain
  // takes the turn too, so that the next one waits for it.
  drain: {
    operation: 'drain',
    certainty: certainty.ofMachineOutage,
    ownership: checkTurn,
    quorum: (given) => (mayShrinkToOne(given) ? { rule: 'remove' } : { rule: 'stop', later: true }),
    otherwise: admitted('MemberWillStop'),
    claim: claimsMembers('Drain'),
    whenUnknown: refusedIfGuarded,
    excuse: overridden,
    policy: { operation: 'stop' },
  },
  // Where unsafe cordons are refused, each safe one is claimed until its Node shows it, so that two cannot both pass.
  cordon: {
    ...stop,
    operation: 'cordon',
    quorum: (given) => (mayShrinkToOne(given) ? { rule: 'remove', countsCordons: true } : STOP_LATER),
    claim: ({ check }, { refuseUnsafeCordon }) => (refuseUnsafeCordon && check?.holds ? 'Cordon' : undefined),
    whenUnsafe: ({ refuseUnsafeCordon }) => refusesIf(refuseUnsafeCordon),
    whenUnknown: (doubt, { policy }) =>
      policy.refuseUnsafeCordon || skipsRule(doubt, policy, 'stop') ? refusedIfGuarded(doubt) : 'warn',
    excuse: overriddenOrDeleted,
  },
  // Of two voters neither may be cordoned, and one may be removed. Another cordoned member still counts.
  'cordon-to-retire': {
    operation: 'cordon',
    quorum: { rule: 'remove', countsCordons: true },
    otherwise: admitted('Allowed'),
    whenUnsafe: ({ refuseUnsafeCordon }) => refusesIf(refuseUnsafeCordon),
    whenUnknown: always('refuse'),
    policy: { operation: 'stop', rulesOnly: true },
  },
  // These two are only warned of, because the drain that goes with them is how the Pods get off the Node.
  'delete-node-of-pods': {
    operation: 'delete-node',
    exempt: (question) => {
      const exempt = overriddenOrDeleted(question);
      return exempt && allow(exempt.code, exempt);
    },
    certainty: certainty.ofMachineOutage,
    quorum: { rule: 'stop' },
    otherwise: admitted('Allowed'),
    whenUnsafe: always('warn'),
    whenUnknown: always('warn'),
  },
  'cordon-node-of-pods': {
    operation: 'cordon',
    certainty: certainty.ofMachineOutage,
    quorum: { rule: 'stop' },
    otherwise: admitted('Allowed'),
    whenUnsafe: always('warn'),
    whenUnknown: (doubt, { policy }) => refusesIf(doubt.question.target && skipsRule(doubt, policy, 'stop')),
    excuse: overridden,
    policy: { operation: 'stop' },
  },
  'evict-pod': {
    ...podStop,
    operation: 'evict-pod',
    claim: (verdict) => (isCountedOut(verdict) ? 'Evicted' : undefined),
    whenUnknown: always('refuse'),
    policy: { operation: 'stop' },
  },
  // The StatefulSet's controller tries a refused delete again, so a rollout goes at etcd's pace.
  'delete-pod': {
    ...podStop,
    operation: 'delete-pod',
    certainty: certainty.ofPodDelete,
    claim: (verdict, { refuseUnsafePodDelete }) =>
      refuseUnsafePodDelete && isCountedOut(verdict) ? 'Evicted' : undefined,
    whenUnsafe: ({ refuseUnsafePodDelete }) => refusesIf(refuseUnsafePodDelete),
    whenUnknown: (_, { policy }) => refusesIf(policy.refuseUnsafePodDelete),
    policy: { operation: 'stop', appliesIf: ({ refuseUnsafePodDelete }) => refuseUnsafePodDelete },
  },
  // A new template stops nothing by itself. Its author is told if the first delete that follows would be refused.
  rollout: {
    operation: 'rollout',
    certainty: certainty.ofRollout,
    quorum: { rule: 'stop' },
    otherwise: admitted('Allowed'),
    whenUnsafe: always('warn'),
    whenUnknown: always('warn'),
  },
  scale: {
    operation: 'scale',
    exempt: overridden,
    certainty: certainty.ofScaleDown,
    withoutMember: 'Allowed',
    quorum: { rule: 'stop' },
    own: checkScaledClaims,
    otherwise: announced('MemberRemains'),
    claim: (verdict) => (isCountedOut(verdict) ? 'ScaleDown' : undefined),
    whenUnsafe: ({ refuseUnsafeScale }) => refusesIf(refuseUnsafeScale),
    whenUnknown: (doubt, { policy }) => refusesIf(policy.refuseUnsafeScale || skipsRule(doubt, policy, 'stop')),
    policy: { operation: 'stop' },
  },
  // A listed member that loses its data cannot come back.
  'delete-claim': {
    operation: 'delete-claim',
    exempt: overridden,
    certainty: certainty.ofVolumeDelete,
    ownership: ownership.ownerOfVolume,
    quorum: { rule: 'stop' },
    otherwise: (asked) => (asked.view && isListCurrent(asked.view) ? warn : refuse)('MemberRemains', asked),
    whenUnsafe: ({ refuseUnsafeScale }) => refusesIf(refuseUnsafeScale),
    whenUnknown: (_, { policy }) => refusesIf(policy.refuseUnsafeScale),
  },
  'drop-role-label': {
    ...metadata,
    otherwise: forbidden('RoleLabelProtected'),
    whenUnknown: refusedIfGuarded,
    excuse: overridden,
  },
  'alter-identity': {
    ...metadata,
    otherwise: forbidden('IdentityProtected'),
    whenUnknown: refusedIfGuarded,
    excuse: overridden,
  },
  'drop-role-taint': { ...metadata, otherwise: announced('RoleTaintRemoved'), whenUnknown: always('allow') },
  'strip-finalizers': { ...metadata, otherwise: announced('MemberRemains'), whenUnknown: always('allow') },
  // Any change of a role label or taint, for the rules.
  relabel: {
    ...metadata,
    otherwise: admitted('Allowed'),
    whenUnknown: (doubt, { policy }) => (skipsRule(doubt, policy, 'relabel') ? refusedIfGuarded(doubt) : 'allow'),
    excuse: overridden,
    policy: { operation: 'relabel', rulesOnly: true },
  },
  // A join is never held up.
  'register-node': {
    operation: 'register-node',
    withoutMember: 'Allowed',
    otherwise: announced('StaleMember'),
    whenUnknown: always('allow'),
  },
};
