import type { NodeFacts } from '../model.js';
import { safetyOf, type Verdict } from '../verdict.js';
import type { ControlPlaneView, StatefulSetView } from '../view.js';
import { decide, decideBlind } from './decide.js';
import { ofNode, ofPodsOn } from './disruption.js';
import type { Policy, User } from './policy.js';

/** A StatefulSet that has, or may have, Pods on a Node. `cause` says why it could not be read. */
export type SetOnNode = { quorum: string } & ({ view: StatefulSetView } | { cause: string });

/** Every etcd that a Node may have a part in. */
export interface EtcdsOnNode {
  node: NodeFacts;
  plane: ControlPlaneView;
  sets: SetOnNode[];
}

/** The verdicts that the webhook would come to, one for each etcd. */
export function verdictsOnNode(
  kind: 'delete-node' | 'stop',
  { node, plane, sets }: EtcdsOnNode,
  policy: Policy,
  user: User,
): [Verdict, ...Verdict[]] {
  const onSet = (set: SetOnNode): Verdict =>
    'view' in set
      ? decide(set.view, ofNode(set.view, kind, node), policy, user)
      : decideBlind(ofPodsOn(undefined, kind, node), policy, {
          code: 'EtcdUnreachable',
          cause: `${set.quorum}: ${set.cause}`,
        });
  return [decide(plane, ofNode(plane, kind, node), policy, user), ...sets.map(onSet)];
}

/** The answer of `check` and `explain`. */
export function nodeSafety(...question: Parameters<typeof verdictsOnNode>): Verdict {
  return safetyOf(verdictsOnNode(...question));
}
