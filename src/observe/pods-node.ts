import type { Disruption } from '../core/decide/disruption.js';
import { hasRules, type Policy } from '../core/decide/policy.js';
import { isPod } from '../core/nodes.js';
import type { ReadNode } from '../core/ports.js';

/** Adds the Nodes that its members' Pods are on. They are read only if there are rules to show them to. */
export async function withPodNodes(disruption: Disruption, policy: Policy, readNode: ReadNode): Promise<Disruption> {
  if (!hasRules(policy)) return disruption;
  const pods = disruption.members.flatMap(({ match }) => match.hosts).filter(isPod);
  const names = new Set(pods.flatMap(({ nodeName }) => nodeName ?? []));
  const nodes = await Promise.all([...names].map(readNode));
  return { ...disruption, podNodes: nodes.filter((node) => node !== undefined) };
}
