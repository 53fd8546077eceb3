import type { ClaimRequest } from '../../core/claims/grant.js';
import { decide } from '../../core/decide/decide.js';
import { type Disruption, ofRollout, ofScale, ofVolumeClaim } from '../../core/decide/disruption.js';
import { podOfClaim } from '../../core/ordinals.js';
import { allow, isRefusal, type Verdict } from '../../core/verdict.js';
import type { StatefulSetView } from '../../core/view.js';
import { withPodNodes } from '../../observe/pods-node.js';
import type { StatefulSetObserver } from '../../observe/stateful-set.js';
import { admit, type Caller, probeLimits } from '../admit.js';
import type { Route, RouteParts, SubjectOf } from './route.js';

/** Everything of a namespace that is being deleted passes. That is looked up only when it would change the answer. */
async function unlessNamespaceGoes(set: StatefulSetObserver, verdict: Verdict): Promise<Verdict> {
  return isRefusal(verdict) && (await set.isNamespaceGoing())
    ? allow('AlreadyDeleting', { operation: verdict.operation, host: verdict.host })
    : verdict;
}

export async function admitInSet(
  parts: RouteParts,
  observer: StatefulSetObserver,
  judge: (view: StatefulSetView) => Promise<Verdict>,
  request: (view: StatefulSetView) => ClaimRequest,
  caller: Caller,
): Promise<Verdict> {
  return unlessNamespaceGoes(observer, await admit(parts, { observer, decide: judge, request }, caller));
}

/** For a request that claims nothing. */
async function judgeLive(
  { store, policy }: RouteParts,
  set: StatefulSetObserver,
  disruptionOf: (view: StatefulSetView) => Disruption | undefined,
  caller: Caller,
): Promise<Verdict[]> {
  const view = await set.observeLive(await store.read(set.quorum), probeLimits(caller));
  const disruption = disruptionOf(view);
  return disruption ? [await unlessNamespaceGoes(set, decide(view, disruption, policy, caller.user))] : [];
}

function named({ sets }: RouteParts, { namespace, name }: SubjectOf<'update-set'>): StatefulSetObserver | undefined {
  return sets.find((set) => set.namespace === namespace && set.name === name);
}

function ownersOfVolume({ sets }: RouteParts, { namespace, name }: SubjectOf<'delete-claim'>): StatefulSetObserver[] {
  return sets.filter((set) => set.namespace === namespace && podOfClaim(set.name, name) !== undefined);
}

function admitScale(
  parts: RouteParts,
  set: StatefulSetObserver,
  disruptionOf: (view: StatefulSetView) => Disruption,
  caller: Caller,
): Promise<Verdict> {
  const { policy, readNode } = parts;
  const judge = async (view: StatefulSetView): Promise<Verdict> =>
    decide(view, await withPodNodes(disruptionOf(view), policy, readNode), policy, caller.user);
  const request = ({ name, set: facts }: StatefulSetView): ClaimRequest => ({
    intent: 'ScaleDown',
    subject: { kind: 'StatefulSet', name, uid: facts?.uid ?? '' },
    generation: facts?.generation ?? 0,
    user: caller.user.username,
  });
  return admitInSet(parts, set, judge, request, caller);
}

/** One update can scale a StatefulSet down, start a rollout, and set its override. */
export const updateSet: Route<'update-set'> = {
  disruptions: (parts, subject) => {
    const set = named(parts, subject);
    const { replicas, override } = subject;
    return set?.isGuarded && replicas !== undefined ? [ofScale(set.last, replicas, override)] : [];
  },
  judge: async (parts, subject, caller) => {
    const { replicas, override, rolls, setsOverride } = subject;
    const set = named(parts, subject);
    if (!set) return [];
    const verdicts: Verdict[] = [];
    if (replicas !== undefined)
      verdicts.push(await admitScale(parts, set, (view) => ofScale(view, replicas, override), caller));
    else if (rolls && parts.policy.refuseUnsafePodDelete)
      verdicts.push(...(await judgeLive(parts, set, ofRollout, caller)));
    if (setsOverride)
      verdicts.push(allow('OverrideSet', { operation: 'update-set', view: set.last, particulars: { override } }));
    return verdicts;
  },
};

export const deleteVolumeClaim: Route<'delete-claim'> = {
  disruptions: (parts, subject) =>
    ownersOfVolume(parts, subject)
      .filter(({ isGuarded }) => isGuarded)
      .flatMap(({ last }): Disruption | [] =>
        last
          ? (ofVolumeClaim(last, subject.name, subject.override) ?? [])
          : { kind: 'delete-claim', members: [], particulars: { override: subject.override } },
      ),
  judge: async (parts, subject, caller) => {
    const disruptionOf = (view: StatefulSetView): Disruption | undefined =>
      ofVolumeClaim(view, subject.name, subject.override);
    const verdicts = ownersOfVolume(parts, subject).map((set) => judgeLive(parts, set, disruptionOf, caller));
    return (await Promise.all(verdicts)).flat();
  },
};
