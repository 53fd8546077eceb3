import { stateOfClaim } from '../../src/core/claims/ending.js';
import { gateNames, nodeOfGate, planGates } from '../../src/core/gates.js';
import { reportOf } from '../../src/core/report.js';
import { viewOf } from '../scenarios/scenario.js';

const NODES = ['cp1', 'cp2', 'cp3'];
const UIDS = NODES.map((name) => `uid-${name}`);
const gate = (nodeName: string, more = {}) => ({
  name: gateNames(nodeName)[0],
  uid: nodeName,
  nodeName,
  isOutdated: false,
  ...more,
});
const OTHERS = [gate('cp1'), gate('cp3')];
const CORDONED = { hosts: { cp2: { cordoned: true } } };

function plan(state: object, gates: any[], hadGate = UIDS) {
  const { create, remove, drainedUnseen } = planGates(viewOf(state), gates, hadGate);
  return [
    ...create.map(({ name }) => `create ${name}`),
    ...remove.map(({ name }) => `remove ${name}`),
    ...drainedUnseen.map(({ name }) => `claim ${name}`),
  ].map((step) => step.replace('etcd-guard-gate-', ''));
}

test.each<[string, object, any[], string[], string[]?]>([
  [
    "each member's Node gets one, and no worker",
    { hosts: { w4: { roles: [] } } },
    [],
    NODES.map((n) => `create ${n}-a`),
  ],
  ['a Node that was cordoned before the first install gets one', CORDONED, OTHERS, ['create cp2-a'], []],
  ['a drained Node gets none', { ...CORDONED, drained: ['cp2'] }, OTHERS, []],
  ['a Node that was drained unseen gets none, and the turn', CORDONED, OTHERS, ['claim cp2']],
  [
    'an uncordoned Node gets none while its member is down',
    { drained: ['cp2'], members: { cp2: 'silent' } },
    OTHERS,
    [],
  ],
  ['a Node that is back gets one', { drained: ['cp2'] }, OTHERS, ['create cp2-a']],
  ['an outdated one is replaced', {}, [...OTHERS, gate('cp2', { isOutdated: true })], ['create cp2-b', 'remove cp2-a']],
  ['it goes with its member', { members: { cp2: null } }, NODES.map((name) => gate(name)), ['remove cp2-a']],
  ['none goes while etcd cannot be read', { unreachable: 'down' }, NODES.map((name) => gate(name)), []],
])('gates: %s', (_, state, gates, steps, hadGate = UIDS) => {
  expect(plan(state, gates, hadGate)).toEqual(steps);
});

test("a gate's name is a valid Pod name, and leads back to its Node", () => {
  for (const name of ['a', 'cp1-a', 'ip-10-0-0-1.ec2.internal', `${'n'.repeat(234)}.${'x'.repeat(18)}`])
    for (const pod of gateNames(name)) {
      expect(pod).toMatch(/^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/);
      expect(nodeOfGate(pod, [{ name }])).toBe(name);
    }
  expect(['etcd-guard-x7k2p', 'etcd-guard-gate-a'].map((pod) => nodeOfGate(pod))).toEqual([undefined, undefined]);
});

test.each<[string, object, string, object?]>([
  ['while its Node is cordoned', CORDONED, 'active'],
  ['while its member is down', { members: { cp2: 'silent' } }, 'active'],
  ['while etcd cannot be read', { unreachable: 'down' }, 'active'],
  ['if its Node has just been cordoned again', {}, 'active', { cordoned: true }],
  ['until its gate has had the chance to come back', CORDONED, 'active', { cordoned: false }],
  ['once it is uncordoned and healthy', {}, 'over'],
  ['once its member has gone', { ...CORDONED, members: { cp2: null } }, 'over'],
  [
    'once its member has turned out to be on another Node',
    {
      hosts: {
        cp2: { cordoned: true, annotations: { 'etcdguard.dev/member-id': 'none' } },
        cp4: { annotations: { 'etcdguard.dev/member-id': 'a2' } },
      },
    },
    'over',
  ],
  ['once its Node is another', CORDONED, 'over', { uid: 'new' }],
])("a drain's turn, after a year: %s", (_, state, expected, live = {}) => {
  const view = viewOf({ ...state, drained: ['cp2'] });
  const node = { ...view.hosts[1], ...live };
  expect(stateOfClaim(view.claims[0], { view, node, ageMs: 365 * 86_400_000 }, 120_000)).toBe(expected);
});

test('failures to spare leave out what has been given away, and not a cordon', () => {
  const spare = (state: object) => reportOf(viewOf(state), []).failuresToSpare;
  const states = [CORDONED, { drained: ['cp2'] }, { locked: ['cp2'] }, { reserved: { cp2: {} } }];
  expect(states.map(spare)).toEqual([1, 0, 0, 0]);
});
