import type { KubeConfig } from '@kubernetes/client-node';
import {
  AdmissionregistrationV1Api,
  AppsV1Api,
  AuthenticationV1Api,
  AuthorizationV1Api,
  type ConfigurationOptions,
  CoordinationV1Api,
  CoreV1Api,
  createConfiguration,
  CustomObjectsApi,
  type HttpLibrary,
  HttpMethod,
  IsomorphicFetchHttpLibrary,
  type RequestContext,
  ResponseContext,
  SelfDecodingBody,
  ServerConfiguration,
  StorageV1Api,
  VersionApi,
  wrapHttpLibrary,
} from '@kubernetes/client-node/dist/gen/index.js';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../core/runtime.js';
import { ApiError, isTransient } from './api-error.js';
import { Connection } from './connection.js';
import { Failover } from './failover.js';
import type { Environment } from './proxy.js';

export const MERGE_PATCH = { 'Content-Type': 'application/merge-patch+json' };
export const JSON_PATCH = { 'Content-Type': 'application/json-patch+json' };
export const STRATEGIC_PATCH = { 'Content-Type': 'application/strategic-merge-patch+json' };

const NO_SERVER = new ServerConfiguration('http://unused.invalid', {});
const DEFAULT_TIMEOUT_MS = 5000;
/** A cold cache or a busy API server says 429 for some seconds. A call with no timeout of its own waits this long. */
const THROTTLED_MS = 10_000;
/** A throttled call is tried again only while at least this much of its time is left. */
const LAST_TRY_MS = 500;

interface CallOptions {
  headers?: Record<string, string>;
  /** Covers the whole exchange, retries included. */
  timeoutMs?: number;
}

function messageIn(body: string): string | undefined {
  try {
    const { message } = JSON.parse(body) as { message?: unknown };
    return typeof message === 'string' ? message : undefined;
  } catch {
    return undefined;
  }
}

/** client-node's clients, with what they lack: kept connections, deadlines, retries on 429, and failover. Every failure is an ApiError. */
export class KubeApi {
  /** The clients get a placeholder for a server. Each call replaces it with the API server that is in use then. */
  private readonly clients = createConfiguration({ baseServer: NO_SERVER, httpApi: this.with({}).httpApi });
  readonly core = new CoreV1Api(this.clients);
  readonly apps = new AppsV1Api(this.clients);
  readonly custom = new CustomObjectsApi(this.clients);
  readonly coordination = new CoordinationV1Api(this.clients);
  readonly admission = new AdmissionregistrationV1Api(this.clients);
  readonly authentication = new AuthenticationV1Api(this.clients);
  readonly authorization = new AuthorizationV1Api(this.clients);
  readonly storage = new StorageV1Api(this.clients);
  readonly version = new VersionApi(this.clients);
  readonly contextName: string;
  readonly failover: Failover;
  /** The API server's clock less ours, good to a second. Ages are judged on its clock, not a laptop's. */
  clockSkewMs = 0;
  private readonly http: HttpLibrary;

  constructor(config: KubeConfig, { env = {}, http }: { env?: Environment; http?: HttpLibrary } = {}) {
    this.failover = new Failover(new Connection(config, env));
    this.contextName = config.getCurrentContext();
    this.http = http ?? new IsomorphicFetchHttpLibrary();
  }

  /** As the kubeconfig has it. */
  get server(): string {
    return this.failover.configured.address;
  }

  get identity(): { context: string; server: string } {
    return { context: this.contextName, server: this.server };
  }

  get description(): string {
    return `${this.contextName} (${this.server})`;
  }

  get connection(): Connection {
    return this.failover.current;
  }

  /** The options for one call of a client. */
  with(options: CallOptions): ConfigurationOptions {
    return { httpApi: wrapHttpLibrary({ send: (request) => this.call(request, options) }) };
  }

  /** An API server goes down with its etcd member. From now on, each transient failure moves on to the next of these. */
  failOverTo(hosts: string[]): void {
    const { configured } = this.failover;
    this.failover.use([configured, ...configured.toOtherHosts(hosts)]);
  }

  /** Whether that API server says that it is ready. It is ready only while its etcd answers. */
  isReady(connection: Connection, timeoutMs: number): Promise<boolean> {
    const request = NO_SERVER.makeRequestContext('/readyz', HttpMethod.GET);
    return this.callThrough(connection, request, { timeoutMs }).then(
      () => true,
      () => false,
    );
  }

  private async call(request: RequestContext, options: CallOptions): Promise<ResponseContext> {
    const { connection } = this;
    try {
      return await this.callThrough(connection, request, options);
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) connection.forgetCredentials();
      if (isTransient(error)) connection.dropIdleSockets();
      if (isTransient(error)) this.failover.moveOnFrom(connection);
      throw error;
    }
  }

  private async callThrough(
    connection: Connection,
    request: RequestContext,
    options: CallOptions,
  ): Promise<ResponseContext> {
    const { agent, headers } = await connection.authenticate();
    const { pathname, search } = new URL(request.getUrl());
    const what = `${request.getHttpMethod()} ${pathname}`;
    const pairs = [...Object.entries({ ...request.getHeaders(), ...options.headers }), ...headers];
    Object.assign(request, { getHeaders: () => pairs }).setAgent(agent);
    request.setUrl(connection.address + pathname + search);
    const deadline = performance.now() + (options.timeoutMs ?? THROTTLED_MS);
    for (let tries = 1; ; tries += 1) {
      const leftMs = Math.max(1, Math.round(deadline - performance.now()));
      const timeoutMs = Math.min(options.timeoutMs ?? DEFAULT_TIMEOUT_MS, leftMs);
      const reply = await this.send(request, timeoutMs).catch((error: unknown) => {
        // The server may close an idle connection just as it is reused. A read is safe to send again.
        if (
          tries === 1 &&
          request.getHttpMethod() === HttpMethod.GET &&
          (error as NodeJS.ErrnoException).code === 'ECONNRESET'
        )
          return undefined;
        const cause = request.getSignal()?.aborted
          ? `no answer within ${timeoutMs} ms`
          : describeError(error).replace(/^request to \S+ failed, reason: /, '');
        throw new ApiError(0, `cannot reach the API server at ${connection.address} (${what})`, {
          cause,
          failure: { kind: 'unreachable' },
        });
      });
      if (!reply) continue;
      if (reply.httpStatusCode < 300) return reply;
      const spareMs = deadline - performance.now() - LAST_TRY_MS;
      if (reply.httpStatusCode !== 429 || spareMs <= 0) {
        const message = messageIn(await reply.body.text()) ?? `${what}: HTTP ${reply.httpStatusCode}`;
        throw ApiError.fromStatus(reply.httpStatusCode, message);
      }
      // A request that got 429 was not carried out, so a write is as safe to repeat as a read.
      await sleep(Math.min(spareMs, 1000 * (Number(reply.headers['retry-after']) || 1)));
    }
  }

  /** The body is read here, so that the deadline and the wording of a failure cover it too. */
  private async send(request: RequestContext, timeoutMs: number): Promise<ResponseContext> {
    request.setSignal(AbortSignal.timeout(timeoutMs));
    const { httpStatusCode, headers, body } = await this.http.send(request).toPromise();
    const skewMs = Date.parse(headers.date ?? '') - Date.now();
    if (!Number.isNaN(skewMs)) this.clockSkewMs = Math.abs(skewMs) < 2000 ? 0 : skewMs;
    return new ResponseContext(httpStatusCode, headers, new SelfDecodingBody(Promise.resolve(await body.binary())));
  }
}
