const shared = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022', parser: { syntax: 'typescript' } } }] },
};

/** End-to-end files that run jq, zsh, fish, Lua, Flux or Prometheus, which test/deploy/install.sh installs. */
const NEED_TOOLS = ['audit/audit', 'cli/completion', 'gitops/conventions', 'monitoring/prometheus'];

/** End-to-end files that take a minute or more. They are kept out of `npm test`, which then has its answer sooner. */
const NEED_TIME = [
  'admission/arming',
  'cli/printed-etcd-guard',
  'cli/quick-answers',
  'cli/scripts',
  'cli/systems',
  'connections/certificates',
  'health/contradictions',
  'health/slow-members',
  'lab/lab',
  'monitoring/idling',
  'monitoring/vitals',
  'rules/demo',
  'rules/routes',
  'snapshots/kubespray-recovery',
  'snapshots/snapshots',
  'stateful-sets/scaling',
  'systems/rke2',
];

const under = (folder) => `<rootDir>/test/${folder}/**/*.test.ts`;
const endToEnd = (names) => names.map((name) => `<rootDir>/test/e2e/${name}.test.ts`);
const KUBELET = '<rootDir>/test/deploy/kubelet.test.ts';

function project(displayName, testMatch, except = []) {
  return { ...shared, displayName, testMatch, testPathIgnorePatterns: except };
}

export default {
  // Each project is named for what its tests need. docs/development.md has the table.
  projects: [
    project('unit', [under('unit')]),
    project('programs', [under('integration')]),
    project('lab', [under('e2e')], endToEnd([...NEED_TOOLS, ...NEED_TIME])),
    project('slow', endToEnd(NEED_TIME)),
    project('tools', endToEnd(NEED_TOOLS)),
    project('release', [under('compatibility')]),
    project('root', [under('deploy')], [KUBELET]),
    project('kubelet', [KUBELET]),
    project('cluster', [under('cluster')]),
  ],
  // A lab waits for more than half of its time, so four of them keep two cores busy.
  maxWorkers: 4,
  testSequencer: '<rootDir>/.ci/sequencer.js',
  testTimeout: process.env.CLUSTER_LAB ? 600_000 : 300_000,
};
