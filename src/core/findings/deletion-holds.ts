import { membersOn } from '../members.js';
import type { NodeFacts } from '../model.js';
import { FINALIZER } from '../names.js';
import { looksLikeEtcdHost } from '../nodes.js';
import { PROFILES } from '../profiles/detection.js';
import type { Machine } from '../profiles/machines.js';
import { type ControlPlaneView, nodesOf, type View } from '../view.js';
import { sh, type Step } from '../wording/text.js';
import { type Finding, finding } from './finding.js';

/** What, besides its finalizers, may keep a Node from going. */
export interface DeletionHolds {
  /** As `namespace/name`. */
  terminatingPods: string[];
  volumeAttachments: string[];
  machine?: Machine & { phase?: string; hooks: string[] };
  /** What could not be looked at, and why. */
  unread: { what: 'Pods' | 'VolumeAttachments' | 'its Machine'; why: string }[];
}

const FINALIZER_OWNERS = new Map([
  [FINALIZER, 'etcd-guard, until the etcd member is removed'],
  ...PROFILES.flatMap(({ finalizerOwners = {} }) => Object.entries(finalizerOwners)),
]);

/** A finding is stored in etcd and printed in Events, so it names only this many of a kind. */
const MAX_NAMED = 10;

export function listSome(names: string[]): string {
  const more = names.length - MAX_NAMED;
  return names.slice(0, MAX_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function ownerOf(finalizer: string): string {
  const [domain, name] = finalizer.split('/');
  return (
    FINALIZER_OWNERS.get(finalizer) ??
    (name === undefined ? 'an unknown controller' : `a controller of ${domain ?? ''}`)
  );
}

/** One line for each thing that holds a terminating Node, and for what waits on it. */
export function describeHolds(view: ControlPlaneView, node: NodeFacts, holds: DeletionHolds | undefined): string[] {
  const { terminatingPods = [], volumeAttachments = [], machine, unread = [] } = holds ?? {};
  const hooks = machine && machine.hooks.length > 0 ? `, waiting on ${machine.hooks.join(', ')}` : '';
  return [
    ...node.finalizers.map((finalizer) => `finalizer ${finalizer} (${ownerOf(finalizer)})`),
    terminatingPods.length > 0 && `Terminating Pods: ${listSome(terminatingPods)}`,
    volumeAttachments.length > 0 && `VolumeAttachments: ${listSome(volumeAttachments)}`,
    machine && `Machine ${machine.namespace}/${machine.name} is ${machine.phase ?? 'present'}${hooks}`,
    ...unread.map(({ what, why }) => `not checked: ${what} (${why})`),
    view.profile.stuckDeletionNote?.(node),
  ].filter((line) => typeof line === 'string');
}

/** Pods or volumes are still tied to the Node. */
export function hasStranded(holds: DeletionHolds | undefined): boolean {
  return holds !== undefined && holds.terminatingPods.length + holds.volumeAttachments.length > 0;
}

export function stepsToFree(view: ControlPlaneView, node: NodeFacts, holds: DeletionHolds | undefined): Step[] {
  const dead = !node.ready && membersOn(view.members, node).every((member) => member.health === 'silent');
  return dead && hasStranded(holds)
    ? [{ text: 'If the machine is off, free its Pods and volumes', command: sh`etcd-guard unstick ${node.name}` }]
    : [{ text: "Read the log of each finalizer's owner" }];
}

export function stuckNodes(view: View, afterMs: number): NodeFacts[] {
  const hostsEtcd = (node: NodeFacts): boolean => looksLikeEtcdHost(node) || membersOn(view.members, node).length > 0;
  return nodesOf(view).filter(
    (node) => hostsEtcd(node) && node.deletedAt !== undefined && view.now - node.deletedAt >= afterMs,
  );
}

export function stuckDeletionFinding(
  view: ControlPlaneView,
  node: NodeFacts,
  holds: DeletionHolds | undefined,
): Finding {
  const message = `Node ${node.name} hangs in deletion: ${describeHolds(view, node, holds).join('; ')}.`;
  const explain = { text: 'See what holds it now', command: sh`etcd-guard explain ${node.name}` };
  return finding('NodeDeletionStuck', node.name, message, [explain, ...stepsToFree(view, node, holds)]);
}
