import { canonicalHost, hostOfUrl, isEveryHostsAddress, isIpAddress, parseMemberId } from './addresses.js';
import type { Evidence, ListedMember, Match, NodeFacts, PodFacts } from './model.js';
import { MEMBER_ID_ANNOTATION } from './names.js';
import { hasRoleLabel } from './nodes.js';
import type { Profile } from './profiles/profile.js';

const STRONGEST_FIRST: readonly Evidence[] = [
  'member-id',
  'distribution-annotation',
  'name',
  'similar-name',
  'peer-address',
];
const K3S_SUFFIX = /-[0-9a-f]{8}$/;

/** `a` is the first label of the fully qualified `b`. Two qualified names in different domains are different hosts. */
function isShortFormOf(a: string, b: string): boolean {
  return !a.includes('.') && !isIpAddress(b) && b.startsWith(`${a}.`);
}

export function nameEvidence(memberName: string, nodeName: string): 'name' | 'similar-name' | undefined {
  if (memberName === '') return undefined;
  const [member, node] = [memberName.toLowerCase(), nodeName.toLowerCase()];
  if (member === node) return 'name';
  const similar = [member, member.replace(K3S_SUFFIX, '')].some(
    (name) => name === node || isShortFormOf(name, node) || isShortFormOf(node, name),
  );
  return similar ? 'similar-name' : undefined;
}

export function sharesAddress(member: ListedMember, node: NodeFacts): boolean {
  const addresses = node.addresses.map(canonicalHost);
  return member.peerURLs
    .map(hostOfUrl)
    .some((host) => host !== undefined && !isEveryHostsAddress(host) && addresses.includes(host));
}

/** The strongest evidence that this Node hosts this member. */
export function evidenceFor(member: ListedMember, node: NodeFacts, profile: Profile): Evidence | undefined {
  const byName = nameEvidence(member.name, node.name);
  // A kubelet writes its own annotations and addresses, but cannot give itself a role label.
  if (!byName && !hasRoleLabel(node)) return undefined;
  // A Node that an operator has pinned hosts that member or none. Were it to fall back on its name once the member is
  // gone, it would pick up the very look-alike that the pin was there to rule out.
  const pinned = node.annotations[MEMBER_ID_ANNOTATION];
  if (pinned !== undefined) return parseMemberId(pinned) === member.id ? 'member-id' : undefined;
  const announced = profile.distribution && node.annotations[profile.distribution.nameAnnotation];
  if (member.name !== '' && announced === member.name) return 'distribution-annotation';
  return byName ?? (sharesAddress(member, node) ? 'peer-address' : undefined);
}

/** Each member's match, by ID. Every level of evidence is settled for all members before a weaker one is looked at. */
export function matchNodes(
  members: ListedMember[],
  nodes: NodeFacts[],
  profile: Profile,
): Map<string, Match<NodeFacts>> {
  let open = members.flatMap((member) =>
    nodes.flatMap((node) => {
      const evidence = evidenceFor(member, node, profile);
      return evidence ? [{ id: member.id, node, evidence }] : [];
    }),
  );
  const matches = new Map<string, Match<NodeFacts>>();
  for (const evidence of STRONGEST_FIRST) {
    const claims = open.filter((claim) => claim.evidence === evidence);
    for (const { id } of claims) {
      const hosts = claims.filter((claim) => claim.id === id).map((claim) => claim.node);
      const contested = claims.some((claim) => claim.id !== id && hosts.includes(claim.node));
      matches.set(id, { kind: hosts.length === 1 && !contested ? 'one' : 'ambiguous', hosts, evidence });
    }
    open = open.filter((pair) => !claims.some((claim) => claim.id === pair.id || claim.node === pair.node));
  }
  return matches;
}

/** A StatefulSet's members are named after their Pods. */
export function matchPods(members: ListedMember[], pods: PodFacts[]): Map<string, Match<PodFacts>> {
  const matches = new Map<string, Match<PodFacts>>();
  for (const member of members) {
    const hosts = pods.filter((pod) => pod.name === member.name);
    const namesakes = members.filter((other) => other.name === member.name).length;
    if (hosts.length > 0)
      matches.set(member.id, { kind: namesakes === 1 ? 'one' : 'ambiguous', hosts, evidence: 'name' });
  }
  return matches;
}

/** The ordinal of `<set>-<n>`; undefined for any other name. */
export function ordinalIn(setName: string, podName: string): number | undefined {
  const rest = podName.startsWith(`${setName}-`) ? podName.slice(setName.length + 1) : '';
  return /^\d+$/.test(rest) ? Number(rest) : undefined;
}
