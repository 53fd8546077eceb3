import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expectExit, jsonOf } from '../support/operator.js';
import { callLeader, restore } from '../support/damage.js';
import { DEFAULT_PROGRAM, EtcdCluster, type EtcdMember, succeed, until } from '../../lab/index.js';

const KUBE_SYSTEM = '/registry/namespaces/kube-system';

let etcd: EtcdCluster;

beforeEach(async () => void (etcd = await EtcdCluster.start({ members: ['cp1', 'cp2', 'cp3'], tls: 'ecdsa' })));
afterEach(() => etcd?.stop());

/** With no kubeconfig, and on a host that has only what the test puts there. */
function run(args: string[], through: string[] = ['cp1', 'cp2', 'cp3']) {
  const root = join(etcd.site.dir, 'host');
  // On a busy machine, a command that has just started may miss an answer within the default second.
  const config = etcd.site.write('config.yaml', 'timing: { probeTimeout: 3s }');
  const flags = [...etcd.clientFlags(through), '--host-root', root, '--config', config];
  return etcd.site.run(DEFAULT_PROGRAM.node, [DEFAULT_PROGRAM.entryPoint, ...args, ...flags]);
}

/** kubeadm's files for this member. */
function becomeHostOf(member: EtcdMember, flags: string[] = []): void {
  const command = [
    'etcd',
    `--name=${member.name}`,
    '--data-dir=/srv/etcd data',
    `--initial-advertise-peer-urls=${member.peerUrl}`,
    ...flags,
  ];
  const manifest = { spec: { containers: [{ image: 'registry.k8s.io/etcd:3.6.4-0', command }] } };
  etcd.site.write('host/etc/kubernetes/manifests/etcd.yaml', JSON.stringify(manifest));
  mkdirSync(join(etcd.site.dir, 'host/srv'));
  symlinkSync(member.dataDir, join(etcd.site.dir, 'host/srv/etcd data'));
}

const put = (key: string) => until(() => callLeader(etcd, 'kv/put', { key: btoa(key), value: '' }), 'a write');

test('it refuses while quorum works, also with a member down', async () => {
  await etcd.member('cp3').kill();
  await put('elected');
  expect(expectExit(await run(['recover']), 1)).toMatchObject({
    stdout: '',
    stderr: expect.stringMatching(/^QuorumWorks/),
  });
});

test('a recovery that was left with etcd still forced is pointed out', async () => {
  becomeHostOf(etcd.member('cp1'), ['--force-new-cluster']);
  expect(expectExit(await run(['recover']), 1).stderr).toMatch(/^QuorumWorks[^]*etcd.yaml still forces a new cluster/);
});

test('with one of five answering, it names those that it could not compare', async () => {
  await etcd.stop();
  etcd = await EtcdCluster.start({ members: ['cp1', 'cp2', 'cp3', 'cp4', 'cp5'], tls: 'ecdsa' });
  await etcd.moveLeader('cp5');
  etcd.member('cp1').freeze();
  await put('missed');
  await etcd.member('cp2').healthy();
  await Promise.all(['cp3', 'cp4', 'cp5'].map((name) => etcd.member(name).kill()));
  const { raftIndex } = await etcd.gateway.call(etcd.member('cp2').directUrl, 'maintenance/status', {});
  expect(expectExit(await run(['recover'], ['cp3']), 3).stderr).toContain('NoSurvivor');

  const recovery = jsonOf(await run(['recover', '-o', 'json'], ['cp2']), 0);
  expect(recovery).toMatchObject({
    method: 'force',
    from: { name: 'cp2', id: etcd.member('cp2').id, raftIndex: Number(raftIndex) },
    notCompared: ['cp1', 'cp3', 'cp4', 'cp5'],
    losslessWay: expect.stringContaining('bring back 2 of these'),
  });
  expect(recovery.steps[0].text).toMatch(/^Make sure that etcd is stopped on cp1 .*cp5/);
});

test('a survivor that has restarted is known by its files, and the others by its peer port', async () => {
  const survivor = etcd.member('cp2');
  await put('data');
  await Promise.all(etcd.members.map((member) => member.kill()));
  becomeHostOf(survivor);
  await survivor.launch().until(() => /serving peer traffic/.test(survivor.daemon!.output()), 'its peer port');
  const recovery = jsonOf(await run(['recover', '-o', 'json'], ['cp2']), 0);
  expect(recovery).toMatchObject({ method: 'force', from: { name: 'cp2' } });
  expect(recovery.notCompared.sort()).toEqual(['cp1', 'cp2', 'cp3']);
  expect(JSON.stringify(recovery.steps)).toContain("cp -a '/srv/etcd data/member'");
});

test('a snapshot is verified before its restore is printed, and a rejected certificate is not lost quorum', async () => {
  const survivor = etcd.member('cp1');
  becomeHostOf(survivor);
  expectExit(await run(['snapshot', 'save', join(etcd.site.dir, 'host/shop.db')]), 0);
  await put(KUBE_SYSTEM);
  await until(
    async () => (await etcd.etcdctl(['get', KUBE_SYSTEM], { through: ['cp1'] })).stdout !== '',
    'cp1 to have it',
  );
  await Promise.all(['cp2', 'cp3'].map((name) => etcd.member(name).kill()));
  expect(expectExit(await run(['recover', '--snapshot', '/shop.db']), 2).stderr).toContain('has no kube-system');
  const file = join(etcd.site.dir, 'host/last.db');
  expect(expectExit(await run(['snapshot', 'save', file]), 0).stderr).toContain('may lack recent writes');
  const { stdout } = expectExit(await run(['recover', '--snapshot', '/last.db']), 0);
  expect(stdout).toContain(`src=/last.db`);
  expect(stdout).not.toContain("another cluster's");
  expect(stdout).toContain(`--initial-cluster cp1=${survivor.peerUrl}`);
  writeFileSync(`${file}.gz`, gzipSync(readFileSync(file)));
  writeFileSync(`${file}.zip`, Buffer.concat([Buffer.from('PK\x03\x04'), readFileSync(file)]));
  for (const [ending, said] of [
    ['gz', /is compressed, as a gzip file.*\n.*gzip -dc \/last.db.gz/],
    ['zip', /is compressed, as a zip file.*\n.*unzip -j -n \/last.db.zip/],
  ] as const)
    expect(expectExit(await run(['recover', '--snapshot', `/last.db.${ending}`]), 2).stderr).toMatch(said);
  writeFileSync(file, readFileSync(file).subarray(0, -512));
  expect(expectExit(await run(['recover', '--snapshot', '/last.db']), 2).stderr).toContain('cut short');

  const stranger = await EtcdCluster.start({ members: ['other'], tls: 'ecdsa' }, etcd.site);
  await succeed(stranger.etcdctl(['put', KUBE_SYSTEM, 'theirs']), 'etcdctl put');
  await succeed(stranger.etcdctl(['snapshot', 'save', join(etcd.site.dir, 'host/theirs.db')]), 'etcdctl snapshot save');
  expect(expectExit(await run(['recover', '--snapshot', '/theirs.db']), 0).stdout).toContain("another cluster's");
  const flags = ['recover', ...stranger.clientFlags([survivor])];
  const blind = await etcd.site.run(DEFAULT_PROGRAM.node, [DEFAULT_PROGRAM.entryPoint, ...flags]);
  expect(expectExit(blind, 3).stderr).toMatch(/EtcdUnreachable.*not trusted/);
});

test('hosts that each restored the snapshot by themselves are joined to the one that went furthest', async () => {
  const file = join(etcd.site.dir, 'before.db');
  await succeed(etcd.etcdctl(['snapshot', 'save', file], { through: ['cp1'] }), 'etcdctl snapshot save');
  for (const member of etcd.members) {
    const identity = [`--name=${member.name}`, `--initial-cluster=${member.name}=${member.peerUrl}`];
    await restore(etcd, member, file, [...identity, `--initial-advertise-peer-urls=${member.peerUrl}`]);
  }
  await Promise.all(etcd.members.map((member) => member.start()));
  await succeed(etcd.etcdctl(['put', 'only-here', 'yes'], { through: ['cp3'] }), 'etcdctl put');
  const recovery = jsonOf(await run(['recover', '-o', 'json']), 0);
  expect(recovery).toMatchObject({ state: 'EtcdClusterSplit', method: 'keep', from: { name: 'cp3' }, notCompared: [] });
  const touched = recovery.steps.filter(({ command }) => /mv |reset/.test(command ?? '')).map(({ host }) => host);
  expect([...new Set(touched)].sort()).toEqual(['cp1', 'cp2']);
  expect(jsonOf(await run(['recover', '-o', 'json', '--from', 'cp1']), 0).from.name).toBe('cp1');
});
