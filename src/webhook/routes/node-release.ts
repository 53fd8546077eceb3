import { removalOf } from '../../core/claims/claim.js';
import type { NodeChange } from '../../core/decide/node-change.js';
import { isTerminating, overrideOf } from '../../core/nodes.js';
import type { Caller } from '../admit.js';
import type { RouteParts } from './route.js';

/**
 * A terminating Node is about to lose its last finalizer, and any override on it goes with it. If it has none, its
 * removal's claim is told so. Without that note, the companion keeps a running member whose Node has vanished.
 */
export async function noteRelease(parts: RouteParts, { before, after }: NodeChange, caller: Caller): Promise<void> {
  const { store, plane, readNode, clock } = parts;
  if (caller.dryRun || after.finalizers.length > 0) return;
  while (clock.now() < caller.deadline && !caller.signal?.aborted) {
    const stored = await store.read(plane.quorum);
    const claim = removalOf(stored?.claims ?? [], before);
    if (!stored || claim?.phase !== 'Reserved') return;
    // The review may be forged, so the live Node must agree with it.
    const live = await readNode(before.name);
    if (live?.uid !== before.uid || !isTerminating(live)) return;
    // An earlier try may have been noted, and then lost to the update that set the override.
    const releaseSeen = overrideOf(live) === undefined && overrideOf(after) === undefined;
    if (releaseSeen === (claim.releaseSeen ?? false)) return;
    const claims = stored.claims.map((each) => (each === claim ? { ...claim, releaseSeen } : each));
    if (await store.write(stored, { claims })) return;
  }
}
