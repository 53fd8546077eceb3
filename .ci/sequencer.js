// The order of jest's files. A new machine has no record of their times, and jest would go by their size.
import Sequencer from '@jest/test-sequencer';
import { relative } from 'node:path';

/** Longest first, so that no worker is left alone with one of them at the end. */
const LONG = [
  'deploy/npm-install',
  'e2e/cli/systems',
  'deploy/versions',
  'e2e/monitoring/prometheus',
  'compatibility/upgrade',
  'e2e/cli/scripts',
  'e2e/snapshots/snapshots',
  'e2e/admission/arming',
  'e2e/audit/audit',
  'deploy/recipes',
  'e2e/cli/quick-answers',
  'e2e/removal/finishing',
  'e2e/gitops/conventions',
  'deploy/executable',
  'deploy/routing',
  'e2e/removal/intent',
  'e2e/rules/routes',
  'e2e/removal/removal',
  'e2e/locks/drains',
  'e2e/locks/locks',
  'e2e/stateful-sets/scaling',
  'compatibility/output',
  'e2e/connections/certificates',
  'e2e/systems/cluster-api',
  'e2e/health/slow-members',
  'integration/simulation',
  'integration/simulation-mutants',
];

/** Each starts with the install that the last one left, where it can. After a recovery, every join takes longer. */
const CLUSTER = ['stateful-set', 'strangers', 'rebooting', 'leaving', 'installing', 'recovering'];

function rank({ path, context }) {
  const name = relative(context.config.rootDir, path).replace(/^test\/|\.test\.ts$/g, '');
  if (name.startsWith('cluster/')) {
    const place = CLUSTER.indexOf(name.slice('cluster/'.length));
    // A file that is not listed follows `rebooting`, which leaves three hosts under the default install.
    return place < 0 ? CLUSTER.indexOf('rebooting') + 0.5 : place;
  }
  if (LONG.includes(name)) return LONG.indexOf(name);
  // Unit tests are short, and fill the gaps at the end.
  return LONG.length + Number(name.startsWith('unit/'));
}

export default class extends Sequencer {
  async sort(tests) {
    return (await super.sort(tests)).sort((one, other) => rank(one) - rank(other));
  }
}
