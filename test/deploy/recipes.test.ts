import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { expectDone } from '../e2e/support/expectations.js';
import { DEFAULT_PROGRAM, type Guard, type Lab, nodePath, restoreGuarded, startLab, succeed } from '../lab/index.js';
import { ROOT } from './support/tools.js';

const OPTIONS = {
  settings: { timing: { probeInterval: '500ms', leaseDuration: '3s' }, policy: { refuseUnsafeCordon: true } },
};
const recipe = (name: string): string => join(ROOT, 'deploy/examples/reboot', name);
const read = (name: string): any => parse(readFileSync(recipe(name), 'utf8'));

let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab();
  guard = await lab.installGuard(OPTIONS);
});
beforeEach(() => restoreGuarded(guard, OPTIONS));
afterAll(() => lab?.stop());

test("kured's sentinel runs with no shell, and its cordon waits for its turn", async () => {
  const required = lab.site.write('reboot-required', '');
  chmodSync(lab.site.write('bin/hostname', '#!/bin/sh\necho cp2\n'), 0o755);
  // kured splits the line into words as a shell would, and executes those.
  const split = 'import os, shlex, sys; words = shlex.split(sys.argv[1]); os.execvp(words[0], words)';
  const line = read('kured.yaml').configuration.rebootSentinelCommand.replace('/var/run/reboot-required', required);
  const sentinel = () => lab.shell('exec python3 -c "$SPLIT" "$LINE"', { env: { SPLIT: split, LINE: line } });
  const cordon = (name: string) => lab.api.request('PATCH', nodePath(name), { spec: { unschedulable: true } });

  expect(await sentinel()).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('Safe to stop cp2') });
  expect(await cordon('cp3')).toMatchObject({ ok: true });
  expect([(await sentinel()).exitCode, (await cordon('cp2')).status]).toEqual([1, 403]);
  await lab.nodes.uncordon('cp3');
  expect(await cordon('cp2')).toMatchObject({ ok: true });
});

test("the system-upgrade-controller's Job waits in its first container until the last host is back", async () => {
  const { prepare, cordon } = read('upgrade-plan.yaml').spec;
  // The kubelet fills in the variable, and the arguments go to the image's entry point. The cordon is the next container.
  const args = prepare.args.map((word: string) => word.replace('$(SYSTEM_UPGRADE_NODE_NAME)', 'cp2'));
  await lab.member('cp3').kill();
  // Why the cordon alone is no gate.
  expect(await lab.kubectl(['drain', 'cp2'])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('QuorumAtRisk'),
  });
  const back = (child: any): void => child.stderr.once('data', () => void lab.member('cp3').start());
  const prepared = await lab.site.run(DEFAULT_PROGRAM.node, [DEFAULT_PROGRAM.entryPoint, ...args], {
    env: { KUBECONFIG: lab.kubeconfig },
    onSpawn: back,
  });
  expect([prepared.exitCode, prepared.stderr, cordon]).toEqual([0, expect.stringContaining('Waiting up to'), true]);
  expect(await lab.kubectl(['cordon', 'cp2'])).toMatchObject({ stdout: 'node/cp2 cordoned\n' });
  expectDone(await lab.cli(['unlock', 'cp2']));
  expect(await lab.cli(['lock', 'cp1'])).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('cordoned') });
});

test('two runs of the Ansible playbook at once never reboot two hosts together', async () => {
  const log = lab.site.write('reboots', '');
  // Ansible's own reboot refuses a local connection. This one notes which Nodes are locked meanwhile.
  const locked = `kubectl get nodes -o json | jq -c '[.items[].metadata | select(.annotations["etcdguard.dev/lock"]).name]' >> ${log}`;
  const plugin = lab.site.write(
    'plugins/reboot.py',
    `import subprocess\nfrom ansible.plugins.action import ActionBase\nclass ActionModule(ActionBase):\n  def run(self, **_):\n    subprocess.run(${JSON.stringify(locked)}, shell=True, check=True)\n    return {}\n`,
  );
  const env = { ANSIBLE_ACTION_PLUGINS: join(plugin, '..'), LC_ALL: 'C.UTF-8' };
  const play = (hosts: string) =>
    succeed(
      lab.shell(
        `ansible-playbook --connection local --inventory ${hosts}, ${recipe('ansible.yaml')} 2>&1 </dev/null | cat`,
        { env },
      ),
      'ansible-playbook',
    );
  for (const output of await Promise.all([play('cp1,cp2'), play('cp3')]))
    expect(output).not.toMatch(/failed=[1-9]|ERROR/);
  expect(readFileSync(log, 'utf8').trim().split('\n').sort()).toEqual(['["cp1"]', '["cp2"]', '["cp3"]']);
  await guard.untilHealthy();
});
