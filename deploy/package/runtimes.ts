// The Node.js that is copied into each executable.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Library } from './libraries.js';

/** Go's names, which krew and Kubernetes use, and Node's. */
const NODE_ARCHITECTURES = { amd64: 'x64', arm64: 'arm64' } as const;

export type Architecture = keyof typeof NODE_ARCHITECTURES;
export const ARCHITECTURES = Object.keys(NODE_ARCHITECTURES) as Architecture[];

export function isNative(arch: Architecture): boolean {
  return NODE_ARCHITECTURES[arch] === process.arch;
}

/** The running Node.js is copied, so it must need no library of this machine's but the C and C++ runtimes. */
export function describeNode(): Library {
  const isShared = Object.entries(process.config.variables).some(
    ([name, value]) => name.startsWith('node_shared') && value,
  );
  const license = ['LICENSE', 'share/doc/nodejs/LICENSE']
    .map((path) => join(process.execPath, '../..', path))
    .find(existsSync);
  if (process.platform !== 'linux' || isShared || !license)
    throw new Error(
      `${process.execPath} is not self-contained; run this on Linux, with a Node.js from nodejs.org or its image`,
    );
  return { name: 'node', version: process.versions.node, license: 'MIT', notice: readFileSync(license, 'utf8') };
}

/** For another architecture it comes from npm, in the running version: each version has its own format for the program. */
export async function findNode(arch: Architecture, scratch: string): Promise<string> {
  if (isNative(arch)) return process.execPath;
  const run = promisify(execFile);
  const name = `node-linux-${NODE_ARCHITECTURES[arch]}`;
  const version = process.versions.node;
  try {
    await run('npm', ['pack', '--prefer-offline', '--loglevel=error', `${name}@${version}`], { cwd: scratch });
  } catch (cause) {
    throw new Error(`cannot get ${name} ${version} from npm; to build without ${arch}, use --arch`, { cause });
  }
  await run('tar', ['-xzf', `${name}-${version}.tgz`, 'package/bin/node'], { cwd: scratch });
  return join(scratch, 'package/bin/node');
}
