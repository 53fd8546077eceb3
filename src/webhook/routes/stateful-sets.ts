import { decide } from '../../core/decide/decide.js';
import { type Disruption, ofScale, ofVolumeClaim } from '../../core/decide/disruption.js';
import { podOfClaim } from '../../core/ordinals.js';
import type { Verdict } from '../../core/verdict.js';
import type { StatefulSetView } from '../../core/view.js';
import { withPodNodes } from '../../observe/pods-node.js';
import type { StatefulSetObserver } from '../../observe/stateful-set.js';
import { type Caller, probeLimits } from '../admit.js';
import type { Route, RouteParts, SubjectOf } from './route.js';

async function judgeEach(
  { store, policy, readNode }: RouteParts,
  sets: StatefulSetObserver[],
  disruptionOf: (view: StatefulSetView) => Disruption | undefined,
  caller: Caller,
): Promise<Verdict[]> {
  const verdicts = sets.map(async (set) => {
    const view = await set.observeLive(await store.read(set.quorum), probeLimits(caller));
    const disruption = disruptionOf(view);
    return disruption ? decide(view, await withPodNodes(disruption, policy, readNode), policy, caller.user) : [];
  });
  return (await Promise.all(verdicts)).flat();
}

function scaled({ sets }: RouteParts, { namespace, name }: SubjectOf<'scale'>): StatefulSetObserver[] {
  return sets.filter((set) => set.namespace === namespace && set.name === name);
}

function ownersOfVolume({ sets }: RouteParts, { namespace, name }: SubjectOf<'delete-claim'>): StatefulSetObserver[] {
  return sets.filter((set) => set.namespace === namespace && podOfClaim(set.name, name) !== undefined);
}

export const scale: Route<'scale'> = {
  disruptions: (parts, subject) => scaled(parts, subject).map(({ last }) => ofScale(last, subject.replicas)),
  judge: (parts, subject, caller) =>
    judgeEach(parts, scaled(parts, subject), (view) => ofScale(view, subject.replicas), caller),
};

export const deleteVolumeClaim: Route<'delete-claim'> = {
  disruptions: (parts, subject) =>
    ownersOfVolume(parts, subject).map(
      ({ last }) => (last && ofVolumeClaim(last, subject.name)) ?? { kind: 'delete-claim', members: [] },
    ),
  judge: (parts, subject, caller) =>
    judgeEach(parts, ownersOfVolume(parts, subject), (view) => ofVolumeClaim(view, subject.name), caller),
};
