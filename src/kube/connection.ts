import type { Cluster, KubeConfig } from '@kubernetes/client-node';
import http from 'node:http';
import https from 'node:https';
import { urlFor } from '../core/addresses.js';
import { TRUST_LIKE_GO } from '../core/runtime.js';
import { ApiError } from './api-error.js';
import { type Environment, proxyFor } from './proxy.js';

/** Credentials are asked for again this often: tokens rotate, and an exec plugin is a process to start. */
const CREDENTIALS_MS = 30_000;
export const USUAL_PORT = 6443;
/** Every API server's certificate has this name, and no kubelet's does. */
const API_SERVER_NAME = 'kubernetes.default.svc';

/** The headers are pairs because one may repeat, as Impersonate-Group does. */
type Authenticated = { agent: http.Agent; headers: [string, string][] };

/**
 * One API server's credentials and open sockets. Without this, client-node would load the credentials and open a new
 * socket for every call.
 */
export class Connection {
  readonly server: URL;
  private readonly agent: http.Agent;
  private readonly proxyUrl?: string;
  private cached?: { credentials: Promise<Authenticated>; at: number };

  constructor(
    private readonly config: KubeConfig,
    private readonly env: Environment,
  ) {
    const cluster = config.getCurrentCluster();
    this.server = new URL(cluster?.server ?? '');
    this.proxyUrl = cluster?.proxyUrl ?? proxyFor(this.server, env);
    this.agent = new (this.server.protocol === 'http:' ? http : https).Agent({ keepAlive: true, maxFreeSockets: 8 });
  }

  /**
   * The server's URL without any password. It keeps the path, by which a proxy such as Rancher's tells clusters apart.
   */
  get address(): string {
    return this.server.origin + this.server.pathname.replace(/\/$/, '');
  }

  authenticate(): Promise<Authenticated> {
    if (!this.cached || Date.now() - this.cached.at > CREDENTIALS_MS) {
      const credentials = this.load().catch((cause: unknown) => {
        this.forgetCredentials();
        throw new ApiError(0, "cannot load the kubeconfig's credentials", {
          cause,
          failure: { kind: 'no-credentials' },
        });
      });
      this.cached = { credentials, at: Date.now() };
    }
    return this.cached.credentials;
  }

  forgetCredentials(): void {
    this.cached = undefined;
  }

  /** An API server that lost its etcd member keeps its connections open. New ones may be routed to a working one. */
  dropIdleSockets(): void {
    for (const sockets of Object.values(this.agent.freeSockets)) sockets?.forEach((socket) => socket.destroy());
  }

  /**
   * Connections to other hosts, with the same credentials. Each host must show an API server's certificate from the
   * cluster's own CA before it is sent any.
   */
  toOtherHosts(hosts: string[], ports = [USUAL_PORT, Number(this.server.port || 443)]): Connection[] {
    const cluster = this.config.getCurrentCluster();
    if (!cluster || cluster.skipTLSVerify || !(cluster.caData ?? cluster.caFile)) return [];
    return [...new Set(ports)]
      .flatMap((port) => hosts.map((host) => urlFor('https', host, port)))
      .map((server) => new Connection(this.configWith({ server, tlsServerName: API_SERVER_NAME }), this.env));
  }

  private configWith(changes: Partial<Cluster>): KubeConfig {
    const config = Object.create(this.config) as KubeConfig;
    config.clusters = config.clusters.map((cluster) => ({ ...cluster, ...changes }));
    return config;
  }

  private async load(): Promise<Authenticated> {
    const options: https.RequestOptions = {};
    await this.configWith({ proxyUrl: this.proxyUrl }).applyToHTTPSOptions(options);
    const { ca, cert, key, servername, rejectUnauthorized = true, auth } = options;
    const agent = (this.proxyUrl ? options.agent : this.agent) as https.Agent;
    Object.assign(agent.options, { ...TRUST_LIKE_GO, ca, cert, key, rejectUnauthorized }, servername && { servername });
    const named = {
      ...(auth && { Authorization: `Basic ${Buffer.from(auth).toString('base64')}` }),
      ...(options.headers as object),
      'User-Agent': 'etcd-guard',
    };
    return {
      agent,
      headers: Object.entries<string | string[]>(named).flatMap(([name, values]) =>
        [values].flat().map((value): [string, string] => [name, value]),
      ),
    };
  }
}
