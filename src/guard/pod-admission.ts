import type { PodFacts, StatefulSetView } from '../core/model.js';
import { isTerminating } from '../core/nodes.js';
import type { QuorumStore } from '../core/ports.js';
import { decideEviction, decidePodDelete } from '../core/rules/pod-disruption.js';
import { type Clock, describeError } from '../core/runtime.js';
import { allow, asWarning, type Question, refuse, type Verdict } from '../core/verdict.js';
import { admit, type Caller } from './reserve.js';
import type { GuardedStatefulSet } from './stateful-set.js';

/** Judges evictions and deletes of Pods. No method rejects: a fault becomes a verdict. */
export class PodAdmission {
  constructor(
    private readonly sets: GuardedStatefulSet[],
    private readonly store: QuorumStore,
    private readonly clock: Clock,
  ) {}

  guards(namespace: string, name: string): boolean {
    return this.sets.some((set) => set.owns(namespace, name));
  }

  /** An Eviction carries only the Pod's name, so the Pod is always read live. */
  evict(namespace: string, name: string, caller: Caller): Promise<Verdict> {
    const host: PodFacts = {
      kind: 'Pod',
      namespace,
      name,
      uid: '',
      annotations: {},
      ready: false,
      running: false,
      restarted: false,
    };
    const asked: Question = { operation: 'evict-pod', host };
    return this.judge(host, asked, caller, (view) => {
      const pod = view.hosts.find((candidate) => candidate.name === name);
      if (pod) return decideEviction(view, pod);
      return view.set || view.missing ? allow('NotAMember', asked) : refuse('EtcdUnreachable', { ...asked, view });
    });
  }

  async delete(pod: PodFacts, caller: Caller): Promise<Verdict> {
    const asked: Question = { operation: 'delete-pod', host: pod };
    if (isTerminating(pod)) return allow('AlreadyDeleting', asked);
    return asWarning(await this.judge(pod, asked, { ...caller, dryRun: true }, (view) => decidePodDelete(view, pod)));
  }

  private async judge(
    pod: PodFacts,
    asked: Question,
    caller: Caller,
    decide: (view: StatefulSetView) => Verdict,
  ): Promise<Verdict> {
    const set = this.sets.find((candidate) => candidate.owns(pod.namespace, pod.name));
    if (!set) return allow('NotAMember', asked);
    return admit(
      this.store,
      this.clock,
      { quorum: set.quorum, intent: 'Evicted', observe: (look) => set.observe(look), decide },
      caller,
    ).catch((error: unknown) => refuse('CannotDecide', { ...asked, detail: describeError(error) }));
  }
}
