import { isDeepStrictEqual } from 'node:util';
import { decide, exemption } from '../../core/decide/decide.js';
import { type Disruption, ofNode } from '../../core/decide/disruption.js';
import { changeBetween, type NodeChange, ofMetadataChange } from '../../core/decide/node-change.js';
import { membersOn } from '../../core/members.js';
import type { NodeFacts } from '../../core/model.js';
import { isRefusal, type Verdict } from '../../core/verdict.js';
import { withNode } from '../../core/view-builder.js';
import type { ControlPlaneView } from '../../core/view.js';
import type { Caller } from '../admit.js';
import { admitCordon } from './cordon.js';
import { admitLock, asksForLock } from './lock.js';
import { noteRelease } from './node-release.js';
import { admitRemoval } from './node-removal.js';
import { disruptionsOfPods, judgePodsOn } from './pods-on-node.js';
import { probeOnRequest } from './probe-request.js';
import type { Route, RouteParts } from './route.js';

/**
 * Before 1.19.10 and 1.20.6, the API server overwrites the old Node's metadata and spec with the new ones before it
 * calls a webhook (CVE-2021-25735). So an update that seems to change nothing is compared with the stored Node.
 */
async function beforeUpdate({ plane }: RouteParts, reported: NodeFacts, after: NodeFacts): Promise<NodeFacts> {
  const judged = ['labels', 'annotations', 'finalizers', 'taints', 'cordoned'] as const;
  if (judged.some((field) => !isDeepStrictEqual(reported[field], after[field]))) return reported;
  return (await plane.storedVersionOf(reported).catch(() => undefined)) ?? reported;
}

/** The last view may say that a Node hosts a member. That it hosts none takes a fresh probe. */
async function viewForMetadata(
  parts: RouteParts,
  { before, strippedFinalizers }: NodeChange,
): Promise<ControlPlaneView> {
  const { plane, store, clock, cachedViewMaxAgeMs } = parts;
  const { last } = plane;
  const isRecent = last !== undefined && clock.now() - last.now <= cachedViewMaxAgeMs;
  if (isRecent && membersOn(last.members, before).length > 0 && !strippedFinalizers) return last;
  return withNode(await plane.observeCached(await store.read(plane.quorum), { until: 0 }), before);
}

async function judgeMetadata(parts: RouteParts, change: NodeChange, caller: Caller): Promise<Verdict[]> {
  const { policy } = parts;
  if (ofMetadataChange(undefined, change, policy).length === 0) return [];
  if (change.strippedFinalizers) await noteRelease(parts, change, caller);
  const view = await viewForMetadata(parts, change);
  return ofMetadataChange(view, change, policy).map((disruption) => decide(view, disruption, policy, caller.user));
}

/** An update can do several things at once. Nothing is claimed for one that is already refused. */
async function judgeMember(
  parts: RouteParts,
  reported: NodeFacts,
  after: NodeFacts,
  caller: Caller,
): Promise<Verdict[]> {
  const { plane } = parts;
  if (plane.last && !plane.couldHostMember(reported)) return [];
  const before = await beforeUpdate(parts, reported, after);
  const change = changeBetween(before, after, caller.user.username, plane.profileWith(before));
  const verdicts = await judgeMetadata(parts, change, caller);
  if (change.cordoned && !verdicts.some(isRefusal)) verdicts.push(await admitCordon(parts, change, caller));
  if (change.askedForRemoval && !verdicts.some(isRefusal))
    verdicts.push(
      exemption(plane.last, ofNode(undefined, 'remove-annotation', after)) ??
        (await admitRemoval(parts, 'remove-annotation', before, caller)),
    );
  return verdicts;
}

export function disruptionsOfMember({ policy }: Pick<RouteParts, 'policy'>, change: NodeChange): Disruption[] {
  return [
    ...ofMetadataChange(undefined, change, policy),
    ...(change.cordoned ? [ofNode(undefined, 'cordon', change.after)] : []),
    ...(change.askedForRemoval ? [ofNode(undefined, 'remove-annotation', change.after)] : []),
  ];
}

export const updateNode: Route<'update-node'> = {
  disruptions: (parts, { before, after }, { user }) => {
    const change = changeBetween(before, after, user.username, parts.plane.profileWith(before));
    return [
      ...(parts.plane.couldHostMember(before) ? disruptionsOfMember(parts, change) : []),
      ...(change.cordoned ? disruptionsOfPods(parts, 'cordon', after) : []),
      ...(asksForLock(before, after) ? [ofNode(undefined, 'lock', after)] : []),
    ];
  },
  judge: async (parts, { before, after }, caller) => {
    const ofPods = after.cordoned && !before.cordoned ? judgePodsOn(parts, 'cordon', after, caller) : [];
    const verdicts = (await Promise.all([judgeMember(parts, before, after, caller), ofPods])).flat();
    if (asksForLock(before, after) && !verdicts.some(isRefusal))
      verdicts.push(...(await admitLock(parts, before, after, caller)));
    return [...verdicts, ...(await probeOnRequest(parts, before, after, caller))];
  },
};
