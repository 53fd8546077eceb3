import { decide } from '../../core/decide/decide.js';
import { type Disruption, ofPodsOn, podsOn } from '../../core/decide/disruption.js';
import type { NodeFacts } from '../../core/model.js';
import type { Verdict } from '../../core/verdict.js';
import type { StatefulSetObserver } from '../../observe/stateful-set.js';
import type { Caller } from '../admit.js';
import { judgeInTime } from '../fallback.js';
import type { RouteParts } from './route.js';

/** A StatefulSet that hangs must not turn a Node's own verdict into a timeout. */
const PATIENCE_MS = 4000;

type NodeRequest = 'delete-node' | 'cordon';

/** A replica that has just started, or could not read the Pods, must look. */
function setsOn({ sets }: RouteParts, node: NodeFacts): StatefulSetObserver[] {
  return sets.filter(({ last }) => !last || last.hostsUnknown === true || podsOn(last, node).length > 0);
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
  const { store, policy, clock } = parts;
  const judge = (set: StatefulSetObserver): Promise<Verdict[]> =>
    judgeInTime(parts, { ...caller, deadline: clock.now() + PATIENCE_MS }, [ofPodsOn(set.last, kind, node)], {
      late: "a guarded StatefulSet's etcd did not answer in time",
      work: async () => {
        const stored = await store.read(set.quorum).catch(() => undefined);
        const view = await set.observeCached(stored, { until: 0 });
        return [decide(view, ofPodsOn(view, kind, node), policy, caller.user)];
      },
    });
  const verdicts = await Promise.all(setsOn(parts, node).map(judge));
  return verdicts.flat().filter(({ outcome }) => outcome !== 'allow');
}
