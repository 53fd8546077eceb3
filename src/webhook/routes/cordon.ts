import { decide } from '../../core/decide/decide.js';
import { ofNode } from '../../core/decide/disruption.js';
import type { NodeChange } from '../../core/decide/node-change.js';
import type { Verdict } from '../../core/verdict.js';
import { withNode } from '../../core/view-builder.js';
import { type ControlPlaneView, nodeNamed } from '../../core/view.js';
import { admit, type Caller } from '../admit.js';
import type { RouteParts } from './route.js';

/** The control plane's part in a Node's cordon. */
export function admitCordon(parts: RouteParts, { before, after }: NodeChange, caller: Caller): Promise<Verdict> {
  const { plane, policy } = parts;
  const judge = (view: ControlPlaneView): Verdict => {
    const verdict = decide(view, ofNode(view, 'cordon', after), policy, caller.user);
    const live = nodeNamed(view, before.name);
    // On any other version the update cannot commit, and the API server sends it again.
    const canCommit = live?.uid === before.uid && live.resourceVersion === before.resourceVersion;
    return canCommit ? verdict : { ...verdict, claim: undefined };
  };
  return admit(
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
}
