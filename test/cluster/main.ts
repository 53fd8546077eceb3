// npm run test:cluster [-- JEST_ARGUMENTS | --shell | --measure [RUNS]]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { CGROUPS, containerCgroups, machineSettings, removeIfEmpty } from '../deploy/host/machine.js';
import { ROOT } from '../deploy/support/tools.js';
import { prepare } from './lab/prepare.js';

const TSX = [process.execPath, '--import=tsx'];
const JEST = [process.execPath, '--experimental-vm-modules', '--no-warnings', 'node_modules/jest/bin/jest.js'];

function commandFor([first, ...rest]: string[]): string[] {
  if (first === '--shell') return ['bash', '--norc'];
  if (first === '--measure') return [...TSX, 'test/cluster/measure.ts', ...rest];
  return [...JEST, ...process.argv.slice(2), '--runInBand', '--verbose', '--selectProjects', 'cluster'];
}

/**
 * All containers share one cgroup, which would otherwise weigh as much as a single process. A kernel with autogroups
 * weighs a whole terminal as one too, so more than this would starve the tests that run beside the cluster.
 */
function weighContainers(): void {
  const [folder, file, weight] = existsSync(join(CGROUPS, 'cpu'))
    ? ['cpu/k8s.io', 'cpu.shares', '2048']
    : ['k8s.io', 'cpu.weight', '200'];
  mkdirSync(join(CGROUPS, folder), { recursive: true });
  if (existsSync(join(CGROUPS, folder, file))) writeFileSync(join(CGROUPS, folder, file), weight);
}

/** Whatever is started in these namespaces ends with their process 1. That is a shell, which collects orphans. */
async function runInLab(command: string[]): Promise<number> {
  const namespaces = ['--net', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const lab = spawn(
    'unshare',
    [...namespaces, 'sh', '-c', '"$@"; exit', 'sh', ...TSX, 'test/cluster/lab/start.ts', ...command],
    // A kernel with autogroups gives each session its own share of the cores. Without one, the load balancer would
    // wait behind every test that runs beside the cluster. A shell needs its terminal.
    { cwd: ROOT, stdio: 'inherit', detached: process.argv[2] !== '--shell' },
  );
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => lab.kill('SIGKILL'));
  const [code] = await once(lab, 'exit');
  return code ?? 1;
}

if (process.getuid?.() !== 0) {
  console.error('The cluster needs root, for its namespaces and kubelets.');
  process.exit(2);
}
if (process.argv[2] === '--measure') process.env.CLUSTER_REAL_TIMING = '1';
const folder = (process.env.CLUSTER_LAB = mkdtempSync(join(tmpdir(), 'etcd-guard-cluster-')));
const before = { settings: machineSettings(), cgroups: containerCgroups() };
try {
  await prepare();
  console.log(`The images are built, after ${Math.round(process.uptime())} s.`);
  weighContainers();
  process.exitCode = await runInLab(commandFor(process.argv.slice(2)));
} finally {
  containerCgroups()
    .filter((cgroup) => !before.cgroups.includes(cgroup))
    .forEach(removeIfEmpty);
  rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
}
if (!isDeepStrictEqual(machineSettings(), before.settings))
  throw new Error("A kubelet has changed this machine's settings");
