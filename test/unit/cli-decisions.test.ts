import { parse } from 'yaml';
import { summariseExplanation } from '../../src/cli/explain/summary.js';
import { explanationLines } from '../../src/cli/explain/text.js';
import { nearestNames } from '../../src/cli/node-names.js';
import { printReport, withConnectionFlags } from '../../src/cli/output/printer.js';
import { membersLike, membersNamed } from '../../src/cli/removal/member-choice.js';
import { drainArguments } from '../../src/cli/retire/kubectl.js';
import { parseSettings } from '../../src/config/config-file.js';
import { NOBODY } from '../../src/core/decide/policy.js';
import { planRetirement } from '../../src/core/decide/retirement.js';
import { LeaseReader } from '../../src/kube/lease-reader.js';
import { readGuard } from '../../src/observe/guard-state.js';
import { host, viewOf } from '../scenarios/scenario.js';

describe('choosing a member', () => {
  const { members } = viewOf({
    members: { cp1: { name: 'a2' }, cp3: { id: 'fd422379fda50e48', name: 'cp3-0a1b2c3d' } },
  });
  const ids = (found: any[]): string[] => found.map(({ id }) => id).sort();

  test.each(['fd422379fda50e48', 'FD422379FDA50E48', '00fd422379fda50e48', '0xfd422379fda50e48', ' CP3-0a1b2c3d '])(
    '%j is exact',
    (typed) => {
      expect(ids(membersNamed(members, typed))).toEqual(['fd422379fda50e48']);
    },
  );

  test.each(['cp3', 'fd422379fda50e4', '18249187646912138824'])(
    '%j selects nothing, and is only suggested',
    (typed) => {
      expect(membersNamed(members, typed)).toEqual([]);
      expect(ids(membersLike(members, typed))).toEqual(['fd422379fda50e48']);
    },
  );

  test("one member's name that is another's ID names both", () => {
    expect(ids(membersNamed(members, 'a2'))).toEqual(['a1', 'a2']);
  });

  test('no text selects a nameless member', () => {
    expect(membersNamed(viewOf({ members: { cp3: { name: '' } } }).members, '')).toEqual([]);
  });
});

test.each([
  ['wroker-1', ['worker-1']],
  ['CP1', ['cp1.example.com']],
  ['database', []],
])('the nearest Node to %s', (typed, nearest) => {
  expect(nearestNames(typed, ['cp1.example.com', 'worker-1', 'worker-22'])).toEqual(nearest);
});

describe('explaining cp2', () => {
  const override = { annotations: { 'etcdguard.dev/override': 'x' } };
  const held = { terminatingFor: '1m', finalizers: ['etcdguard.dev/member-removal'] };

  function explained(given: object): string {
    const view = viewOf(given);
    const observation: any = { view, source: 'etcd', guard: { state: 'stopped' }, records: [] };
    const evidence = { observation, node: view.hosts[1], findings: [], sets: [] };
    const explanation = summariseExplanation({ ...evidence, user: NOBODY }, parseSettings({}, '').policy, {
      namespace: 'etcd-guard',
    });
    return explanationLines(explanation, (_, text) => text).join('\n');
  }

  test.each<[object, string[]]>([
    [{}, ['Deleting it is not safe', 'Stopping it is safe']],
    [{ hosts: { cp2: override } }, ['Deleting it is allowed, unchecked', 'Stopping it is safe']],
    [{ members: { cp2: null } }, ['Deleting or stopping it is safe']],
    [{ unreachable: 'no route' }, ['Deleting or stopping it cannot be judged']],
  ])('given %j, it answers %j', (given, expected) => {
    expect(explained(given).match(/^(Deleting|Stopping)[^.]*/gm)).toEqual(expected);
  });

  test.each<[string, object, object, RegExp]>([
    ['no reservation', {}, {}, /doctor\nOr let the Node go, and keep its member/],
    [
      'a reservation',
      {},
      { cp2: {} },
      /set the override.*kubectl annotate.*\nOr let the Node go; .* only if that is down/,
    ],
    [
      'an override that was not seen',
      override,
      { cp2: {} },
      /yet to see the override.\nOr let the Node go; .* only if that is down/,
    ],
    [
      'a removal that has begun',
      {},
      { cp2: { phase: 'Removing' } },
      /doctor\nOr let the Node go; the guard still removes/,
    ],
  ])("behind a dead guard's finalizer with %s, it says what becomes of the member", (_, node, reserved, expected) => {
    expect(explained({ hosts: { cp2: { ...held, ...node } }, reserved })).toMatch(expected);
  });
});

describe('retiring cp2', () => {
  const two = { members: { cp3: null }, hosts: { cp3: null } };
  const override = { annotations: { 'etcdguard.dev/override': 'x' } };

  test.each<[string, any, string]>([
    ['of three', {}, 'warn MemberWillBeRemoved'],
    ['of two', two, 'warn MemberWillBeRemoved'],
    ['of two, past the cordon policy', { ...two, strict: true }, 'warn MemberWillBeRemoved, overriding'],
    [
      'beside a cordoned peer, under that policy',
      { hosts: { cp3: { cordoned: true } }, strict: true },
      'refuse QuorumAtRisk',
    ],
    [
      'beside a silent peer, with an override',
      { members: { cp3: 'silent' }, hosts: { cp2: override } },
      'refuse QuorumAtRisk',
    ],
    ['while another leaves', { reserved: { cp3: {} } }, 'refuse OperationInProgress'],
    ['with no member', { members: { cp2: null } }, 'allow NotAMember'],
    [
      'with two claims on it',
      { members: { cp4: { name: 'cp2' } }, hosts: { cp2: override } },
      'refuse MemberAmbiguous',
    ],
    [
      'with etcd out of reach',
      { unreachable: 'down', hosts: { cp2: { terminatingFor: '1m' } } },
      'refuse EtcdUnreachable',
    ],
    ['under Cluster API', { system: 'cluster-api' }, 'refuse ManagedByClusterAPI'],
    [
      'as the last API server',
      { system: 'k3s', hosts: { cp1: { roles: ['etcd'] }, cp3: { roles: ['etcd'] } } },
      'refuse LastControlPlane',
    ],
  ])('%s', (_, given, expected) => {
    const view = viewOf(given);
    const { verdict, overridesCordon } = planRetirement(
      view,
      view.hosts.find(({ name }) => name === 'cp2'),
      { refuseUnsafeCordon: given.strict },
      NOBODY,
    );
    expect(`${verdict.outcome} ${verdict.code}${overridesCordon ? ', overriding' : ''}`).toBe(expected);
  });

  test('the drain does not wait for a dead kubelet, and always has a limit', () => {
    expect(drainArguments(host('kubeadm', 'cp2', { ready: false }), 0, [])).toEqual(
      expect.arrayContaining(['--timeout=1s', '--skip-wait-for-delete-timeout=1']),
    );
    expect(drainArguments(host('kubeadm', 'cp2'), 60_000, []).join()).not.toContain('skip-wait');
  });
});

describe("whether the guard's report is current", () => {
  /** `skew` is the API server's clock less ours, and `behind` how far the guard's is behind that. */
  function clusterWith({ heartbeatAge = 0, leaseAge = 0, holder = 'a', skew = 0, behind = 0, renews = false }): any {
    const start = Date.now();
    let elapsed = 0;
    const clock = { now: () => start + elapsed, monotonic: () => elapsed, sleep: async (ms) => void (elapsed += ms) };
    const now = start + skew - behind;
    const heartbeat = { at: now - heartbeatAge, intervalSeconds: 60, holder: 'a', namespace: 'n', mode: 'enforce' };
    const renewTime = () => new Date(now - leaseAge + (renews ? elapsed - (elapsed % 3000) : 0)).toISOString();
    const spec = () => ({ holderIdentity: holder, renewTime: renewTime(), leaseDurationSeconds: 15 });
    const api: any = { clockSkewMs: skew, coordination: { readNamespacedLease: async () => ({ spec: spec() }) } };
    return {
      api,
      quorums: { read: async () => ({ report: { members: [] }, heartbeat }) },
      lease: new LeaseReader(api, clock),
    };
  }

  test.each([
    [{ behind: 240_000, renews: true }, 'running'],
    [{ behind: -240_000, renews: true }, 'running'],
    [{ behind: -240_000 }, 'stopped'],
    [{ heartbeatAge: 90_000 }, 'running'],
    [{ skew: -3_600_000 }, 'running'],
    [{ skew: 3_600_000, leaseAge: 20_000 }, 'stopped'],
    [{ heartbeatAge: 150_000 }, 'stopped'],
    [{ holder: 'b' }, 'stopped'],
    [{ holder: '' }, 'stopped'],
  ])('%j is %s', async (given, state) => {
    expect((await readGuard(clusterWith(given), 'control-plane')).state).toBe(state);
  });
});

test.each([
  ['etcd-guard repair a', "etcd-guard repair a --context 'it'\\''s $x' --endpoints e:1"],
  [
    'kubectl cordon a && kubectl delete node a',
    "kubectl cordon a --context 'it'\\''s $x' && kubectl delete node a --context 'it'\\''s $x'",
  ],
  ['kubectl delete machines.cluster.x-k8s.io/m', 'kubectl delete machines.cluster.x-k8s.io/m'],
  ['kubectl cordon machines.cluster.x-k8s.io', "kubectl cordon machines.cluster.x-k8s.io --context 'it'\\''s $x'"],
  [
    `kubectl annotate node a 'why=it'\\''s  b && kubectl c' k="d && kubectl e"`,
    `kubectl annotate node a 'why=it'\\''s  b && kubectl c' k="d && kubectl e" --context 'it'\\''s $x'`,
  ],
  ['systemctl stop a && kubectl get nodes', 'systemctl stop a && kubectl get nodes'],
])('the printed command %s gets the connection flags that apply to it', (command, expected) => {
  const typed: [string, string][] = [
    ['--context', "it's $x"],
    ['--endpoints', 'e:1'],
  ];
  expect(withConnectionFlags({ text: '', command }, { typed }).command).toBe(expected);
});

test.each(['1.1', '1.2'] as const)('IDs that look like numbers stay strings in YAML %s', (version) => {
  const ids = ['1234567890123456', '12e4', '0b11'];
  let printed = '';
  printReport(ids, () => [], { output: 'yaml' }, { stdout: { write: (text) => (printed += text) } } as any);
  expect(parse(printed, { version })).toEqual(ids);
});

test('a command that a dry run prints changes nothing either', () => {
  const printed = (command: string) => withConnectionFlags({ text: '', command }, { dryRun: true }).command;
  expect(['etcd-guard remove-member a1 --healthy', 'etcd-guard status'].map(printed)).toEqual([
    'etcd-guard remove-member a1 --healthy --dry-run',
    'etcd-guard status',
  ]);
});
