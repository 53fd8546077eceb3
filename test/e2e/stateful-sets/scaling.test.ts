import { parse } from 'yaml';
import { parseSettings } from '../../../src/config/config-file.js';
import { expectExit, jsonOf } from '../support/operator.js';
import { QUICK } from '../support/steps.js';
import { callLeader } from '../support/damage.js';
import { type Guard, type Lab, startLab, succeed, until } from '../../lab/index.js';
import { statefulSetManifest } from '../../lab/stand-ins/bitnami-manifests.js';
import { Bitnami, type BitnamiOptions } from '../../lab/stand-ins/index.js';

let lab: Lab;
let guard: Guard;
let db: Bitnami;
let installed = 0;

beforeAll(async () => {
  lab = await startLab({ machines: ['cp1'], workers: ['w1', 'w2', 'w3'] });
  guard = await lab.installGuard({ start: false });
});
afterEach(() => db?.stop());
afterAll(() => lab?.stop());

/** A StatefulSet in a namespace of its own, which is the only one that is guarded. */
async function install(options: BitnamiOptions = {}, policy = {}): Promise<string> {
  const namespace = `shop-${++installed}`;
  db = await Bitnami.install(lab, { namespace, name: 'db', placement: ['w1', 'w2', 'w3'], ...options });
  await guard.reconfigure({
    settings: { discovery: { enabled: false }, statefulSets: [db.settings], policy, timing: QUICK },
  });
  await until(async () => (await guard.quorum(db.quorum)).status.healthyVoters === 3, 'three healthy voters');
  return namespace;
}

const write = () => until(() => callLeader(db.etcd, 'kv/put', { key: btoa('key'), value: btoa('value') }), 'a write');

async function follow(steps: { command?: string }[]): Promise<void> {
  for (const { command } of steps)
    if (command) await succeed(lab.shell(command.includes('remove-member') ? `${command} --yes` : command), command);
}

test('where it is not refused, scaling from three to one is warned of, and the advice afterwards scales back to three', async () => {
  const namespace = await install({ password: false }, { refuseUnsafeScale: false });
  const { stderr } = expectExit(await lab.kubectl(['scale', 'sts/db', '-n', namespace, '--replicas=1']), 0);
  expect(stderr).toMatch(/Warning: QuorumAtRisk: scaling .* to 1 replica stops db-2 and db-1/);
  const { fix } = await guard.untilFinding('QuorumLost', { quorum: db.quorum });
  expect(fix).toEqual([expect.objectContaining({ text: expect.stringContaining('scale back to 3') })]);
  const status = jsonOf(await lab.cli(['status', '-o', 'json']), 1);
  expect(status).toMatchObject({ state: 'NoFaultTolerance', worstState: 'QuorumLost' });
  await follow(fix);
  await guard.untilHealthy(3, db.quorum);
  await write();
});

test('each way of scaling down is refused, and the printed steps reach one replica', async () => {
  const namespace = await install();
  const scale = await lab.kubectl(['scale', 'sts/db', '-n', namespace, '--replicas=1']);
  const patch = await lab.api.request('PATCH', db.setPath, { spec: { replicas: 1 } });
  for (const text of [scale.stderr, patch.message]) expect(text).toContain('denied the request: QuorumAtRisk');
  const toNothing = await lab.kubectl(['scale', 'sts/db', '-n', namespace, '--replicas=0', '--dry-run=server']);
  expect(expectExit(toNothing, 0).stderr).toContain('Warning: ScaledToZero');
  expect(await lab.api.request('PATCH', db.setPath, { metadata: { labels: { a: 'b' } } })).toMatchObject({ ok: true });
  const claim = await lab.api.request('DELETE', `${db.claimsPath}/data-db-1`);
  expect(claim).toMatchObject({ status: 403, message: expect.stringContaining('MemberIsLive') });

  const printed = [...scale.stderr.matchAll(/: {2}((?:etcd-guard|kubectl scale) .*)$/gm)];
  await follow(printed.map(([, command]) => ({ command })));
  expect([await db.etcd.names(), (await lab.api.get(db.setPath)).spec.replicas]).toEqual([['db-0'], 1]);
  await write();
  expect(await lab.api.request('DELETE', `${db.claimsPath}/data-db-1`)).toMatchObject({ ok: true, warnings: [] });
});

test('a Pod whose volume is lost stays Pending, and the steps bring it back', async () => {
  await install();
  db.lostClaims.add((await lab.api.get(`${db.claimsPath}/data-db-2`)).metadata.uid);
  await db.etcd.moveLeader('db-0');
  await until(() => lab.api.delete(`${db.podsPath}/db-2`), 'the other Pods to be Ready');
  const { fix } = await until(async () => {
    const finding = await guard.untilFinding('MemberUnhealthy', { quorum: db.quorum });
    return JSON.stringify(finding).includes('lost for good') && finding;
  }, 'a way out');
  expect((await db.pod('db-2')).status.phase).toBe('Pending');
  expect(fix[0]!.text).toMatch(/^Wait/);
  await follow(fix);
  await db.untilReady();
  await guard.untilHealthy(3, db.quorum);
  expect(await db.etcd.names()).toEqual(['db-0', 'db-1', 'db-2']);
});

test("with refuseEvictionWithPreStop a drain waits, and without refuseUnsafeScale a claim's delete is only warned of", async () => {
  await install({ preStop: true }, { refuseEvictionWithPreStop: true, refuseUnsafeScale: false });
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'db-1' } };
  expect(await lab.api.request('POST', `${db.podsPath}/db-1/eviction`, eviction)).toMatchObject({
    status: 429,
    message: expect.stringContaining('PreStopRemovesMember'),
  });
  expect([db.stops, (await guard.quorum(db.quorum)).status.reservations]).toEqual([[], []]);
  expect(await lab.api.request('DELETE', `${db.claimsPath}/data-db-1?dryRun=All`)).toMatchObject({
    ok: true,
    warnings: expect.arrayContaining([expect.stringContaining('MemberIsLive: the claim data-db-1')]),
  });
});

test('snapshot save logs in to a StatefulSet, and doctor gives the values for one that is not guarded', async () => {
  const namespace = await install();
  const config = lab.site.write('values.yaml', JSON.stringify({ statefulSets: [db.settings] }));
  const save = ['snapshot', 'save', `${lab.site.dir}/db.db`, '--quorum', db.quorum, '--config', config];
  expect(expectExit(await lab.cli(save), 0).stdout).toContain('Saved and verified');

  const spec = { namespace, name: 'no', replicas: 3, password: 'secret', tls: false, preStop: false };
  await lab.api.create(`/apis/apps/v1/namespaces/${namespace}/statefulsets`, statefulSetManifest(spec));
  const { checks } = jsonOf(await lab.cli(['doctor', '-o', 'json']), 0);
  const { code, fix } = checks.find(({ check }) => check === 'workloads');
  const statefulSets = parse(`[${fix[0].text.split(':  ')[1]}]`, { version: '1.1' });
  expect(code).toBe('NotGuarded');
  expect(parseSettings({ statefulSets }, '').statefulSets.filter((set) => set.namespace === namespace)).toMatchObject([
    { name: 'no', auth: { secretName: 'no', passwordKey: 'etcd-root-password' } },
  ]);
});
