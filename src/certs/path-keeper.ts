import { randomBytes, timingSafeEqual } from 'node:crypto';
import { type Clock, describeError, type Log } from '../core/runtime.js';
import { SECRET_BYTES } from '../core/secret-path.js';
import type { WatchOptions } from '../kube/watch.js';
import { type Configuration, secretOf, type WebhookPaths } from '../kube/webhook-paths.js';

export const SECRET_LIFETIME_MS = 3_600_000;
/** The lifetime of a secret that may have been shown in an error. */
export const EXPOSED_LIFETIME_MS = 60_000;
/** API servers learn of a new path through a watch, so the one before it is believed for this much longer. */
export const GRACE_MS = 30_000;
/** Any caller can bring about a read of the configuration, so reads are this far apart. */
const READ_GAP_MS = 250;
const CHECK_MS = 5000;
const ATTEMPTS = 6;

export interface PathKeeperOptions {
  paths: Pick<WebhookPaths, 'name' | 'read' | 'write' | 'disown' | 'changes'>;
  clock: Clock;
  log: Log;
}

interface Known {
  bytes: Buffer;
  seenAt: number;
  replacedAt?: number;
  lifetimeMs: number;
}

/**
 * How the guard knows the API server from any other caller: the webhooks' path has a secret in it.
 *
 * The webhook configuration is the only store. Each replica believes the secrets that it reads there, and any of them
 * writes a new one, by compare-and-swap, when a webhook has none or the one in force is due. An API server may hear of
 * a new secret before a replica does, so a replica reads again before it turns down a secret that it does not know.
 *
 * When a call to a fail-closed webhook fails, the API server shows the URL to the user. So a secret is also replaced
 * when a replica starts, since it was down before, and soon after the API server has given up on a call.
 */
export class PathKeeper {
  private readonly known = new Map<string, Known>();
  private isStarting = true;
  private last: Promise<unknown> = Promise.resolve();
  private next?: Promise<void>;
  private readAt = -Infinity;
  private syncedGeneration?: number;
  private fault?: string;

  constructor(private readonly options: PathKeeperOptions) {}

  accepts(secret: string): boolean {
    const given = Buffer.from(secret);
    for (const { bytes, replacedAt } of this.known.values())
      if (bytes.length === given.length && timingSafeEqual(bytes, given))
        return replacedAt === undefined || this.options.clock.monotonic() - replacedAt < GRACE_MS;
    return false;
  }

  /** The API server gave up on a call, and may have shown its URL. */
  noteExposure(): void {
    for (const known of this.known.values()) known.lifetimeMs = Math.min(known.lifetimeMs, EXPOSED_LIFETIME_MS);
  }

  /** Reads the configuration, no earlier than now, and mends it. Calls that wait together share one read. It never rejects. */
  sync(): Promise<void> {
    const { clock } = this.options;
    this.next ??= this.last.then(async () => {
      await clock.sleep(Math.max(0, this.readAt + READ_GAP_MS - clock.monotonic()));
      this.next = undefined;
      this.readAt = clock.monotonic();
      await this.mend().then(
        () => (this.fault = undefined),
        (error: unknown) => this.report(error),
      );
    });
    this.last = this.next;
    return this.next;
  }

  async run(watching: WatchOptions, signal: AbortSignal): Promise<void> {
    const { paths, clock } = this.options;
    const watch = paths.changes.run(watching, signal, () => void this.sync());
    while (!signal.aborted) {
      const { generation } = paths.changes;
      if (generation === undefined || generation !== this.syncedGeneration || this.isDue()) await this.sync();
      await clock.sleep(CHECK_MS, signal);
    }
    await watch;
  }

  private async mend(): Promise<void> {
    const { paths, log } = this.options;
    const { generation } = paths.changes;
    this.syncedGeneration = undefined;
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      let configuration = await paths.read();
      // The certificate's sync reports a missing configuration.
      if (!configuration?.webhooks?.length) return;
      this.learn(configuration);
      const isReset = configuration.webhooks.some((webhook) => secretOf(webhook) === undefined);
      if (isReset || this.isDue()) {
        configuration = await paths.write(configuration, randomBytes(SECRET_BYTES).toString('hex'));
        if (!configuration) continue;
        this.learn(configuration);
        const why = isReset ? 'it had none' : 'the last one was due';
        log.info({ code: 'SecretPathSet' }, `gave ${paths.name} a new secret path: ${why}`);
      }
      if (!(await paths.disown(configuration))) continue;
      this.syncedGeneration = generation;
      return;
    }
    throw new Error('something else keeps changing it');
  }

  private learn({ webhooks = [] }: Configuration): void {
    const now = this.options.clock.monotonic();
    const inForce = new Set(webhooks.flatMap((webhook) => secretOf(webhook) ?? []));
    for (const [secret, known] of this.known) {
      known.replacedAt = inForce.has(secret) ? undefined : (known.replacedAt ?? now);
      if (now - (known.replacedAt ?? now) >= GRACE_MS) this.known.delete(secret);
    }
    const lifetimeMs = this.isStarting ? 0 : SECRET_LIFETIME_MS;
    for (const secret of inForce)
      if (!this.known.has(secret)) this.known.set(secret, { bytes: Buffer.from(secret), seenAt: now, lifetimeMs });
    this.isStarting = false;
  }

  private isDue(): boolean {
    const now = this.options.clock.monotonic();
    return [...this.known.values()].some(
      ({ seenAt, replacedAt, lifetimeMs }) => replacedAt === undefined && now - seenAt >= lifetimeMs,
    );
  }

  private report(error: unknown): void {
    const { paths, log } = this.options;
    const fault = describeError(error);
    if (fault !== this.fault)
      log.error({ code: 'SecretPathNotSet' }, `cannot keep the secret path of ${paths.name}: ${fault}`);
    this.fault = fault;
  }
}
