import { canonicalHost, hostOfUrl, isEveryHostsAddress, isIpAddress, parseMemberId } from './addresses.js';
import type { Evidence, ListedMember, Match, NodeFacts, PodFacts } from './model.js';
import { MEMBER_ID_ANNOTATION } from './names.js';
import { hasRoleLabel } from './nodes.js';
import { podFor } from './ordinals.js';
import { MEMBER_NAME_SUFFIX, type Profile } from './profiles/profile.js';

const STRONGEST_FIRST: readonly Evidence[] = [
  'member-id',
  'distribution-annotation',
  'name',
  'similar-name',
  'peer-address',
];

/** `a` is the first label of the fully qualified `b`. Two qualified names in different domains are different hosts. */
function isShortFormOf(a: string, b: string): boolean {
  return !a.includes('.') && !isIpAddress(b) && b.startsWith(`${a}.`);
}

export function nameEvidence(memberName: string, nodeName: string): 'name' | 'similar-name' | undefined {
  if (memberName === '') return undefined;
  const member = memberName.toLowerCase();
  const node = nodeName.toLowerCase();
  if (member === node) return 'name';
  const similar = [member, member.replace(MEMBER_NAME_SUFFIX, '')].some(
    (name) => name === node || isShortFormOf(name, node) || isShortFormOf(node, name),
  );
  return similar ? 'similar-name' : undefined;
}

/** The hosts in these URLs that identify a machine. */
export function machinesIn(urls: string[]): string[] {
  return urls.flatMap((url) => hostOfUrl(url) ?? []).filter((host) => !isEveryHostsAddress(host));
}

export function hasAddress(node: Pick<NodeFacts, 'addresses'>, addresses: string[]): boolean {
  return node.addresses.some((address) => addresses.includes(canonicalHost(address)));
}

/** A member is compared with every Node, and parsing a URL is slow. */
const machinesOf = new WeakMap<string[], string[]>();

export function sharesAddress(member: ListedMember, node: NodeFacts): boolean {
  let machines = machinesOf.get(member.peerURLs);
  if (!machines) machinesOf.set(member.peerURLs, (machines = machinesIn(member.peerURLs)));
  return hasAddress(node, machines);
}

/** Whatever a kubelet may claim counts here, so this can only cause doubt or a warning. */
export function resembles(member: ListedMember, node: NodeFacts): boolean {
  return nameEvidence(member.name, node.name) !== undefined || sharesAddress(member, node);
}

/** The addresses at which a member's machine may have registered under another name. */
export function addressesOf(member: ListedMember, hosts: NodeFacts[]): string[] {
  const own = hosts.flatMap(({ addresses }) => addresses.map(canonicalHost).filter(isIpAddress));
  return [
    ...machinesIn([...member.peerURLs, ...member.clientURLs]),
    ...own.filter((each) => !isEveryHostsAddress(each)),
  ];
}

function isPinnedElsewhere(member: ListedMember, node: NodeFacts): boolean {
  const pinned = node.annotations[MEMBER_ID_ANNOTATION];
  return pinned !== undefined && parseMemberId(pinned) !== member.id;
}

/** The strongest evidence that this Node hosts this member. */
function evidenceFor(member: ListedMember, node: NodeFacts, profile: Profile): Evidence | undefined {
  const byName = nameEvidence(member.name, node.name);
  // A Node that an operator has pinned hosts that member or none. Were it to fall back on its name once the member is
  // gone, it would pick up the very look-alike that the pin was there to rule out.
  if (isPinnedElsewhere(member, node)) return undefined;
  // A kubelet writes its own annotations and addresses, but cannot give itself a role label.
  if (!hasRoleLabel(node)) return byName;
  if (MEMBER_ID_ANNOTATION in node.annotations) return 'member-id';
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
  let open: { id: string; node: NodeFacts; evidence: Evidence }[] = [];
  for (const member of members)
    for (const node of nodes) {
      const evidence = evidenceFor(member, node, profile);
      if (evidence) open.push({ id: member.id, node, evidence });
    }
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
  return new Map(members.map((member) => [member.id, withLookAlikes(member, matches, nodes)]));
}

function withLookAlikes(
  member: ListedMember,
  matches: Map<string, Match<NodeFacts>>,
  nodes: NodeFacts[],
): Match<NodeFacts> {
  const match = matches.get(member.id) ?? { kind: 'none', hosts: [] };
  // A Node that has a member explains nothing about another that has a Node too.
  const taken = match.kind === 'none' ? [] : [...matches.values()].flatMap(({ hosts }) => hosts);
  // A pin says which member is a Node's. It does not move another member off the machine that has its address.
  const isAtAddress = (node: NodeFacts): boolean => match.kind === 'none' && node.ready && sharesAddress(member, node);
  const others = nodes.filter(
    (node) => !taken.includes(node) && (!isPinnedElsewhere(member, node) || isAtAddress(node)),
  );
  if (others.length === 0 || match.evidence === 'member-id') return match;
  const addresses = addressesOf(member, match.hosts);
  const lookAlikes = others.filter(
    (node) => nameEvidence(member.name, node.name) !== undefined || hasAddress(node, addresses),
  );
  return { lookAlikes, ...match };
}

/** The member may be on another machine than its Node's: an address gets reused, and a host gets renamed. */
export function isInDoubt({ kind, hosts: [node], evidence, lookAlikes = [] }: Match<NodeFacts>): boolean {
  if (kind !== 'one' || !node) return false;
  if (!hasRoleLabel(node) && lookAlikes.some(hasRoleLabel)) return true;
  return !node.ready && (evidence === 'peer-address' || lookAlikes.length > 0);
}

/** Two members that belong in one Pod leave it in doubt which of them runs there. */
export function matchPods(setName: string, members: ListedMember[], pods: PodFacts[]): Map<string, Match<PodFacts>> {
  const places = members.map((member) => ({ id: member.id, ...podFor(setName, member, pods) }));
  const matches = new Map<string, Match<PodFacts>>();
  for (const { id, name, evidence } of places) {
    const hosts = pods.filter((pod) => pod.name === name);
    const isAlone = places.filter((other) => other.name === name).length === 1;
    if (hosts.length > 0) matches.set(id, { kind: isAlone ? 'one' : 'ambiguous', hosts, evidence });
  }
  return matches;
}
