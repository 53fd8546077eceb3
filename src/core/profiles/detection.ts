import type { NodeFacts } from '../model.js';
import { hasRoleLabel } from '../nodes.js';
import { clusterApi } from './cluster-api.js';
import { kubeadm } from './kubeadm.js';
import type { Profile, SystemName } from './profile.js';
import { k3s, rke2 } from './rancher.js';

/** In the order in which they are tried. RKE2 Nodes carry some of k3s's annotations too. */
export const PROFILES: readonly Profile[] = [rke2, k3s, clusterApi, kubeadm];

export function detectProfile(nodes: NodeFacts[], configured: SystemName | 'auto' = 'auto'): Profile {
  // A worker writes its own annotations, so it gets a say only where no Node has a role.
  const witnesses = nodes.some(hasRoleLabel) ? nodes.filter(hasRoleLabel) : nodes;
  const fits = (profile: Profile): boolean =>
    configured === 'auto' ? witnesses.some((node) => profile.recognises(node)) : profile.name === configured;
  return PROFILES.find(fits) ?? kubeadm;
}
