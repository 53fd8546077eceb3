import { fileURLToPath } from 'node:url';
import { runCommand } from '../lab/command.js';
import { simulate } from '../simulation/scenario.js';

const HISTORIES = 1500;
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

  it('keeps the six promises, and gives no harmful advice', () => {
    expect(output.split('\n').filter((line) => line.startsWith('seed '))).toEqual([]);
    expect(output).toContain(`\n${HISTORIES} passed, 0 failed`);
  });

  it('removes enough members for that to mean something', () => {
    expect(countOf('members removed')).toBeGreaterThan(HISTORIES / 4);
    expect(countOf('admitted: evict')).toBeGreaterThan(HISTORIES / 20);
  });

  it.each([
    ...['crash', 'pause', 'lost request', 'lost reply', 'late commit', 'refused later', 'new leader', 'member down']
      .concat('override', 'stripped finalizer', 'forged review', 'restore')
      .concat('slow member', 'firewall that drops', 'firewall that rejects', 'one-way partition', 'host not Ready')
      .concat('reused address', 'renamed host', 'skewed clock')
      .concat('copied record', 'unlisted controller', 'false witness')
      .map((kind) => `fault: ${kind}`),
    ...['IntentExpired', 'MemberIsLive', 'Overridden', 'ClusterChanged'].map((code) => `cancelled: ${code}`),
    ...['EtcdRestored', 'CopiedRecord', 'NodeVanished'].map((code) => `cancelled: ${code}`),
    ...['kubeadm', 'k3s', 'rke2', 'cluster-api', 'statefulset'].map((system) => `system: ${system}`),
    ...['safe', 'healthy', 'no-member'].map((claim) => `said: ${claim}`),
    ...['wait', 'kubectl drain', 'kubectl annotate'].map((step) => `step followed: ${step}`),
    ...['granted: lock', 'granted: cordon', 'histories with a policy'],
    ...['admitted: annotate', 'members removed by the distribution', 'members removed by the machine controller'],
    ...['removals requested by ID', 'requests that must never be refused', 'looks that must change nothing'],
  ])('meets with "%s"', (label) => {
    expect(countOf(label)).toBeGreaterThan(0);
  });

  it('gives the same history for the same seed, and another for the next', async () => {
    const describeAll = async (seeds: number[]): Promise<string[]> => {
      const texts = [];
      for (const seed of seeds) texts.push((await simulate(seed)).describe());
      return texts;
    };
    const seeds = Array.from({ length: 10 }, (_, index) => index + 1);
    const first = await describeAll(seeds);
    expect(await describeAll(seeds)).toEqual(first);
    expect(new Set(first).size).toBe(seeds.length);
  });
});
