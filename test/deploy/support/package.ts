import { join } from 'node:path';
import { runCommand, succeed } from '../../lab/index.js';
import { ROOT } from './tools.js';

export const ARCHITECTURE = process.arch === 'x64' ? 'amd64' : process.arch;
export const EXECUTABLE = `etcd-guard-linux-${ARCHITECTURE}`;

/** Runs `npm run package` into a folder, and gives the path of this machine's executable. */
export async function buildPackage(folder: string, flags: string[] = []): Promise<string> {
  const options = { cwd: ROOT, env: process.env, timeoutMs: 480_000 };
  await succeed(runCommand('npm', ['run', 'package', '--', '--out', folder, ...flags], options), 'npm run package');
  return join(folder, EXECUTABLE);
}
