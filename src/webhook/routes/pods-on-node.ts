import { decide } from '../../core/decide/decide.js';
import { type Disruption, ofPodsOn, podsOn } from '../../core/decide/disruption.js';
import type { NodeFacts } from '../../core/model.js';
import type { Verdict } from '../../core/verdict.js';
import type { StatefulSetView } from '../../core/view.js';
import type { StatefulSetObserver } from '../../observe/stateful-set.js';
import type { Caller } from '../admit.js';
import { judgeInTime } from '../fallback.js';
import type { RouteParts } from './route.js';

/** A StatefulSet that hangs must not turn a Node's own verdict into a timeout. */
const PATIENCE_MS = 3000;

type NodeRequest = 'delete-node' | 'cordon';

/** A replica that has just started, or could not read the Pods, must look. */
export function setsOn({ sets }: RouteParts, node: NodeFacts): StatefulSetObserver[] {
  return sets.filter(
    ({ isGuarded, last }) => isGuarded && (!last || last.hostsUnknown === true || podsOn(last, node).length > 0),
  );
}

export function disruptionsOfPods(parts: RouteParts, kind: NodeRequest, node: NodeFacts): Disruption[] {
  return setsOn(parts, node).map(({ last }) => ofPodsOn(last, kind, node));
}

/** What each StatefulSet that has Pods on the Node says to its delete or cordon. It claims nothing, and never rejects. */
export async function judgePodsOn(
  parts: RouteParts,
  kind: NodeRequest,
  node: NodeFacts,
  caller: Caller,
): Promise<Verdict[]> {
  const { store, policy, clock, cachedViewMaxAgeMs } = parts;
  // A member that did not answer a moment ago would only make the Node's own verdict wait for it again.
  const isHanging = (last: StatefulSetView): boolean =>
    clock.now() - last.now <= cachedViewMaxAgeMs &&
    (!last.etcd.reachable || last.members.some(({ contact }) => contact === 'none'));
  const judge = (set: StatefulSetObserver): Promise<Verdict[]> =>
    judgeInTime(parts, { ...caller, deadline: clock.now() + PATIENCE_MS }, [ofPodsOn(set.last, kind, node)], {
      late: "a guarded StatefulSet's etcd did not answer in time",
      work: async () => {
        const stored = store.read(set.quorum).catch(() => undefined);
        const view = set.last && isHanging(set.last) ? set.last : await set.observeCached(stored, { until: 0 });
        return [decide(view, ofPodsOn(view, kind, node), policy, caller.user)];
      },
    });
  const verdicts = await Promise.all(setsOn(parts, node).map(judge));
  return verdicts.flat().filter(({ outcome }) => outcome !== 'allow');
}
