import { createHash } from 'node:crypto';
import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, delimiter, join } from 'node:path';
import { runCommand, succeed } from '../command.js';
import type { Package } from './catalog.js';

export interface Order {
  pkg: Package;
  program: string;
  version: string;
  /** An empty folder to work in. */
  staging: string;
  env: NodeJS.ProcessEnv;
}

/** Fetches the program, and returns the folder under `staging` that holds it. */
type Source = (order: Order) => Promise<string>;

const INSTALL_TIMEOUT_MS = 15 * 60_000;

export function executablesOnPath(name: string, env: NodeJS.ProcessEnv): string[] {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).filter(isExecutable);
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function tool({ env, staging }: Order, file: string, args: string[]): Promise<string> {
  return succeed(runCommand(file, args, { env, cwd: staging, timeoutMs: INSTALL_TIMEOUT_MS }), basename(file));
}

const fromCondaForge: Source = async (order) => {
  const [installer] = ['micromamba', 'mamba', 'conda'].flatMap((name) => executablesOnPath(name, order.env));
  if (!installer) throw new Error('none of micromamba, mamba and conda is on PATH');
  const prefix = join(order.staging, 'prefix');
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const wanted = `${order.pkg.name}==${order.version}`;
  await tool(order, installer, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, wanted]);
  return join(prefix, 'bin');
};

/** Unpacks packages of another Debian suite, from this machine's own mirror, without touching apt's state. */
const fromDebian: Source = async (order) => {
  const { staging } = order;
  const { suite, packages } = order.pkg.debian![order.version]!;
  const mirrors = await tool(order, 'apt-get', ['indextargets', '--no-release-info', '--format', '$(REPO_URI)']);
  const mirror = mirrors.split('\n').find((uri) => /\/debian\/?$/.test(uri));
  if (!mirror) throw new Error('apt has no Debian mirror');
  const keyring = '/usr/share/keyrings/debian-archive-keyring.gpg';
  await writeFile(join(staging, 'sources.list'), `deb [signed-by=${keyring}] ${mirror} ${suite} main\n`);
  for (const folder of ['lists/partial', 'cache', 'empty']) await mkdir(join(staging, folder), { recursive: true });
  const privately = [
    `Dir::Etc::SourceList=${staging}/sources.list`,
    `Dir::Etc::SourceParts=${staging}/empty`,
    `Dir::State::Lists=${staging}/lists`,
    `Dir::Cache=${staging}/cache`,
    'Acquire::Languages=none',
  ].flatMap((option) => ['-o', option]);
  await tool(order, 'apt-get', [...privately, 'update']);
  await tool(order, 'apt-get', [...privately, 'download', ...packages.map((name) => `${name}/${suite}`)]);
  await tool(order, '/bin/sh', ['-ec', 'for file in *.deb; do dpkg -x "$file" root; done']);
  return join(staging, 'root/usr/bin');
};

const fromMakers: Source = async (order) => {
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
  const { url, checksumUrl, archive, flat } = order.pkg.release(order.program, order.version, architecture);
  const published = publishedChecksum((await download(checksumUrl)).toString(), basename(url));
  const content = await download(url);
  const actual = createHash('sha256').update(content).digest('hex');
  if (actual !== published) throw new Error(`${url} has the checksum ${actual}, but ${published} is published`);
  await writeFile(join(order.staging, archive ? 'release.tar.gz' : order.program), content, { mode: 0o755 });
  if (archive)
    await tool(order, 'tar', ['-xzf', 'release.tar.gz', `--strip-components=${flat ? 0 : 1}`, '--no-same-owner']);
  return order.staging;
};

async function download(url: string): Promise<Buffer> {
  const response = await fetch(url, { signal: AbortSignal.timeout(INSTALL_TIMEOUT_MS) }).catch((error: Error) => {
    throw new Error(`${url}: ${((error.cause ?? error) as Error).message}`, { cause: error });
  });
  if (!response.ok) throw new Error(`${url}: HTTP ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

function publishedChecksum(listing: string, file: string): string {
  for (const [, checksum, name] of listing.matchAll(/^([0-9a-f]{64})(?:[ \t]+\*?(\S+))?\s*$/gm)) {
    if (name === undefined || name === file) return checksum!;
  }
  throw new Error(`no checksum is published for ${file}`);
}

/** In the order in which they are tried. */
export function sourcesOf(pkg: Package, version: string): [string, Source][] {
  return [
    pkg.debian?.[version] ? ['Debian', fromDebian] : ['conda-forge', fromCondaForge],
    ["the makers' release", fromMakers],
  ];
}
