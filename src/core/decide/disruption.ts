import { isStarted } from '../health.js';
import { resembles } from '../matching.js';
import { hostOf, memberOn, membersOn } from '../members.js';
import type { Host, Member, NodeFacts, PodFacts } from '../model.js';
import { overrideOf } from '../nodes.js';
import { isScaledAway, podNameOf, podOfClaim, replicasFor } from '../ordinals.js';
import type { Particulars } from '../verdict.js';
import { isStatefulSet, type StatefulSetView, type View } from '../view.js';

/** The rows of `KINDS`. */
export type DisruptionKind =
  | 'delete-node'
  | 'remove-annotation'
  | 'retire'
  | 'remove-member'
  | 'request-removal'
  | 'stop'
  | 'lock'
  | 'drain'
  | 'cordon'
  | 'cordon-to-retire'
  | 'delete-node-of-pods'
  | 'cordon-node-of-pods'
  | 'evict-pod'
  | 'delete-pod'
  | 'scale'
  | 'rollout'
  | 'delete-claim'
  | 'drop-role-label'
  | 'alter-identity'
  | 'drop-role-taint'
  | 'strip-finalizers'
  | 'relabel'
  | 'register-node';

/** What a request would do to one etcd. The functions here only name the members; they judge nothing. */
export interface Disruption {
  kind: DisruptionKind;
  subject?: Host;
  /** All that go together. */
  members: Member[];
  /** The one that the answer speaks of. Absent when it is not certain which that is. */
  target?: Member;
  particulars?: Particulars;
  /** A removal by ID is meant even if the member runs. */
  allowHealthy?: boolean;
  /** The Nodes that the members' Pods are on, for the policy's rules. */
  podNodes?: NodeFacts[];
}

/** Of several, one whose going would cost a vote. */
function costliest(members: Member[]): Member | undefined {
  return members.find(({ health, learner }) => health !== 'silent' && !learner) ?? members[0];
}

/** Of two members with one Pod's name, the one that may be running is the one that would stop. */
function ownMember(candidates: Member[]): Pick<Disruption, 'members' | 'target'> {
  const target = candidates.find(({ health }) => health !== 'silent') ?? candidates[0];
  return { members: target ? [target] : [], target };
}

export function podsOn({ hosts }: StatefulSetView, node: Pick<Host, 'name'>): PodFacts[] {
  return hosts.filter(({ nodeName }) => nodeName === node.name);
}

/** A Node's delete or cordon is another matter for the Pods on it, which a drain can move. */
const FOR_PODS: Partial<Record<DisruptionKind, DisruptionKind>> = {
  'delete-node': 'delete-node-of-pods',
  cordon: 'cordon-node-of-pods',
};

/** For a StatefulSet's etcd. With no view, no member can be named. */
export function ofPodsOn(view: StatefulSetView | undefined, kind: DisruptionKind, node: NodeFacts): Disruption {
  const members = view ? podsOn(view, node).flatMap((pod) => membersOn(view.members, pod)) : [];
  return { kind: FOR_PODS[kind] ?? kind, subject: node, members, target: costliest(members) };
}

export function ofNode(view: View | undefined, kind: DisruptionKind, node: NodeFacts): Disruption {
  if (isStatefulSet(view)) return ofPodsOn(view, kind, node);
  const all = view?.members ?? [];
  return { kind, subject: node, members: membersOn(all, node), target: memberOn(all, node) };
}

export function ofPod(view: View | undefined, kind: 'evict-pod' | 'delete-pod', pod: PodFacts): Disruption {
  return { kind, subject: pod, ...ownMember(membersOn(view?.members ?? [], pod)) };
}

export function ofMember(
  view: View | undefined,
  kind: 'remove-member' | 'request-removal',
  memberId: string,
  { allowHealthy = false } = {},
): Disruption {
  const members = view?.members.filter(({ id }) => id === memberId) ?? [];
  const [target] = members;
  return { kind, subject: target && hostOf(target), members, target, allowHealthy, particulars: { memberId } };
}

/** Those of these members or Pods that stop at this size, the highest first. */
function scaledAway<T extends Pick<Member, 'name' | 'pod'>>(view: StatefulSetView, all: T[], replicas: number): T[] {
  const size = (each: T): number => replicasFor(view, podNameOf(each)) ?? 0;
  return all.filter((each) => isScaledAway(view, podNameOf(each), replicas)).sort((a, b) => size(b) - size(a));
}

/** Scaling down stops Pods and removes no member. The first Pod to go stands for the request, and takes the override. */
export function ofScale(
  view: StatefulSetView | undefined,
  replicas: number,
  override = view?.set?.override,
): Disruption {
  const members = view ? scaledAway(view, view.members, replicas) : [];
  const pods = view ? scaledAway(view, view.hosts, replicas) : [];
  // One Pod's override gives no other away, so a scale-down is about the first that has none.
  const subject = pods.find((pod) => overrideOf(pod) === undefined) ?? pods[0];
  return { kind: 'scale', subject, members, target: costliest(members), particulars: { replicas, override } };
}

/** A rollout deletes one Pod at a time, the highest first. It waits at the first that etcd cannot spare. */
export function ofRollout(view: StatefulSetView): Disruption {
  const running = scaledAway(view, view.members, 0).filter(({ health }) => health !== 'silent');
  const target = running.find((member) => !isScaledAway(view, podNameOf(member)));
  return { kind: 'rollout', subject: target && hostOf(target), members: target ? [target] : [], target };
}

/** Undefined for a PersistentVolumeClaim that is none of this StatefulSet's. */
export function ofVolumeClaim(
  view: StatefulSetView,
  volumeClaim: string,
  override = view.set?.override,
): Disruption | undefined {
  const podName = podOfClaim(view.name, volumeClaim);
  if (podName === undefined || view.missing) return undefined;
  if (view.set && !view.set.claims.some((template) => `${template}-${podName}` === volumeClaim)) return undefined;
  return {
    kind: 'delete-claim',
    subject: view.hosts.find(({ name }) => name === podName),
    ...ownMember(view.members.filter((member) => podNameOf(member) === podName)),
    particulars: { volumeClaim, override },
  };
}

/** The member in question is a dead one whose name or address the new Node has. */
export function ofRegistration(view: View | undefined, node: NodeFacts): Disruption {
  const isStale = (member: Member): boolean =>
    isStarted(member) && member.health === 'silent' && member.match.kind === 'none' && resembles(member, node);
  return { kind: 'register-node', subject: node, ...ownMember(view?.members.filter(isStale) ?? []) };
}
