import { decide, exemption } from '../../core/decide/decide.js';
import { ofNode } from '../../core/decide/disruption.js';
import type { NodeFacts } from '../../core/model.js';
import { profileOfNode } from '../../core/profiles/detection.js';
import { allow, type Verdict } from '../../core/verdict.js';
import { withNode } from '../../core/view-builder.js';
import type { Caller } from '../admit.js';
import { admitRemoval } from './node-removal.js';
import { disruptionsOfPods, judgePodsOn } from './pods-on-node.js';
import type { Route, RouteParts } from './route.js';

async function judgeMember(parts: RouteParts, node: NodeFacts, caller: Caller): Promise<Verdict> {
  const { plane, policy } = parts;
  const exempt = exemption(plane.last, ofNode(undefined, 'delete-node', node));
  if (exempt) return exempt;
  if (profileOfNode(node).controllingMachine?.(node)) {
    // A Machine's controller tries once, for ten seconds. One probe decides, and there is nothing to claim.
    const view = withNode(await plane.observeCached(undefined, { until: 0 }), node);
    if (view.profile.controllingMachine?.(node))
      return decide(view, ofNode(view, 'delete-node', node), policy, caller.user);
  }
  if (plane.last && !plane.couldHostMember(node)) return allow('NotAMember', { operation: 'delete-node', host: node });
  return admitRemoval(parts, 'delete-node', node, caller);
}

export const deleteNode: Route<'delete-node'> = {
  disruptions: (parts, { node }) => [
    ...(parts.plane.couldHostMember(node) ? [ofNode(undefined, 'delete-node', node)] : []),
    ...disruptionsOfPods(parts, 'delete-node', node),
  ],
  judge: async (parts, { node }, caller) =>
    (await Promise.all([judgeMember(parts, node, caller), judgePodsOn(parts, 'delete-node', node, caller)])).flat(),
};
