import { decide } from '../../core/decide/decide.js';
import { ofNode } from '../../core/decide/disruption.js';
import type { NodeChange } from '../../core/decide/node-change.js';
import { isRefusal, type Verdict } from '../../core/verdict.js';
import type { NodeFacts } from '../../core/model.js';
import { withNode } from '../../core/view-builder.js';
import { type ControlPlaneView, nodeNamed } from '../../core/view.js';
import { admit, type Caller } from '../admit.js';
import type { RouteParts } from './route.js';

const NOTE_TRIES = 4;

/** So that `status` can say who cordoned the Node. It is best effort, and the answer does not wait for it. */
async function noteCordon({ store, plane, clock }: RouteParts, node: NodeFacts, user: string): Promise<void> {
  const note = { uid: node.uid, nodeVersion: node.resourceVersion, user, at: clock.now() };
  for (let tries = 0; tries < NOTE_TRIES; tries++) {
    const stored = await store.read(plane.quorum);
    if (!stored?.keepsClaims) return;
    const others = (stored.cordons ?? []).filter(({ uid }) => uid !== node.uid);
    if (await store.write(stored, { cordons: [...others, note] })) return;
  }
}

/** The control plane's part in a Node's cordon. */
export async function admitCordon(parts: RouteParts, { before, after }: NodeChange, caller: Caller): Promise<Verdict> {
  const { plane, policy } = parts;
  const judge = (view: ControlPlaneView): Verdict => {
    const found = decide(view, ofNode(view, 'cordon', after), policy, caller.user);
    const live = nodeNamed(view, before.name);
    // On any other version the update cannot commit, and the API server sends it again.
    const canCommit = live?.uid === before.uid && live.resourceVersion === before.resourceVersion;
    return canCommit ? found : { ...found, claim: undefined };
  };
  const verdict = await admit(
    parts,
    {
      observer: plane,
      nodeName: before.name,
      withSubject: (view) => withNode(view, before),
      decide: judge,
      request: () => ({ intent: 'Cordon', subject: before, user: caller.user.username }),
    },
    // Without that setting a cordon claims nothing, so it needs no live read.
    { ...caller, dryRun: caller.dryRun || !policy.refuseUnsafeCordon },
  );
  if (verdict.target && !isRefusal(verdict) && !caller.dryRun)
    noteCordon(parts, before, caller.user.username).catch(() => undefined);
  return verdict;
}
