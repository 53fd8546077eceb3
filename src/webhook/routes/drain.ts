import { decide, excuseFor } from '../../core/decide/decide.js';
import { type Disruption, ofNode } from '../../core/decide/disruption.js';
import { nodeOfGate } from '../../core/gates.js';
import type { NodeFacts, PodFacts } from '../../core/model.js';
import { allow, type Verdict } from '../../core/verdict.js';
import { type ControlPlaneView, nodeNamed } from '../../core/view.js';
import { admit, type Caller } from '../admit.js';
import type { RouteParts } from './route.js';

/** Kubernetes' own controllers. They delete a gate whose Node, template or namespace has gone, and stop no host. */
const TIDIES_UP = [
  'system:kube-controller-manager',
  'system:serviceaccount:kube-system:generic-garbage-collector',
  'system:serviceaccount:kube-system:namespace-controller',
  'system:serviceaccount:kube-system:pod-garbage-collector',
];

/** The name of the Node that is being drained, if the request is for a gate and comes from someone who drains. */
export function drainedNode(
  { namespace, plane, policy }: RouteParts,
  pod: Pick<PodFacts, 'namespace' | 'name'>,
  { user: { username } }: Caller,
): string | undefined {
  if (!policy.gateDrains || pod.namespace !== namespace) return undefined;
  const isOurs = username === `system:serviceaccount:${namespace}:etcd-guard`;
  return isOurs || TIDIES_UP.includes(username) ? undefined : nodeOfGate(pod.name, plane.last?.hosts);
}

export function drainAsLastSeen({ plane }: RouteParts, nodeName: string): Disruption {
  const node = nodeNamed(plane.last, nodeName);
  return node ? ofNode(undefined, 'drain', node) : { kind: 'drain', members: [] };
}

/** Judges the drain of a Node, and takes the turn for it. */
export async function admitDrain(parts: RouteParts, nodeName: string, caller: Caller): Promise<Verdict> {
  const { plane, policy } = parts;
  const nodeIn = (view: ControlPlaneView): NodeFacts | undefined => {
    const node = nodeNamed(view, nodeName);
    // The cordon of a drain's dry run was a dry run too.
    return node && caller.dryRun ? { ...node, cordoned: true } : node;
  };
  const judge = (view: ControlPlaneView): Verdict => {
    const node = nodeIn(view);
    if (!node) return allow('NotAMember', { operation: 'drain', view });
    return decide(view, ofNode(view, 'drain', node), policy, caller.user);
  };
  const verdict = await admit(
    parts,
    {
      observer: plane,
      nodeName,
      decide: judge,
      request: (view) => {
        const subject = nodeIn(view);
        if (!subject) throw new Error(`Node ${nodeName} does not exist`);
        return { intent: 'Drain', subject, user: caller.user.username };
      },
    },
    caller,
  );
  return verdict.code === 'CannotReserve' ? (excuseFor('drain', verdict) ?? verdict) : verdict;
}

/**
 * An etcd Pod on a control-plane host leaves only once that host has the turn. Otherwise two drains could each take
 * one of the two things that both need, and a Pod with a local volume would keep them waiting for ever.
 */
export async function turnOfAnother(
  parts: RouteParts,
  { nodeName }: PodFacts,
  caller: Caller,
): Promise<Verdict | undefined> {
  const known = parts.policy.gateDrains ? nodeNamed(parts.plane.last, nodeName) : undefined;
  if (!known || !(await parts.readNode(known.name))?.cordoned) return undefined;
  const verdict = await admitDrain(parts, known.name, caller);
  return verdict.code === 'OperationInProgress' ? verdict : undefined;
}
