import type { X509Certificate } from 'node:crypto';
import { type Clock, describeError, type Log } from '../core/runtime.js';
import type { KubeApi } from '../kube/api.js';
import { LOCAL_HOST } from '../kube/local-webhook.js';
import type { WatchOptions } from '../kube/watch.js';
import { anchorOf, expiryOf, faultOf, includesCertificate, type Pair, readCertificates } from './certificate.js';
import { renew } from './renewal.js';
import { hasSettled, type RotationPolicy } from './rotation.js';
import {
  CertificateStore,
  type Material,
  type StoredMaterial,
  type StoreNames,
  type WebhookConfiguration,
} from './store.js';

export interface CertificateManagerOptions extends StoreNames {
  api: KubeApi;
  source: 'self' | 'cert-manager' | 'secret';
  lifetime: number;
  caLifetime: number;
  checkInterval: number;
  clock: Clock;
  log: Log;
  onChange: (pair: Pair) => void;
}

export interface ServedPair extends Pair {
  notAfter: number;
  caNotAfter?: number;
}

/** A replica can lose the Secret's write and then the bundle's. Many more losses in a row mean a rival controller. */
const ATTEMPTS = 6;
/** API servers learn of a new `caBundle` through a watch, however often we check. */
const MIN_SETTLE_MS = 1000;
/** A replica needs one check to see a new CA and two to let it settle. Twice that allows for failed checks. */
const HANDOVER_CHECKS = 6;

interface Stored {
  configuration: WebhookConfiguration;
  stored?: StoredMaterial;
}

/** Keeps the Secret, every webhook's `caBundle` and the pair that this replica serves in step. Every replica runs one. */
export class CertificateManager {
  private readonly store: CertificateStore;
  private readonly policy: RotationPolicy;
  private served?: ServedPair;
  /** By fingerprint: since when this replica has seen each CA in every webhook's bundle. */
  private trusted = new Map<string, number>();
  private lastRead?: Stored & { generation?: string; at: number };
  private stored?: { cert: string; since: number };

  constructor(private readonly options: CertificateManagerOptions) {
    const { api, lifetime, caLifetime, checkInterval } = options;
    this.store = new CertificateStore(api, options);
    this.policy = { lifetime, caLifetime, settle: Math.max(checkInterval, MIN_SETTLE_MS) };
  }

  current(): ServedPair | undefined {
    return this.served;
  }

  async sync(): Promise<void> {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) if (await this.trySync()) return;
    throw new Error(
      `cannot write ${this.secretLabel()} or the caBundle of ${this.options.configurationName}: ` +
        'the namespace is missing, or something else keeps changing them',
    );
  }

  /** While it runs, a check reads nothing unless something has changed. */
  async watch(options: WatchOptions, signal: AbortSignal): Promise<void> {
    await Promise.all(this.store.watches.map((watch) => watch.run(options, signal)));
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock, log, checkInterval } = this.options;
    while (!signal.aborted) {
      await this.sync().catch((error: unknown) => {
        if (!signal.aborted) log.error({ code: 'CertificateSyncFailed' }, describeError(error));
      });
      await clock.sleep(checkInterval, signal);
    }
  }

  /** A watch can stop silently, so what was read is kept for less time than a handover takes. */
  private async read(): Promise<Stored> {
    const { clock, checkInterval } = this.options;
    const { generation } = this.store;
    const at = clock.monotonic();
    const last = this.lastRead;
    const isSame = generation !== undefined && generation === last?.generation;
    if (isSame && at - last.at < (HANDOVER_CHECKS - 1) * checkInterval) return last;
    // In this order, a bundle made from an outdated Secret always meets a conflict.
    const configuration = await this.store.readConfiguration();
    this.lastRead = { configuration, stored: await this.store.readSecret(), generation, at };
    return this.lastRead;
  }

  /** False when another writer came first, and the sync must start again from its reads. */
  private async trySync(): Promise<boolean> {
    const { configuration, stored } = await this.read();
    const now = this.options.clock.now();
    const { hosts, webhooks } = configuration;
    const everywhere = (ca: X509Certificate): boolean => webhooks.every((w) => includesCertificate(w.trusted, ca));
    let bundle = (webhooks[0]?.trusted ?? []).filter(everywhere);
    this.noteTrusted(bundle);

    let material: Material | undefined = stored;
    if (this.options.source === 'self') {
      const trustedSince = (ca: X509Certificate): number | undefined => this.trusted.get(ca.fingerprint256);
      // The local copy of a Service's webhook is added later, and must work from its first call.
      const names = configuration.hasService ? [...new Set([...hosts, LOCAL_HOST])] : hosts;
      const renewal = await renew(stored, { now, hosts: names, policy: this.policy, trustedSince });
      if (renewal) {
        this.lastRead = undefined;
        if (!(await this.store.writeSecret(renewal.material, stored, configuration))) return false;
        this.options.log.info({ code: 'CertificateIssued' }, renewal.summary);
        material = renewal.material;
      }
    }
    const usable = this.requireUsable(material, hosts, now);

    const wanted = this.wantedBundle(usable, configuration, now);
    if (wanted && !(wanted.every(everywhere) && webhooks.every((w) => w.trusted.length === wanted.length))) {
      this.lastRead = undefined;
      if (!(await this.store.writeBundle(configuration, wanted))) return false;
      this.options.log.info({ code: 'CaBundleUpdated' }, `set the caBundle of ${this.options.configurationName}`);
      bundle = wanted;
      this.noteTrusted(bundle);
    }
    this.adopt(usable.serving, bundle, hosts, now);
    return true;
  }

  private requireUsable(material: Material | undefined, hosts: readonly string[], now: number): Material {
    if (!material) {
      const fix = this.options.source === 'cert-manager' ? 'cert-manager has yet to issue it' : 'create it';
      throw new Error(`${this.secretLabel()} does not exist; ${fix}, or set certificates.source to self`);
    }
    const { serving, authorities } = material;
    const isTrusted = authorities.length === 0 || anchorOf(readCertificates(serving.cert), authorities, now);
    const fault = faultOf(serving, hosts, now) ?? (isTrusted ? undefined : 'no valid CA in ca.crt signed tls.crt');
    if (fault !== undefined) throw new Error(`${this.secretLabel()} cannot be served: ${fault}`);
    return material;
  }

  /**
   * The Secret's CAs. After its pair is replaced, the CAs trusted so far stay too, until every replica has changed
   * over. Undefined when `caBundle` is not ours to fill: an injector does it, or the Secret has no ca.crt.
   */
  private wantedBundle(
    material: Material,
    configuration: WebhookConfiguration,
    now: number,
  ): X509Certificate[] | undefined {
    if (this.stored?.cert !== material.serving.cert) this.stored = { cert: material.serving.cert, since: now };
    if (material.authorities.length === 0 || (configuration.injected && this.options.source !== 'self'))
      return undefined;
    const handingOver = now - this.stored.since < HANDOVER_CHECKS * this.policy.settle;
    const kept = handingOver ? configuration.webhooks.flatMap((webhook) => webhook.trusted) : [];
    return [...material.authorities, ...kept].filter(
      (ca, index, all) => expiryOf(ca) > now && !includesCertificate(all.slice(0, index), ca),
    );
  }

  /** Serves the Secret's pair, unless the present one still works and the API servers may not know the new CA yet. */
  private adopt(pair: Pair, bundle: readonly X509Certificate[], hosts: readonly string[], now: number): void {
    const chain = readCertificates(pair.cert);
    const anchor = anchorOf(chain, bundle, now);
    const present = this.served;
    const changed = present?.cert !== pair.cert;
    const presentWorks =
      changed &&
      present !== undefined &&
      faultOf(present, hosts, now) === undefined &&
      anchorOf(readCertificates(present.cert), bundle, now) !== undefined;
    if (presentWorks && !hasSettled(anchor && this.trusted.get(anchor.fingerprint256), now, this.policy)) return;
    const notAfter = Math.min(...chain.map(expiryOf));
    if (changed) {
      this.options.onChange(pair);
      const until = new Date(notAfter).toISOString();
      this.options.log.info({ code: 'CertificateLoaded' }, `serving a certificate that is valid until ${until}`);
    }
    this.served = { ...pair, notAfter, caNotAfter: anchor && expiryOf(anchor) };
  }

  private noteTrusted(bundle: readonly X509Certificate[]): void {
    const now = this.options.clock.now();
    this.trusted = new Map(bundle.map(({ fingerprint256: id }) => [id, this.trusted.get(id) ?? now]));
  }

  private secretLabel(): string {
    return `the Secret ${this.options.namespace}/${this.options.secretName}`;
  }
}
