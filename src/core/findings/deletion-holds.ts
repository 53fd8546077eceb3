import type { ControlPlaneView, NodeFacts } from '../model.js';
import { FINALIZER } from '../names.js';
import { looksLikeEtcdHost } from '../nodes.js';
import type { Machine } from '../profiles/profile.js';
import { seatsOn } from '../seats.js';
import { sh, type Step } from '../wording/text.js';
import { type Finding, finding } from './finding.js';

/** What, besides its finalizers, may keep a Node from going. */
export interface DeletionHolds {
  /** As `namespace/name`. */
  terminatingPods: string[];
  volumeAttachments: string[];
  machine?: Machine & { phase?: string; hooks: string[] };
  /** What could not be looked at, and why. */
  unread: string[];
}

const FINALIZER_OWNERS: Record<string, string> = {
  [FINALIZER]: 'etcd-guard, until the etcd member is removed',
  'wrangler.cattle.io/managed-etcd-controller': 'k3s or RKE2, until it has removed the etcd member',
  'wrangler.cattle.io/node': "k3s or RKE2, until it has cleared the Node's password",
  'wrangler.cattle.io/node-remove-controller': "Harvester, until the Node's Machine is deleted",
  'wrangler.cattle.io/maintain-node-controller': "Harvester's maintenance controller",
  'wrangler.cattle.io/harvester-network-manager-node-controller': "Harvester's network manager",
};

/** A finding is stored in etcd and printed in Events, so it names only this many of a kind. */
const MOST_NAMED = 10;

function some(names: string[]): string {
  const more = names.length - MOST_NAMED;
  return names.slice(0, MOST_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function ownerOf(finalizer: string): string {
  if (Object.hasOwn(FINALIZER_OWNERS, finalizer)) return FINALIZER_OWNERS[finalizer] ?? '';
  return finalizer.includes('/') ? `a controller of ${finalizer.split('/')[0] ?? ''}` : 'an unknown controller';
}

/** One line for each thing that holds a terminating Node, and for what waits on it. */
export function describeHolds(view: ControlPlaneView, node: NodeFacts, holds: DeletionHolds | undefined): string[] {
  const { terminatingPods = [], volumeAttachments = [], machine, unread = [] } = holds ?? {};
  const hooks = machine && machine.hooks.length > 0 ? `, waiting on ${machine.hooks.join(', ')}` : '';
  return [
    ...node.finalizers.map((finalizer) => `finalizer ${finalizer} (${ownerOf(finalizer)})`),
    terminatingPods.length > 0 && `Terminating Pods: ${some(terminatingPods)}`,
    volumeAttachments.length > 0 && `VolumeAttachments: ${some(volumeAttachments)}`,
    machine && `Machine ${machine.namespace}/${machine.name} is ${machine.phase ?? 'present'}${hooks}`,
    ...unread.map((what) => `not checked: ${what}`),
    view.profile.stuckDeletionNote?.(node),
  ].filter((line) => typeof line === 'string');
}

/** Pods or volumes are still tied to the Node. */
export function hasStranded(holds: DeletionHolds | undefined): boolean {
  return holds !== undefined && holds.terminatingPods.length + holds.volumeAttachments.length > 0;
}

export function stepsToFree(view: ControlPlaneView, node: NodeFacts, holds: DeletionHolds | undefined): Step[] {
  const dead = !node.ready && seatsOn(view.seats, node).every((seat) => seat.health === 'silent');
  return dead && hasStranded(holds)
    ? [{ text: 'If the machine is off, free its Pods and volumes', command: sh`etcd-guard unstick ${node.name}` }]
    : [{ text: "Read the log of each finalizer's owner" }];
}

export function stuckNodes(view: ControlPlaneView, afterMs: number): NodeFacts[] {
  const isControlPlane = (node: NodeFacts): boolean => looksLikeEtcdHost(node) || seatsOn(view.seats, node).length > 0;
  return view.hosts.filter(
    (node) => isControlPlane(node) && node.deletedAt !== undefined && view.now - node.deletedAt >= afterMs,
  );
}

export function stuckDeletionFinding(
  view: ControlPlaneView,
  node: NodeFacts,
  holds: DeletionHolds | undefined,
): Finding {
  return finding(
    'NodeDeletionStuck',
    node.name,
    `Node ${node.name} hangs in deletion: ${describeHolds(view, node, holds).join('; ')}.`,
    [
      { text: 'See what holds it now', command: sh`etcd-guard explain ${node.name}` },
      ...stepsToFree(view, node, holds),
    ],
  );
}
