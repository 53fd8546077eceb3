import type { NodeFacts } from '../model.js';

/** Cluster API's Machines, which several systems are built on. */
export const MACHINES = {
  group: 'cluster.x-k8s.io',
  versions: ['v1beta2', 'v1beta1'],
  resource: 'machines.cluster.x-k8s.io',
  hook: /^pre-(drain|terminate)\.delete\.hook\.machine\.cluster\.x-k8s\.io\//,
};

export interface Machine {
  name: string;
  namespace: string;
}

/** Cluster API annotates every Node that has a Machine this way, under Rancher too. */
export function machineOf(node: NodeFacts): Machine | undefined {
  const name = node.annotations['cluster.x-k8s.io/machine'];
  return name === undefined
    ? undefined
    : { name, namespace: node.annotations['cluster.x-k8s.io/cluster-namespace'] ?? 'default' };
}

/** What owns the Node's Machine. One controller deletes the Node for every owner: last of all, and only once. */
export function ownerKindOf(node: NodeFacts): string | undefined {
  return node.annotations['cluster.x-k8s.io/owner-kind'];
}

/** The Node's Machine, if a control-plane provider owns it. Such a provider waits for ever for a Node that has gone. */
export function controlPlaneMachineOf(node: NodeFacts): Machine | undefined {
  return ownerKindOf(node)?.endsWith('ControlPlane') ? machineOf(node) : undefined;
}

/** A cluster that manages itself sees its Machine controller as a ServiceAccount, upstream's or Rancher's. */
export function isMachineController(username: string): boolean {
  return /\b(capi|cluster-api|machine|cattle)\b/.test(username);
}
