import { hostOfUrl, urlFor } from '../core/addresses.js';
import type { ListedMember } from '../core/model.js';
import { podFor } from '../core/ordinals.js';
import type { Directory } from '../etcd/connections.js';
import type { StatefulSetState } from '../kube/stateful-sets.js';

/**
 * A tenant's etcd can advertise any address, so none is dialled. A member is reached at the address that the API server
 * has for its Pod. That also needs no DNS, which has no record for a Pod that is Pending.
 */
export function podDirectory(
  { namespace, name }: { namespace: string; name: string },
  { pods, serving }: StatefulSetState,
): Directory {
  const locate = (member: ListedMember): ReturnType<Directory['locate']> => {
    const podName = podFor(name, member, pods)?.name;
    if (podName === undefined) return undefined;
    const ip = pods.find((pod) => pod.name === podName)?.ip;
    if (ip === undefined) return { clientURLs: [], peerURLs: [] };
    const atPod = (url: string): string[] => {
      const parsed = URL.canParse(url) ? new URL(url) : undefined;
      return parsed?.port && /^https?:$/.test(parsed.protocol)
        ? [urlFor(parsed.protocol.slice(0, -1), ip, Number(parsed.port))]
        : [];
    };
    // The others lead to a Service, whose port may differ.
    const own = member.clientURLs.filter((url) => hostOfUrl(url) === ip || hostOfUrl(url)?.split('.')[0] === podName);
    const scheme = member.clientURLs.some((url) => url.startsWith('https:')) ? 'https' : (serving.schemes[0] ?? 'http');
    const [clientURL = urlFor(scheme, ip, serving.port)] = own.flatMap(atPod);
    return { clientURLs: [clientURL], peerURLs: member.peerURLs.flatMap(atPod).slice(0, 1) };
  };
  return {
    locate,
    mayDial: (url) => pods.some(({ ip }) => ip !== undefined && ip === hostOfUrl(url)),
    // POD.SERVICE, *.SERVICE or SERVICE.NAMESPACE, with any cluster domain after it.
    isOwnName: (dnsName) => [serving.serviceName, namespace].includes(dnsName.split('.')[1] ?? '.'),
  };
}
