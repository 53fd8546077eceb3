import { canonicalHost, hostOfUrl, isEveryHostsAddress, isIpAddress } from './addresses.js';
import type { Host, NodeFacts, PodFacts, Taint } from './model.js';
import {
  CONTROL_PLANE_LABEL,
  MASTER_LABEL,
  MEMBER_LABEL,
  OUT_OF_SERVICE_TAINT,
  OVERRIDE_ANNOTATION,
  ROLE_LABELS,
} from './names.js';

type Labelled = Pick<NodeFacts, 'labels'>;

export function isNode(host: Host): host is NodeFacts {
  return host.kind === 'Node';
}

export function isPod(host: Host): host is PodFacts {
  return host.kind === 'Pod';
}

export function hasRoleLabel(node: Labelled): boolean {
  return ROLE_LABELS.some((label) => label in node.labels);
}

/** Its labels say that it may host a member, whatever etcd says. */
export function looksLikeEtcdHost(node: Labelled): boolean {
  return hasRoleLabel(node) || MEMBER_LABEL in node.labels;
}

export function runsApiServer(node: Labelled): boolean {
  return CONTROL_PLANE_LABEL in node.labels || MASTER_LABEL in node.labels;
}

/** The first IP address that it lists, if it lists one. */
export function primaryAddress({ addresses }: NodeFacts): string[] {
  return addresses.filter(isIpAddress).slice(0, 1);
}

/** One of the API servers' etcd endpoints leads to this Node. A loopback one leads to each API server's own. */
export function isAtEndpoint(node: NodeFacts, endpoints: string[]): boolean {
  const own = [node.name, ...node.addresses].map(canonicalHost);
  return endpoints
    .flatMap((url) => hostOfUrl(url) ?? [])
    .some((host) =>
      isEveryHostsAddress(host)
        ? runsApiServer(node)
        : own.includes(host) || (!isIpAddress(host) && host.startsWith(`${node.name}.`)),
    );
}

export function isTerminating(host: Host): boolean {
  return host.deletedAt !== undefined;
}

/** The key alone overrides, as in the webhook's `matchConditions`. Its value is the reason. */
export function overrideOf(host: Host): string | undefined {
  return host.annotations[OVERRIDE_ANNOTATION];
}

export function hasTaint(node: NodeFacts, taint: Taint): boolean {
  return node.taints.some(({ key, effect }) => key === taint.key && effect === taint.effect);
}

export function isOutOfService(node: NodeFacts): boolean {
  return node.taints.some(({ key }) => key === OUT_OF_SERVICE_TAINT);
}

/** It runs, and does not say that it is not Ready. Bitnami's start script runs etcd once, stops it, and runs it again. */
export function isPodBack(pod: PodFacts): boolean {
  return (pod.running || pod.ready) && !pod.unready && !isTerminating(pod);
}

/** A Pod that has not been read. */
export function podNamed(namespace: string, name: string, running = false): PodFacts {
  return { kind: 'Pod', namespace, name, uid: '', annotations: {}, running, ready: running, restarted: false };
}
