import type { NodeFacts } from '../model.js';
import { isNode } from '../nodes.js';
import type { Question, ReasonCode, Verdict } from '../verdict.js';
import { type ControlPlaneView, isControlPlane, type View } from '../view.js';
import type { Disruption } from './disruption.js';
import type { Policy, User } from './policy.js';

/** All that a check may look at. */
export interface Case<V extends View | undefined = View> {
  view: V;
  disruption: Disruption;
  policy: Policy;
  user: User;
  /** What every verdict on this case starts from. */
  asked: Question;
}

/** "Cannot tell". It is neither a yes nor a no, and only the disruption's row in `KINDS` makes it one. */
export interface Doubt {
  outcome: 'unknown';
  code: ReasonCode;
  question: Question;
}

export function cannotTell(code: ReasonCode, question: Question): Doubt {
  return { outcome: 'unknown', code, question };
}

/** Undefined when it has nothing to say, and the next check goes on. */
export type Check = (given: Case) => Verdict | Doubt | undefined;

/** A check that is about a Node and the control plane's etcd, and passes anything else. */
export function aboutNode(check: (given: Case<ControlPlaneView>, node: NodeFacts) => ReturnType<Check>): Check {
  return (given) => {
    const { subject } = given.disruption;
    return subject && isNode(subject) && isControlPlane(given.view)
      ? check(given as Case<ControlPlaneView>, subject)
      : undefined;
  };
}
