import { parseCredentials } from '../../src/config/config-file.js';
import { isToBeGuarded } from '../../src/kube/discovery.js';
import * as template from '../../src/kube/etcd-template.js';
import { aimsAt } from '../../src/kube/set-webhooks.js';

// Small Pod specs in the shapes that real charts render.
const env = (variables: Record<string, string>) => Object.entries(variables).map(([name, value]) => ({ name, value }));
const mount = (name: string, mountPath: string) => ({ name, mountPath });
const secret = (name: string, secretName: string, items?: object[]) => ({ name, secret: { secretName, items } });
const tlsFlags = (dir: string, ca: string, cert: string, key: string) => [
  `--trusted-ca-file=${ca}`,
  `--cert-file=${dir}/${cert}`,
  `--key-file=${dir}/${key}`,
  '--peer-cert-file=/peer/tls.crt',
];

const SHAPES: Record<string, [spec: any, expected: object]> = {
  "Bitnami's and APISIX's, with the password in a variable": [
    {
      containers: [
        {
          name: 'etcd',
          image: 'mirror.example/bitnamilegacy/etcd:3.5.10',
          env: [
            ...env({ ETCD_ADVERTISE_CLIENT_URLS: 'http://$(MY_POD_NAME).db-headless:2379,http://db.shop:2379' }),
            { name: 'ETCD_ROOT_PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'etcd-root-password' } } },
          ],
        },
      ],
    },
    { schemes: ['http'], port: 2379, auth: { secretName: 'db', passwordKey: 'etcd-root-password' } },
  ],
  "Bitnami's, with the password in a file from an existing Secret": [
    {
      containers: [
        {
          name: 'etcd',
          env: env({ ETCD_ROOT_PASSWORD_FILE: '/opt/secrets/pw' }),
          volumeMounts: [mount('secrets', '/opt/secrets/')],
        },
      ],
      volumes: [{ name: 'secrets', projected: { sources: [{ secret: { name: 'mine' } }] } }],
    },
    { auth: { secretName: 'mine', passwordKey: 'pw' } },
  ],
  "Milvus's, with its own image and no password": [
    {
      containers: [
        { name: 'db', image: 'milvusdb/etcd@sha256:0a', env: env({ ETCD_LISTEN_CLIENT_URLS: 'http://0.0.0.0:12379' }) },
      ],
    },
    { schemes: ['http'], port: 12379, auth: undefined, tls: undefined },
  ],
  "Kamaji's and vcluster's, with TLS in flags and one Secret": [
    {
      containers: [
        {
          name: 'etcd',
          command: [
            'etcd',
            '--listen-client-urls=https://0.0.0.0:2379',
            ...tlsFlags('/pki', '/pki/ca.crt', 'server.pem', 'server-key.pem'),
          ],
          volumeMounts: [mount('certs', '/pki')],
        },
      ],
      volumes: [secret('certs', 'db-certs')],
    },
    {
      schemes: ['https'],
      tls: { secretName: 'db-certs', caSecretName: undefined, certKey: 'server.pem', keyKey: 'server-key.pem' },
    },
  ],
  "an operator's, with the CA in another Secret and a sidecar first": [
    {
      containers: [
        { name: 'backup', image: 'registry.example/etcd:3.5', command: ['etcdctl', '--endpoints=localhost:2379'] },
        {
          name: 'main',
          args: [
            '--advertise-client-urls',
            'https://x:2379',
            ...tlsFlags('/pki/server', '/pki/ca/root', 'tls.crt', 'tls.key'),
          ],
          volumeMounts: [mount('server', '/pki/server'), mount('ca', '/pki/ca')],
        },
      ],
      volumes: [secret('server', 'db-server'), secret('ca', 'db-ca', [{ key: 'ca.crt', path: 'root' }])],
    },
    { schemes: ['https'], tls: { secretName: 'db-server', caSecretName: 'db-ca', caKey: 'ca.crt' } },
  ],
  "a wrapper's, whose settings are elsewhere": [
    { containers: [{ name: 'etcd', image: 'registry.example/etcd-wrapper:v1', args: ['start-etcd'] }] },
    { schemes: ['http', 'https'] },
  ],
  'a script that starts etcd': [
    {
      containers: [
        {
          name: 'kv',
          command: ['sh', '-c', 'exec etcd \\\n  --listen-client-urls "http://0.0.0.0:4001" \\\n  --auto-tls'],
        },
      ],
    },
    { schemes: ['https'], port: 4001 },
  ],
};

test.each(Object.entries(SHAPES))('reads %s', (_, [spec, expected]) => {
  const etcd = template.etcdContainerOf(spec)!;
  const credentials = template.credentialsOf(spec, etcd);
  expect({ schemes: template.schemesOf(etcd), port: template.clientPortOf(etcd), ...credentials }).toMatchObject(
    expected,
  );
  expect(parseCredentials(JSON.stringify(credentials)).tls.secretName).toBe(credentials.tls?.secretName);
});

test.each<[string, object, object, boolean]>([
  ["etcd's client", { name: 'app', image: 'app', env: env({ ETCD_ENDPOINTS: 'http://db:2379' }) }, {}, false],
  ["etcd's exporter", { name: 'metrics', image: 'registry.example/etcd-exporter:1' }, {}, false],
  ['one that is opted in', { name: 'app', image: 'app' }, { annotations: { 'etcdguard.dev/guard': 'True ' } }, true],
  ['one that is opted out', { name: 'etcd' }, { annotations: { 'etcdguard.dev/guard': 'false' } }, false],
  ['one that is being deleted', { name: 'etcd' }, { deletionTimestamp: '2030-01-01T00:00:00Z' }, false],
])('%s: is it to be guarded', (_, container, metadata, expected) => {
  expect(isToBeGuarded({ metadata, spec: { template: { spec: { containers: [container] } } } } as any)).toBe(expected);
});

test.each<[string, any[], string[], boolean]>([
  ['an emptyDir', [{ name: 'data', emptyDir: {} }], ['logs'], true],
  ['a claim', [], ['data'], false],
  ['a hostPath', [{ name: 'data', hostPath: { path: '/x' } }], [], false],
])('data on %s', (_, volumes, claims, isLost) => {
  const etcd = { name: 'etcd', args: ['--data-dir=/var/etcd/data'], volumeMounts: [mount('data', '/var/etcd')] };
  expect(template.losesDataWithPod({ containers: [etcd], volumes }, etcd, claims)).toBe(isLost);
});

test.each([
  ['a mistyped key', 'tls: {secret: x}', /unknown key tls.secret/],
  ['a Secret of another namespace', 'auth: {secretName: kube-system/x}', /expected a Kubernetes name/],
  ['endpoints', 'endpoints: [http://127.0.0.1:1]', /unknown key endpoints/],
  ['too much text', 'a: b\n'.repeat(1000), /longer than/],
])('the credentials annotation refuses %s', (_, text, why) => {
  expect(() => parseCredentials(text)).toThrow(
    expect.objectContaining({ cause: expect.objectContaining({ message: expect.stringMatching(why) }) }),
  );
});

test('no number of StatefulSets makes a condition longer than the API server takes', () => {
  const sets = (count: number) =>
    Array.from({ length: count }, (_, i) => ({ namespace: `${'n'.repeat(58)}${i}`, name: 's'.repeat(52) }));
  const lengths = (count: number) =>
    [...aimsAt(sets(count), 34).values()].flatMap(({ matchConditions = [] }) =>
      matchConditions.map(({ expression }) => expression.length),
    );
  expect(lengths(500).filter((length) => length > 50_000)).toHaveLength(3);
  expect(Math.max(...lengths(500), ...lengths(2000))).toBeLessThan(100_000);
});
