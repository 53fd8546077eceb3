import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BRISK, expectDone, expectRefused } from '../support/expectations.js';
import { type Guard, type Lab, startLab, until } from '../../lab/index.js';

const CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps';
const MACHINES = [1, 2, 3].map((number) => ({ name: `ctl${number}`, member: { name: `etcd${number}` } }));

let lab: Lab;
let guard: Guard;

async function callEtcdExternal(endpoints: string[]): Promise<void> {
  const data = { ClusterConfiguration: JSON.stringify({ etcd: { external: { endpoints } } }) };
  await lab.api.request('DELETE', `${CONFIG_MAPS}/kubeadm-config`);
  await lab.api.create(CONFIG_MAPS, { metadata: { name: 'kubeadm-config' }, data });
}

/** A root folder with Kubespray's files in it. */
function hostRoot(): string {
  const { cacert, cert, key } = lab.etcd.files!;
  for (const [name, source] of Object.entries({ 'ca.pem': cacert, 'node-ctl1.pem': cert, 'node-ctl1-key.pem': key }))
    lab.site.write(`host/etc/ssl/etcd/ssl/${name}`, readFileSync(source, 'utf8'));
  return join(lab.site.dir, 'host');
}

beforeAll(async () => {
  lab = await startLab({ machines: MACHINES });
  guard = await lab.installGuard({ settings: { timing: BRISK }, start: false });
});
beforeEach(async () => {
  await guard.stop();
  if (!(await lab.nodes.find('ctl3'))) await lab.replace(MACHINES[2]!);
  await lab.etcd.heal();
  await lab.nodes.uncordon('ctl2');
  await callEtcdExternal(MACHINES.map(({ name }) => lab.member(name).clientUrl));
});
afterAll(() => lab?.stop());

test("an external etcd whose members are on Nodes is guarded, from a laptop and from a host's own files", async () => {
  await guard.start();
  await guard.untilHealthy();
  await lab.member('ctl3').kill();
  for (const flags of [[], ['--host-root', hostRoot()]]) {
    const { exitCode, stdout } = await lab.cli(['check', 'stop', 'ctl2', '-o', 'json', ...flags]);
    expect([exitCode, JSON.parse(stdout)]).toMatchObject([
      1,
      { code: 'QuorumAtRisk', source: flags.length > 0 ? 'etcd' : 'guard' },
    ]);
  }
  await lab.nodes.cordon('ctl2');
  expectRefused(await lab.kubectl(['delete', 'node', 'ctl2']), 'QuorumAtRisk');
});

test('so is one whose endpoints are written with names that no Node has', async () => {
  await callEtcdExternal(['https://etcd.invalid:2379']);
  await guard.start();
  await guard.untilHealthy();
  expectRefused(await lab.kubectl(['delete', 'node', 'ctl2']), 'NodeNotCordoned');
});

test("the removal playbook's order passes: drain, remove the member, reset, delete the Node", async () => {
  await guard.start();
  await guard.untilHealthy();
  expectDone(await lab.kubectl(['drain', 'ctl3', '--force', '--ignore-daemonsets']));
  await lab.etcd.remove(lab.member('ctl3'));
  await lab.member('ctl3').kill();
  expectDone(await lab.kubectl(['delete', 'node', 'ctl3']));
  expect(await lab.etcd.names()).toEqual(['etcd1', 'etcd2']);
  expect(await guard.removals()).toEqual([]);
  await until(
    async () => (await guard.findings()).map(({ code }) => code).join() === 'NoFaultTolerance',
    'one finding',
  );
});
