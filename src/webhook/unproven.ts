import { decideBlind } from '../core/decide/decide.js';
import { type Disruption, ofNode, ofPod, ofScale } from '../core/decide/disruption.js';
import { changeBetween } from '../core/decide/node-change.js';
import type { Policy } from '../core/decide/policy.js';
import { nodeOfGate } from '../core/gates.js';
import type { Mode } from '../core/model.js';
import { looksLikeEtcdHost } from '../core/nodes.js';
import { profileOfNode } from '../core/profiles/detection.js';
import { isRefusal } from '../core/verdict.js';
import { replyToUnproven } from './http/reply.js';
import type { Review, Subject } from './http/review.js';
import { asksForLock } from './routes/lock.js';
import { disruptionsOfMember } from './routes/update-node.js';

/** What the request would do, going by its own words. Unlike a route's list, it shows nothing that the guard has seen. */
function disruptionsIn(subject: Subject, user: string, policy: Policy): Disruption[] {
  switch (subject.action) {
    case 'delete-node':
      return looksLikeEtcdHost(subject.node) ? [ofNode(undefined, 'delete-node', subject.node)] : [];
    case 'update-node': {
      const { before, after } = subject;
      const change = changeBetween(before, after, user, profileOfNode(before));
      return [
        ...(looksLikeEtcdHost(before) ? disruptionsOfMember({ policy }, change) : []),
        ...(asksForLock(before, after) ? [ofNode(undefined, 'lock', after)] : []),
      ];
    }
    case 'delete-pod':
      return [
        nodeOfGate(subject.pod.name) !== undefined
          ? { kind: 'drain', members: [] }
          : ofPod(undefined, 'delete-pod', subject.pod),
      ];
    case 'evict-pod':
    case 'request-removal':
      return [{ kind: subject.action, members: [] }];
    case 'update-set':
      return subject.replicas === undefined ? [] : [ofScale(undefined, subject.replicas, subject.override)];
    case 'delete-claim':
      return [{ kind: 'delete-claim', members: [], particulars: { override: subject.override } }];
    case 'alter-removal':
      return [{ kind: 'request-removal', members: [] }];
    case 'register-node':
    case 'update-pod':
    case 'other':
      return [];
  }
}

/**
 * The answer to a review whose caller has not proved to be the API server. It may still be the API server, just after a
 * sync has reset the path. An HTTP error would then be a yes from every webhook that fails open, and a no to an override
 * from the others. So it gets the answer of a guard that cannot see, made from the review and the settings alone.
 */
export function answerUnproven(review: Review, { policy, mode }: { policy: Policy; mode: Mode }): unknown {
  const needsJudging = disruptionsIn(review.subject, review.user, policy).some((disruption) =>
    isRefusal(decideBlind(disruption, policy, { code: 'CannotDecide', cause: '' })),
  );
  return replyToUnproven(review, needsJudging && mode === 'enforce');
}
