import { decide } from '../../core/decide/decide.js';
import { ofNode } from '../../core/decide/disruption.js';
import type { NodeFacts } from '../../core/model.js';
import { looksLikeEtcdHost } from '../../core/nodes.js';
import type { QuorumContent } from '../../core/ports.js';
import { asksForRemoval } from '../../core/profiles/profile.js';
import { allow, cannotClaim, type Verdict } from '../../core/verdict.js';
import { withNode } from '../../core/view-builder.js';
import { type ControlPlaneView, nodeNamed } from '../../core/view.js';
import { admit, type Caller } from '../admit.js';
import type { RouteParts } from './route.js';

const INTENTS = { 'delete-node': 'NodeDeleted', 'remove-annotation': 'RemoveAnnotation' } as const;

/** An admitted delete says that the member will be removed, so it must be true of the replica that leads. */
function leaderOnlyWarns({ mode, identity }: RouteParts, { heartbeat }: QuorumContent): string | undefined {
  return mode === 'enforce' && heartbeat?.mode === 'warn' && heartbeat.holder !== identity
    ? `${heartbeat.holder} leads in warn mode, and would keep the member; wait until every replica enforces`
    : undefined;
}

/** Anyone who can reach the webhook can send a review, so a removal is decided on the live Node alone. */
export function admitRemoval(
  parts: RouteParts,
  operation: keyof typeof INTENTS,
  node: NodeFacts,
  caller: Caller,
): Promise<Verdict> {
  const onLiveNode = (view: ControlPlaneView): Verdict => {
    const asked = { operation, host: node, view };
    const live = nodeNamed(view, node.name);
    if (!live)
      return looksLikeEtcdHost(node)
        ? cannotClaim(asked, 'the Node in the request does not exist')
        : allow('NotAMember', asked);
    if (live.uid !== node.uid) return cannotClaim(asked, 'the live Node has another UID than the one in the request');
    // An annotation that is already there was not admitted by us, and a review must not turn it into intent.
    if (operation === 'remove-annotation' && asksForRemoval(view.profile, live)) return allow('AlreadyDeleting', asked);
    return decide(view, ofNode(view, operation, live), parts.policy, caller.user);
  };
  return admit(
    parts,
    {
      observer: parts.plane,
      nodeName: node.name,
      withSubject: (view) => withNode(view, node),
      decide: onLiveNode,
      request: (view) => ({
        intent: INTENTS[operation],
        subject: nodeNamed(view, node.name) ?? node,
        user: caller.user.username,
        apiServer: caller.apiServer,
      }),
      obstacle: (stored) => leaderOnlyWarns(parts, stored),
    },
    caller,
  );
}
