import {
  startLab,
  until,
  type ApiReply,
  type Guard,
  type Lab,
  runGuardWith,
  type GuardOptions,
} from '../../lab/index.js';
import { Bitnami, type BitnamiOptions } from '../../lab/stand-ins/index.js';
import { BRISK, expectDone, expectRefused } from '../support/expectations.js';

// Each release has a namespace and two workers of its own, and the worker `<namespace>-a` holds etcd-0 and etcd-1.
// A drain cannot be undone, so each release is drained by one test alone.
let lab: Lab;
let guard: Guard;
let plain: Bitnami;
let shop: Bitnami;
let vault: Bitnami;
let options: GuardOptions;
let secrets: any[];

const secretsIn = (namespace: string): string => `/api/v1/namespaces/${namespace}/secrets`;

async function install(namespace: string, release: BitnamiOptions): Promise<Bitnami> {
  const [a, b] = [`${namespace}-a`, `${namespace}-b`];
  for (const name of [a, b]) await lab.nodes.create({ name });
  return Bitnami.install(lab, { namespace, placement: [a, a, b], ...release });
}

beforeAll(async () => {
  lab = await startLab({ machines: ['cp1'] });
  [plain, shop, vault] = await Promise.all([
    install('plain', { password: false, preStop: true, losesConfirmation: true }),
    install('shop', { preStop: true, losesConfirmation: true }),
    install('vault', { tls: true }),
  ]);
  secrets = [...(await lab.api.list(secretsIn('shop'))), ...(await lab.api.list(secretsIn('vault')))];
  const statefulSets = [plain.settings, shop.settings, vault.settings, { namespace: 'shop', name: 'ghost' }];
  options = { settings: { statefulSets, timing: { ...BRISK, probeInterval: '1s' } } };
  guard = await lab.installGuard(options);
});
beforeEach(async () => {
  await restoreSecrets();
  await runGuardWith(guard, options);
  await guard.untilHealthy(3, vault.quorum);
});
afterAll(() => lab?.stop());

async function restoreSecrets(): Promise<void> {
  for (const { metadata, data } of secrets) {
    const path = secretsIn(metadata.namespace);
    const patched = await lab.api.request('PATCH', `${path}/${metadata.name}`, { data });
    if (!patched.ok) await lab.api.create(path, { metadata: { name: metadata.name }, data });
  }
}

function evict(release: Bitnami, name: string, deleteOptions?: object): Promise<ApiReply> {
  const apiVersion = lab.kubernetesVersion.startsWith('1.20.') ? 'policy/v1beta1' : 'policy/v1';
  const eviction = { apiVersion, kind: 'Eviction', metadata: { name }, deleteOptions };
  return lab.api.request('POST', `${release.podsPath}/${name}/eviction`, eviction);
}

const refusedEvictions = ({ spec }: Bitnami): unknown[] =>
  lab
    .audit()
    .filter(({ objectRef, responseStatus }) => objectRef?.namespace === spec.namespace && responseStatus?.code === 429);

test('without the guard, one drain costs two of three members, and the guard then reports them over plain HTTP', async () => {
  await guard.stop();
  expectDone(await lab.kubectl(['drain', 'plain-a']));
  for (const pod of ['etcd-0', 'etcd-1']) expect(await plain.untilCrashLooping(pod)).toContain('member not found');
  expect(await plain.etcd.names()).toEqual(['etcd-2']);

  await guard.start();
  for (const subject of ['etcd-0', 'etcd-1'])
    await guard.untilFinding('MemberMissing', { subject, quorum: plain.quorum });
  await plain.stop();
});

describe('with the guard', () => {
  test('it may read the Secrets that were named, and no other', async () => {
    const [kubeconfig] = guard.kubeconfigs;
    const mayGet = async (secret: string): Promise<string> =>
      (await lab.kubectl(['auth', 'can-i', 'get', secret, '--namespace=vault'], { kubeconfig })).stdout.trim();
    expect(await Promise.all(['secret/etcd-tls', 'secret/other', 'secrets'].map(mayGet))).toEqual(['yes', 'no', 'no']);
  });

  test('a drain reserves nothing as a dry run, then moves two Pods one at a time, and a writer never finds quorum lost', async () => {
    const verdicts = (): number => guard.logs().filter(({ code }) => code === 'MemberWillStop').length;
    const earlier = verdicts();
    const { stdout, exitCode } = await lab.kubectl(['drain', 'vault-a', '--dry-run=server']);
    expect({ exitCode, evictions: stdout.match(/evicting pod/g)?.length }).toEqual({ exitCode: 0, evictions: 2 });
    await until(() => verdicts() >= earlier + 2, 'both verdicts');
    expect((await guard.quorum(vault.quorum)).status.reservations ?? []).toEqual([]);

    const refusedEarlier = refusedEvictions(vault).length;
    const writer = vault.etcd.startWriter();
    vault.holdsStarts = true;
    const drain = lab.kubectl(['drain', 'vault-a']);
    await until(
      () => vault.stops.length > 0 && refusedEvictions(vault).length > refusedEarlier,
      'one Pod to stop and one to wait',
    );
    const { writes } = writer.report;
    await until(() => writer.report.writes > writes + 10, 'writes while that Pod is down');
    vault.holdsStarts = false;

    expect(expectDone(await drain)).toMatch(/will retry after 5s.*(OperationInProgress|QuorumAtRisk)/);
    await vault.untilReady();
    expect(vault.stops.map(({ pod }) => pod).sort()).toEqual(['etcd-0', 'etcd-1']);
    expect(vault.stops.flatMap(({ alsoDown }) => alsoDown)).toEqual([]);
    expect((await writer.stop()).failures).toEqual([]);
    await guard.untilHealthy(3, vault.quorum);
  });

  test('a preStop hook costs one member only; the printed steps bring it back, and the drain resumes', async () => {
    await guard.untilFinding('PreStopRemovesMember', { quorum: shop.quorum });
    expect((await guard.quorum(shop.quorum)).status).toMatchObject({
      healthyVoters: 3,
      members: shop.podNames.map((host) => ({ host, id: shop.etcd.member(host).id })),
    });
    const drain = lab.kubectl(['drain', 'shop-a']);
    const { subject: broken, fix } = await guard.untilFinding('MemberMissing', { quorum: shop.quorum });
    const healthy = shop.podNames.filter((name) => name !== broken);
    expect(await shop.untilCrashLooping(broken)).toContain('member not found');
    expect(await shop.etcd.names()).toEqual(healthy);
    for (const name of healthy) {
      expect(await evict(shop, name)).toMatchObject({ status: 429, message: expect.stringContaining('QuorumAtRisk') });
    }
    expect(await evict(shop, broken, { dryRun: ['All'] })).toMatchObject({ status: 201 });

    for (const { command } of fix) if (command) expectDone(await lab.shell(command));
    expectDone(await drain);
    expect(shop.stops.filter(({ pod }) => pod !== broken)).toEqual([{ pod: healthy[0], alsoDown: [] }]);
    expect(await shop.etcd.names()).toEqual([broken, 'etcd-2']);
  });

  describe('a StatefulSet that cannot be read', () => {
    async function expectFindingAndWorkingGuard(quorum: string, message: RegExp): Promise<void> {
      await guard.untilFinding('EtcdUnreachable', { quorum, message });
      expect(await guard.replicas[0]!.ready()).toBe(true);
      expectRefused(await lab.kubectl(['delete', 'node', 'cp1']), 'LastMember');
    }

    test('does not exist', () => expectFindingAndWorkingGuard('shop.ghost', /StatefulSet shop\/ghost does not exist/));

    test('has a wrong password, which also stops evictions and is never logged', async () => {
      await lab.api.patch(`${secretsIn('vault')}/etcd`, { stringData: { 'etcd-root-password': 'not-the-one' } });
      await expectFindingAndWorkingGuard(vault.quorum, /password/);
      const refusal = { status: 429, message: expect.stringContaining('EtcdUnreachable') };
      expect(await evict(vault, 'etcd-0')).toMatchObject(refusal);
      expect(guard.replicas[0]!.daemon?.output()).not.toMatch(/not-the-one|open-sesame/);
    });

    test('has lost a Secret, and is read again with no restart once that is back', async () => {
      await lab.api.delete(`${secretsIn('shop')}/etcd`);
      await lab.api.delete(`${secretsIn('vault')}/etcd-tls`);
      await expectFindingAndWorkingGuard(shop.quorum, /Secret shop\/etcd does not exist/);
      await expectFindingAndWorkingGuard(vault.quorum, /Secret vault\/etcd-tls does not exist/);

      await restoreSecrets();
      await guard.untilHealthy(3, vault.quorum);
      expect(await evict(vault, 'etcd-0', { dryRun: ['All'] })).toMatchObject({ status: 201 });
    });
  });

  test('with the guard dead, evictions pass, and those of other Pods never even try it', async () => {
    await guard.kill();
    const spec = { containers: [{ name: 'app', image: 'app' }] };
    await lab.api.create(vault.podsPath, { metadata: { name: 'etcd-backup' }, spec });
    const triedTheGuard = async (name: string): Promise<boolean> => {
      const reply = await evict(vault, name, { dryRun: ['All'] });
      expect(reply.status).toBe(201);
      const event = await until(
        () => lab.audit().find(({ auditID }) => auditID === reply.headers['audit-id']),
        'its audit event',
      );
      return Object.keys(event.annotations ?? {}).some((key) => key.startsWith('failed-open.'));
    };
    expect(await triedTheGuard('etcd-0')).toBe(true);
    expect(await triedTheGuard('etcd-backup')).toBe(false);
  });
});
