import { setImmediate as breathe } from 'node:timers/promises';
import type { Entry } from '../promises/history.js';
import { type Violation, violationsIn } from '../promises/index.js';
import { simulate, type Variation } from './scenario.js';

export interface Survey {
  histories: number;
  /** How often each kind of thing happened, so that a run that tried nothing can be told from one that passed. */
  counts: Record<string, number>;
  failures: (Violation & { seed: number })[];
}

interface SurveyOptions extends Variation {
  /** Stops the survey at the first failure that it accepts. */
  isEnough?: (violation: Violation) => boolean;
  onHistory?: (soFar: Survey) => void;
}

const LABELS: Partial<Record<Entry['type'], string>> = {
  policy: 'histories with a policy',
  requested: 'removals requested by ID',
  mended: 'histories mended by following the advice',
  bystander: 'requests that must never be refused',
  looked: 'looks that must change nothing',
};

function labelOf(entry: Entry): string | undefined {
  if (entry.type === 'fault') return `fault: ${entry.kind}`;
  if (entry.type === 'began') return `system: ${entry.system}`;
  if (entry.type === 'said') return `said: ${entry.claim}`;
  if (entry.type === 'removed') return entry.by ? `members removed by the ${entry.by}` : 'members removed';
  if (entry.type === 'followed')
    return `step followed: ${entry.step.split(' ', /^[A-Z]/.test(entry.step) ? 1 : 2).join(' ')}`;
  if (entry.type === 'admitted') return `admitted: ${entry.operation}`;
  if (entry.type === 'granted') return `granted: ${entry.operation}`;
  if (entry.type === 'cancelled') return `cancelled: ${entry.code}`;
  return LABELS[entry.type];
}

/** Runs and checks the histories of consecutive seeds. */
export async function survey(
  firstSeed: number,
  count: number,
  { isEnough, onHistory, ...variation }: SurveyOptions = {},
): Promise<Survey> {
  const result: Survey = { histories: 0, counts: {}, failures: [] };
  for (let seed = firstSeed; seed < firstSeed + count; seed++) {
    const history = await simulate(seed, variation).catch((cause: unknown) => {
      throw new Error(`The history of seed ${seed} threw: ${String(cause)}`, { cause });
    });
    const violations = violationsIn(history);
    result.histories += 1;
    result.failures.push(...violations.map((violation) => ({ seed, ...violation })));
    for (const label of history.entries.map(labelOf)) if (label) result.counts[label] = (result.counts[label] ?? 0) + 1;
    onHistory?.(result);
    if (isEnough && violations.some(isEnough)) break;
    await breathe();
  }
  return result;
}
