import { jsonOf } from '../support/operator.js';
import { type Guard, guardAnnotations, type Lab, restoreGuarded, startLab, type User } from '../../lab/index.js';

/** The report is all but never refreshed, so an answer that comes at all did not wait for it. */
const SELDOM = { settings: { timing: { probeInterval: '10m' } } };
const OFTEN = { settings: { timing: { probeInterval: '2s', leaseDuration: '5s' } } };
const READS = [
  { apiGroups: [''], resources: ['nodes', 'configmaps'], verbs: ['get', 'list'] },
  { apiGroups: ['etcdguard.dev'], resources: ['*'], verbs: ['get', 'list'] },
  { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get'] },
];

let lab: Lab;
let guard: Guard;

async function userWho(name: string, verbs: string[]): Promise<User> {
  const [rbac, metadata] = ['/apis/rbac.authorization.k8s.io/v1', { name }];
  const rules = [...READS, ...verbs.map((verb) => ({ apiGroups: [''], resources: ['nodes'], verbs: [verb] }))];
  await lab.api.request('POST', `${rbac}/clusterroles`, { metadata, rules });
  const binding = { metadata, roleRef: { kind: 'ClusterRole', name }, subjects: [{ kind: 'User', name }] };
  await lab.api.request('POST', `${rbac}/clusterrolebindings`, binding);
  return { name };
}

const checkStop = async (user: User, exitCode: number) =>
  jsonOf(await lab.cli(['check', 'stop', 'cp2', '-o', 'json'], { kubeconfig: lab.kubeconfigFor(user) }), exitCode);

beforeAll(async () => {
  lab = await startLab();
  guard = await lab.installGuard(OFTEN);
});
beforeEach(() => restoreGuarded(guard, OFTEN));
afterAll(() => lab?.stop());

test.each(['patch', 'create'])(
  'a user who may %s Nodes is answered by one dry run, which stores nothing',
  async (verb) => {
    const user = await userWho(verb, [verb]);
    await guard.reconfigure(SELDOM);
    await guard.untilHealthy();
    const before = await lab.api.list('/api/v1/nodes');
    expect(await checkStop(user, 0)).toMatchObject({ safe: true, source: 'guard' });
    expect(await lab.api.list('/api/v1/nodes')).toEqual(before);
    const judged = lab.audit().filter((event) => event.user.username === verb && guardAnnotations(event).decision);
    expect(judged).toMatchObject([{ verb, requestURI: expect.stringContaining('dryRun=All') }]);
  },
);

describe.each([
  ['may send a dry run', 'patch', ['patch']],
  ['may only read', 'reader', []],
])('a user who %s', (_, name, verbs) => {
  test.each(['kill', 'freeze'] as const)(
    'is never told "safe" just after another member was hit by %s',
    async (fault) => {
      const user = await userWho(name, verbs);
      expect(await checkStop(user, 0)).toMatchObject({ safe: true });
      await lab.member('cp3')[fault]();
      const explained = lab.cli(['explain', 'cp2', '-o', 'json'], { kubeconfig: lab.kubeconfigFor(user) });
      expect(await checkStop(user, 1)).toMatchObject({ safe: false, code: 'QuorumAtRisk' });
      expect(jsonOf(await explained, 1).stop).toMatchObject({ safe: false, code: 'QuorumAtRisk' });
    },
  );
});

test('a guard that was just killed vouches for nothing, though its Lease and report look current', async () => {
  const user = await userWho('patch', ['patch']);
  await guard.kill();
  expect((await checkStop(user, 3)).error.code).toBe('ReportStale');
});
