/** Which folders of `src` each folder may import. `cli` wires the parts together and may import anything. */
const layers = {
  core: [],
  runtime: ['core'],
  config: ['core', 'runtime'],
  etcd: ['core', 'runtime'],
  kube: ['core', 'runtime'],
  certs: ['core', 'kube'],
  metrics: ['core'],
  observe: ['core', 'runtime', 'config', 'etcd', 'kube'],
  webhook: ['core', 'observe', 'kube'],
  companion: ['core', 'runtime', 'config', 'observe', 'etcd', 'kube', 'metrics'],
  doctor: ['core', 'config', 'observe', 'kube', 'certs'],
};

/**
 * The bundle holds its libraries, so an install needs none, and all are development dependencies. Those that may go into
 * the bundle are pinned to one version. The tools have ranges.
 */
const libraries = Object.entries(require('./package.json').devDependencies)
  .filter(([, version]) => /^\d+\.\d+\.\d+$/.test(version))
  .map(([name]) => `node_modules/${name}/`);

module.exports = {
  forbidden: [
    ...Object.entries(layers).map(([layer, allowed]) => ({
      name: `${layer}-imports`,
      severity: 'error',
      from: { path: `^src/${layer}/` },
      to: { path: '^src/', pathNot: `^src/(${[layer, ...allowed].join('|')})/` },
    })),
    { name: 'core-is-pure', severity: 'error', from: { path: '^src/core/' }, to: { pathNot: '^src/core/' } },
    {
      name: 'admission-cannot-remove-members',
      severity: 'error',
      from: { path: '^src/(webhook|observe)/' },
      to: { path: '^src/etcd/membership', reachable: true },
    },
    {
      name: 'only-observe-probes',
      severity: 'error',
      from: { path: '^src/', pathNot: '^src/(observe|etcd)/' },
      to: { path: '^src/(etcd/probe|core/report-reader)' },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true },
    },
    {
      name: 'only-pinned-libraries',
      severity: 'error',
      from: {},
      to: { path: 'node_modules/', pathNot: libraries, dependencyTypesNot: ['type-only'] },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
