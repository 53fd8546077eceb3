import { fileURLToPath } from 'node:url';
import { runCommand } from '../lab/command.js';
import { simulate } from '../simulation/scenario.js';

const HISTORIES = 3000;
const PATIENCE_MS = 600_000;

describe('the real reserve and removal code, in simulation', () => {
  let output: string;
  const countOf = (label: string): number => Number(new RegExp(`^ *(\\d+)  ${label}$`, 'm').exec(output)?.[1] ?? 0);

  // In a process of its own, where it runs several times faster than in jest's sandbox.
  beforeAll(async () => {
    const main = fileURLToPath(new URL('../simulation/main.ts', import.meta.url));
    const args = ['--import', 'tsx', main, '--histories', String(HISTORIES)];
    const { stdout, stderr } = await runCommand(process.execPath, args, { timeoutMs: PATIENCE_MS });
    output = stdout + stderr;
  }, PATIENCE_MS + 10_000);

  it('keeps the five promises', () => {
    expect(output.split('\n').filter((line) => line.startsWith('seed '))).toEqual([]);
    expect(output).toContain(`\n${HISTORIES} passed, 0 failed`);
  });

  it('removes enough members for that to mean something', () => {
    expect(countOf('members removed')).toBeGreaterThan(HISTORIES / 3);
    expect(countOf('admitted: evict')).toBeGreaterThan(HISTORIES / 20);
  });

  it.each([
    ...['crash', 'pause', 'lost request', 'lost reply', 'late commit', 'refused later', 'new leader', 'member down']
      .concat('override', 'stripped finalizer', 'forged review', 'restore')
      .map((kind) => `fault: ${kind}`),
    ...['IntentExpired', 'MemberIsLive', 'Overridden', 'ClusterChanged'].map((code) => `cancelled: ${code}`),
    ...['removals requested by ID', 'requests that must never be refused', 'looks that must change nothing'],
  ])('meets with "%s"', (label) => {
    expect(countOf(label)).toBeGreaterThan(10);
  });

  it('gives the same history for the same seed, and another for the next', async () => {
    const describeAll = async (seeds: number[]): Promise<string[]> => {
      const texts = [];
      for (const seed of seeds) texts.push((await simulate(seed)).describe());
      return texts;
    };
    const seeds = Array.from({ length: 20 }, (_, index) => index + 1);
    const first = await describeAll(seeds);
    expect(await describeAll(seeds)).toEqual(first);
    expect(new Set(first).size).toBe(seeds.length);
  });
});
