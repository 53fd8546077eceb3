import type { ListedMember, OtherCluster } from '../core/model.js';
import { CallError } from './call-error.js';
import type { Connections } from './connections.js';
import { type EndpointProbe, listMembers, type MemberList, probeEndpoint } from './endpoint-probe.js';

/** An ID alone proves nothing: snapshots restored with etcdctl's defaults give every host the same one. */
function isListed(member: ListedMember | undefined, list: MemberList): boolean {
  return list.members.some(({ id, clientURLs }) => id === member?.id && clientURLs.join() === member.clientURLs.join());
}

/**
 * The endpoints that answered for another cluster. One that was forced into a new cluster keeps the cluster ID, so an
 * endpoint with another leader, or at an address that its member does not advertise, is asked for its own list.
 */
export async function findOtherClusters(
  connections: Connections,
  list: MemberList,
  probes: EndpointProbe[],
  timeoutMs: number,
): Promise<OtherCluster[]> {
  const memberAt = ({ status }: EndpointProbe, within: MemberList): ListedMember | undefined =>
    within.members.find(({ id }) => id === status?.memberId);
  const serving = probes.filter(({ read, status }) => read && status?.clusterId === list.clusterId);
  const oneLeader = new Set(serving.map(({ status }) => status?.leaderId)).size <= 1;
  const isExpected = (each: EndpointProbe): boolean => {
    const member = memberAt(each, list);
    const urls = member ? connections.located(member).clientURLs : [];
    return urls.some((url) => connections.normalise(url) === each.url);
  };
  const isSeparate = async (each: EndpointProbe): Promise<boolean> => {
    if (each.status?.clusterId !== list.clusterId) return each.status !== undefined;
    if (!each.read || (oneLeader && isExpected(each))) return false;
    const endpoint = connections.to(each.url);
    const deadline = Date.now() + timeoutMs;
    const own = await listMembers(endpoint, deadline);
    const self = own instanceof CallError ? undefined : memberAt(each, own);
    if (!self || own instanceof CallError) return false;
    // Two lists of one cluster differ for a moment at each change, but they agree on who leads.
    const leaders = serving.flatMap(({ status }) => list.members.find(({ id }) => id === status?.leaderId) ?? []);
    const ownLeader = own.members.find(({ id }) => id === each.status?.leaderId);
    const apart = !isListed(ownLeader, list) || !leaders.every((leader) => isListed(leader, own));
    // A member that has just been removed serves no further read.
    return apart && (await probeEndpoint(each.url, endpoint, deadline, () => undefined)).read;
  };
  const separate = await Promise.all(probes.map(isSeparate));
  return probes
    .flatMap(({ url, status }, index) => (separate[index] && status ? [{ clusterId: status.clusterId, url }] : []))
    .sort((a, b) => a.url.localeCompare(b.url));
}
