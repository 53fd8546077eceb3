import type { ClaimRequest } from '../../core/claims/grant.js';
import { decide, decideBlind, exemption } from '../../core/decide/decide.js';
import { ofPod } from '../../core/decide/disruption.js';
import type { PodFacts } from '../../core/model.js';
import { isTerminating, overrideOf, podNamed } from '../../core/nodes.js';
import { allow, type Verdict } from '../../core/verdict.js';
import type { StatefulSetView } from '../../core/view.js';
import { withPodNodes } from '../../observe/pods-node.js';
import type { StatefulSetObserver } from '../../observe/stateful-set.js';
import { admit, probeLimits } from '../admit.js';
import { admitDrain, drainAsLastSeen, drainedNode, turnOfAnother } from './drain.js';
import type { Route, RouteParts } from './route.js';

type PodName = Pick<PodFacts, 'namespace' | 'name'>;

function ownerOf({ sets }: RouteParts, { namespace, name }: PodName): StatefulSetObserver | undefined {
  return sets.find((set) => set.owns(namespace, name));
}

function podIn(view: StatefulSetView | undefined, { name }: PodName): PodFacts | undefined {
  return view?.hosts.find((pod) => pod.name === name);
}

/** An Eviction carries only the Pod's name, so the Pod is always read live. */
export const evictPod: Route<'evict-pod'> = {
  disruptions: (parts, subject, caller) => {
    const nodeName = drainedNode(parts, subject, caller);
    if (nodeName !== undefined) return [drainAsLastSeen(parts, nodeName)];
    const set = ownerOf(parts, subject);
    // Of the Pod as it was last seen, only its override is believed. It may have been replaced since.
    const last = podIn(set?.last, subject);
    const pod = last && overrideOf(last) !== undefined ? last : podNamed(subject.namespace, subject.name);
    return set ? [ofPod(undefined, 'evict-pod', pod)] : [];
  },
  judge: async (parts, subject, caller) => {
    const nodeName = drainedNode(parts, subject, caller);
    if (nodeName !== undefined) return [await admitDrain(parts, nodeName, caller)];
    const { policy, readNode } = parts;
    const unread = podNamed(subject.namespace, subject.name);
    const notAMember = allow('NotAMember', { operation: 'evict-pod', host: unread });
    const observer = ownerOf(parts, subject);
    if (!observer) return [notAMember];
    const last = podIn(observer.last, subject);
    const waiting = last && overrideOf(last) === undefined ? await turnOfAnother(parts, last, caller) : undefined;
    if (waiting) return [waiting];
    const judge = async (view: StatefulSetView): Promise<Verdict> => {
      const pod = podIn(view, subject);
      if (pod)
        return decide(view, await withPodNodes(ofPod(view, 'evict-pod', pod), policy, readNode), policy, caller.user);
      if (!view.hostsUnknown) return notAMember;
      const cause = view.etcd.reachable ? 'its Pods cannot be read' : view.etcd.cause;
      return decideBlind(ofPod(undefined, 'evict-pod', unread), policy, { code: 'EtcdUnreachable', cause });
    };
    const request = (view: StatefulSetView): ClaimRequest => ({
      intent: 'Evicted',
      subject: podIn(view, subject) ?? unread,
      user: caller.user.username,
    });
    return [await admit(parts, { observer, decide: judge, request }, caller)];
  },
};

export const deletePod: Route<'delete-pod'> = {
  disruptions: (parts, { pod }, caller) => {
    const nodeName = isTerminating(pod) ? undefined : drainedNode(parts, pod, caller);
    if (nodeName !== undefined) return [drainAsLastSeen(parts, nodeName)];
    return ownerOf(parts, pod) ? [ofPod(undefined, 'delete-pod', pod)] : [];
  },
  judge: async (parts, { pod }, caller) => {
    const nodeName = isTerminating(pod) ? undefined : drainedNode(parts, pod, caller);
    if (nodeName !== undefined) return [await admitDrain(parts, nodeName, caller)];
    const set = ownerOf(parts, pod);
    if (!set) return [allow('NotAMember', { operation: 'delete-pod', host: pod })];
    const exempt = exemption(undefined, ofPod(undefined, 'delete-pod', pod));
    if (exempt) return [exempt];
    const view = await set.observeCached(await parts.store.read(set.quorum), probeLimits(caller));
    return [decide(view, ofPod(view, 'delete-pod', pod), parts.policy, caller.user)];
  },
};
