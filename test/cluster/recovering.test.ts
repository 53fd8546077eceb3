import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../deploy/support/tools.js';
import { REMOVALS } from '../lab/index.js';
import { cluster } from './lab/cluster.js';
import { guarded, moveLease, untilGuarding } from './lab/guard.js';
import type { Host } from './lab/host.js';
import { IGNORED_PREFLIGHT } from './lab/kubeadm.js';

const [cp1, cp2, cp3] = cluster.hosts as [Host, Host, Host];
const WITH_SNAPSHOTS = '--set snapshots.dir=/var/lib/etcd-guard';

/** The page's own way to run the command from the guard's image. */
const FROM_IMAGE = /^image=[^`]*/m.exec(readFileSync(join(ROOT, 'docs/recovery.md'), 'utf8'))![0].trim();

const write = (name: string) => cluster.must(`kubectl create configmap ${name} --from-literal=written=yes`);
const configMaps = async (host: Host): Promise<string[]> =>
  (await cluster.api(host).list('/api/v1/namespaces/default/configmaps')).map(({ metadata }) => metadata.name);

/**
 * An operator who copies each printed command to the host that its step names. New machines replace the lost ones.
 * Each step that moves files is taken twice, as after an interruption, and the survivor reboots while etcd is forced.
 * Resolves with the join command.
 */
async function follow(printed: string): Promise<string> {
  await Promise.all(cluster.hosts.filter(({ isOn }) => !isOn).map((host) => host.powerOn()));
  let joinCommand = '';
  for (const [, name, text, command] of printed.matchAll(/^ ?\d+\. On (cp\d), (.*)(?:\n {6}(.*))?/gm)) {
    const host = cluster.host(name!);
    if (text!.startsWith('print the join')) joinCommand = `${(await host.must(command!)).trim()} ${IGNORED_PREFLIGHT}`;
    else if (text!.startsWith('run that join')) await host.must(joinCommand);
    else if (command) await host.must(command);
    else throw new Error(`The operator cannot do this: ${text}`);
    if (text!.startsWith('start etcd once')) {
      await host.cutPower();
      await host.powerOn();
    }
    if (command?.endsWith('&& sync')) await host.must(command);
  }
  return joinCommand;
}

/** Each member's hash of its keys, up to the revision that the first has now. */
async function hashes(): Promise<number[]> {
  const { revision } = (await cluster.etcd(cp1, 'kv/range', { key: btoa('x') })).header;
  return Promise.all(
    cluster.hosts.map(
      async (host) => JSON.parse(await host.etcdctl(`endpoint hashkv --rev ${revision} -w json`))[0].HashKV.hash,
    ),
  );
}

async function expectThreeWorkingHosts(): Promise<void> {
  expect(await cluster.members(cp1)).toEqual(['cp1', 'cp2', 'cp3']);
  await cluster.until(async () => new Set(await hashes()).size === 1, 'the members to hold the same data');
  await untilGuarding();
  await cp2.must('etcd-guard status');
}

test('with two of three hosts destroyed, the printed commands bring all three back with the data', async () => {
  await guarded(WITH_SNAPSHOTS);
  expect(await cp2.run('etcd-guard recover')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('QuorumWorks'),
  });
  await write('before-the-loss');
  await cluster.until(async () => (await configMaps(cp2)).includes('before-the-loss'), 'the write to reach cp2');
  await Promise.all([cp1.destroy(), cp3.destroy()]);

  const printed = await cp2.must(FROM_IMAGE);
  expect(printed).toMatch(
    /To lose nothing, bring back 1 of these[^]*recover from cp2[^]* 1\. Make sure that etcd is stopped on cp1/,
  );
  await follow(printed);
  await expectThreeWorkingHosts();
  expect(await configMaps(cp3)).toContain('before-the-loss');
});

test('the snapshot from before a removal brings all three back, and that removal is not done again', async () => {
  await guarded(WITH_SNAPSHOTS);
  await write('before-the-snapshot');
  await moveLease(cp3);
  await cluster.must('kubectl drain cp3 --ignore-daemonsets; kubectl delete node cp3 --timeout=90s');
  const removal = await cluster.until(
    async () => (await cluster.api(cp1).list(REMOVALS)).find(({ status }) => status.phase === 'Succeeded'),
    'the removal',
  );
  const { host, path } = removal.status.snapshot;
  expect(['cp1', 'cp2']).toContain(host);
  await cp3.destroy();
  await cluster.until(() => write('after-the-snapshot'), 'a write');
  if (host !== 'cp1') cpSync(cluster.host(host).path(path), cp1.path(path));
  await cp2.destroy();

  const joinCommand = await follow(await cp1.must(`etcd-guard recover --snapshot ${path}`));
  // cp3 was no member when quorum was lost, so no step names it.
  expect(await cluster.members(cp1)).toEqual(['cp1', 'cp2']);
  await cp3.must(joinCommand);
  await expectThreeWorkingHosts();
  const names = await configMaps(cp3);
  expect([names.includes('before-the-snapshot'), names.includes('after-the-snapshot')]).toEqual([true, false]);
  expect((await cluster.api().get(`${REMOVALS}/${removal.metadata.name}`)).status.code).toBe('ClusterChanged');
});
