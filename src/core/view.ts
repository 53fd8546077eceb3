import { isStarted } from './health.js';
import { membersOn } from './members.js';
import type {
  Alarm,
  Claim,
  ClientFiles,
  CordonNote,
  EtcdProbe,
  Host,
  KnownSnapshots,
  Member,
  NodeFacts,
  PodFacts,
  ProbedMember,
  StatefulSetFacts,
  Topology,
} from './model.js';
import { hasRoleLabel, isAtEndpoint, isNode } from './nodes.js';
import { hasMemberRole, type Profile, type System } from './profiles/profile.js';

/** One etcd, and the objects that host it, at one moment. Every rule is a function of a view. */
export interface View<H extends Host = Host> {
  /** The EtcdQuorum's name. */
  quorum: string;
  /** Taken before anything was read, so that nothing in the view is older. */
  now: number;
  profile: System;
  topology: Topology;
  etcd: EtcdProbe;
  members: Member<H>[];
  hostKind: H['kind'];
  hosts: H[];
  /** The hosts could not be read, so a member that matches none proves nothing. */
  hostsUnknown?: boolean;
  /** This view is for a request or a report that goes through the API server, which needs its own etcd's quorum for that. */
  apiServerAnswered?: boolean;
  claims: Claim[];
  cordons?: CordonNote[];
  /** The CRDs, by name, that are missing or too old to store what is admitted. */
  unusableCrds?: string[];
  snapshots?: KnownSnapshots;
  /** For printed etcdctl commands, where a command reached etcd with files of its own. */
  clientFiles?: ClientFiles;
}

/** `hosts` holds the Nodes that could matter: those with a role label, metadata of ours, or a member's name or address. */
export interface ControlPlaneView extends View<NodeFacts> {
  profile: Profile;
  /** Where the API servers find etcd, if the control plane's configuration calls it external. */
  externalEndpoints?: string[];
  /** Nodes that share a member's address were looked up in a list that was read earlier. */
  usesOldAddresses?: boolean;
  /** By UID: when each Node was last seen with a member. */
  lastHostedAt: Record<string, number>;
}

export interface StatefulSetView extends View<PodFacts> {
  namespace: string;
  name: string;
  /** Absent when the StatefulSet does not exist or could not be read. */
  set?: StatefulSetFacts;
  /** It does not exist, or is being deleted. */
  missing: boolean;
  /** Where the guard's ServiceAccount is, for the commands that grant it a Secret. */
  guardNamespace?: string;
  /** It has an entry under `statefulSets`, which wins over its annotations. */
  isListed?: boolean;
  /** How many voters its etcd had when it could last be read. */
  lastVoters?: number;
}

export function isControlPlane(view: View | undefined): view is ControlPlaneView {
  return view?.hostKind === 'Node';
}

export function isStatefulSet(view: View | undefined): view is StatefulSetView {
  return view?.hostKind === 'Pod';
}

export function nodesOf(view: View | undefined): NodeFacts[] {
  return view?.hosts.filter(isNode) ?? [];
}

export function nodeNamed(view: View | undefined, name: string | undefined): NodeFacts | undefined {
  return nodesOf(view).find((node) => node.name === name);
}

/** The external endpoints, if they are written with the Nodes' addresses, and so tell which machines have etcd. */
export function endpointsByNode({
  hosts,
  externalEndpoints = [],
}: Pick<ControlPlaneView, 'hosts' | 'externalEndpoints'>): string[] | undefined {
  return hosts.some((node) => hasRoleLabel(node) && isAtEndpoint(node, externalEndpoints))
    ? externalEndpoints
    : undefined;
}

export function alarmsIn(view: View | undefined, type?: string): Alarm[] {
  return view?.etcd.reachable ? view.etcd.alarms.filter((alarm) => type === undefined || alarm.type === type) : [];
}

export function probedMembers(etcd: EtcdProbe): ProbedMember[] {
  return etcd.reachable ? etcd.members : [];
}

export function isSplit({ etcd }: View): boolean {
  return etcd.reachable && (etcd.otherClusters ?? []).length > 0;
}

/** The member list is current, and it is the only one. */
export function isListCurrent(view: View): boolean {
  return view.etcd.reachable && view.etcd.quorate && !isSplit(view);
}

/** The etcd that answers is this StatefulSet's own: it is one cluster, and each of its members belongs in one of the Pods. */
export function isWhollyRead(view: StatefulSetView): boolean {
  return view.etcd.reachable && !isSplit(view) && view.members.every(({ pod }) => pod !== undefined);
}

/** A running member that the distribution would remove with this Node, by its own annotation, though it is not on it. */
export function wronglyAnnounced(view: ControlPlaneView, node: NodeFacts): Member<NodeFacts> | undefined {
  const { profile, members } = view;
  const announced =
    profile.distribution && hasMemberRole(profile, node) && node.annotations[profile.distribution.nameAnnotation];
  return members.find(
    (member) =>
      isStarted(member) &&
      member.name === announced &&
      member.health !== 'silent' &&
      !membersOn(members, node).includes(member),
  );
}
