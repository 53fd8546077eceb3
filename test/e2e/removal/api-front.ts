import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import type { Lab } from '../../lab/index.js';

/** Stands before the API server for a token's holder. It counts requests, and can throttle, fail or hold them. */
export class ApiFront {
  /** Such as `GET /api/v1/nodes?limit=1`. */
  readonly requests: string[] = [];
  throttled = 0;
  /** Requests that match are answered as by an API server whose etcd is too slow. */
  timesOut?: RegExp;
  private throttle?: { forMs: number; since?: number };
  private held?: (() => void)[];
  private readonly agent: https.Agent;

  private constructor(
    private readonly lab: Lab,
    readonly url: string,
  ) {
    this.agent = new https.Agent({ ca: lab.credentials.authority.cert, keepAlive: true });
  }

  static async start(lab: Lab): Promise<ApiFront> {
    const host = lab.site.nextAddress();
    const front = new ApiFront(lab, `https://${host}:6443`);
    const pair = lab.credentials.authority.issue({ commonName: 'front', hosts: [host] });
    const server = https.createServer(pair, (request, response) => front.receive(request, response));
    await once(server.listen(6443, host), 'listening');
    lab.site.onClose(() => server.close().closeAllConnections());
    lab.site.onClose(() => front.agent.destroy());
    return front;
  }

  /** Answers as the API server does for a cold cache, for this long after the next request. */
  throttleFor(ms: number): void {
    this.throttle = { forMs: ms };
    this.throttled = 0;
  }

  hold(): void {
    this.held ??= [];
  }

  release(): void {
    const { held = [] } = this;
    this.held = undefined;
    for (const forward of held) forward();
  }

  private receive(request: IncomingMessage, response: ServerResponse): void {
    const { throttle } = this;
    this.requests.push(`${request.method} ${request.url}`);
    if (throttle && Date.now() - (throttle.since ??= Date.now()) < throttle.forMs) {
      const status = { kind: 'Status', code: 429, reason: 'TooManyRequests', message: 'storage is (re)initializing' };
      this.throttled += 1;
      response.writeHead(429, { 'content-type': 'application/json', 'retry-after': '1' }).end(JSON.stringify(status));
    } else if (this.timesOut?.test(this.requests.at(-1)!)) {
      const status = { kind: 'Status', code: 504, reason: 'Timeout', message: 'request did not complete in time' };
      response.writeHead(504, { 'content-type': 'application/json' }).end(JSON.stringify(status));
    } else if (this.held) this.held.push(() => response.destroyed || this.forward(request, response));
    else this.forward(request, response);
  }

  private forward(request: IncomingMessage, response: ServerResponse): void {
    const { url } = this.lab.apiServer;
    const options = {
      method: request.method,
      headers: { ...request.headers, host: new URL(url).host },
      agent: this.agent,
    };
    const upstream = https.request(url + request.url, options, (reply) => {
      response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
      reply.on('error', () => response.destroy()).pipe(response);
    });
    request.pipe(upstream).on('error', () => response.destroy());
    response.on('close', () => response.writableFinished || upstream.destroy());
  }
}
