import type { Daemon } from '../daemon.js';
import { httpRequest, parseJson, type HttpOptions, type HttpReply } from '../http.js';
import { favour, sharesCores } from '../site.js';
import type { Guard } from './guard.js';

/** As in the Dockerfile. */
const IMAGE_ENV = { MALLOC_ARENA_MAX: '1', MALLOC_TRIM_THRESHOLD_: '131072' };

/** One `etcd-guard serve` process. */
export class Replica {
  readonly url: string;
  readonly metricsUrl: string;
  daemon?: Daemon;
  /** It has been ready since it last started, so the balancer may use it. */
  private wasReady = false;

  constructor(
    private readonly guard: Guard,
    readonly index: number,
    readonly port: number,
  ) {
    this.url = `https://${guard.host}:${port}`;
    this.metricsUrl = `http://${guard.host}:${port + 1000}`;
  }

  get serving(): boolean {
    return this.wasReady && (this.daemon?.running ?? false);
  }

  /** Starts the process, and waits for nothing. */
  launch(): Daemon {
    if (this.daemon?.running) throw new Error(`Replica ${this.index} is already running`);
    const { guard } = this;
    const listen = ['--listen', `${guard.host}:${this.port}`, '--metrics-listen', new URL(this.metricsUrl).host];
    const command = guard.serveCommand(this.index, listen);
    this.wasReady = false;
    this.daemon = guard.lab.site.start(`etcd-guard-${guard.host}-${this.index}`, command, {
      ...(!sharesCores() && IMAGE_ENV),
      ...guard.options.env,
    });
    favour(this.daemon.pid);
    return this.daemon;
  }

  async start(): Promise<void> {
    await this.launch().until(() => this.ready(), `replica ${this.index} of the guard to be ready`, 60_000);
    this.wasReady = true;
  }

  async kill(): Promise<void> {
    await this.daemon?.kill();
  }

  /** SIGTERM. Gives the exit code. */
  async stop(): Promise<number | null | undefined> {
    return this.daemon?.stop();
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  async ready(): Promise<boolean> {
    const reply = await httpRequest(`${this.metricsUrl}/readyz`, { timeoutMs: 5000 }).catch(() => undefined);
    return reply?.status === 200;
  }

  async metrics(): Promise<string> {
    return (await httpRequest(`${this.metricsUrl}/metrics`)).text;
  }

  /** POSTs a review, or any other body, straight to this replica. By default it has the API server's CA and secret path. */
  async post(body: unknown, { path, ...options }: HttpOptions & { path?: string } = {}): Promise<HttpReply> {
    const ca = options.ca ?? (await this.guard.caBundle());
    return httpRequest(this.url + (path ?? (await this.guard.path())), { method: 'POST', ...options, body, ca });
  }

  /** Its pino lines, over all its runs. A line may be written after the reply, so wait for it. */
  logs(): any[] {
    const lines = this.daemon?.output().split('\n') ?? [];
    return lines.map(parseJson).filter((line) => typeof line === 'object');
  }
}
