import { expectDone, expectRefused, untilRemoval } from '../support/expectations.js';
import { type Guard, type Lab, MASTER, nodePath, REMOVALS, restoreGuarded, startLab, until } from '../../lab/index.js';
import { Bitnami } from '../../lab/stand-ins/index.js';
import { INTERN, json, NO_INTERNS, OVERRIDE, refusalOfCordon, TIMING } from '../support/policy.js';

const WORKERS = ['w1', 'w2', 'w3'];
const DENIAL = 'PolicyDenied: the rule no-interns says: ask the platform team.';

let lab: Lab;
let guard: Guard;
let db: Bitnami;
let intern: { kubeconfig: string };

async function under(policy: object, mode = 'enforce'): Promise<void> {
  await restoreGuarded(
    guard,
    { settings: { mode, timing: TIMING, policy, statefulSets: [db.settings] } },
    { workers: WORKERS },
  );
  await guard.untilHealthy(3, db.quorum);
}

async function removalOf(name: string, spec: object = {}): Promise<object> {
  const { clusterId } = (await guard.quorum()).status;
  const target = { clusterId, memberId: lab.member(name).id, allowHealthy: true, requestedBy: 'somebody-else' };
  return {
    apiVersion: 'etcdguard.dev/v1alpha1',
    kind: 'EtcdMemberRemoval',
    metadata: { name },
    spec: { ...target, ...spec },
  };
}

beforeAll(async () => {
  lab = await startLab({ workers: WORKERS });
  db = await Bitnami.install(lab, { password: false, placement: WORKERS });
  guard = await lab.installGuard({ start: false });
  intern = { kubeconfig: lab.kubeconfigFor(INTERN) };
});
afterAll(() => lab?.stop());

test('a rule holds on every route, for the user whom the API server authenticated', async () => {
  await under({ rules: [NO_INTERNS] });
  const api = lab.apiAs(INTERN);
  await lab.nodes.label('cp2', { [MASTER]: '' });
  for (const name of ['cp2', 'w1']) expect(await refusalOfCordon(lab, name, intern)).toBe(DENIAL);
  expectRefused(await lab.kubectl(['label', 'node', 'cp2', `${MASTER}-`], intern), 'PolicyDenied');
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'etcd-0' } };
  expect(await api.request('POST', `${db.podsPath}/etcd-0/eviction`, eviction)).toMatchObject({
    status: 429,
    message: expect.stringContaining(DENIAL),
  });
  for (const command of ['lock cp2', 'retire cp2 --yes', 'remove-member cp2 --healthy --yes'])
    expect(await lab.cli(command.split(' '), intern)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(DENIAL),
    });
  await until(
    async () => (await api.request('POST', `${REMOVALS}?dryRun=All`, await removalOf('cp2'))).message.includes(DENIAL),
    'a refusal',
  );
  expect((await lab.nodes.find('cp2')).spec.unschedulable).toBeUndefined();
  await lab.nodes.cordon('cp2');
  expectRefused(await lab.kubectl(['delete', 'node', 'cp2'], intern), 'PolicyDenied');
  expectDone(await lab.kubectl(['label', 'node', 'cp2', 'team=a'], intern));
  expect(await lab.etcd.names()).toEqual(['cp1', 'cp2', 'cp3']);

  expectDone(await lab.cli(['remove-member', 'cp2', '--healthy', '--yes', '--reason', 'ticket 7']));
  expect(await guard.removals()).toMatchObject([{ spec: { reason: 'ticket 7' }, status: { phase: 'Succeeded' } }]);
});

test("check and explain give the webhook's answer, and a config file cannot switch the policy off", async () => {
  await under({ rules: [NO_INTERNS] });
  await lab.nodes.cordon('cp2');
  const denied = { code: 'PolicyDenied', policy: 'no-interns', safe: false };
  const config = ['--config', lab.site.write('empty.yaml', '{}')];
  expect(await json(lab, ['check', 'delete', 'cp2'], intern)).toMatchObject({ exitCode: 1, ...denied });
  expect(await json(lab, ['check', 'stop', 'w1', ...config], { ...intern, etcd: true })).toMatchObject({
    exitCode: 1,
    ...denied,
  });
  expect(await json(lab, ['explain', 'cp2'], intern)).toMatchObject({ exitCode: 1, delete: denied, stop: denied });
  expect(await json(lab, ['check', 'delete', 'cp2'], { etcd: true })).toMatchObject({ exitCode: 0, safe: true });
  const other = lab.site.write('other.yaml', 'policy: {minVoters: 5}');
  expect(await lab.cli(['check', 'delete', 'cp2', '--config', other])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining("the installed guard's policy applies"),
  });

  await lab.api.delete('/api/v1/namespaces/etcd-guard/configmaps/etcd-guard');
  const blind = await json(lab, ['check', 'stop', 'cp2'], intern);
  await guard.applyChart();
  expect(blind).toMatchObject({ exitCode: 3, stderr: expect.stringContaining('PolicyUnknown') });
});

test("with rules, a removal's spec cannot be changed, and none is taken while the guard is dead", async () => {
  await under({ rules: [NO_INTERNS] });
  const api = lab.apiAs(INTERN);
  await guard.stop();
  await until(
    async () =>
      (await lab.api.request('POST', `${REMOVALS}?dryRun=All`, await removalOf('cp3'))).message.includes(
        'failed calling',
      ),
    'a failure',
  );
  await api.create(REMOVALS, await removalOf('cp2', { intent: 'NodeDeleted' }));
  expect(await lab.cli(['remove-member', 'cp3', '--healthy', '--yes'], { etcd: true })).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining('GuardNotRunning'),
  });
  const change = () => api.request('PATCH', `${REMOVALS}/cp2`, { spec: { intent: 'Requested' } });
  expect((await change()).ok).toBe(false);
  await guard.start();
  expect((await change()).message).toContain('cannot be changed');
  expect(await untilRemoval(guard, lab.member('cp2').id, 'NoIntent')).toBe('Cancelled');
});

test('minVoters holds a hand-written removal until the replacement has joined', async () => {
  await under({ minVoters: 3 });
  const { id } = lab.member('cp3');
  await lab.api.create(REMOVALS, await removalOf('cp3'));
  expect(await untilRemoval(guard, id, 'BelowMinimumVoters')).toBe('Blocked');
  await lab.addMachine('cp4');
  expect(await untilRemoval(guard, id, 'MemberRemoved')).toBe('Succeeded');
});

test('a member that keeps coming back does not count with minHealthyFor', async () => {
  await under({ minHealthyFor: '1h' });
  const healthySince = async (): Promise<string> => (await guard.quorum()).status.members[2].healthySince;
  const before = await healthySince();
  await lab.member('cp3').kill();
  await guard.untilFinding('MemberUnhealthy');
  await lab.member('cp3').start();
  await until(async () => (await healthySince()) > before, 'its time to start again');
  for (const etcd of [false, true])
    expect(await json(lab, ['check', 'stop', 'cp2', '--wait', '1s'], { etcd })).toMatchObject({
      exitCode: 1,
      code: 'MemberRecovering',
      policy: 'minHealthyFor',
    });
});

test('in warn mode policy warns, and the override skips it', async () => {
  await under({ rules: [NO_INTERNS] }, 'warn');
  expect(expectDone(await lab.kubectl(['cordon', 'cp2'], intern))).toContain(DENIAL);
  await under({ rules: [NO_INTERNS] });
  await lab.nodes.annotate('cp2', { [OVERRIDE]: 'incident 7' });
  expect(await lab.apiAs(INTERN).request('PATCH', nodePath('cp2'), { spec: { unschedulable: true } })).toMatchObject({
    ok: true,
  });
});

test('a rule that does not compile stops serve, with its name', async () => {
  const config = lab.site.write(
    'bad.yaml',
    JSON.stringify({ policy: { rules: [{ name: 'typo', expression: 'usr.username == ""' }] } }),
  );
  expect(await lab.cli(['serve', '--config', config, '--listen', `${lab.site.nextAddress()}:8443`])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/the rule typo: .*column 1/),
  });
});
