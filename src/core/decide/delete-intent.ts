import type { NodeFacts } from '../model.js';
import { MEMBER_LABEL } from '../names.js';
import { isMachineController, ownerKindOf } from '../profiles/machines.js';
import { refuse } from '../verdict.js';
import { aboutNode } from './case.js';

/**
 * Does a Node's delete mean that its member is to go? Without the guard a mistaken delete is recoverable, and it must
 * not become permanent because of us.
 *
 * A cloud controller deletes the Node of any machine that seems gone, even one that is only rebooting, and every cloud
 * names its controller differently. So automation is known by its kind. What shows intent is a drain beforehand, and
 * tidying controllers do not drain. A cordon is not enough from those that look like one, though: a reboot daemon
 * cordons just before the reboot that makes them tidy up.
 */

const SERVICE_ACCOUNT = 'system:serviceaccount:';
const TIDYING_NAME =
  /cloud[-_.]?(controller|provider|node)|auto[-_.]?scaler|karpenter|^system:(node:|kube-controller-manager$)/i;
/** Too short or too common to say anything about a person's name. */
const TIDYING_ACCOUNT = /ccm\b|\bcpi\b|node-(lifecycle-)?controller/;

type Deleter = 'person' | 'pipeline' | 'machine controller' | 'tidying controller';

function deleterOf(username: string, node: NodeFacts, named: string[]): Deleter {
  const isAccount = username.startsWith(SERVICE_ACCOUNT);
  if (named.includes(username) || TIDYING_NAME.test(username) || (isAccount && TIDYING_ACCOUNT.test(username)))
    return 'tidying controller';
  if (!isAccount) return 'person';
  if (ownerKindOf(node) !== undefined && isMachineController(username)) return 'machine controller';
  return username.startsWith(`${SERVICE_ACCOUNT}kube-system:`) ? 'tidying controller' : 'pipeline';
}

/** The delete may be the one that ends a Machine's life: the guard has seen its member leave, or its machine is off. */
export function mayEndMachine(node: NodeFacts): boolean {
  return ownerKindOf(node) !== undefined && (!(MEMBER_LABEL in node.labels) || !node.ready);
}

export const checkDeleteIntent = aboutNode(({ view, disruption: { target }, policy, user, asked }, node) => {
  const { infrastructureControllers = [], automatedDeleteAfter = Infinity } = policy;
  const deleter = deleterOf(user.username, node, infrastructureControllers);
  const silent = target?.health === 'silent';
  const longDead = silent && target.since !== undefined && view.now - target.since >= automatedDeleteAfter;
  const isAutomated = deleter === 'tidying controller' || (deleter === 'pipeline' && !node.cordoned);
  if (isAutomated && !longDead) {
    const automation = {
      user: user.username,
      mayDrainFirst: deleter === 'pipeline',
      deadAfterMs: policy.automatedDeleteAfter,
    };
    return refuse('AutomatedDelete', { ...asked, particulars: { automation } });
  }
  // A Machine's controller destroys the machine first, and its Node stays Ready for a while.
  const isOff = silent && (!node.ready || ownerKindOf(node) !== undefined);
  return node.cordoned || isOff ? undefined : refuse('NodeNotCordoned', asked);
});
