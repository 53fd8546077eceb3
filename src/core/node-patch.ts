import { removalOf } from './claims/claim.js';
import { membersOn } from './members.js';
import type { Mode, NodeFacts, RemovalRecord } from './model.js';
import {
  FINALIZER,
  LOCK_ANNOTATION,
  MEMBER_LABEL,
  OVERRIDE_ANNOTATION,
  OVERRIDE_SEEN_ANNOTATION,
  STATE_ANNOTATION,
} from './names.js';
import { isTerminating, overrideOf } from './nodes.js';
import { isFinished } from './removal/records.js';
import { type ControlPlaneView, isListCurrent } from './view.js';
import { plain } from './wording/text.js';

/** A change to a Node's metadata. `null` deletes a key. */
export interface NodePatch {
  labels: Record<string, string | null>;
  annotations: Record<string, string | null>;
  finalizer?: 'add' | 'drop';
  onlyIfUnchanged?: boolean;
}

function changesTo(
  current: Record<string, string>,
  wanted: Record<string, string | undefined>,
): Record<string, string | null> {
  return Object.fromEntries(
    Object.entries(wanted)
      .filter(([key, value]) => current[key] !== value)
      .map(([key, value]) => [key, value ?? null]),
  );
}

function patchToward(
  node: NodeFacts,
  member: boolean,
  finalizer: boolean,
  annotations: Record<string, string | undefined>,
): NodePatch | undefined {
  const patch: NodePatch = {
    labels: changesTo(node.labels, { [MEMBER_LABEL]: member ? 'true' : undefined }),
    annotations: changesTo(node.annotations, annotations),
    finalizer: finalizer === node.finalizers.includes(FINALIZER) ? undefined : finalizer ? 'add' : 'drop',
  };
  return patch.finalizer || Object.keys({ ...patch.labels, ...patch.annotations }).length > 0 ? patch : undefined;
}

/** A forgotten override would switch the guard off for good. */
function overrideAnnotations(node: NodeFacts, now: number, lifetimeMs: number): Record<string, string | undefined> {
  if (overrideOf(node) === undefined) return { [OVERRIDE_SEEN_ANNOTATION]: undefined };
  if (isTerminating(node)) return {};
  const seenAt = Date.parse(node.annotations[OVERRIDE_SEEN_ANNOTATION] ?? '');
  if (Number.isNaN(seenAt) || seenAt > now + lifetimeMs)
    return { [OVERRIDE_SEEN_ANNOTATION]: new Date(now).toISOString() };
  return now - seenAt >= lifetimeMs ? { [OVERRIDE_ANNOTATION]: undefined, [OVERRIDE_SEEN_ANNOTATION]: undefined } : {};
}

/**
 * What to change on a Node, if anything. The view's claims must have been read after the Node was seen to be
 * terminating: an admitted delete writes its claim first, so only then does a missing one mean "no intent".
 */
export function patchFor(
  view: ControlPlaneView,
  node: NodeFacts,
  records: RemovalRecord[],
  options: { mode: Mode; overrideLifetime: number },
): NodePatch | undefined {
  const stacked = view.topology === 'Stacked';
  const certain = isListCurrent(view);
  const member = stacked && (certain ? membersOn(view.members, node).length > 0 : MEMBER_LABEL in node.labels);
  const held = removalOf(view.claims, node) !== undefined;
  const ours = stacked && options.mode === 'enforce' && view.profile.remover === 'companion';
  const finalizer = ours && (isTerminating(node) ? held && node.finalizers.includes(FINALIZER) : member);
  const status = records.find((record) => record.spec.nodeName === node.name && !isFinished(record))?.status;
  const state =
    status?.code === undefined ? undefined : plain(`${status.phase}: ${status.code}: ${status.message ?? ''}`);
  return patchToward(node, member, finalizer, {
    [STATE_ANNOTATION]: state,
    ...overrideAnnotations(node, view.now, options.overrideLifetime),
  });
}

/** Takes off all that the guard put on a Node. What an operator set stays. */
export function cleanupPatch(node: NodeFacts): NodePatch | undefined {
  return patchToward(node, false, false, {
    [STATE_ANNOTATION]: undefined,
    [OVERRIDE_SEEN_ANNOTATION]: undefined,
    [LOCK_ANNOTATION]: undefined,
  });
}
