import { parentPort, workerData } from 'node:worker_threads';
import { CHECKERS } from '../promises/index.js';
import type { Flags } from './main.js';
import { simulate } from './scenario.js';
import { type Survey, survey } from './survey.js';

const MAX_SHOWN = 20;

const row = (count: number, label: string): void => console.log(`${String(count).padStart(9)}  ${label}`);
const historiesIn = (failures: Survey['failures']): number => new Set(failures.map(({ seed }) => seed)).size;

/** Prints what the histories held and which failed. True if none did. */
async function runSurvey(seed: number, histories: number): Promise<boolean> {
  let shown = 0;
  const { counts, failures } = await survey(seed, histories, {
    onHistory: (soFar) => {
      for (const failure of soFar.failures.slice(shown, MAX_SHOWN))
        console.log(`seed ${failure.seed}: ${failure.promise}: ${failure.message}`);
      shown = soFar.failures.length;
      if (soFar.histories % 10_000 === 0) console.error(`${soFar.histories} of ${histories}`);
    },
  });
  if (histories === 1) console.log((await simulate(seed)).describe());
  console.log('What the histories held, in all:');
  for (const label of Object.keys(counts).sort()) row(counts[label]!, label);
  if (failures[0]) {
    console.log('Histories that failed, by promise:');
    for (const name of Object.keys(CHECKERS))
      row(historiesIn(failures.filter(({ promise }) => promise === name)), name);
    console.log(`To see one: npm run test:simulation -- --seed ${failures[0].seed} --histories 1`);
  }
  console.log(`${histories - historiesIn(failures)} passed, ${historiesIn(failures)} failed`);
  return failures.length === 0;
}

parentPort?.postMessage('loaded');
const { seed, histories } = workerData as Flags;
const passed = await runSurvey(seed, histories);
process.exitCode = passed ? 0 : 1;
