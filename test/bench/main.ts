// Usage: npm run bench [-- GROUP...]. With no group it runs all but `soak`. It exits 1 if a target is missed.
import { cpus } from 'node:os';
import { type Guard, startLab } from '../lab/index.js';
import { blockedRemoval } from './blocked.js';
import { checkStop } from './check.js';
import { drainCost } from './drains.js';
import { dryRunCost, frozenVerdict, scale } from './dry-run.js';
import { idle } from './idle.js';
import { installedSize } from './install.js';
import { lockedStall, ruleCost } from './locks.js';
import type { Row } from './measure.js';
import { quiet } from './quiet.js';
import { exemptUnguarded, fillIn, untilHeld } from './real-node.js';
import { removal } from './removal.js';
import { reviewsASecond } from './reviews.js';
import { snapshots } from './snapshot.js';
import { soak } from './soak.js';
import { hungGuard, manySets, otherSets } from './stateful-sets.js';
import { trailUnderRetries } from './trail.js';

/** Each group gets a guard of its own, with default settings, so that none inherits another's heap or log. */
const inLab = (measure: (guard: Guard) => Promise<Row[]>) => async () => {
  const lab = await startLab();
  try {
    const guard = await lab.installGuard();
    await exemptUnguarded(guard);
    await untilHeld(lab, 'cp2');
    await fillIn(lab, 'cp2');
    return await measure(guard);
  } finally {
    await lab.stop();
  }
};

const GROUPS = {
  reviews: inLab(reviewsASecond),
  trail: inLab(trailUnderRetries),
  removal: inLab(removal),
  'dry-run': inLab(dryRunCost),
  rules: ruleCost,
  lock: inLab(lockedStall),
  drain: inLab(drainCost),
  frozen: inLab(frozenVerdict),
  snapshots,
  scale,
  blocked: blockedRemoval,
  'many-sets': manySets,
  'other-sets': otherSets,
  hung: hungGuard,
  quiet: inLab(quiet),
  check: inLab(checkStop),
  install: installedSize,
  idle,
  soak,
};

const asked = process.argv.slice(2);
const unknown = asked.filter((name) => !(name in GROUPS));
if (unknown.length > 0) {
  console.error(`No such group: ${unknown.join(', ')}. The groups are ${Object.keys(GROUPS).join(', ')}.`);
  process.exit(2);
}
console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}\n`);
console.log('| Measure | etcd-guard | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|');
for (const name of asked.length > 0 ? asked : Object.keys(GROUPS).filter((group) => group !== 'soak')) {
  for (const { measure, ours, beside, result, target, met } of await GROUPS[name]()) {
    console.log(`| ${[measure, ours, beside, result, target, met ? 'yes' : 'NO'].join(' | ')} |`);
    if (!met) process.exitCode = 1;
  }
}
