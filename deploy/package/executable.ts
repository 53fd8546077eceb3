import { build } from 'esbuild';
import { execFile } from 'node:child_process';
import { chmodSync, copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { BUNDLE, ROOT } from '../../esbuild.config.js';
import { fileOf, SEPARATE_LIBRARIES } from './deferral.js';
import { type Architecture, findNode, isNative } from './runtimes.js';
import { CODE_CACHE, PROGRAM } from './start/loader.js';

/** Node.js looks for this, to tell that it carries a program. */
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';

/** Writes an executable that carries the build in the folder `built`. */
export async function buildExecutable(path: string, arch: Architecture, built: string, scratch: string): Promise<void> {
  const node = (...args: string[]): Promise<unknown> => promisify(execFile)(process.execPath, args, { cwd: scratch });
  const main = join(scratch, 'main.cjs');
  const output = join(scratch, 'etcd-guard.blob');
  await build({ ...BUNDLE, entryPoints: ['deploy/package/start/from-executable.ts'], outfile: main });
  // A code cache is good only on the architecture that made it. The other one compiles the source at each start.
  const files = [PROGRAM, ...SEPARATE_LIBRARIES.map(fileOf), ...(isNative(arch) ? [CODE_CACHE] : [])];
  const assets = Object.fromEntries(files.map((name) => [name, join(built, name)]));
  const config = { main: 'main.cjs', output, assets, disableExperimentalSEAWarning: true };
  writeFileSync(join(scratch, 'sea.json'), JSON.stringify(config));
  await node('--experimental-sea-config', 'sea.json');
  copyFileSync(await findNode(arch, scratch), path);
  chmodSync(path, 0o755);
  await node(join(ROOT, 'node_modules/postject/dist/cli.js'), path, 'NODE_SEA_BLOB', output, '--sentinel-fuse', FUSE);
}
