// What the deploy tests need beyond the lab's programs. Each is installed into the lab's cache on first use.
import { createHash } from 'node:crypto';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runCommand, succeed } from '../../lab/command.js';
import { ProgramFinder } from '../../lab/programs/finder.js';
import { executablesOnPath } from '../../lab/programs/sources.js';

export const ROOT = fileURLToPath(new URL('../../../', import.meta.url));
export const CHART = join(ROOT, 'deploy/chart');

const CACHE = new ProgramFinder(process.env).cacheDir;
const NODE_RELEASES: Record<number, string> = { 20: '20', 24: '24.16.0', 26: '26.10.0' };

function run(file: string, args: string[], cwd?: string): Promise<string> {
  return succeed(runCommand(file, args, { cwd, env: process.env, timeoutMs: 900_000 }), `${file} ${args[0]}`);
}

/** A folder in the cache. It counts only once `fill` has finished. */
export async function cached(
  name: string,
  fill: (folder: string, scratch: string) => Promise<unknown>,
): Promise<string> {
  const folder = join(CACHE, name);
  if (existsSync(join(folder, '.complete'))) return folder;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(CACHE, { recursive: true });
  const scratch = mkdtempSync(join(CACHE, '.staging-'));
  try {
    await fill(folder, scratch);
    writeFileSync(join(folder, '.complete'), '');
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return folder;
}

function fromCondaForge(name: string, version: string): Promise<string> {
  return cached(`${name}-${version}`, (folder) => {
    const [installer] = ['micromamba', 'mamba', 'conda'].flatMap((each) => executablesOnPath(each, process.env));
    if (!installer) throw new Error(`These tests need ${name} ${version}. Install micromamba, and they will fetch it.`);
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    return run(installer, ['create', '--yes', '--quiet', '--prefix', folder, ...channel, `${name}=${version}`]);
  });
}

/** The path of `node` of this major version. */
export async function findNode(major: number): Promise<string> {
  if (process.versions.node.startsWith(`${major}.`)) return process.execPath;
  return join(await fromCondaForge('nodejs', NODE_RELEASES[major]!), 'bin/node');
}

export const findFlux = async (): Promise<string> => join(await fromCondaForge('flux', '2.8.8'), 'bin/flux');

/** Debian's package is unpacked rather than installed, which would start a Prometheus server. */
export async function findPrometheus(program: 'prometheus' | 'promtool'): Promise<string> {
  const [onPath] = executablesOnPath(program, process.env);
  if (onPath) return onPath;
  const folder = await cached('prometheus', async (target, scratch) => {
    // Newer Debians have promtool in a package of its own.
    const download = 'apt-get download prometheus promtool || apt-get download prometheus';
    const unpack = 'for deb in *.deb; do dpkg -x "$deb" root; done';
    await run('sh', ['-ec', `${download} || { apt-get update -qq; ${download}; }; ${unpack}`], scratch);
    renameSync(join(scratch, 'root/usr/bin'), target);
  });
  return join(folder, program);
}

/** Unpacked too, with the libraries that a plain Debian lacks. Gives the command that runs it. */
export async function findHaproxy(): Promise<string[]> {
  const [onPath] = executablesOnPath('haproxy', process.env);
  if (onPath) return [onPath];
  const folder = await cached('haproxy', async (target, scratch) => {
    const wanted = "apt-get install --simulate --no-install-recommends haproxy | awk '/^Inst/ { print $2 }'";
    await run('sh', ['-ec', `apt-get download $(${wanted}); for deb in *.deb; do dpkg -x "$deb" root; done`], scratch);
    renameSync(join(scratch, 'root'), target);
  });
  const libraries = readdirSync(join(folder, 'usr/lib')).map((name) => join(folder, 'usr/lib', name));
  return ['env', `LD_LIBRARY_PATH=${libraries.join(':')}`, join(folder, 'usr/sbin/haproxy')];
}

/** An npm cache with all that the lock file names, so that the image builds with no network. */
export async function findNpmCache(checkout = ROOT): Promise<{ folder: string; registry: string }> {
  const registry = (await run('npm', ['config', 'get', 'registry'], ROOT)).trim();
  const digest = createHash('sha256')
    .update(registry)
    .update(readFileSync(join(checkout, 'package-lock.json')));
  const folder = await cached(`npm-${digest.digest('hex').slice(0, 12)}`, (target, scratch) => {
    for (const file of ['package.json', 'package-lock.json']) copyFileSync(join(checkout, file), join(scratch, file));
    return run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--cache', target], scratch);
  });
  return { folder, registry };
}
