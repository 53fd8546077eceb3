import type { Member, NodeFacts } from '../model.js';
import { isRefusal, type Verdict } from '../verdict.js';
import type { ControlPlaneView } from '../view.js';
import { decide } from './decide.js';
import { ofMember, ofNode } from './disruption.js';
import type { Policy, User } from './policy.js';

export interface Retirement {
  verdict: Verdict;
  target?: Member;
  /** The cordon would be refused by a rule that is stricter than a removal needs. */
  overridesCordon: boolean;
}

/** A retirement is a cordon, a removal and a delete. All three must pass before anything is changed. */
export function planRetirement(view: ControlPlaneView, node: NodeFacts, policy: Policy, user: User): Retirement {
  const deletion = decide(view, ofNode(view, 'retire', node), policy, user);
  const { target } = deletion;
  const plain = { target, overridesCordon: false };
  if (isRefusal(deletion) || !target) return { ...plain, verdict: deletion };
  const removal = decide(view, ofMember(view, 'remove-member', target.id, { allowHealthy: true }), policy, user);
  if (isRefusal(removal) || node.cordoned) return { ...plain, verdict: removal };
  const cordon = decide(view, ofNode(view, 'cordon-to-retire', node), policy, user);
  if (isRefusal(cordon)) return { ...plain, verdict: cordon };
  const ordinaryCordon = decide(view, ofNode(view, 'cordon', node), { ...policy, rules: undefined }, user);
  return { target, verdict: removal, overridesCordon: isRefusal(ordinaryCordon) };
}
