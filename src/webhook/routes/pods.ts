import { decide, decideBlind, exemption } from '../../core/decide/decide.js';
import { ofPod } from '../../core/decide/disruption.js';
import type { PodFacts } from '../../core/model.js';
import { isTerminating, overrideOf, podNamed } from '../../core/nodes.js';
import { allow, type Verdict } from '../../core/verdict.js';
import type { StatefulSetView } from '../../core/view.js';
import { withPodNodes } from '../../observe/pods-node.js';
import type { StatefulSetObserver } from '../../observe/stateful-set.js';
import type { Caller } from '../admit.js';
import { admitDrain, drainAsLastSeen, drainedNode, turnOfAnother } from './drain.js';
import type { Route, RouteParts } from './route.js';
import { admitInSet } from './stateful-sets.js';

type PodName = Pick<PodFacts, 'namespace' | 'name'>;

function ownerOf({ sets }: RouteParts, { namespace, name }: PodName): StatefulSetObserver | undefined {
  return sets.find((set) => set.owns(namespace, name));
}

function podIn(view: StatefulSetView | undefined, { name }: PodName): PodFacts | undefined {
  return view?.hosts.find((pod) => pod.name === name);
}

/** An eviction and a direct delete stop a member alike. The Pod is read live: an Eviction carries only its name. */
async function admitStop(
  parts: RouteParts,
  kind: 'evict-pod' | 'delete-pod',
  asked: PodFacts,
  caller: Caller,
): Promise<Verdict> {
  const { policy, readNode } = parts;
  const notAMember = allow('NotAMember', { operation: kind, host: asked });
  const set = ownerOf(parts, asked);
  if (!set) return notAMember;
  const judge = async (view: StatefulSetView): Promise<Verdict> => {
    const pod = podIn(view, asked);
    if (pod) return decide(view, await withPodNodes(ofPod(view, kind, pod), policy, readNode), policy, caller.user);
    if (!view.hostsUnknown || view.topology === 'Unguarded') return notAMember;
    const cause = view.etcd.reachable ? 'its Pods cannot be read' : view.etcd.cause;
    return decideBlind(ofPod(undefined, kind, asked), policy, { code: 'EtcdUnreachable', cause });
  };
  const user = caller.user.username;
  return admitInSet(
    parts,
    set,
    judge,
    (view) => ({ intent: 'Evicted', subject: podIn(view, asked) ?? asked, user }),
    caller,
  );
}

export const evictPod: Route<'evict-pod'> = {
  disruptions: (parts, subject, caller) => {
    const nodeName = drainedNode(parts, subject, caller);
    if (nodeName !== undefined) return [drainAsLastSeen(parts, nodeName)];
    const set = ownerOf(parts, subject);
    // Of the Pod as it was last seen, only its override is believed. It may have been replaced since.
    const last = podIn(set?.last, subject);
    const pod = last && overrideOf(last) !== undefined ? last : podNamed(subject.namespace, subject.name);
    return set?.isGuarded ? [ofPod(undefined, 'evict-pod', pod)] : [];
  },
  judge: async (parts, subject, caller) => {
    const nodeName = drainedNode(parts, subject, caller);
    if (nodeName !== undefined) return [await admitDrain(parts, nodeName, caller)];
    const set = ownerOf(parts, subject);
    const last = set?.isGuarded ? podIn(set.last, subject) : undefined;
    const waiting = last && overrideOf(last) === undefined ? await turnOfAnother(parts, last, caller) : undefined;
    return [waiting ?? (await admitStop(parts, 'evict-pod', podNamed(subject.namespace, subject.name), caller))];
  },
};

export const deletePod: Route<'delete-pod'> = {
  disruptions: (parts, { pod }, caller) => {
    const nodeName = isTerminating(pod) ? undefined : drainedNode(parts, pod, caller);
    if (nodeName !== undefined) return [drainAsLastSeen(parts, nodeName)];
    return ownerOf(parts, pod)?.isGuarded ? [ofPod(undefined, 'delete-pod', pod)] : [];
  },
  judge: async (parts, { pod }, caller) => {
    const nodeName = isTerminating(pod) ? undefined : drainedNode(parts, pod, caller);
    if (nodeName !== undefined) return [await admitDrain(parts, nodeName, caller)];
    const exempt = ownerOf(parts, pod) && exemption(undefined, ofPod(undefined, 'delete-pod', pod));
    return [exempt ?? (await admitStop(parts, 'delete-pod', pod, caller))];
  },
};
