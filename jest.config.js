const shared = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022', parser: { syntax: 'typescript' } } }] },
};

/** End-to-end files that run jq, zsh, fish, Lua, Flux or Prometheus, which test/deploy/install.sh installs. */
const NEED_TOOLS = ['audit/audit', 'cli/completion', 'gitops/conventions', 'monitoring/prometheus'];

const project = (displayName, patterns) => ({ ...shared, displayName, testMatch: patterns });
const under = (folder) => `<rootDir>/test/${folder}/**/*.test.ts`;
const toolFiles = NEED_TOOLS.map((name) => `<rootDir>/test/e2e/${name}.test.ts`);

export default {
  // Each project is named for what its tests need. docs/development.md has the table.
  projects: [
    project('unit', [under('unit')]),
    project('programs', [under('integration')]),
    { ...project('lab', [under('e2e')]), testPathIgnorePatterns: toolFiles },
    project('tools', toolFiles),
    project('release', [under('compatibility')]),
    project('root', [under('deploy')]),
    project('cluster', [under('cluster')]),
  ],
  // A lab is four or more servers. Two labs at once is what two cores can keep responsive.
  maxWorkers: 2,
  testTimeout: process.env.CLUSTER_LAB ? 600_000 : 180_000,
};
