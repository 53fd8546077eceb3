import { nameEvidence } from '../matching.js';
import type { NodeFacts } from '../model.js';
import { hasRoleLabel } from '../nodes.js';
import { clusterApi } from './cluster-api.js';
import { kubeadm } from './kubeadm.js';
import { kubespray } from './kubespray.js';
import type { Profile } from './profile.js';
import { k3s, rke2 } from './rancher.js';

/** In the order in which they are tried. RKE2 Nodes carry some of k3s's annotations too. */
export const PROFILES: readonly Profile[] = [kubespray, rke2, k3s, clusterApi, kubeadm];

/** The values of the setting `system`, the commonest first. */
export const SYSTEM_NAMES = ['auto', ...PROFILES.map(({ name }) => name).reverse()];

export const NO_CLIENT_FILES = `this host has no etcd client files of a known system (${PROFILES.map(
  ({ title }) => title,
)
  .reverse()
  .join(', ')})`;

/** A worker writes its own annotations, so it gets no say. Where no Node has a role, those named like a member do. */
export function detectProfile(nodes: NodeFacts[], configured = 'auto', members: { name: string }[] = []): Profile {
  const hasMemberName = (node: NodeFacts): boolean =>
    members.some(({ name }) => nameEvidence(name, node.name) !== undefined);
  const witnesses = nodes.filter(nodes.some(hasRoleLabel) ? hasRoleLabel : hasMemberName);
  const fits = (profile: Profile): boolean =>
    configured === 'auto' ? witnesses.some((node) => profile.recognises(node)) : profile.name === configured;
  return PROFILES.find(fits) ?? kubeadm;
}

/** The system that one Node says that it belongs to. It must decide nothing about any other Node. */
export function profileOfNode(node: NodeFacts): Profile {
  return PROFILES.find((profile) => profile.recognises(node)) ?? kubeadm;
}

/** Kubespray's Nodes look like kubeadm's. What gives it away is an etcd on those Nodes that kubeadm calls external. */
export function electionMsOf(profile: Profile, externalEndpoints: string[] | undefined): number {
  return externalEndpoints ? Math.max(profile.electionMs, kubespray.electionMs) : profile.electionMs;
}

/** kine, which puts sqlite or SQL behind etcd's API, lists one member with ID 0. */
export function isEtcdShim(members: { id: string }[]): boolean {
  return members.length === 1 && members[0]?.id === '0';
}
