import { formatDuration } from '../core/duration.js';
import { describeDrift, settledDrifts } from '../core/findings/nodes.js';
import { memberOn, membersOn } from '../core/members.js';
import type { Mode, NodeFacts, RemovalRecord, Taint } from '../core/model.js';
import { FINALIZER, OVERRIDE_ANNOTATION, OVERRIDE_SEEN_ANNOTATION } from '../core/names.js';
import { type NodePatch, patchFor } from '../core/node-patch.js';
import { hasRoleLabel, isTerminating, overrideOf } from '../core/nodes.js';
import type { QuorumStore } from '../core/ports.js';
import { describeError } from '../core/runtime.js';
import type { ControlPlaneView } from '../core/view.js';
import { aboutNode, announce, type Announcer } from './announce.js';

export interface NodeWriter {
  patchMetadata(node: NodeFacts, patch: NodePatch): Promise<boolean>;
  extend(node: NodeFacts, labels: Record<string, string>, taints: Taint[]): Promise<boolean>;
}

export interface NodeReconcilerOptions extends Announcer {
  nodes: NodeWriter;
  quorums: QuorumStore;
  mode: Mode;
  overrideLifetime: number;
  repairRoleDrift: boolean;
}

function announceOn(options: Announcer, node: NodeFacts, code: string, message: string): void {
  const type = code === 'MemberRemains' || code === 'OverrideActive' ? 'Warning' : 'Normal';
  const audit = code.startsWith('Override')
    ? ({ decision: 'allowed', operation: 'override', user: 'etcd-guard' } as const)
    : undefined;
  announce(options, { about: aboutNode(node), type, code, message, audit }, { name: node.name });
}

async function reconcileNode(
  options: NodeReconcilerOptions,
  view: ControlPlaneView,
  node: NodeFacts,
  records: RemovalRecord[],
): Promise<void> {
  const patch = patchFor(view, node, records, options);
  if (!patch || !(await options.nodes.patchMetadata(node, patch))) return;
  // It may have been set while no replica was there to record who did.
  if (patch.annotations[OVERRIDE_SEEN_ANNOTATION])
    announceOn(
      options,
      node,
      'OverrideActive',
      `Node ${node.name} has the override (${JSON.stringify(overrideOf(node)?.slice(0, 80))}), which lasts ${formatDuration(options.overrideLifetime)}.`,
    );
  if (patch.annotations[OVERRIDE_ANNOTATION] === null)
    announceOn(options, node, 'OverrideExpired', `The override on Node ${node.name} has expired and was cleared.`);
  const [kept] = patch.finalizer === 'drop' && isTerminating(node) ? membersOn(view.members, node) : [];
  if (!kept) return;
  const why = 'its removal was not asked for, or was cancelled';
  announceOn(
    options,
    node,
    'MemberRemains',
    `Node ${node.name} was released, and etcd member ${kept.id} remains: ${why}.`,
  );
}

/** Keeps the member label, the finalizer and the annotations right. One Node's failure does not hold up the others. */
export async function reconcileNodes(
  options: NodeReconcilerOptions,
  seen: ControlPlaneView,
  records: RemovalRecord[],
): Promise<void> {
  // The view read its claims before its Nodes. A delete admitted in between would look like one with no intent.
  const releasing = seen.hosts.some((node) => isTerminating(node) && node.finalizers.includes(FINALIZER));
  const view = releasing ? { ...seen, claims: (await options.quorums.ensure(seen.quorum)).claims } : seen;
  const attempt = (node: NodeFacts, work: Promise<unknown>): Promise<unknown> =>
    work.catch((error: unknown) => options.log.warn({ code: 'NodeNotMarked', name: node.name }, describeError(error)));
  await Promise.all(view.hosts.map((node) => attempt(node, reconcileNode(options, view, node, records))));
  if (!options.repairRoleDrift || options.mode === 'warn') return;
  // A role brings the guard's Pod with it, so a name that is merely like a member's earns none unasked.
  const isCertain = (node: NodeFacts): boolean =>
    hasRoleLabel(node) || memberOn(view.members, node)?.match.evidence === 'name';
  for (const drift of settledDrifts(view).filter(({ node }) => overrideOf(node) === undefined && isCertain(node))) {
    const { node, labels, taints } = drift;
    if (await attempt(node, options.nodes.extend(node, labels, taints)))
      announceOn(options, node, 'RoleRepaired', `Restored ${describeDrift(drift)} on Node ${node.name}.`);
  }
}
