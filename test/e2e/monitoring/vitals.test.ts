import { randomBytes } from 'node:crypto';
import { dirname } from 'node:path';
import { expectExit, jsonOf } from '../support/operator.js';
import { alarmsOf, callLeader, fillQuota } from '../support/damage.js';
import { findProgram, type Guard, httpRequest, type Lab, nodePath, startLab, succeed, until } from '../../lab/index.js';

const QUOTA = 24 * 1024 ** 2;
let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab({ etcd: { flags: [`--quota-backend-bytes=${QUOTA}`] } });
  for (const [name, zone] of Object.entries({ cp1: 'a', cp2: 'a', cp3: 'b' }))
    await lab.api.patch(nodePath(name), { metadata: { labels: { 'topology.kubernetes.io/zone': zone } } });
  guard = await lab.installGuard({
    settings: { timing: { probeInterval: '300ms', probeTimeout: '3s', heartbeat: '10m' } },
  });
});
beforeEach(() => guard.untilHealthy());
afterAll(() => lab?.stop());

const put = (key: string, bytes = 8) =>
  callLeader(lab.etcd, 'kv/put', { key: btoa(key), value: randomBytes(bytes).toString('base64') });

/** Each command that `status` prints, in order, through a shell that has etcdctl. */
async function runPrinted(): Promise<string[]> {
  const { stdout } = expectExit(await lab.cli(['status'], { etcd: true }), 1);
  const commands = [...stdout.matchAll(/: {2}(etcdctl .*)$/gm)].map(([, command]) => command!);
  const env = { PATH: `${dirname(await findProgram('etcdctl'))}:${process.env.PATH}` };
  for (const command of commands) await succeed(lab.shell(command, { env }), command);
  return commands;
}

test("status, the report and the metrics have each member's vitals, and the zone that quorum rests on", async () => {
  const [{ Status: own }] = JSON.parse(
    await succeed(lab.etcd.etcdctl(['endpoint', 'status', '-w', 'json'], { through: ['cp2'] }), 'etcdctl'),
  );
  const direct = jsonOf(await lab.cli(['status', '-o', 'json'], { etcd: true }), 0);
  const throughGuard = jsonOf(await lab.cli(['status', '-o', 'json']), 0);
  for (const report of [direct, throughGuard, (await guard.quorum()).status]) {
    expect(report).toMatchObject({ survivesZoneLoss: false, criticalZones: ['a'] });
    expect(report.members[1]).toMatchObject({
      version: own.version,
      quotaBytes: QUOTA,
      zone: 'a',
      dbSizeInUseBytes: expect.any(Number),
      raftLag: expect.any(Number),
      latencyMs: expect.any(Number),
    });
  }
  expect(direct.members[1].raftIndex).toBeGreaterThanOrEqual(own.raftIndex);
  expect(direct.members[1].dbSizeBytes).toBeGreaterThanOrEqual(own.dbSize);
  expect((await lab.cli(['status'])).stdout).toMatch(/The loss of zone a ends quorum[^]*cp2 +3\.\d+\.\d+ .* of 24 MiB/);
  const metrics = await guard.replicas[0]!.metrics();
  const member = `quorum="control-plane",member="${lab.member('cp2').id}"`;
  expect(metrics).toContain(`etcd_guard_member_db_quota_bytes{${member}} ${QUOTA}`);
  expect(metrics).toContain(`etcd_guard_member_info{${member},version="${own.version}"} 1`);
  expect(metrics).toContain('etcd_guard_survives_zone_loss{quorum="control-plane"} 0');
});

test('vitals that move cause no write', async () => {
  const gauge = async (name: string): Promise<number> =>
    Number(new RegExp(`^etcd_guard_${name}{.*} (.*)$`, 'm').exec(await guard.replicas[0]!.metrics())![1]);
  const [before, size] = [(await guard.quorum()).metadata.resourceVersion, await gauge('member_db_size_in_use_bytes')];
  await put('growth', 500_000);
  await until(async () => (await gauge('member_db_size_in_use_bytes')) !== size, 'the guard to see the growth');
  const seenAt = await gauge('last_observation_timestamp_seconds');
  await until(async () => (await gauge('last_observation_timestamp_seconds')) > seenAt + 1, 'more reconciles');
  expect((await guard.quorum()).metadata.resourceVersion).toBe(before);
});

test('a database near its quota is a finding, which its commands end', async () => {
  const size = async (): Promise<number> => Number((await callLeader(lab.etcd, 'maintenance/status', {})).dbSize);
  await until(async () => (await put('near', 200_000)) && (await size()) > 0.82 * QUOTA, 'the database to grow');
  await guard.untilFinding('DatabaseNearQuota');
  await callLeader(lab.etcd, 'kv/compaction', { revision: (await put('near')).header.revision, physical: true });
  expect(await runPrinted()).not.toEqual([]);
  await guard.untilHealthy();
});

test('under NOSPACE the printed commands, run once in their order, bring writes back', async () => {
  await lab.etcd.moveLeader('cp2');
  await fillQuota(lab.etcd);
  await expect(put('after')).rejects.toThrow('database space exceeded');
  const commands = await runPrinted();
  expect(commands.map((line) => /compact|defrag|alarm disarm/.exec(line)![0])).toEqual([
    'compact',
    'defrag',
    'defrag',
    'defrag',
    'alarm disarm',
  ]);
  expect(commands[3]).toContain(lab.member('cp2').clientUrl);
  expect(await put('after')).toHaveProperty('header');
  expect(await alarmsOf(lab.etcd)).toEqual([]);
  await lab.createNamespace('written-afterwards');
});

test("a member's certificate with under 30 days left is in status, the report and the metrics", async () => {
  const { name, address } = lab.member('cp2');
  const notAfter = new Date(Math.floor(Date.now() / 1000 + 29 * 86_400) * 1000);
  const hosts = [address, '127.0.0.1'];
  lab.site.write(`etcd-${name}-${address}.crt`, lab.etcd.authority!.issue({ commonName: name, hosts, notAfter }).cert);
  await guard.stop();
  await guard.start();
  const certificates = ['server', 'peer'].map((kind) => ({ kind, holder: 'cp2', notAfter: notAfter.toISOString() }));
  await until(async () => {
    expect((await guard.quorum()).status.certificates).toEqual(expect.arrayContaining(certificates));
    return true;
  }, 'the report to have the certificates');
  for (const etcd of [true, false])
    expect(jsonOf(await lab.cli(['status', '-o', 'json'], { etcd }), 1).findings).toMatchObject([
      { code: 'EtcdCertificateExpiring', message: expect.stringContaining('the peer certificate of cp2') },
    ]);
  expect((await httpRequest(`${guard.replicas[0].metricsUrl}/metrics`)).text).toContain(
    `etcd_guard_etcd_certificate_expiry_timestamp_seconds{quorum="control-plane",kind="peer"} ${notAfter.getTime() / 1000}`,
  );
});
