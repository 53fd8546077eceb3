import { hostOfUrl } from './addresses.js';
import type { ListedMember, Member, PodFacts, StatefulSetFacts } from './model.js';

interface Named {
  name: string;
  set?: StatefulSetFacts;
}

export function ordinalIn(setName: string, podName: string): number | undefined {
  const rest = podName.startsWith(`${setName}-`) ? podName.slice(setName.length + 1) : '';
  return /^\d+$/.test(rest) ? Number(rest) : undefined;
}

/**
 * The Pod that a member belongs in, whether or not that exists now. Most members have their Pod's name. Some have a
 * prefix before it, and one that has not started has no name at all, so the peer URL counts too: a Pod's DNS name
 * begins with its own name, in any cluster domain.
 */
export function podFor(
  setName: string,
  { name, peerURLs }: ListedMember,
  pods: PodFacts[],
): { name: string; evidence: 'name' | 'peer-address' | 'similar-name' } | undefined {
  const isOwn = (podName: string): boolean => ordinalIn(setName, podName) !== undefined;
  if (isOwn(name)) return { name, evidence: 'name' };
  const hosts = peerURLs.flatMap((url) => hostOfUrl(url) ?? []);
  const byDnsName = hosts.map((host) => host.split('.')[0] ?? '').find(isOwn);
  if (byDnsName !== undefined) return { name: byDnsName, evidence: 'peer-address' };
  const withoutPrefix = name.slice(name.lastIndexOf(`-${setName}-`) + 1);
  if (isOwn(withoutPrefix)) return { name: withoutPrefix, evidence: 'similar-name' };
  const byAddress = pods.find(({ ip }) => ip !== undefined && hosts.includes(ip));
  return byAddress && { name: byAddress.name, evidence: 'peer-address' };
}

/** Its Pod's name, or else its own. */
export function podNameOf({ pod, name }: Pick<Member, 'pod' | 'name'>): string {
  return pod ?? name;
}

/** The fewest replicas with which the StatefulSet has this Pod. Undefined for a name that is none of its own. */
export function replicasFor({ name, set }: Named, podName: string): number | undefined {
  const ordinal = ordinalIn(name, podName);
  const replicas = ordinal === undefined ? 0 : ordinal - (set?.firstOrdinal ?? 0) + 1;
  return replicas > 0 ? replicas : undefined;
}

/** The StatefulSet wants this Pod, at its size or at another. */
export function isWanted(view: Named, podName: string, replicas = view.set?.replicas ?? 0): boolean {
  return (replicasFor(view, podName) ?? Infinity) <= replicas;
}

export function isScaledAway(view: Named, podName: string, replicas = view.set?.replicas ?? Infinity): boolean {
  return (replicasFor(view, podName) ?? 0) > replicas;
}

/** A claim is named TEMPLATE-SET-ORDINAL. This is the Pod that it would be of, whatever the template. */
export function podOfClaim(setName: string, claimName: string): string | undefined {
  const at = claimName.lastIndexOf(`-${setName}-`);
  const pod = claimName.slice(at + 1);
  return at > 0 && ordinalIn(setName, pod) !== undefined ? pod : undefined;
}
