import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { settingsSchema } from '../../src/config/settings.js';
import { checkInstallation } from '../../src/doctor/installation.js';
import { omitsWorkerUpdates } from '../../src/kube/webhook-reach.js';
import { AS_INSTALLED, PRESETS, plainManifest, render, template } from '../deploy/support/chart.js';
import { CHART, ROOT } from '../deploy/support/tools.js';
import { fakeApi } from '../unit/fake-api.js';

const SHOP = { namespace: 'shop', name: 'etcd' };
const EVERYTHING = {
  statefulSets: [SHOP, { namespace: 'shop', name: 'other', auth: { secretName: 'login' }, tls: { secretName: 'tls' } }],
  certificates: { source: 'cert-manager' },
  monitoring: { podMonitor: { enabled: true }, rules: { enabled: true }, dashboard: { enabled: true } },
};

const one = (objects: any[], kind: string): any => objects.find((object) => object.kind === kind);
const podSpecs = (objects: any[]): any[] => objects.flatMap((object) => object.spec?.template?.spec ?? []);
const configOf = (objects: any[]): unknown => parse(one(objects, 'ConfigMap').data['config.yaml']);
const hostPaths = (spec: any): any[] => spec.volumes.flatMap((volume: any) => volume.hostPath ?? []);

test('two renders are identical, and hold neither a key nor a caBundle', async () => {
  const [first, second] = [await template(EVERYTHING), await template(EVERYTHING)];
  expect(first.exitCode).toBe(0);
  expect(second).toEqual(first);
  expect(first.stdout).not.toMatch(/caBundle|kind: Secret|BEGIN/);
});

test.each(PRESETS)('deploy/manifests/%s.yaml is in step with the chart (if not: npm run manifests)', async (preset) => {
  expect(readFileSync(join(ROOT, `deploy/manifests/${preset}.yaml`), 'utf8')).toBe(await plainManifest(preset));
});

describe('the config file', () => {
  test("has the program's own defaults", async () => {
    expect(settingsSchema.parse(configOf(await render({ preset: 'k3s' })))).toEqual(settingsSchema.parse({}));
  });

  test.each([
    [{}, true],
    [{ stopDepartingApiServer: false }, false],
    [{ webhook: { url: 'https://10.0.0.1:8443' } }, false],
    [{ etcdClient: { secretName: 'etcd' } }, false],
    [{ preset: 'kubespray' }, false],
    [{ preset: 'kubespray', stopDepartingApiServer: true }, true],
  ])('with %j has stopDepartingApiServer: %s', async (values, expected) => {
    expect(configOf(await render(values)).stopDepartingApiServer).toBe(expected);
  });

  test('carries the values, and changing it restarts the Pods', async () => {
    const values = { mode: 'warn', timing: { heartbeat: '5s' }, statefulSets: EVERYTHING.statefulSets };
    const [plain, changed] = [await render(), await render(values)];
    expect(settingsSchema.parse(configOf(changed))).toEqual(
      settingsSchema.parse({ ...values, stopDepartingApiServer: true }),
    );
    const checksum = (objects: any[]): unknown => one(objects, 'DaemonSet').spec.template.metadata.annotations;
    expect(checksum(changed)).not.toEqual(checksum(plain));
  });

  test('has no setting that the values schema lacks', () => {
    const { properties } = JSON.parse(readFileSync(join(CHART, 'values.schema.json'), 'utf8'));
    const keys = Object.entries(settingsSchema.in.parse({})).flatMap(([key, value]) =>
      typeof value === 'object' ? Object.keys(value).map((inner) => [key, inner]) : [[key]],
    );
    expect(keys.filter(([key, inner]) => !(inner ? properties[key!]?.properties[inner] : properties[key!]))).toEqual(
      [],
    );
  });
});

test.each([
  [{ mode: 'strict' }, 'mode'],
  [{ presets: 'k3s' }, 'presets'],
  [{ timing: { heartbeat: 30 } }, 'heartbeat'],
  [{ timing: { heartbeat: '0s' } }, 'heartbeat'],
  [{ statefulSets: [{ name: 'etcd' }] }, 'namespace'],
  [{ statefulSets: [{ ...SHOP, name: "it's" }] }, 'name'],
  [{ webhook: { url: 'http://127.0.0.1:8443' } }, 'url'],
  [{ image: { digest: 'latest' } }, 'digest'],
  [{ etcd: { cacert: '/pki/ca.crt' } }, 'set all of'],
  [{ system: 'k3s' }, 'set preset=k3s'],
  [{ preset: 'rke2', system: 'cluster-api' }, 'set preset=kubeadm'],
  [{ ports: { metrics: 9751 } }, 'must differ'],
  [{ preset: 'none', webhook: { clientCAFile: '/pki/ca.crt' } }, 'mounts no host files'],
])('the values %j are refused, naming %s', async (values, named) => {
  expect(await template(values)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(named) });
});

test.each([
  { system: 'cluster-api' },
  { system: 'k3s', preset: 'k3s' },
  { system: 'k3s', preset: 'none' },
  { system: 'k3s', etcdClient: { secretName: 'etcd-client' } },
  { system: 'k3s', webhook: { url: 'https://127.0.0.1:8443' } },
])('the values %j mount no file of another system, and are accepted', async (values) => {
  expect(await template(values)).toMatchObject({ exitCode: 0 });
});

test.each([
  ['1.34.3', 'enforce', ['strict.etcdguard.dev', 'unlabelled.strict.etcdguard.dev']],
  ['v1.28.2+k3s1', 'enforce', ['strict.etcdguard.dev', 'unlabelled.strict.etcdguard.dev']],
  ['v1.28.0-eks-1', 'enforce', ['strict.etcdguard.dev', 'unlabelled.strict.etcdguard.dev']],
  ['1.34.3', 'warn', []],
  ['1.27.9', 'enforce', []],
  ['1.19.0', 'enforce', []],
])('on %s in %s mode, %j fails closed', async (version, mode, closed) => {
  const { webhooks } = one(await render({ mode }, [`--kube-version=${version}`]), 'ValidatingWebhookConfiguration');
  expect(webhooks.filter((hook: any) => hook.failurePolicy !== 'Ignore').map((hook: any) => hook.name)).toEqual(closed);
});

describe.each([
  ['1.27.9', true],
  ['1.28.0', false],
])('with rules, the chart for %s', (version, isOld) => {
  let configuration: any;
  beforeAll(async () => {
    const values = { policy: { rules: [{ name: 'any', expression: 'true' }] }, statefulSets: [SHOP] };
    configuration = one(await render(values, [`--kube-version=${version}`]), 'ValidatingWebhookConfiguration');
  });

  test('makes doctor warn of FailsOpen only before 1.28', () => {
    const { code } = checkInstallation({ webhooks: configuration.webhooks, missing: [] }, false);
    expect(code).toBe(isOld ? 'FailsOpen' : undefined);
  });

  test("leaves out a worker's lock only before 1.28, whatever version the cluster has now", async () => {
    const api = fakeApi(({ url }) => (url.pathname.startsWith('/version') ? { minor: '34' } : configuration));
    expect(await omitsWorkerUpdates(api, 'etcd-guard')).toBe(isOld);
  });

  test("is told by the cluster's version, for a user who may not read the webhooks", async () => {
    const api = fakeApi(({ url }) => {
      if (url.pathname.startsWith('/version')) return { minor: `${version.split('.')[1]}+` };
      throw Object.assign(new Error('forbidden'), { status: 403 });
    });
    expect(await omitsWorkerUpdates(api, 'etcd-guard')).toBe(isOld);
  });
});

test('Kubernetes 1.18 is refused', async () => {
  expect((await template({}, ['--kube-version=1.18.20'])).stderr).toContain('>=1.19');
});

describe('the workload', () => {
  test.each([
    ['kubeadm', '/etc/kubernetes/pki/etcd', ['ca.crt', 'healthcheck-client.crt', 'healthcheck-client.key']],
    ['k3s', '/var/lib/rancher/k3s/server/tls/etcd', ['server-ca.crt', 'client.crt', 'client.key']],
    ['rke2', '/var/lib/rancher/rke2/server/tls/etcd', ['server-ca.crt', 'client.crt', 'client.key']],
  ])('on %s mounts three single files', async (preset, folder, files) => {
    const { spec } = one(await render({ preset, stopDepartingApiServer: false }), 'DaemonSet').spec.template;
    expect(hostPaths(spec)).toEqual(files.map((file) => ({ path: `${folder}/${file}`, type: 'File' })));
    expect(spec.containers[0].volumeMounts.filter((mount: any) => !mount.readOnly)).toEqual([]);
  });

  test('starts on a host that has no folder of manifests', async () => {
    const { spec } = one(await render(), 'DaemonSet').spec.template;
    expect(hostPaths(spec)).toContainEqual({ path: '/etc/kubernetes/manifests', type: 'DirectoryOrCreate' });
  });

  test.each([{ preset: 'none' }, { policy: { gateDrains: false } }])(
    'with %j has no gates, and no right to make Pods',
    async (values) => {
      const objects = await render(values);
      expect(one(objects, 'PodTemplate')).toBeUndefined();
      expect(JSON.stringify(objects.filter(({ kind }) => kind === 'Role'))).not.toContain('"pods"');
    },
  );

  test('with preset=none has no access to any host', async () => {
    const { spec } = one(await render({ preset: 'none' }), 'Deployment').spec.template;
    expect([hostPaths(spec), spec.hostNetwork, spec.securityContext.runAsNonRoot]).toEqual([[], undefined, true]);
  });

  test('is told where a client CA from a ConfigMap is mounted', async () => {
    const objects = await render({ clientCA: { configMapName: 'callers' } });
    const { volumeMounts } = one(objects, 'DaemonSet').spec.template.spec.containers[0];
    const { mountPath } = volumeMounts.find((mount: any) => mount.name === 'client-ca');
    expect(settingsSchema.parse(configOf(objects)).webhook.clientCAFile).toBe(`${mountPath}/ca.crt`);
  });

  test('is left out with webhook.url', async () => {
    const objects = await render({ webhook: { url: 'https://10.0.0.1:8443/' } });
    expect([podSpecs(objects), one(objects, 'Service')]).toEqual([[], undefined]);
    expect(one(objects, 'ValidatingWebhookConfiguration').webhooks[0].clientConfig).toEqual({
      url: 'https://10.0.0.1:8443/validate',
    });
  });

  test('and the uninstall Job both follow the registry and digest, and are both locked down', async () => {
    const digest = `sha256:${'a'.repeat(64)}`;
    const containers = podSpecs(await render({ image: { registry: 'images.example', digest } }, AS_INSTALLED)).flatMap(
      (spec) => spec.containers,
    );
    const expected = {
      image: `images.example/etcd-guard@${digest}`,
      securityContext: {
        allowPrivilegeEscalation: false,
        readOnlyRootFilesystem: true,
        capabilities: { drop: ['ALL'] },
      },
    };
    expect(containers).toMatchObject([expected, expected]);
  });
});

describe('permissions', () => {
  const rulesOf = (objects: any[]): any[] =>
    objects
      .filter(({ kind }) => /Role$/.test(kind))
      .flatMap(({ kind, rules }) => rules.map((rule: any) => ({ kind, ...rule })));

  test('have no wildcard and no exec, and read or change Secrets and webhooks only by name', async () => {
    const rules = rulesOf([...(await render()), ...(await render(EVERYTHING))]);
    expect(JSON.stringify(rules)).not.toMatch(/\*|pods\/exec|escalate|impersonate/);
    const sensitive = rules.filter(({ resources }) =>
      /secrets|webhookconfigurations|configmaps/.test(resources.join()),
    );
    const unnamed = sensitive.filter((rule) => !rule.resourceNames?.length);
    const creates = (resource: string) => ({ kind: 'Role', apiGroups: [''], resources: [resource], verbs: ['create'] });
    expect(new Set(unnamed.map((rule) => JSON.stringify(rule)))).toEqual(
      new Set(['configmaps', 'secrets'].map((resource) => JSON.stringify(creates(resource)))),
    );
    const secrets = sensitive.filter(({ resources }) => resources.includes('secrets'));
    expect(new Set(secrets.flatMap((rule) => rule.resourceNames ?? []))).toEqual(
      new Set(['etcd-guard-tls', 'etcd', 'login', 'tls']),
    );
  });

  test('are all listed in docs/security.md', async () => {
    const rows = readFileSync(join(ROOT, 'docs/security.md'), 'utf8').split('\n');
    const listed = (resource: string, verb: string): boolean =>
      rows.some(
        (row) =>
          row.startsWith('|') &&
          row.includes(`\`${resource}\``) &&
          new RegExp(`\\b${verb}\\b`).test(row.split('|')[2]!),
      );
    const granted = rulesOf([...(await render({}, AS_INSTALLED)), ...(await render(EVERYTHING))]).flatMap(
      ({ resources, verbs }) => resources.flatMap((resource: string) => verbs.map((verb: string) => [resource, verb])),
    );
    expect(granted.filter(([resource, verb]) => !listed(resource, verb))).toEqual([]);
  });
});

test('every namespaced object names its namespace', async () => {
  const unplaced = (await render(EVERYTHING)).filter(({ metadata }) => !metadata.namespace).map(({ kind }) => kind);
  expect(new Set(unplaced)).toEqual(new Set(['ClusterRole', 'ClusterRoleBinding', 'ValidatingWebhookConfiguration']));
});

test('cert-manager is asked for the name that the API server calls', async () => {
  const certificates = { source: 'cert-manager' };
  const certManager = { issuerRef: { kind: 'ClusterIssuer', name: 'internal' } };
  expect(one(await render({ certificates, certManager }), 'Certificate').spec).toMatchObject({
    ...certManager,
    secretName: 'etcd-guard-tls',
    dnsNames: ['etcd-guard.etcd-guard.svc'],
  });
  const outside = await render({ certificates, certManager, webhook: { url: 'https://10.0.0.1:8443' } });
  expect(one(outside, 'Certificate').spec.ipAddresses).toEqual(['10.0.0.1']);
});

test('each alert links to a section of the runbook', async () => {
  const objects = await render({ monitoring: { rules: { enabled: true, runbookUrl: 'https://wiki.example/guard' } } });
  const runbook = readFileSync(join(ROOT, 'docs/monitoring.md'), 'utf8');
  const { rules } = one(objects, 'PrometheusRule').spec.groups[0];
  expect(rules.length).toBeGreaterThan(0);
  for (const { alert, annotations } of rules) {
    expect(annotations.runbook_url).toBe(`https://wiki.example/guard#${alert.toLowerCase()}`);
    expect(runbook).toContain(`\n### ${alert}\n`);
  }
});

describe('each preset gets what it needs, and no more', () => {
  const guardOf = async (values: object): Promise<any> =>
    podSpecs(await render(values)).find(({ containers }) => containers[0].name === 'guard');

  test.each([
    [{ preset: 'kubeadm' }, undefined],
    [{ preset: 'k3s' }, undefined],
    [{ preset: 'none' }, undefined],
    [{ preset: 'rke2', etcdClient: { secretName: 'client' } }, undefined],
    [{ preset: 'rke2' }, ['DAC_OVERRIDE']],
    [{ preset: 'kubespray' }, ['DAC_OVERRIDE']],
    [{ etcd: { cacert: '/a', cert: '/b', key: '/c' } }, ['DAC_OVERRIDE']],
  ])('%j adds the capabilities %j', async (values, add) => {
    expect((await guardOf(values)).containers[0].securityContext.capabilities).toEqual({ drop: ['ALL'], add });
  });

  test('only stopDepartingApiServer mounts anything that can be written to', async () => {
    const writable = async (values: object) =>
      (await guardOf(values)).containers[0].volumeMounts.filter(({ readOnly }: any) => !readOnly);
    expect(await writable({ preset: 'kubespray' })).toEqual([]);
    expect(await writable({ stopDepartingApiServer: true })).toMatchObject([
      { mountPath: '/etc/kubernetes/manifests' },
    ]);
    expect((await template({ preset: 'k3s', stopDepartingApiServer: true })).stderr).toContain(
      'needs the preset kubeadm or kubespray',
    );
  });

  test('seLinuxOptions reach the Pod', async () => {
    expect((await guardOf({ seLinuxOptions: { type: 'spc_t' } })).securityContext.seLinuxOptions).toEqual({
      type: 'spc_t',
    });
  });

  test('preset=none brings the quota that GKE wants for its priority class, and its Job does without', async () => {
    const objects = await render({ preset: 'none' }, AS_INSTALLED);
    expect(one(objects, 'ResourceQuota').spec.scopeSelector.matchExpressions[0].values).toEqual([
      'system-cluster-critical',
    ]);
    expect(one(objects, 'Job').spec.template.spec.priorityClassName).toBeUndefined();
    expect(one(await render(), 'ResourceQuota')).toBeUndefined();
  });

  test.each([
    [{ preset: 'none' }, false],
    [{ guardControlPlane: false }, false],
    [{ preset: 'none', etcdClient: { secretName: 'client' } }, true],
    [{ preset: 'none', etcd: { endpoints: ['10.0.0.1:2379'] } }, true],
  ])('%j renders guardControlPlane as %j', async (values, rendered) => {
    expect((configOf(await render(values)) as any).guardControlPlane).toBe(rendered);
  });
});
