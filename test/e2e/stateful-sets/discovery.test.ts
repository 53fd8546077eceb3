import { once } from 'node:events';
import { createServer as createHttp2Server } from 'node:http2';
import { createServer } from 'node:net';
import { type ApiReply, type Guard, type Lab, startLab, until } from '../../lab/index.js';
import { podManifest, podStatus, statefulSetManifest } from '../../lab/stand-ins/bitnami-manifests.js';
import { Bitnami, type BitnamiOptions } from '../../lab/stand-ins/index.js';
import { expectDone } from '../support/expectations.js';
import { expectExit, jsonOf, TIMING } from '../support/operator.js';
import { OVERRIDE } from '../support/steps.js';

// The guard has its defaults, and is told of no StatefulSet.
let lab: Lab;
let guard: Guard;
let db: Bitnami | undefined;

beforeAll(async () => {
  lab = await startLab({ machines: ['cp1'], workers: ['w1', 'w2', 'w3'] });
  guard = await lab.installGuard({ settings: { timing: { ...TIMING, probeInterval: '500ms' } } });
});
afterEach(async () => {
  await db?.stop();
  if (db) await lab.api.request('DELETE', db.setPath);
  db = undefined;
});
afterAll(() => lab?.stop());

async function install(namespace: string, options: BitnamiOptions = {}): Promise<Bitnami> {
  return (db = await Bitnami.install(lab, { namespace, name: 'db', placement: ['w1', 'w2', 'w3'], ...options }));
}

function evict(podsPath: string, name: string, query = ''): Promise<ApiReply> {
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
  return lab.api.request('POST', `${podsPath}/${name}/eviction${query}`, eviction);
}

const untilForgotten = (quorum: string) =>
  until(async () => !(await guard.quorum(quorum)), `${quorum} to be forgotten`);
const refusal = (code: string) => ({ ok: false, message: expect.stringContaining(code) });

test('one with a password is found and guarded with no login; with a member down, nothing ends its quorum', async () => {
  const set = await install('found');
  await guard.untilHealthy(3, set.quorum);
  set.holdsStarts = true;
  await set.etcd.member('db-0').kill();
  await guard.untilFinding('MemberUnhealthy', { quorum: set.quorum });

  expect(await evict(set.podsPath, 'db-2')).toMatchObject({ status: 429 });
  expect(await lab.api.request('DELETE', `${set.podsPath}/db-2`)).toMatchObject(refusal('QuorumAtRisk'));
  expect(await lab.api.request('PATCH', `${set.setPath}/scale`, { spec: { replicas: 2 } })).toMatchObject(
    refusal('QuorumAtRisk'),
  );
  expect(await lab.api.request('DELETE', `${set.claimsPath}/data-db-1`)).toMatchObject(refusal('MemberIsLive'));

  // Before the rollout, whose deletes would pass while the only replica is down.
  await guard.restart();
  const rollout = expectExit(await lab.kubectl(['rollout', 'restart', 'statefulset/db', '--namespace=found']), 0);
  expect(rollout.stderr).toContain('the rollout will wait');
  expect(await lab.api.request('DELETE', `${set.podsPath}/db-1`)).toMatchObject(refusal('QuorumAtRisk'));
  expect(set.stops).toEqual([]);
  set.holdsStarts = false;
  await until(() => set.stops.length === 3, 'the rollout to reach every Pod');
  expect(set.stops.flatMap(({ alsoDown }) => alsoDown)).toEqual([]);
  await guard.untilHealthy(3, set.quorum);

  await lab.api.delete(set.setPath);
  await untilForgotten(set.quorum);
  expect(await lab.api.request('DELETE', `${set.claimsPath}/data-db-1`)).toMatchObject({ ok: true, warnings: [] });
  expect(await guard.replicas[0].metrics()).not.toContain(set.quorum);
});

test("of a scale-down, an eviction and a delete at once, one passes; a claim's override works, and its loss is reported", async () => {
  const set = await install('race', { password: false });
  await guard.untilHealthy(3, set.quorum);
  await lab.api.patch(`${set.claimsPath}/data-db-1`, { metadata: { annotations: { [OVERRIDE]: 'a new disk' } } });
  expect(await lab.api.request('DELETE', `${set.claimsPath}/data-db-1`)).toMatchObject({ ok: true });
  await guard.untilFinding('ClaimTerminating', { quorum: set.quorum, subject: 'db-1' });

  set.holdsStarts = true;
  const replies = await Promise.all([
    lab.api.request('PATCH', `${set.setPath}/scale`, { spec: { replicas: 2 } }),
    evict(set.podsPath, 'db-0'),
    lab.api.request('DELETE', `${set.podsPath}/db-1`),
  ]);
  expect(replies.filter(({ ok }) => ok)).toHaveLength(1);

  await lab.api.delete('/api/v1/namespaces/race');
  for (const name of ['db-0', 'db-1'])
    expect((await lab.api.request('DELETE', `${set.podsPath}/${name}`)).message).not.toContain('denied');
});

test("one that needs a client certificate holds up nothing, until its owner has run doctor's commands; then they opt out", async () => {
  const set = await install('vault', { tls: true });
  await guard.untilFinding('NotGuarded', { quorum: set.quorum, message: /certificate/ });
  expect(await evict(set.podsPath, 'db-0', '?dryRun=All')).toMatchObject({
    status: 201,
    warnings: expect.arrayContaining([expect.stringContaining('NotGuarded')]),
  });
  const mayRead = () =>
    lab.kubectl(['auth', 'can-i', 'get', 'secret/db-tls', '--namespace=vault'], { kubeconfig: guard.kubeconfigs[0] });
  expect((await mayRead()).stdout).toBe('no\n');

  const owner = { name: 'owner', groups: [] };
  expectDone(
    await lab.kubectl([
      'create',
      'rolebinding',
      'owner',
      '--clusterrole=cluster-admin',
      '--user=owner',
      '--namespace=vault',
    ]),
  );
  const { fix } = jsonOf(await lab.cli(['doctor', '-o', 'json']), 0).checks.find(({ code }) => code === 'NotGuarded');
  const [optOut, ...grants] = fix.map(({ command }) => command).toReversed();
  for (const command of grants.toReversed())
    expectDone(await lab.shell(command, { kubeconfig: lab.kubeconfigFor(owner) }));
  await guard.untilHealthy(3, set.quorum);

  await lab.api.delete('/api/v1/namespaces/vault/secrets/db-tls');
  await guard.untilFinding('EtcdUnreachable', { quorum: set.quorum });
  await guard.restart();
  expect(await evict(set.podsPath, 'db-0')).toMatchObject({
    status: 429,
    message: expect.stringContaining('EtcdUnreachable'),
  });

  expectDone(await lab.shell(optOut, { kubeconfig: lab.kubeconfigFor(owner) }));
  await untilForgotten(set.quorum);
  expect(await evict(set.podsPath, 'db-0', '?dryRun=All')).toMatchObject({ status: 201, warnings: [] });
});

test('an address that a member advertises is never dialled, and an endless answer is cut off', async () => {
  const [bait, endless] = [lab.site.nextAddress(), lab.site.nextAddress()];
  let dialled = 0;
  const trap = createServer((socket) => (dialled++, socket.destroy())).listen(2379, bait);
  const flood = createHttp2Server().on('session', (session) => session.on('error', () => undefined).unref());
  flood.on('stream', (stream) => {
    stream.on('error', () => undefined).respond({ ':status': 200 });
    const write = (): void => void (stream.destroyed || stream.write(Buffer.alloc(16_384), write));
    write();
  });
  await Promise.all([once(trap, 'listening'), once(flood.listen(2379, endless), 'listening')]);
  try {
    const set = await install('hostile', { password: false, member: { extraClientUrls: [`http://${bait}:2379`] } });
    const spec = { ...set.spec, name: 'loud', replicas: 1 };
    const loud = await lab.api.create('/apis/apps/v1/namespaces/hostile/statefulsets', statefulSetManifest(spec));
    await lab.api.create(set.podsPath, podManifest(loud, 'loud-0', 'w1', '1'));
    await lab.api.patch(`${set.podsPath}/loud-0/status`, { status: podStatus(endless, true, 0) });
    await guard.untilFinding('NotGuarded', { quorum: 'hostile.loud', message: /longer than 65536 bytes/ });

    await guard.untilHealthy(3, set.quorum);
    set.holdsStarts = true;
    await set.etcd.member('db-0').kill();
    await guard.untilFinding('MemberUnhealthy', { quorum: set.quorum, message: /unreachable/ });
    expect(dialled).toBe(0);
    await lab.api.delete('/apis/apps/v1/namespaces/hostile/statefulsets/loud');
  } finally {
    trap.close();
    flood.close();
  }
});
