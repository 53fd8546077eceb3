import { setImmediate as turn } from 'node:timers/promises';
import { worstOf } from '../../src/core/verdict.js';
import { SharedProber } from '../../src/observe/shared-prober.js';
import { policyOf } from '../scenarios/questions.js';
import { claim, host, viewOf } from '../scenarios/scenario.js';
import { observing, webhookOver } from './webhook.js';

const OVERRIDE = { annotations: { 'etcdguard.dev/override': 'x' } };
const DENY_STOP = { rules: [{ name: 'window', operations: ['stop'], expression: 'true' }] };
const plane = viewOf({ system: 'k3s' });
const set = viewOf({ system: 'statefulset', hosts: { 'etcd-0': { nodeName: 'w1' }, 'etcd-1': { nodeName: 'w1' } } });
const cp2 = (given = {}) => host('k3s', 'cp2', given);
const w1 = (given = {}) => host('kubeadm', 'w1', { roles: [], ...given });
const update = (node: (given?: object) => any, to: object) => ({
  action: 'update-node',
  before: node(),
  after: node(to),
});
const answerIn = (verdicts: any) => [worstOf(verdicts)].map(({ outcome, code }) => `${outcome} ${code}`).join();
const never = () => new Promise(() => undefined);
const failing = () => Promise.reject(new Error('the read failed'));

const REQUESTS: [string, any, object, string][] = [
  ['a delete', { action: 'delete-node', node: cp2() }, {}, 'refuse'],
  ['a lost role label', update(cp2, { roles: [] }), {}, 'refuse'],
  ['the remove annotation', update(cp2, { annotations: { 'etcd.k3s.cattle.io/remove': 'true' } }), {}, 'refuse'],
  ['an altered identity', update(cp2, { annotations: { 'etcd.k3s.cattle.io/node-name': 'other' } }), {}, 'refuse'],
  ['a lock', update(cp2, { annotations: { 'etcdguard.dev/lock': '0000000a 60s' } }), {}, 'refuse'],
  ['a cordon', update(cp2, { cordoned: true }), {}, 'warn'],
  ['a cordon under refuseUnsafeCordon', update(cp2, { cordoned: true }), { refuseUnsafeCordon: true }, 'refuse'],
  ['a cordon under a rule', update(cp2, { cordoned: true }), DENY_STOP, 'refuse'],
  ["the cordon of a StatefulSet's Node", update(w1, { cordoned: true }), { refuseUnsafeCordon: true }, 'warn'],
  ["the cordon of a StatefulSet's Node under a rule", update(w1, { cordoned: true }), DENY_STOP, 'refuse'],
  ["the delete of a StatefulSet's Node", { action: 'delete-node', node: w1() }, {}, 'warn'],
  ['an eviction', { action: 'evict-pod', namespace: 'shop', name: 'etcd-0' }, {}, 'refuse'],
  ["a Pod's delete", { action: 'delete-pod', pod: set.hosts[0] }, {}, 'refuse'],
  [
    "a Pod's delete that is only warned of",
    { action: 'delete-pod', pod: set.hosts[0] },
    { refuseUnsafePodDelete: false },
    'warn',
  ],
  ['a scale-down', { action: 'update-set', namespace: 'shop', name: 'etcd', replicas: 1 }, {}, 'refuse'],
  [
    'a scale-down under a rule',
    { action: 'update-set', namespace: 'shop', name: 'etcd', replicas: 1 },
    { ...DENY_STOP, refuseUnsafeScale: false },
    'refuse',
  ],
  [
    "a volume's delete",
    { action: 'delete-claim', namespace: 'shop', name: 'data-etcd-0' },
    { refuseUnsafeScale: true },
    'refuse',
  ],
  ['a join', { action: 'register-node', node: cp2() }, {}, 'allow'],
];

describe.each(REQUESTS)('%s that cannot be judged', (_, subject, policy, outcome) => {
  const webhookThat = (observe: () => unknown) => {
    const broken = { observeLive: observe, observeCached: observe };
    const old = { ...plane, now: 0 };
    return webhookOver(observing(old, broken), [observing(set, broken)], policyOf({ policy }));
  };

  test(`gets "${outcome}" when a read fails`, async () => {
    expect(answerIn(await webhookThat(failing).ask(subject))).toBe(`${outcome} CannotDecide`);
  });

  test('gets the same at the deadline, and behind a full queue', async () => {
    const webhook = webhookThat(never);
    const waiting = Array.from({ length: 32 }, () => webhook.ask(subject));
    expect(answerIn(await webhook.ask(subject))).toBe(`${outcome} CannotDecide`);
    await turn();
    webhook.expire();
    expect(new Set((await Promise.all(waiting)).map(answerIn))).toEqual(new Set([`${outcome} CannotDecide`]));
  });
});

test('an overridden cordon passes even when it cannot be judged, and the override is recorded', async () => {
  const webhook = webhookOver(observing(plane, { observeLive: failing }), [], policyOf({ refuseUnsafeCordon: true }));
  const verdicts = await webhook.ask(update(cp2, { cordoned: true, ...OVERRIDE }));
  expect(verdicts.map(({ outcome, code }) => `${outcome} ${code}`)).toEqual(['warn Overridden', 'allow OverrideSet']);
});

test.each([
  ['has just started', undefined],
  ['could not read the Pods last time', { ...set, hosts: [], hostsUnknown: true }],
])('a replica that %s warns of a cordon that would cost a StatefulSet its quorum', async (_, last) => {
  const webhook = webhookOver(observing(plane), [observing(set, { last })], policyOf({}));
  expect(await webhook.ask(update(w1, { cordoned: true }))).toMatchObject([{ outcome: 'warn', code: 'QuorumAtRisk' }]);
});

test('a caller that hangs up during the probe gets no claim', async () => {
  const view = viewOf({ hosts: { cp2: { cordoned: true } } });
  const hungUp = new AbortController();
  const observeLive = async (_, { signal }) => (hungUp.abort(), expect(signal.aborted).toBe(true), view);
  const { ask, store } = webhookOver(observing(view, { observeLive }), [], policyOf({}));
  const verdicts = await ask({ action: 'delete-node', node: view.hosts[1] }, { signal: hungUp.signal });
  expect(verdicts).toMatchObject([{ outcome: 'refuse', particulars: { cause: expect.stringContaining('aborted') } }]);
  expect((await store.read('control-plane')).claims).toEqual([]);
});

test('a CRD that drops fields gets no claim, even before the leader has reported it', async () => {
  const view = viewOf({ hosts: { cp2: { cordoned: true } } });
  const written: object[] = [];
  const stored = { claims: [], keepsClaims: false };
  const store = { read: async () => stored, write: async (_, changes) => (written.push(changes), stored) };
  const { ask } = webhookOver(observing(view), [], policyOf({}), { store });
  expect(await ask({ action: 'delete-node', node: view.hosts[1] })).toMatchObject([
    { code: 'CannotReserve', particulars: { cause: expect.stringContaining('older than this guard') } },
  ]);
  expect(written).toEqual([{}]);
});

test.each([
  ['is noted', {}, { finalizers: [] }, true],
  ['is not noted if the same update sets the override', {}, { finalizers: [], ...OVERRIDE }, undefined],
  ['is not noted if the live Node has the override', OVERRIDE, { finalizers: [] }, undefined],
  ['is not noted while another finalizer holds the Node', {}, { finalizers: ['other'] }, undefined],
])('the loss of our finalizer %s', async (_, live, to, releaseSeen) => {
  const deleted = { terminatingFor: '1s', finalizers: ['etcdguard.dev/member-removal', 'other'] };
  const view = viewOf({ hosts: { cp2: { ...deleted, ...live } } });
  const { ask, store } = webhookOver(observing(view), [], policyOf({}));
  await store.write(await store.read('control-plane'), { claims: [claim('cp2')] });
  await ask(update((given) => host('kubeadm', 'cp2', { ...deleted, ...given }), to));
  expect(((await store.read('control-plane')).claims[0] as any).releaseSeen).toBe(releaseSeen);
});

test('a burst of requests shares probes, and none gets one that began before it asked', async () => {
  const endings: (() => void)[] = [];
  const prober = new SharedProber({
    probe: () =>
      new Promise((resolve) => endings.push(resolve.bind(null, { reachable: false, cause: `${endings.length}` }))),
  });
  const burst = Array.from({ length: 40 }, () => prober.probe([]));
  endings[0]!();
  await turn();
  const late = prober.probe([]);
  for (let index = 1; index < 4; index++) {
    endings[index]!();
    await turn();
  }
  const numbers = (await Promise.all([...burst, late])).map(({ cause }: any) => cause);
  expect(numbers).toEqual(['0', '1', ...Array(38).fill('2'), '3']);
});
