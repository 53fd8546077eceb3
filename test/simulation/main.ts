import { parseArgs } from 'node:util';
import { simulate } from './scenario.js';
import { survey } from './survey.js';

const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, histories: { type: 'string', default: '100000' } },
  strict: false,
});
const [seed, histories] = [Number(values.seed), Number(values.histories)];
if (Object.keys(values).length > 2 || !Number.isInteger(seed) || !Number.isInteger(histories) || histories < 1) {
  console.error('usage: npm run test:simulation -- [--seed INTEGER] [--histories COUNT]');
  process.exit(2);
}

let told = 0;
const { counts, failures } = await survey(seed, histories, {
  onHistory: (soFar) => {
    for (const failure of soFar.failures.slice(told, 20))
      console.log(`seed ${failure.seed}: ${failure.promise}: ${failure.message}`);
    told = soFar.failures.length;
    if (soFar.histories % 10_000 === 0) console.error(`${soFar.histories} of ${histories}`);
  },
});
if (histories === 1) console.log((await simulate(seed)).describe());
console.log('What the histories held, in all:');
for (const label of Object.keys(counts).sort()) console.log(`${String(counts[label]).padStart(9)}  ${label}`);
if (failures[0]) console.log(`To see one: npm run test:simulation -- --seed ${failures[0].seed} --histories 1`);
const failed = new Set(failures.map((failure) => failure.seed)).size;
console.log(`${histories - failed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
