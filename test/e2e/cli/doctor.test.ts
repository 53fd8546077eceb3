import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import { delimiter } from 'node:path';
import { stringify } from 'yaml';
import {
  Authority,
  DEFAULT_PROGRAM,
  startLab,
  until,
  WEBHOOK_CONFIGURATION,
  type Guard,
  type Lab,
  restoreGuarded,
} from '../../lab/index.js';
import { expectExit, jsonOf, TIMING } from '../support/operator.js';

const LAYOUT = { machines: ['cp1'] };
const ROLE = '/apis/rbac.authorization.k8s.io/v1/clusterroles/etcd-guard';
/** So that the guard does not mend caBundle before doctor has looked. */
const SETTINGS = { timing: TIMING, certificates: { checkInterval: '1h' } };

let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab(LAYOUT);
  guard = await lab.installGuard({ settings: SETTINGS });
});
beforeEach(async () => {
  await restoreGuarded(guard, { settings: SETTINGS }, LAYOUT);
  await until(async () => (await guard.quorum()).status.heartbeat.mode === 'enforce', 'a report of this guard');
});
afterAll(() => lab?.stop());

/** Each check's code, or its result where it has none. */
async function diagnosis(exitCode: number, kubeconfig?: string): Promise<Record<string, string>> {
  const { checks } = jsonOf(await lab.cli(['doctor', '-o', 'json'], { kubeconfig }), exitCode);
  return Object.fromEntries(checks.map(({ check, code, result }) => [check, code ?? result]));
}

/** Changes every webhook, and waits until the API server answers a dry-run delete in the new way. */
async function withWebhooks(
  change: (webhook: any) => object,
  answer: RegExp,
  test: () => Promise<void>,
): Promise<void> {
  const { webhooks } = await lab.api.get(WEBHOOK_CONFIGURATION);
  const untilAnswered = (pattern: RegExp) =>
    until(async () => {
      const { status, message } = await lab.api.request('DELETE', '/api/v1/nodes/cp1?dryRun=All');
      expect(`${status} ${message}`).toMatch(pattern);
      return true;
    }, 'the API server to take up the change');
  await lab.api.patch(WEBHOOK_CONFIGURATION, { webhooks: webhooks.map((each) => ({ ...each, ...change(each) })) });
  try {
    await untilAnswered(answer);
    await test();
  } finally {
    await lab.api.patch(WEBHOOK_CONFIGURATION, { webhooks });
    await untilAnswered(/LastMember/);
  }
}

async function listening(server: net.Server, host: string): Promise<string> {
  await once(server.listen(8443, host), 'listening');
  lab.site.onClose(() => server.close());
  return `https://${host}:8443/validate`;
}

test('a working guard passes though etcd has no failure to spare, and the proof changes nothing', async () => {
  await guard.untilFinding('NoFaultTolerance');
  const everything = {
    installed: 'ok',
    permissions: 'ok',
    running: 'ok',
    certificate: 'ok',
    caller: 'ok',
    called: 'ok',
    etcd: 'ok',
    gates: 'ok',
    protections: 'ProtectionOff',
    snapshot: 'NoSnapshot',
  };
  expect(await diagnosis(0)).toEqual({ ...everything, workloads: 'ok' });
  expect(await lab.nodes.names()).toEqual(['cp1']);
  expect((await guard.quorum()).status.reservations).toEqual([]);
  await until(
    () => guard.logs().some(({ name, dryRun }) => name?.startsWith('etcd-guard-doctor') && dryRun),
    'its call',
  );
});

test('a reader with the documented role, behind a KUBECONFIG list and a credential plugin, gets status but no proof', async () => {
  const [, role] = /```yaml\n(apiVersion: rbac.*?)```/s.exec(
    readFileSync(new URL('../../../docs/reference.md', import.meta.url), 'utf8'),
  )!;
  expectExit(await lab.kubectl(['apply', '-f', '-'], { input: role }), 0);
  expectExit(
    await lab.kubectl(['create', 'clusterrolebinding', 'reader', '--clusterrole=etcd-guard-reader', '--user=reader']),
    0,
  );
  const { ca, cert, key } = lab.credentials.tlsFor({ name: 'reader' });
  const credential = { kind: 'ExecCredential', status: { clientCertificateData: cert, clientKeyData: key } };
  chmodSync(lab.site.write('laptop/login', `#!/bin/sh\ncat <<'END'\n${JSON.stringify(credential)}\nEND\n`), 0o755);
  lab.site.write('laptop/ca.crt', ca);
  const onWindows = (name: string, config: object): string =>
    lab.site.write(`laptop/${name}`, `\uFEFF# mine\n${stringify(config)}`.replaceAll('\n', '\r\n'));
  const files = [
    onWindows('context', {
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
      users: null,
    }),
    `${lab.site.dir}/missing`,
    onWindows('cluster', {
      clusters: [{ name: 'c', cluster: { server: lab.apiServer.url, 'certificate-authority': 'ca.crt' } }],
      users: [{ name: 'u', user: { exec: { command: './login' } } }],
    }),
  ];
  const run = (command: string) =>
    lab.site.run(DEFAULT_PROGRAM.node, [DEFAULT_PROGRAM.entryPoint, command, '-o', 'json'], {
      env: { KUBECONFIG: files.join(delimiter) },
    });
  const [status, doctor] = await Promise.all([run('status'), run('doctor')]);
  expect(jsonOf(status, 1)).toMatchObject({ cluster: { context: 'c' }, voters: 1, source: 'guard' });
  expect(jsonOf(doctor, 3).checks).toContainEqual(expect.objectContaining({ check: 'called', result: 'skipped' }));
});

test('missing RBAC is named', async () => {
  const { rules } = await lab.api.get(ROLE);
  await lab.api.patch(ROLE, {
    rules: rules.map((rule) => ({ ...rule, verbs: rule.verbs.filter((verb) => verb !== 'patch') })),
  });
  const args = ['auth', 'can-i', 'patch', 'nodes', '--as=system:serviceaccount:etcd-guard:etcd-guard'];
  try {
    await until(async () => (await lab.kubectl(args)).exitCode === 1, 'the role to shrink');
    expect(expectExit(await lab.cli(['doctor']), 1).stdout).toMatch(/MissingRBAC: .* may not: patch nodes/);
  } finally {
    await lab.api.patch(ROLE, { rules });
    await until(async () => (await lab.kubectl(args)).exitCode === 0, 'the role to grow back');
  }
});

test('a wrong CA is named', async () => {
  const caBundle = btoa(new Authority('stranger').cert);
  await withWebhooks(
    ({ clientConfig }) => ({ clientConfig: { ...clientConfig, caBundle } }),
    /unknown authority/,
    async () => {
      expect(await diagnosis(1)).toMatchObject({
        certificate: 'WrongCA',
        called: 'WrongCA',
        permissions: 'ok',
        running: 'ok',
      });
    },
  );
});

test('an expired certificate is named', async () => {
  const [authority, host] = [new Authority('old'), lab.site.nextAddress()];
  const pair = authority.issue({ commonName: 'guard', hosts: [host], notAfter: new Date(Date.now() - 60_000) });
  const clientConfig = { url: await listening(https.createServer(pair), host), caBundle: btoa(authority.cert) };
  await withWebhooks(
    () => ({ clientConfig }),
    /expired/,
    async () => {
      expect(await diagnosis(1)).toMatchObject({ called: 'CertificateExpired' });
    },
  );
});

test('a firewall is named, also where the webhooks fail open and hide it', async () => {
  const swallowing = net.createServer((socket) => socket.resume().on('error', () => undefined));
  const url = await listening(swallowing, lab.site.nextAddress());
  for (const [failurePolicy, answer] of [
    ['Fail', /^500/],
    ['Ignore', /^200/],
  ] as const)
    await withWebhooks(
      ({ clientConfig }) => ({ clientConfig: { ...clientConfig, url }, timeoutSeconds: 1, failurePolicy }),
      answer,
      async () => {
        expect(await diagnosis(1)).toMatchObject({ called: 'Firewall', running: 'ok' });
      },
    );
});

test('a guard in warn mode is healthy, and remove-member says that it removes nothing', async () => {
  const { id } = await lab.etcd.add('joiner', { learner: true, start: false });
  await guard.reconfigure({ settings: { ...SETTINGS, mode: 'warn' } });
  await until(async () => (await guard.quorum()).status.heartbeat.mode === 'warn', 'the new report');
  const [checks, removal] = await Promise.all([diagnosis(0), lab.cli(['remove-member', id, '--yes'])]);
  expect(checks).toMatchObject({ running: 'WarnMode', called: 'ok' });
  expect(expectExit(removal, 1).stderr).toMatch(/^WarnMode/);
  expect(await guard.removals()).toEqual([]);
});

test('a stopped guard fails, and so does one that cannot reach etcd', async () => {
  await guard.stop();
  guard.options = {
    settings: { ...SETTINGS, etcd: { endpoints: [`http://${lab.site.nextAddress()}:2379`] } },
    etcd: false,
  };
  await guard.applyChart();
  expect(await diagnosis(1)).toMatchObject({ running: 'GuardNotRunning', called: 'NotListening', etcd: 'skipped' });

  await lab.api.delete('/apis/etcdguard.dev/v1alpha1/etcdquorums/control-plane');
  guard.replicas[0]!.launch();
  await guard.untilFinding('EtcdUnreachable');
  await guard.untilCalled();
  expect(await diagnosis(1)).toMatchObject({ running: 'ok', called: 'ok', etcd: 'EtcdUnreachable' });
});
