import { decide } from '../../core/decide/decide.js';
import { ofRegistration } from '../../core/decide/disruption.js';
import { resembles } from '../../core/matching.js';
import { probeOnRequest } from './probe-request.js';
import type { Route } from './route.js';

export const registerNode: Route<'register-node'> = {
  disruptions: (_, { node }) => [ofRegistration(undefined, node)],
  judge: async (parts, { node }, caller) => {
    const { plane, policy } = parts;
    const probed = await probeOnRequest(parts, undefined, node, caller);
    if (!plane.knownMembers.some((member) => resembles(member, node))) return probed;
    // Live, because the Node of the same name may have been deleted an instant ago.
    const view = await plane.observeLive(plane.last, { until: 0 });
    return [decide(view, ofRegistration(view, node), policy, caller.user), ...probed];
  },
};
