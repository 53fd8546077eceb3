import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import type { Site } from './site.js';

export interface Target {
  host: string;
  port: number;
}

/** Spreads TCP connections over whichever targets are up, as a Service does. */
export class Balancer {
  private readonly connections = new Map<Socket, Target>();
  private readonly server = createServer({ noDelay: true }, (client) => this.relay(client));
  private turn = 0;

  private constructor(private readonly targets: () => Target[]) {}

  static async start(site: Site, address: Target, targets: () => Target[]): Promise<Balancer> {
    const balancer = new Balancer(targets);
    await once(balancer.server.listen(address.port, address.host), 'listening');
    site.onClose(() => balancer.close());
    return balancer;
  }

  /** Cuts the connections to a host, or all of them, so that their clients dial again. */
  disconnect(host?: string): void {
    for (const [client, target] of this.connections) if (host === undefined || target.host === host) client.destroy();
  }

  close(): void {
    this.server.close();
    this.disconnect();
  }

  private relay(client: Socket): void {
    const targets = this.targets();
    const target = targets[this.turn++ % targets.length];
    if (!target) return void client.destroy();
    const upstream = connect({ ...target, noDelay: true });
    this.connections.set(client, target);
    client.pipe(upstream).pipe(client);
    upstream.on('error', () => client.destroy());
    client.on('error', () => upstream.destroy());
    client.on('close', () => {
      this.connections.delete(client);
      upstream.destroy();
    });
  }
}
