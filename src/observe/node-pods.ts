import { podsOn } from '../core/decide/disruption.js';
import type { SetOnNode } from '../core/decide/node-safety.js';
import type { NodeFacts } from '../core/model.js';
import { describeError } from '../core/runtime.js';
import { type Access, guardedStatefulSets } from './access.js';
import { statefulSetSource } from './sources.js';

/** Observes each guarded StatefulSet that has, or may have, Pods on this Node. */
export async function statefulSetsOn(access: Access, node: NodeFacts, afresh = false): Promise<SetOnNode[]> {
  const observe = async (quorum: string): Promise<SetOnNode[]> => {
    try {
      const { view } = await statefulSetSource(access, quorum).observe({
        afresh,
        nodeName: node.name,
        evenBlind: true,
      });
      return view.hostsUnknown || podsOn(view, node).length > 0 ? [{ quorum, view }] : [];
    } catch (error) {
      return [{ quorum, cause: describeError(error) }];
    }
  };
  return (await Promise.all((await guardedStatefulSets(access)).map(observe))).flat();
}
