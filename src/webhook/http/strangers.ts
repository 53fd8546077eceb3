import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { BodyReader } from './body.js';
import { MAX_UNPROVEN_BYTES, MAX_UNPROVEN_CONNECTIONS, MAX_UNPROVEN_REVIEWS, UNPROVEN_SHARE } from './limits.js';
import { BadReview } from './review.js';

/** A timer cannot be much shorter, so less rest than this is saved up. */
const MIN_REST_MS = 5;

/**
 * The connections on which no caller has proved itself yet. The API server's own start as one of these, so a new one is
 * never turned away. The address that holds the most loses its oldest instead.
 */
export class UnprovenConnections {
  /** By address, then by port: that is all that a TLS socket has in common with the one beneath it. */
  private readonly byAddress = new Map<string, Map<number, Socket>>();
  private count = 0;

  add(socket: Socket): void {
    const { remoteAddress = '', remotePort = 0 } = socket;
    this.forget(remoteAddress, remotePort);
    const ports = this.byAddress.get(remoteAddress) ?? new Map<number, Socket>();
    this.byAddress.set(remoteAddress, ports.set(remotePort, socket));
    this.count += 1;
    socket.on('close', () => ports.get(remotePort) === socket && this.forget(remoteAddress, remotePort));
    if (this.count > MAX_UNPROVEN_CONNECTIONS) this.closeOne();
  }

  proved({ remoteAddress = '', remotePort = 0 }: Socket): void {
    this.forget(remoteAddress, remotePort);
  }

  private forget(address: string, port: number): void {
    const ports = this.byAddress.get(address);
    if (!ports?.delete(port)) return;
    this.count -= 1;
    if (ports.size === 0) this.byAddress.delete(address);
  }

  private closeOne(): void {
    const [address, ports] = [...this.byAddress].reduce((most, other) => (other[1].size > most[1].size ? other : most));
    const [oldest] = ports;
    if (!oldest) return;
    const [port, socket] = oldest;
    this.forget(address, port);
    socket.destroy();
  }
}

function tooMany(): BadReview {
  return new BadReview(429, 'TooManyReviews', 'too many reviews without the secret path are waiting');
}

/** The reviews of unproven callers. They have a memory budget of their own, and take turns at a share of the time. */
export class UnprovenReviews {
  private readonly bodies = new BodyReader(MAX_UNPROVEN_BYTES);
  private turns: Promise<unknown> = Promise.resolve();
  private waiting = 0;
  private waitingBytes = 0;
  private restMs = 0;

  /** Counts it as waiting until the promise settles. */
  async hold<T>(wait: () => Promise<T>): Promise<T> {
    if (this.waiting >= MAX_UNPROVEN_REVIEWS) throw tooMany();
    this.waiting += 1;
    return wait().finally(() => (this.waiting -= 1));
  }

  async answer<T>(request: IncomingMessage, work: (body: Buffer) => T): Promise<T> {
    const body = await this.bodies.read(request);
    if (this.waitingBytes + body.length > MAX_UNPROVEN_BYTES) throw tooMany();
    this.waitingBytes += body.length;
    return this.hold(() => this.inTurn(() => work(body))).finally(() => (this.waitingBytes -= body.length));
  }

  private inTurn<T>(work: () => T): Promise<T> {
    const turn = this.turns.then(async () => {
      if (this.restMs >= MIN_REST_MS) {
        await sleep(this.restMs);
        this.restMs = 0;
      }
      const started = performance.now();
      try {
        return work();
      } finally {
        this.restMs += (performance.now() - started) * (1 / UNPROVEN_SHARE - 1);
      }
    });
    this.turns = turn.catch(() => undefined);
    return turn;
  }
}
