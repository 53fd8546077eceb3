/** Which folders of `src` each folder may import. `cli` wires the parts together and may import anything. */
const layers = {
  core: [],
  config: ['core'],
  etcd: ['core'],
  kube: ['core'],
  certs: ['core', 'kube'],
  metrics: ['core'],
  guard: ['core', 'kube', 'etcd'],
  webhook: ['core', 'guard', 'kube'],
  companion: ['core', 'guard', 'etcd', 'kube'],
};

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
      from: { path: '^src/(webhook|guard)/' },
      to: { path: '^src/etcd/membership', reachable: true },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
    {
      name: 'no-dev-dependencies',
      severity: 'error',
      from: {},
      to: { dependencyTypes: ['npm-dev', 'npm-no-pkg'], dependencyTypesNot: ['type-only'] },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
