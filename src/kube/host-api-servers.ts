import { once } from 'node:events';
import { connect } from 'node:net';
import type { KubeApi } from './api.js';
import { type Connection, USUAL_PORT } from './connection.js';

const ANSWER_MS = 1500;

/** The API servers at their hosts' own addresses. A Service or a load balancer may route to one that hangs. */
export class HostApiServers {
  private connections = new Map<string, Connection[]>();

  constructor(private readonly api: KubeApi) {}

  /** Uses the first that is ready, and fails over to the others. The configured server is the last resort. */
  async prefer(hosts: string[]): Promise<void> {
    this.connections = new Map(hosts.map((host) => [host, this.to(host)]));
    const { failover } = this.api;
    const ready = await this.firstReady(hosts);
    const others = hosts.flatMap((host) => this.to(host)).filter((connection) => connection !== ready);
    failover.use(ready ? [ready, ...others, failover.configured] : [failover.configured]);
  }

  isInUse(host: string): boolean {
    return this.to(host).includes(this.api.connection);
  }

  async firstReady(hosts: string[]): Promise<Connection | undefined> {
    for (const connection of hosts.flatMap((host) => this.to(host)))
      if (await this.api.isReady(connection, ANSWER_MS)) return connection;
    return undefined;
  }

  /** An API server that is shutting down closes its port first. From then on a load balancer goes elsewhere at once. */
  async hasStopped(host: string): Promise<boolean> {
    const socket = connect({ host, port: USUAL_PORT });
    return once(socket, 'connect', { signal: AbortSignal.timeout(ANSWER_MS) })
      .then(
        () => false,
        (error: unknown) => (error as NodeJS.ErrnoException).code === 'ECONNREFUSED',
      )
      .finally(() => socket.destroy());
  }

  private to(host: string): Connection[] {
    return this.connections.get(host) ?? this.api.failover.configured.toOtherHosts([host], [USUAL_PORT]);
  }
}
