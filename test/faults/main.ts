import { parseArgs } from 'node:util';
import { type Check, runCampaign } from './campaign.js';
import { isInOwnNetwork, rerunInOwnNetwork } from './network.js';

const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, faults: { type: 'string', default: '0' } },
});
const [seed, faults] = [Number(values.seed), Number(values.faults)];
if (!Number.isInteger(seed) || !Number.isInteger(faults) || faults < 0) {
  console.error('usage: npm run test:faults -- [--seed INTEGER] [--faults COUNT]');
  process.exit(2);
}
if (process.getuid?.() !== 0) {
  console.error('The fault campaign needs root, to make a network namespace and to give each member its own group.');
  process.exit(2);
}
if (!isInOwnNetwork()) process.exit(await rerunInOwnNetwork());

console.log(`Fault campaign, seed ${seed}`);
const checks = await runCampaign(seed, faults).catch((error: Error): Check[] => [
  { name: 'the lab starts', problems: [error.stack ?? error.message] },
]);
for (const { name, problems } of checks) {
  console.log(`${problems.length > 0 ? 'FAIL' : 'ok  '}  ${name}`);
  for (const problem of problems) console.log(`      ${problem}`);
}
const failed = checks.filter(({ problems }) => problems.length > 0).length;
if (failed > 0) console.log(`To run it again: npm run test:faults -- --seed ${seed} --faults ${faults}`);
console.log(`${checks.length - failed} passed, ${failed} failed`);
process.exit(failed > 0 ? 1 : 0);
