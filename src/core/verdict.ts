import type { Claim, Host, Member } from './model.js';
import type { QuorumCheck } from './quorum.js';
import type { View } from './view.js';

export type ReasonCode =
  | 'Allowed'
  | 'Overridden'
  | 'AlreadyDeleting'
  | 'ManagedByClusterAPI'
  | 'NotAMember'
  | 'NotGuarded'
  | 'EtcdUnreachable'
  | 'MemberAmbiguous'
  | 'LastControlPlane'
  | 'LastMember'
  | 'OperationInProgress'
  | 'QuorumAtRisk'
  | 'AutomatedDelete'
  | 'NodeNotCordoned'
  | 'CannotReserve'
  | 'CannotDecide'
  | 'MemberWillBeRemoved'
  | 'MemberWillStop'
  | 'MemberIsLive'
  | 'MemberSilent'
  | 'NoFaultTolerance'
  | 'RoleLabelProtected'
  | 'RoleTaintRemoved'
  | 'IdentityProtected'
  | 'MemberRemains'
  | 'StaleMember'
  | 'EtcdClusterSplit'
  | 'EtcdAlarm'
  | 'BelowMinimumVoters'
  | 'MemberRecovering'
  | 'SnapshotTooOld'
  | 'PreStopRemovesMember'
  | 'MemberLosesData'
  | 'ScaledToZero'
  | 'QuorumLost'
  | 'PolicyDenied'
  | 'OverrideSet'
  | 'Probed'
  | 'Locked'
  | 'HoldsLock'
  | 'Unlocked';

/** A request, as logs, metrics and the audit trail name it. */
export type Operation =
  | 'delete-node'
  | 'update-node'
  | 'register-node'
  | 'cordon'
  | 'stop'
  | 'drain'
  | 'remove-annotation'
  | 'remove-member'
  | 'evict-pod'
  | 'delete-pod'
  | 'update-pod'
  | 'scale'
  | 'rollout'
  | 'update-set'
  | 'delete-claim';

/** A setting or a rule of the policy that is against a request. */
export interface Objection {
  rule: string;
  message: string;
  /** `overridden`: it would have refused, but for the override. */
  action: 'deny' | 'warn' | 'overridden';
}

export interface Verdict {
  /** `warn` allows too. */
  outcome: 'allow' | 'warn' | 'refuse';
  code: ReasonCode;
  operation: Operation;
  /** What the decision was made on. Absent when there was no need, or no way, to observe. */
  view?: View;
  host?: Host;
  /** All that go together. */
  members?: Member[];
  /** The one of them that the answer speaks of. */
  target?: Member;
  check?: QuorumCheck;
  /** The other voters that the check relies on. */
  counted?: Member[];
  objections?: Objection[];
  /** The operation may go ahead only once its members have this claim on them. */
  claim?: Claim['intent'];
  /** It is unsafe, or may be, for this reason. It passes all the same, because of the kind of request that it is. */
  waived?: ReasonCode;
  particulars?: Particulars;
}

/** What only some verdicts have to say. */
export interface Particulars {
  /** Of a fault, or of etcd being unreadable. */
  cause?: string;
  /** The ID that was asked for, which etcd may not have. */
  memberId?: string;
  /** The size that a StatefulSet is scaled to. */
  replicas?: number;
  /** The PersistentVolumeClaim that is deleted. */
  volumeClaim?: string;
  /** The reason of an override on the StatefulSet or the PersistentVolumeClaim. */
  override?: string;
  /** The label, taint or annotation that is lost or altered. */
  key?: string;
  /** Who was taken for automation, whether a drain beforehand would have shown intent, and how long a member must be dead. */
  automation?: { user: string; mayDrainFirst: boolean; deadAfterMs?: number };
  /** `replaces` is another user, whose lock this one takes the place of. */
  lock?: { ttlSeconds: number; reason: string; replaces?: string };
  /** Of what a probe found. */
  digest?: string;
}

/** The part of a verdict that is known before the outcome. */
export type Question = Omit<Verdict, 'outcome' | 'code'>;

/** Field by field, so that all verdicts have one shape: V8 is slow at spreading objects of many. */
function answer(outcome: Verdict['outcome'], code: ReasonCode, question: Question): Verdict {
  const { operation, view, host, members, target, check, counted, objections, particulars } = question;
  const { claim, waived }: Partial<Question> = outcome === 'refuse' ? {} : question;
  return {
    outcome,
    code,
    operation,
    view,
    host,
    members,
    target,
    check,
    counted,
    objections,
    claim,
    waived,
    particulars,
  };
}

export function allow(code: ReasonCode, question: Question): Verdict {
  return answer('allow', code, question);
}

export function warn(code: ReasonCode, question: Question): Verdict {
  return answer('warn', code, question);
}

export function refuse(code: ReasonCode, question: Question): Verdict {
  return answer('refuse', code, question);
}

export function isRefusal({ outcome }: Verdict): boolean {
  return outcome === 'refuse';
}

export function cannotClaim(question: Question, cause: string): Verdict {
  return refuse('CannotReserve', { ...question, particulars: { ...question.particulars, cause } });
}

/** The refusal is for want of knowledge, and is no finding against the request. */
export function isUnknown({ code }: Pick<Verdict, 'code'>): boolean {
  return code === 'EtcdUnreachable' || code === 'NotGuarded';
}

/** Of the answers about one request, the one that speaks for all. A known "no" comes before not knowing. */
export function worstOf(verdicts: [Verdict, ...Verdict[]]): Verdict {
  const rank = ({ outcome, code, target }: Verdict): number =>
    ({ refuse: Number(isUnknown({ code })), warn: 2, allow: target ? 3 : 4 })[outcome];
  return verdicts.reduce((worst, other) => (rank(other) < rank(worst) ? other : worst));
}

/** The answer for someone who asks "is it safe?" and not "will it pass?": what is only let pass is not called safe. */
export function safetyOf(verdicts: [Verdict, ...Verdict[]]): Verdict {
  const worst = worstOf(verdicts);
  const letPass = verdicts.find(({ waived }) => waived);
  return letPass?.waived && !isRefusal(worst) ? refuse(letPass.waived, letPass) : worst;
}
