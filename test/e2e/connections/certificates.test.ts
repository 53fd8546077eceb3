import { X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { ROOT } from '../../deploy/support/tools.js';
import {
  Authority,
  WEBHOOK_CONFIGURATION,
  nodePath,
  nodeReview,
  startLab,
  succeed,
  until,
  type Guard,
  type Lab,
  type Replica,
  runGuardWith,
} from '../../lab/index.js';

const SECRET = '/api/v1/namespaces/etcd-guard/secrets/etcd-guard-tls';
const OFTEN = { checkInterval: '1s' };
const withCertificates = (more = {}) => ({ replicas: 2, settings: { certificates: { ...OFTEN, ...more } } });
const OPTIONS = withCertificates();

let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab({ machines: ['cp1'] });
  guard = await lab.installGuard({ ...OPTIONS, start: false });
});
afterAll(() => lab?.stop());

/** Each test begins with no guard, no certificate and no CA trusted. */
beforeEach(async () => {
  await guard.stop();
  await lab.api.request('DELETE', SECRET);
  await wipeBundles();
});

async function wipeBundles(): Promise<void> {
  const { webhooks } = await lab.api.get(WEBHOOK_CONFIGURATION);
  for (const { clientConfig } of webhooks) delete clientConfig.caBundle;
  await lab.api.patch(WEBHOOK_CONFIGURATION, { webhooks });
}

const issued = (pattern = /^/): number =>
  guard.logs().filter(({ code, msg }) => code === 'CertificateIssued' && pattern.test(msg)).length;

/** What a new connection is shown. It fails unless the present caBundle trusts it. */
async function served(replica: Replica): Promise<X509Certificate> {
  const ca = await guard.caBundle();
  return new Promise((resolve, reject) => {
    const socket = connect({ host: guard.host, port: replica.port, ca }, () => {
      resolve(socket.getPeerX509Certificate()!);
      socket.destroy();
    }).on('error', reject);
  });
}

const allServed = (): Promise<X509Certificate[]> => Promise.all(guard.replicas.map(served));

/**
 * Sends deletes that the guard refuses until `during` is done, and gives every other outcome. The API server keeps its
 * connections, which never look at a new certificate, so each round also makes a new one to every replica.
 */
async function failuresDuring(during: () => Promise<unknown>): Promise<string[]> {
  const review = nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp1'), dryRun: true });
  const failures: string[] = [];
  let done = false;
  const stream = async (): Promise<void> => {
    for (let round = 0; !done || round < 20; round++) {
      const { message } = await lab.api.request('DELETE', `${nodePath('cp1')}?dryRun=All`);
      if (!message.includes('denied the request')) failures.push(message);
      for (const replica of guard.replicas) await replica.post(review).catch((error) => failures.push(error.message));
    }
  };
  await Promise.all([stream(), during().finally(() => (done = true))]);
  // The API server, too, accepts the new certificate.
  guard.balancer!.disconnect();
  await guard.untilCalled();
  return failures;
}

async function supply(authority: Authority): Promise<void> {
  const ca = lab.site.write('own-ca.crt', authority.cert);
  const key = lab.site.write('own-ca.key', authority['key'].export({ format: 'pem', type: 'pkcs8' }).toString());
  const secret = await succeed(
    lab.site.run(join(ROOT, 'certs/serving.sh'), [ca, key, '30', `IP:${guard.host}`]),
    'serving.sh',
  );
  await succeed(
    lab.kubectl(['apply', '--server-side', '--namespace=etcd-guard', '-f', '-'], { input: secret }),
    'kubectl',
  );
}

test('replicas that first start together serve one certificate', async () => {
  const before = issued();
  await runGuardWith(guard, OPTIONS);
  const [first, second] = await allServed();
  expect(second!.fingerprint256).toBe(first!.fingerprint256);
  expect(issued() - before).toBe(1);
});

test('a caBundle that a sync wiped is put back on every webhook', async () => {
  await runGuardWith(guard, OPTIONS);
  const bundle = btoa(await guard.caBundle());
  await wipeBundles();
  await until(async () => {
    const now = await lab.api.get(WEBHOOK_CONFIGURATION);
    return now.webhooks.every(({ clientConfig }: any) => clientConfig.caBundle === bundle);
  }, 'the bundle');
  await guard.untilCalled();
});

test('a start with an expired certificate renews it and serves', async () => {
  await runGuardWith(guard, OPTIONS);
  await guard.stop();
  const before = issued(/expired/);
  const authority = new Authority('expired');
  const { cert, key } = authority.issue({
    commonName: 'guard',
    hosts: [guard.host],
    notAfter: new Date(Date.now() - 1000),
  });
  await lab.api.patch(SECRET, { data: { 'tls.crt': btoa(cert), 'tls.key': btoa(key) } });
  await guard.start();
  for (const { validTo } of await allServed()) expect(Date.parse(validTo)).toBeGreaterThan(Date.now());
  expect(issued(/expired/)).toBeGreaterThan(before);
});

test('a rotation of the CA and the certificate, under a steady stream of requests, fails none', async () => {
  await runGuardWith(guard, OPTIONS);
  const [before] = await allServed();
  const pids = guard.replicas.map(({ daemon }) => daemon!.pid);
  const failures = await failuresDuring(async () => {
    // Without its key the CA is due at once, and is replaced by the same steps as an old one.
    await lab.api.patch(SECRET, { data: { 'ca.key': null } });
    await until(
      async () => (await allServed()).every(({ issuer }) => issuer !== before!.issuer),
      'the new CA to be used',
    );
  });
  expect(failures).toEqual([]);
  expect(guard.replicas.map(({ daemon }) => daemon!.pid)).toEqual(pids);
});

test('a certificate is renewed before it expires, with no restart', async () => {
  const earlyRenewals = (): number =>
    guard.logs().filter(({ msg }) => /serving certificate .* renewal was due/.test(msg)).length;
  const before = earlyRenewals();
  await runGuardWith(guard, withCertificates({ lifetime: '12s' }));
  const [first] = await until(allServed, 'a certificate');
  const renewed = async (): Promise<boolean> =>
    (await allServed()).every(
      ({ serialNumber, issuer }) => serialNumber !== first!.serialNumber && issuer === first!.issuer,
    );
  await until(renewed, 'a new certificate from the same CA');
  await until(() => earlyRenewals() > before, 'a renewal that did not wait for the expiry');
});

describe('with a supplied Secret', () => {
  test('a missing one is named, and the guard serves once the recipe has made it', async () => {
    guard.options = withCertificates({ source: 'secret' });
    await guard.applyChart();
    const [replica] = guard.replicas;
    await replica!
      .launch()
      .until(() => replica!.logs().some(({ msg }) => /etcd-guard-tls does not exist/.test(msg)), 'the cause');
    expect(await replica!.ready()).toBe(false);

    await supply(new Authority('first'));
    await until(() => replica!.ready(), 'the replica to be ready');
    const reply = await replica!.post(
      nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp1'), dryRun: true }),
    );
    expect(reply.json.response.allowed).toBe(false);
  });

  test('a change to another CA, under a steady stream of requests, fails none', async () => {
    await supply(new Authority('first'));
    await runGuardWith(guard, withCertificates({ source: 'secret' }));
    const failures = await failuresDuring(async () => {
      await supply(new Authority('second'));
      await until(async () => (await allServed()).every(({ issuer }) => issuer === 'CN=second'), 'the new pair');
    });
    expect(failures).toEqual([]);
  });
});
