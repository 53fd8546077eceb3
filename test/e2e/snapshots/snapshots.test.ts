import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expectExit, jsonOf, startCli } from '../support/operator.js';
import { deleteNode, QUICK } from '../support/steps.js';
import { ControlPlane } from '../support/control-plane.js';
import { callLeader } from '../support/damage.js';
import { EtcdCluster, type Guard, type Lab, nodePath, QUORUMS, REMOVALS, succeed, until } from '../../lab/index.js';

let plane: ControlPlane;
let lab: Lab;
let guard: Guard;
let dir: string;

beforeAll(async () => void ({ lab, guard } = plane = await ControlPlane.start()));
beforeEach(() => mkdirSync((dir = join(lab.site.dir, `snapshots-${randomBytes(3).toString('hex')}`))));
afterAll(() => lab?.stop());

const put = (etcd: EtcdCluster, key: string, value: string) =>
  callLeader(etcd, 'kv/put', { key: btoa(key), value: btoa(value) });

/** What etcd's own tools make of the file: a new cluster, which is asked for one key. */
async function restoredValue(file: string, key: string, password?: string): Promise<string> {
  const etcd = await EtcdCluster.start({ members: ['restored'], tls: false }, lab.site);
  const member = etcd.member('restored');
  try {
    await member.wipe();
    const identity = [`--name=${member.name}`, `--initial-cluster=${member.name}=${member.peerUrl}`];
    const flags = [`--data-dir=${member.dataDir}`, `--initial-advertise-peer-urls=${member.peerUrl}`, ...identity];
    await succeed(etcd.etcdctl(['snapshot', 'restore', file, ...flags], { through: [member] }), 'the restore');
    etcd.gateway.password = password;
    await member.start();
    return (await succeed(etcd.etcdctl(['get', key, '--print-value-only']), 'etcdctl get')).trim();
  } finally {
    await etcd.stop();
  }
}

/** Without the folder of receipts. */
const filesIn = (folder: string) =>
  readdirSync(folder)
    .filter((name) => name !== '.etcd-guard')
    .sort();

const withSettings = (settings: object) => plane.restartGuard({ settings: { timing: QUICK, ...settings } });

async function restoreChart(): Promise<void> {
  if (!/maxSnapshotAge/.test(guard.manifests)) return;
  guard.options = { settings: { timing: QUICK } };
  await guard.applyChart();
}

async function untilRemoval(memberId: string, code: string): Promise<any> {
  return until(async () => {
    const record = (await guard.removals()).find(({ spec }) => spec.memberId === memberId);
    expect(record.status).toMatchObject({ code });
    return record;
  }, `the removal to be ${code}`);
}

describe('snapshot save', () => {
  let etcd: EtcdCluster;
  const save = (file: string): string[] => ['snapshot', 'save', file, ...etcd.clientFlags()];

  beforeAll(async () => {
    etcd = await EtcdCluster.start({ members: [{ name: 'alone', relayed: true }] }, lab.site);
    for (let index = 0; index < 30; index++) await put(etcd, `bulk-${index}`, 'x'.repeat(1_000_000));
    await put(etcd, 'canary', 'sings');
  });
  afterEach(async () => {
    etcd.member('alone').setLatency(0);
    await etcd.heal();
  });
  afterAll(() => etcd?.stop());

  test("writes a private file with progress, and etcd's own tools restore it", async () => {
    const file = join(dir, 'my etcd.db');
    expect(expectExit(await lab.cli(save(file)), 0).stderr).toMatch(/^50% of .* MiB$[^]*^100% of/m);
    expect([readdirSync(dir), statSync(file).mode & 0o777]).toEqual([['my etcd.db'], 0o600]);
    expect(await restoredValue(file, 'canary')).toBe('sings');
  });

  test.each(['the member dies', 'SIGINT', 'SIGHUP'] as const)(
    'leaves the old file and no other after this happens halfway: %s',
    async (fault) => {
      const file = join(dir, 'etcd.db');
      writeFileSync(file, 'the snapshot of yesterday');
      etcd.member('alone').setLatency(200);
      const command = startCli(lab, save(file));
      await command.untilPrinted(/^0% of/m);
      await (fault === 'the member dies' ? etcd.member('alone').kill() : command.signal(fault));
      expect(expectExit(await command.result, 1).stderr).toMatch(/SnapshotFailed: .* the stream was cut/);
      expect([readdirSync(dir), readFileSync(file, 'utf8')]).toEqual([['etcd.db'], 'the snapshot of yesterday']);
    },
  );

  test("a kill during a snapshot: the next one clears its partial file, but not a stalled writer's", async () => {
    etcd.member('alone').setLatency(200);
    const stalled = startCli(lab, save(join(dir, 'stalled.db')));
    await stalled.untilPrinted(/^0% of/m);
    stalled.signal('SIGSTOP');
    const stalledFiles = readdirSync(dir);
    const killed = startCli(lab, save(join(dir, 'killed.db')));
    await killed.untilPrinted(/^0% of/m);
    killed.signal('SIGKILL');
    await killed.result;
    expect(readdirSync(dir)).toHaveLength(2);

    etcd.member('alone').setLatency(0);
    expectExit(await lab.cli(save(join(dir, 'next.db'))), 0);
    expect(readdirSync(dir).sort()).toEqual([...stalledFiles, 'next.db']);
    stalled.signal('SIGCONT');
    expectExit(await stalled.result, 0);
    expect(readdirSync(dir).sort()).toEqual(['next.db', 'stalled.db']);
  });

  test('on a disk that is too small it says so, and leaves nothing', async () => {
    const line = `mount -t tmpfs -o size=8m tmpfs ${dir}; etcd-guard ${save(`${dir}/etcd.db`).join(' ')}; echo "$? [$(ls -A ${dir})]"`;
    const { stdout, stderr } = await lab.shell(`unshare --map-root-user --mount sh -c '${line}'`);
    expect([stdout, stderr]).toEqual(['1 []\n', expect.stringContaining('no space left on its disk')]);
  });

  test('needs a direct way to etcd, and a folder that exists', async () => {
    expect(expectExit(await lab.cli(['snapshot', 'save', join(dir, 'a.db')]), 3).stderr).toContain('direct way');
    expect(expectExit(await lab.cli(save(join(dir, 'missing/a.db'))), 2).stderr).toContain('there is no folder');
    const underFile = `${lab.site.write('notes.txt', '')}/more/a.db`;
    expect(expectExit(await lab.cli(save(underFile)), 2).stderr).toContain('there is no folder');
    expect(expectExit(await lab.cli(save(dir)), 2).stderr).toContain('name a plain file');
  });
});

describe('before a removal', () => {
  beforeEach(() => plane.reset());
  afterEach(restoreChart);

  test("a delete's snapshot is from before the removal, the record says where, and only the newest are kept", async () => {
    writeFileSync(join(dir, 'nightly.db'), "someone else's");
    await guard.reconfigure({
      settings: { timing: QUICK, snapshots: { dir, keep: 1 }, policy: { maxSnapshotAge: '1h' } },
    });
    await guard.untilHealthy();
    const records: any[] = [];
    for (const round of ['first', 'second']) {
      await put(lab.etcd, 'canary', round);
      const { id } = lab.member('cp3');
      await lab.nodes.cordon('cp3');
      expect((await lab.cli(['retire', 'cp3', '--dry-run'])).stdout).toContain(`Save a snapshot in ${dir}.`);
      expect(await deleteNode(lab, 'cp3')).toMatchObject({ ok: true });
      records.push(await untilRemoval(id, 'MemberRemoved'));
      await lab.replace({ name: 'cp3', member: { relayed: true } });
      await guard.untilHealthy();
    }
    const path = join(dir, `${records[1].metadata.name}.db`);
    expect(records[1].status).toMatchObject({
      message: expect.stringContaining(path),
      snapshot: { path, host: hostname(), bytes: statSync(path).size },
    });
    expect(filesIn(dir)).toEqual([`${records[1].metadata.name}.db`, 'nightly.db'].sort());
    expect(readFileSync(path).includes(`{"id":${BigInt(`0x${records[1].spec.memberId}`)},`)).toBe(true);
    expect(await restoredValue(path, 'canary')).toBe('second');
  });

  test("removals named like the operator's files leave those untouched, and keep holds once the records are deleted", async () => {
    const theirs = ['cp3.db', 'nightly.db'];
    for (const name of theirs) writeFileSync(join(dir, name), `the operator's ${name}`);
    await withSettings({ snapshots: { dir, keep: 1 } });
    for (const name of ['cp3', 'nightly']) {
      if (name === 'nightly') await lab.replace({ name: 'cp3', member: { relayed: true } });
      await guard.untilHealthy();
      const { id } = lab.member('cp3');
      await plane.requestRemoval(name, { memberId: id, allowHealthy: true });
      expect((await untilRemoval(id, 'MemberRemoved')).status.snapshot.path).toBe(join(dir, `${name}_2.db`));
      await lab.api.delete(`${REMOVALS}/${name}`);
    }
    expect(filesIn(dir)).toEqual([...theirs, 'nightly_2.db']);
    for (const name of theirs) expect(readFileSync(join(dir, name), 'utf8')).toBe(`the operator's ${name}`);
  });

  test('a snapshot that fails blocks a live member with the cause, and the removal goes on once it works', async () => {
    const blocked = join(dir, 'not-a-folder');
    writeFileSync(blocked, '');
    await withSettings({ snapshots: { dir: blocked } });
    const { id } = lab.member('cp3');
    await plane.requestRemoval('by-hand', { memberId: id, allowHealthy: true });
    expect((await untilRemoval(id, 'SnapshotFailed')).status).toMatchObject({
      phase: 'Blocked',
      message: expect.stringContaining(blocked),
    });
    expect(await lab.etcd.ids()).toContain(id);
    rmSync(blocked);
    await untilRemoval(id, 'MemberRemoved');
    expect(filesIn(blocked)).toEqual(['by-hand.db']);
  });

  test('a snapshot that fails does not hold up a dead member', async () => {
    writeFileSync(join(dir, 'file'), '');
    await withSettings({ snapshots: { dir: join(dir, 'file') } });
    await lab.powerOff('cp3');
    await plane.requestRemoval('dead', { memberId: lab.member('cp3').id });
    expect((await untilRemoval(lab.member('cp3').id, 'MemberRemoved')).status.snapshot).toBeUndefined();
    expect(await lab.etcd.ids()).toEqual(plane.idsOf('cp1', 'cp2'));
  });

  test('a replica on the host that leaves does not keep the snapshot', async () => {
    await plane.restartGuard({ settings: { timing: QUICK, snapshots: { dir } }, args: ['--node-name=cp3'] });
    const { id } = lab.member('cp3');
    await plane.requestRemoval('own-host', { memberId: id, allowHealthy: true });
    expect((await untilRemoval(id, 'SnapshotFailed')).status.message).toContain('cp3, which is leaving');
    expect([readdirSync(dir), await lab.etcd.ids()]).toEqual([[], plane.idsOf('cp1', 'cp2', 'cp3')]);
  });

  test('with the guard stopped, remove-member takes the snapshot itself', async () => {
    await guard.stop();
    const config = lab.site.write('snapshots.yaml', JSON.stringify({ snapshots: { dir } }));
    const args = ['remove-member', 'cp3', '--healthy', '--yes', '--config', config];
    const { stdout } = expectExit(await lab.cli(args, { etcd: true }), 0);
    const [file] = filesIn(dir);
    expect(stdout).toContain(`1. Save a snapshot in ${dir}.`);
    expect(stdout).toContain(`The snapshot from before is ${hostname()}:${join(dir, file!)}`);
  });
});

describe('maxSnapshotAge', () => {
  const CRON_JOBS = '/apis/batch/v1/namespaces/default/cronjobs';
  const dryRun = () => lab.api.request('DELETE', `${nodePath('cp3')}?dryRun=All`);
  const succeededAgo = (minutes: number) =>
    lab.api.patch(`${CRON_JOBS}/backup/status`, {
      status: { lastSuccessfulTime: new Date(Date.now() - minutes * 60_000).toISOString().replace(/\.\d+/, '') },
    });

  beforeAll(async () => {
    const spec = { restartPolicy: 'Never', containers: [{ name: 'backup', image: 'backup' }] };
    const jobTemplate = { spec: { template: { spec } } };
    await lab.api.create(CRON_JOBS, { metadata: { name: 'backup' }, spec: { schedule: '@daily', jobTemplate } });
  });
  beforeEach(async () => {
    await plane.reset();
    await lab.api.patch(`${QUORUMS}/control-plane/status`, { status: { savedSnapshot: null } });
    await succeededAgo(120);
    await guard.reconfigure({
      settings: { timing: QUICK, policy: { maxSnapshotAge: '1h', backupCronJob: 'default/backup' } },
    });
    await guard.untilHealthy();
    await lab.nodes.cordon('cp3');
  });
  afterEach(restoreChart);

  test("a live member stays until the CronJob's last success is recent, on every route", async () => {
    expect((await dryRun()).message).toMatch(/SnapshotTooOld.*the CronJob default\/backup/);
    const check = jsonOf(await lab.cli(['check', 'delete', 'cp3', '-o', 'json']), 1);
    expect(check).toMatchObject({ code: 'SnapshotTooOld', policy: 'maxSnapshotAge' });
    expect(expectExit(await lab.cli(['retire', 'cp3', '--yes']), 1).stderr).toContain('SnapshotTooOld');
    const { id } = lab.member('cp3');
    await plane.requestRemoval('by-hand', { memberId: id, allowHealthy: true });
    await untilRemoval(id, 'SnapshotTooOld');
    await succeededAgo(5);
    await untilRemoval(id, 'MemberRemoved');
  });

  test("snapshot save counts too, and retire's plan names it", async () => {
    const file = join(dir, 'by-hand.db');
    expect(expectExit(await lab.cli(['snapshot', 'save', file], { etcd: true }), 0).stderr).not.toContain('warning');
    expect([existsSync(file), (await dryRun()).ok]).toEqual([true, true]);
    expect(expectExit(await lab.cli(['retire', 'cp3', '--dry-run']), 0).stdout).toMatch(/is \d+s old \(.*by-hand.db\)/);
  });
});
