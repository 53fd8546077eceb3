import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import https from 'node:https';
import type { Lab } from '../../lab/index.js';

/** Stands between a token's holder and the API server, and can make the Node list and watch fall silent. */
export class ApiProxy {
  private stalled = false;
  private readonly held = new Set<ServerResponse>();

  private constructor(readonly url: string) {}

  static async start(lab: Lab): Promise<ApiProxy> {
    const host = lab.site.nextAddress();
    const proxy = new ApiProxy(`https://${host}:6443`);
    const { authority } = lab.credentials;
    const server = https.createServer(authority.issue({ commonName: 'proxy', hosts: [host] }), (request, response) => {
      const { method, url = '' } = request;
      const headers = { ...request.headers, host: new URL(lab.apiServer.url).host };
      const passes = (): boolean =>
        !proxy.held.has(response) && !(proxy.stalled && url.startsWith('/api/v1/nodes?') && proxy.held.add(response));
      const upstream = https.request(lab.apiServer.url + url, { method, headers, ca: authority.cert }, (reply) => {
        response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
        reply.on('data', (chunk) => passes() && response.write(chunk)).on('end', () => passes() && response.end());
        reply.on('error', () => response.destroy());
      });
      request.pipe(upstream).on('error', () => response.destroy());
      response.on('close', () => upstream.destroy());
    });
    await once(server.listen(6443, host), 'listening');
    lab.site.onClose(() => server.close().closeAllConnections());
    return proxy;
  }

  /** Connections stay open, and carry nothing more. */
  stall(): void {
    this.stalled = true;
  }

  /** New requests work again. Those that fell silent stay so. */
  resume(): void {
    this.stalled = false;
  }
}
