import { readFileSync } from 'node:fs';

export interface Row {
  measure: string;
  ours: string;
  beside: string;
  result: string;
  target: string;
  met: boolean;
}

export function median(values: number[]): number {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Runs the arms in turn, in a rotating order, so that the machine's moods fall on all alike. Gives each one's median. */
export async function interleaved<Name extends string>(
  rounds: number,
  arms: Record<Name, () => Promise<number>>,
): Promise<Record<Name, number>> {
  const names = Object.keys(arms) as Name[];
  const samples = new Map(names.map((name) => [name, [] as number[]]));
  for (let round = 0; round < rounds; round++) {
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      samples.get(name)!.push(await arms[name]());
    }
  }
  return Object.fromEntries(names.map((name) => [name, median(samples.get(name)!)])) as Record<Name, number>;
}

/** A figure from a wrong answer is no figure. */
export function check(condition: unknown, what: string): void {
  if (!condition) throw new Error(`Wrong result: ${what}`);
}

export function residentMiB(pid: number, field = 'VmRSS'): number {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024;
}

export function ratioRow(
  measure: string,
  unit: string,
  ours: number,
  beside: [string, number],
  limit: { atMost: number } | { atLeast: number },
): Row {
  const show = (value: number) => `${value.toFixed(value < 100 ? 1 : 0)} ${unit}`;
  const ratio = ours / beside[1];
  const [target, met] =
    'atMost' in limit
      ? [`${+limit.atMost.toFixed(2)}x or less`, ratio <= limit.atMost]
      : [`${limit.atLeast}x or more`, ratio >= limit.atLeast];
  return {
    measure,
    ours: show(ours),
    beside: `${beside[0]}: ${show(beside[1])}`,
    result: `${ratio.toFixed(2)}x`,
    target,
    met,
  };
}
