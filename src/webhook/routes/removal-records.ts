import { decide } from '../../core/decide/decide.js';
import { ofMember } from '../../core/decide/disruption.js';
import { hasRules } from '../../core/decide/policy.js';
import type { RemovalSpec } from '../../core/model.js';
import { refuse } from '../../core/verdict.js';
import type { Observer } from '../../observe/observer.js';
import { withPodNodes } from '../../observe/pods-node.js';
import type { Route, RouteParts } from './route.js';

/** The other intents count only with the claim that an admitted request has made. */
function concernsRules({ policy }: RouteParts, { intent }: RemovalSpec): boolean {
  return intent === 'Requested' && policy.rules?.covers('remove') === true;
}

export const requestRemoval: Route<'request-removal'> = {
  disruptions: (parts, { spec }) =>
    concernsRules(parts, spec) ? [ofMember(undefined, 'request-removal', spec.memberId)] : [],
  judge: async (parts, { spec }, caller) => {
    const { plane, sets, store, policy, readNode } = parts;
    if (!concernsRules(parts, spec)) return [];
    const observer: Observer | undefined = [plane, ...sets].find(({ quorum }) => quorum === spec.quorum);
    if (!observer) throw new Error(`no etcd named ${JSON.stringify(spec.quorum.slice(0, 80))} is guarded`);
    const view = await observer.observeLive(await store.read(spec.quorum), { until: 0 });
    const disruption = await withPodNodes(ofMember(view, 'request-removal', spec.memberId), policy, readNode);
    return [decide(view, disruption, policy, caller.user)];
  },
};

/** A removal that was judged must stay the one that was judged. */
export const alterRemoval: Route<'alter-removal'> = {
  disruptions: ({ policy }) => (hasRules(policy) ? [{ kind: 'request-removal', members: [] }] : []),
  judge: ({ policy }) => {
    const message = 'the spec of a removal cannot be changed while rules are set; delete it and create another';
    const objections = [{ rule: 'immutable-spec', message, action: 'deny' as const }];
    return Promise.resolve(
      hasRules(policy) ? [refuse('PolicyDenied', { operation: 'remove-member', objections })] : [],
    );
  },
};
