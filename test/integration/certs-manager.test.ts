import { X509Certificate } from 'node:crypto';
import { anchorOf, readCertificates } from '../../src/certs/certificate.js';
import { CertificateManager, type CertificateManagerOptions } from '../../src/certs/manager.js';
import { ApiError } from '../../src/kube/api-error.js';
import { Authority } from '../lab/authority.js';
import { fakeApi } from '../unit/fake-api.js';

const DAY = 86_400_000;
const CHECK = 10_000;
const HOST = 'etcd-guard.guards.svc';

/** The two objects, with an API server's compare-and-swap, and a clock. */
class Cluster {
  now = Date.now();
  writes = 0;
  secret: any;
  configuration: any = {
    metadata: { uid: 'u', resourceVersion: '0' },
    webhooks: ['strict', 'advisory'].map((name) => ({
      name,
      clientConfig: { service: { name: 'etcd-guard', namespace: 'guards' } },
    })),
  };
  readonly errors: string[] = [];

  replica(changes: Partial<CertificateManagerOptions> = {}): CertificateManager {
    const quiet = (): void => undefined;
    return new CertificateManager({
      api: fakeApi(({ method, url, body }) => {
        if (method === 'GET') return url.pathname.includes('/secrets/') ? this.secret : this.configuration;
        if (method !== 'PATCH') return (this.secret = this.swap(this.secret, body));
        this.configuration.metadata.resourceVersion = this.swap(this.configuration, body).metadata.resourceVersion;
        body.webhooks.forEach((hook: any, i: number) =>
          Object.assign(this.configuration.webhooks[i].clientConfig, hook.clientConfig),
        );
        return this.configuration;
      }),
      namespace: 'guards',
      configurationName: 'etcd-guard',
      secretName: 'tls',
      source: 'self',
      lifetime: 30 * DAY,
      caLifetime: 90 * DAY,
      checkInterval: CHECK,
      clock: { now: () => this.now, monotonic: () => this.now, sleep: async () => undefined },
      log: { debug: quiet, info: quiet, warn: quiet, error: (_, message) => this.errors.push(message) },
      onChange: quiet,
      ...changes,
    });
  }

  supply(data: Record<string, string>): void {
    const encoded = Object.entries(data).map(([key, value]) => [key, btoa(value)]);
    this.secret = {
      metadata: { resourceVersion: 'supplied' },
      data: { ...this.secret?.data, ...Object.fromEntries(encoded) },
    };
  }

  supplyFrom(authority: Authority, subject: object = {}): string {
    const pair = authority.issue({ commonName: 'guard', hosts: [HOST], ...subject });
    this.supply({ 'ca.crt': authority.cert, 'tls.crt': pair.cert, 'tls.key': pair.key });
    return pair.cert;
  }

  bundles(): string[] {
    return this.configuration.webhooks.map((hook: any) => atob(hook.clientConfig.caBundle ?? ''));
  }

  accepts(replica: CertificateManager, bundles = this.bundles()): boolean {
    const { cert, notAfter } = replica.current()!;
    return (
      notAfter > this.now &&
      bundles.every((bundle) => anchorOf(readCertificates(cert), readCertificates(bundle), this.now))
    );
  }

  /** Checks in turn. An API server that is one check behind with its bundles must accept every replica throughout. */
  async expectSeamless(replicas: CertificateManager[], checks: number): Promise<void> {
    for (let check = 0; check < checks; check++, this.now += CHECK) {
      const lagging = this.bundles();
      for (const replica of replicas) {
        await replica.sync();
        expect(replicas.map((each) => this.accepts(each) && this.accepts(each, lagging))).not.toContain(false);
      }
    }
  }

  private swap(stored: any, next: any): any {
    if (stored?.metadata.resourceVersion !== next.metadata.resourceVersion) throw new ApiError(409, 'conflict');
    return { ...next, metadata: { ...next.metadata, resourceVersion: String(++this.writes) } };
  }
}

let cluster: Cluster;
beforeEach(() => void (cluster = new Cluster()));

async function started(count: number, changes?: Partial<CertificateManagerOptions>): Promise<CertificateManager[]> {
  const replicas = Array.from({ length: count }, () => cluster.replica(changes));
  await Promise.all(replicas.map((replica) => replica.sync()));
  return replicas;
}

describe('issuing for itself', () => {
  test('replicas that start together share one pair, and then write nothing', async () => {
    const replicas = await started(3);
    expect(new Set(replicas.map((replica) => replica.current()?.cert)).size).toBe(1);
    await cluster.expectSeamless(replicas, 10);
    expect(cluster.writes).toBe(2);
  });

  test.each([
    ['https://10.0.0.1:8443/validate', 'IP Address:10.0.0.1'],
    ['https://[fd00::16]:8443/validate', 'IP Address:FD00:0:0:0:0:0:0:16'],
    ['https://guard.example/validate', 'DNS:guard.example'],
  ])('follows the webhooks to %s', async (url, name) => {
    const [replica] = await started(1);
    for (const hook of cluster.configuration.webhooks) hook.clientConfig = { url };
    await replica!.sync();
    expect(new X509Certificate(replica!.current()!.cert).subjectAltName).toBe(name);
    expect(cluster.accepts(replica!)).toBe(true);
  });

  test('is trusted without a gap through two lifetimes of the CA, and drops expired CAs', async () => {
    const replicas = await started(2);
    const first = cluster.bundles()[0]!;
    for (let day = 0; day < 180; day += 7, cluster.now += 7 * DAY) await cluster.expectSeamless(replicas, 3);
    expect(cluster.bundles()[0]).not.toContain(first);
  });

  test('a deleted Secret is replaced without a gap, and its CA stops being trusted', async () => {
    const replicas = await started(2);
    const old = cluster.bundles()[0]!;
    cluster.secret = undefined;
    await cluster.expectSeamless(replicas, 10);
    expect(cluster.bundles()[0]).not.toContain(old);
  });

  test.each<[string, () => void]>([
    ['an expired certificate', () => (cluster.now += 31 * DAY)],
    ['an expired CA', () => (cluster.now += 91 * DAY)],
    ['a mismatched key', () => cluster.supply({ 'tls.key': atob(cluster.secret.data['ca.key']) })],
    ['rubbish', () => cluster.supply({ 'tls.crt': 'x', 'ca.crt': 'y' })],
    ['a wiped caBundle', () => delete cluster.configuration.webhooks[1].clientConfig.caBundle],
  ])('a start recovers from %s in one pass', async (_, damage) => {
    await started(1);
    damage();
    expect(cluster.accepts((await started(1))[0]!)).toBe(true);
  });
});

describe('with a supplied Secret', () => {
  const source = 'secret';

  test('changes to another CA without a gap, and never writes the Secret', async () => {
    cluster.supplyFrom(new Authority('old'));
    const replicas = await started(2, { source });
    const next = new Authority('new');
    const cert = cluster.supplyFrom(next);
    await cluster.expectSeamless(replicas, 10);
    expect(replicas.map((replica) => replica.current()?.cert)).toEqual([cert, cert]);
    expect(cluster.bundles()).toEqual([next.cert, next.cert]);
    expect(cluster.secret.metadata.resourceVersion).toBe('supplied');
  });

  test("leaves caBundle to cert-manager's injector when that is asked for", async () => {
    cluster.supplyFrom(new Authority('ca'));
    cluster.configuration.metadata.annotations = { 'cert-manager.io/inject-ca-from': 'guards/tls' };
    const [replica] = await started(1, { source: 'cert-manager' });
    expect([cluster.writes, replica!.current()?.cert]).toEqual([0, atob(cluster.secret.data['tls.crt'])]);
  });

  test.each<[string, () => unknown]>([
    ['the Secret guards/tls does not exist', () => (cluster.secret = undefined)],
    ['ValidatingWebhookConfiguration etcd-guard does not exist', () => (cluster.configuration = undefined)],
    [
      'tls.key does not match tls.crt',
      () => cluster.supply({ 'tls.key': new Authority('x').issue({ commonName: 'x' }).key }),
    ],
    ['tls.crt holds no PEM certificate', () => cluster.supply({ 'tls.crt': '' })],
    ['tls.crt expired at', () => cluster.supplyFrom(new Authority('x'), { notAfter: new Date(Date.now() - DAY) })],
    [`tls.crt is not valid for ${HOST}`, () => cluster.supplyFrom(new Authority('x'), { hosts: ['elsewhere'] })],
    ['no valid CA in ca.crt signed tls.crt', () => cluster.supply({ 'ca.crt': new Authority('x').cert })],
  ])('says "%s", and keeps serving what it has', async (message, damage) => {
    const cert = cluster.supplyFrom(new Authority('ca'));
    const [replica] = await started(1, { source });
    damage();
    await expect(replica!.sync()).rejects.toThrow(message);
    expect(replica!.current()?.cert).toBe(cert);
  });

  test('run logs a failure and goes on', async () => {
    const stop = new AbortController();
    const sleep = async (): Promise<void> =>
      cluster.secret ? stop.abort() : void cluster.supplyFrom(new Authority('ca'));
    const replica = cluster.replica({ source, clock: { now: Date.now, monotonic: Date.now, sleep } });
    await replica.run(stop.signal);
    expect(cluster.errors).toEqual([expect.stringContaining('does not exist')]);
    expect(cluster.accepts(replica)).toBe(true);
  });
});

test('the first certificate already names the loopback address, for the local webhook that is added later', async () => {
  const replica = cluster.replica();
  await replica.sync();
  expect(new X509Certificate(replica.current()!.cert).subjectAltName).toBe(`DNS:${HOST}, IP Address:127.0.0.1`);
});
