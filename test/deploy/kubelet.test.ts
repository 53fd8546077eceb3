import { join } from 'node:path';
import { findProgram, runCommand } from '../lab/index.js';
import { findGuardImage } from './host/guard-image.js';
import { containerCgroups, machineSettings, removeIfEmpty } from './host/machine.js';
import { HELM_3 } from './support/matrix.js';
import { ROOT } from './support/tools.js';

const TIMEOUT_MS = 1_500_000;

// A process cannot move itself into new namespaces, so the tests in host/ run in a jest of their own.
test(
  'the image and the chart work on a real kubelet, and leave the machine as it was',
  async () => {
    if (process.getuid?.() !== 0)
      throw new Error('A kubelet needs root. Run test/deploy/install.sh and this test as root.');
    // There is no network inside, so whatever has to be fetched is fetched now.
    for (const program of [
      'etcd',
      'kubectl',
      'helm',
      'kube-apiserver',
      'kube-controller-manager',
      'kube-scheduler',
      'kubelet',
    ] as const)
      await findProgram(program);
    await findProgram('helm', HELM_3);
    const archives = await findGuardImage();
    const before = { settings: machineSettings(), cgroups: containerCgroups() };

    const jest = [process.execPath, '--experimental-vm-modules', '--no-warnings', 'node_modules/jest/bin/jest.js'];
    const options = ['--config=test/deploy/host/jest.config.js', '--runInBand', '--verbose', '--forceExit'];
    const result = await runCommand(join(ROOT, 'test/deploy/host/enter.sh'), [...jest, ...options], {
      cwd: ROOT,
      env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, IMAGE_ARCHIVES: JSON.stringify(archives) },
      timeoutMs: TIMEOUT_MS,
    });
    containerCgroups()
      .filter((cgroup) => !before.cgroups.includes(cgroup))
      .forEach(removeIfEmpty);

    process.stderr.write(result.stdout + result.stderr);
    expect(machineSettings()).toEqual(before.settings);
    expect(result.exitCode).toBe(0);
  },
  2 * TIMEOUT_MS,
);
