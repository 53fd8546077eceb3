import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CODE_CACHE } from './start/loader.js';

/** Its token's file is missing, so a command stops just before it would open a connection. */
const KUBECONFIG = `
current-context: none
contexts:
  - name: none
    context: { cluster: none, user: none }
clusters:
  - name: none
    cluster: { server: "https://unused.invalid" }
users:
  - name: none
    user:
      tokenFile: missing
`;

/** V8 compiles a function when it is first called, so the cache is saved at the end of a rehearsal of `check stop`. */
export function writeCodeCache(folder: string): void {
  const scratch = mkdtempSync(join(tmpdir(), 'etcd-guard-build-'));
  const cache = join(folder, CODE_CACHE);
  const rehearsal = `
    const { program } = require(${JSON.stringify(join(folder, 'loader.js'))});
    process.on('exit', () => require('node:fs').writeFileSync(${JSON.stringify(cache)}, program.script.createCachedData()));
    program.start();`;
  try {
    writeFileSync(join(scratch, 'rehearsal.cjs'), rehearsal);
    writeFileSync(join(scratch, 'kubeconfig'), KUBECONFIG);
    const args = ['rehearsal.cjs', 'check', 'stop', 'none', '--kubeconfig', 'kubeconfig'];
    const { stderr } = spawnSync(process.execPath, args, { cwd: scratch, env: {}, encoding: 'utf8' });
    if (!existsSync(cache)) throw new Error(`the build does not start: ${stderr}`);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
