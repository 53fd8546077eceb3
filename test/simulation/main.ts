import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import { compile } from './compile.js';

const options = {
  seed: { type: 'string', default: '1' },
  histories: { type: 'string', default: '100000' },
} as const;

const USAGE = 'usage: npm run test:simulation -- [--seed INTEGER] [--histories COUNT]';

function parseFlags() {
  const { values } = parseArgs({ options });
  const [seed, histories] = [Number(values.seed), Number(values.histories)];
  if (!Number.isInteger(seed) || !Number.isInteger(histories) || histories < 1)
    throw new Error('--seed takes an integer, and --histories a positive one');
  return { ...values, seed, histories };
}

export type Flags = ReturnType<typeof parseFlags>;

/** Resolves once the worker has loaded its code, which then needs its folder no more. */
async function start(flags: Flags): Promise<Worker> {
  const folder = mkdtempSync(join(tmpdir(), 'etcd-guard-simulation-'));
  try {
    compile(folder);
    // With no arguments it runs without tsx. Nearly all that a history allocates dies young.
    const settings = { workerData: flags, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 96 } };
    const worker = new Worker(join(folder, 'test/simulation/worker.js'), settings);
    await once(worker, 'message');
    return worker;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

try {
  (await start(parseFlags())).on('exit', (code) => (process.exitCode = code));
} catch (error) {
  console.error(`${(error as Error).message}\n${USAGE}`);
  process.exitCode = 2;
}
