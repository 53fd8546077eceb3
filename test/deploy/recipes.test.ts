import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { gatesOf, untilGates } from '../e2e/support/drains.js';
import { expectDone } from '../e2e/support/expectations.js';
import { type Guard, type Lab, restoreGuarded, startLab, succeed } from '../lab/index.js';
import { ROOT } from './support/tools.js';

const OPTIONS = { settings: { timing: { probeInterval: '500ms', leaseDuration: '3s' } } };

let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab();
  guard = await lab.installGuard(OPTIONS);
});
beforeEach(async () => {
  await restoreGuarded(guard, OPTIONS);
  await untilGates(lab, ['cp1', 'cp2', 'cp3']);
});
afterAll(() => lab?.stop());

test("the system-upgrade-controller's Job waits for its turn, with no more rights than its own account has", async () => {
  const { spec } = parse(readFileSync(join(ROOT, 'deploy/examples/reboot/upgrade-plan.yaml'), 'utf8'));
  const rights = [
    ['create', 'pods/eviction'],
    ['get,list,delete', 'pods'],
    ['get,patch', 'nodes'],
    ['get,list', 'statefulsets.apps,daemonsets.apps,replicasets.apps'],
  ];
  const name = `system:serviceaccount:system-upgrade:${spec.serviceAccountName}`;
  for (const [index, [verbs, resources]] of rights.entries()) {
    const role = `drainer-${index}`;
    expectDone(await lab.kubectl(['create', 'clusterrole', role, `--verb=${verbs}`, `--resource=${resources}`]));
    expectDone(await lab.kubectl(['create', 'clusterrolebinding', role, `--clusterrole=${role}`, `--user=${name}`]));
  }
  // The arguments that the controller gives the Job's drain container.
  const selector = ['!upgrade.cattle.io/controller', ...spec.drain.podSelector.matchExpressions.map(({ key }) => key)];
  const args = ['drain', 'cp2', '--pod-selector', selector.join(), '--ignore-daemonsets', '--delete-emptydir-data'];
  await lab.member('cp3').kill();
  const drained = await lab.kubectl(args, {
    kubeconfig: lab.kubeconfigFor({ name, groups: [] }),
    onSpawn: (child) => child.stderr!.on('data', (text: string) => text.includes('will retry') && void lab.etcd.heal()),
  });
  expect(drained).toMatchObject({ exitCode: 0, stderr: expect.stringMatching(/will retry.*QuorumAtRisk/) });
  expect((await gatesOf(lab)).map((gate) => gate.spec.nodeName)).toEqual(['cp1', 'cp3']);
});

test('two runs of a plain Ansible playbook at once never reboot two hosts together', async () => {
  const log = lab.site.write('reboots', '');
  const tasks = [
    'kubectl drain {{ inventory_hostname }}',
    `echo down >> ${log} && sleep 1 && echo up >> ${log}`,
    'kubectl uncordon {{ inventory_hostname }}',
  ].map((shell) => ({ shell }));
  const playbook = lab.site.write(
    'reboot.json',
    JSON.stringify([{ hosts: 'all', serial: 1, gather_facts: false, tasks }]),
  );
  const play = (hosts: string) =>
    succeed(
      lab.shell(`ansible-playbook --connection local --inventory ${hosts}, ${playbook} 2>&1 </dev/null | cat`, {
        env: { LC_ALL: 'C.UTF-8' },
      }),
      'ansible-playbook',
    );
  for (const output of await Promise.all([play('cp1,cp2'), play('cp3')]))
    expect(output).not.toMatch(/failed=[1-9]|ERROR/);
  expect(readFileSync(log, 'utf8')).toBe('down\nup\n'.repeat(3));
  await guard.untilHealthy();
});
