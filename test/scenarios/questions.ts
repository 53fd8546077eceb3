import { parseSettings } from '../../src/config/config-file.js';
import { decide, decideBlind } from '../../src/core/decide/decide.js';
import {
  type Disruption,
  type DisruptionKind,
  ofMember,
  ofNode,
  ofPod,
  ofRegistration,
  ofRollout,
  ofScale,
  ofVolumeClaim,
} from '../../src/core/decide/disruption.js';
import { mendsWithTime } from '../../src/core/decide/drain.js';
import { changeBetween, ofMetadataChange } from '../../src/core/decide/node-change.js';
import { planRetirement } from '../../src/core/decide/retirement.js';
import { host, viewOf } from './scenario.js';

export function policyOf(given: any) {
  const { refuseUnsafeCordon, snapshots } = given;
  const policy = { refuseUnsafeCordon, infrastructureControllers: ['cloud'], ...given.policy };
  return parseSettings({ policy, snapshots }, '').policy;
}

function allVerdictsOn(given: any): any[] {
  const view = viewOf(given);
  const policy = policyOf(given);
  const { system = 'kubeadm' } = given;
  const user = { username: given.user ?? 'admin', groups: given.groups ?? [] };
  const named = (name: string) => view.hosts.find((candidate) => candidate.name === name);
  if ('retire' in given) return [planRetirement(view, named(given.retire), policy, user).verdict];
  const onNode = (kind: DisruptionKind) => (name: string) =>
    ofNode(view, kind, named(name) ?? host('kubeadm', name, { roles: [], ...given.node }));
  const questions: Record<string, (argument: any) => Disruption | Disruption[]> = {
    delete: onNode('delete-node'),
    cordon: onNode('cordon'),
    stop: onNode('stop'),
    lock: onNode('lock'),
    drain: onNode('drain'),
    cordonToRetire: onNode('cordon-to-retire'),
    annotate: onNode('remove-annotation'),
    register: (name) => ofRegistration(view, host(system, name, { roles: [], addresses: given.addresses })),
    remove: (id) => ofMember(view, 'remove-member', id, { allowHealthy: given.healthy }),
    request: (id) => ofMember(view, 'request-removal', id),
    evict: (name) => ofPod(view, 'evict-pod', named(name)),
    deletePod: (name) => ofPod(view, 'delete-pod', named(name)),
    scale: (replicas) => ofScale(view, replicas),
    rollout: () => ofRollout(view),
    deleteClaim: (name) => ofVolumeClaim(view, name) ?? [],
    update: (name) => {
      const after = host(system, name, { ...given.hosts?.[name], ...given.to });
      return ofMetadataChange(view, changeBetween(named(name), after, user.username, view.profile), policy);
    },
  };
  const [key, ask] = Object.entries(questions).find(([candidate]) => candidate in given)!;
  return [ask(given[key])]
    .flat()
    .map((disruption) =>
      given.fault
        ? decideBlind(disruption, policy, { code: 'CannotDecide', cause: given.fault })
        : decide(view, disruption, policy, user),
    );
}

const isUnsaid = ({ operation, outcome }: any) => operation === 'update-node' && outcome === 'allow';

/** The verdicts on the request that a case makes, but for those on an update that its sender never hears of. */
export const verdictsOn = (given: any): any[] => allVerdictsOn(given).filter((verdict) => !isUnsaid(verdict));

/** What a case came to, under the keys with which it says what it expects: `expect`, and perhaps `claims`, `retried` and `unsaid`. */
export function resultOf(given: any): { actual: object; expected: object } {
  const all = allVerdictsOn(given);
  const said = all.filter((verdict) => !isUnsaid(verdict));
  const result = {
    expect: said.map(({ outcome, code }) => `${outcome} ${code}`).join() || 'nothing',
    claims: said[0]?.claim ?? null,
    retried: said[0] && mendsWithTime(said[0]),
    unsaid: all.filter(isUnsaid).map(({ code }) => code),
  };
  const stated = (from: any) =>
    Object.fromEntries(Object.keys(result).flatMap((key) => (key in given ? [[key, from[key]]] : [])));
  return { actual: stated(result), expected: stated(given) };
}
