import express, { type NextFunction, type Request, type Response } from 'express';
import { setMaxListeners } from 'node:events';
import { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { finished } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, type Log, TRUST_LIKE_GO } from '../../core/runtime.js';
import { secretIn } from '../../core/secret-path.js';
import { BodyReader } from './body.js';
import type { ReviewHandler } from '../handler.js';
import { MAX_CONNECTIONS, MAX_WAIT_SECONDS } from './limits.js';
import { BadReview, parseReview, type Review } from './review.js';
import { scanBody } from './scan.js';
import { UnprovenConnections, UnprovenReviews } from './strangers.js';

/** Knows the secrets that the API server's path may have. */
export interface Proof {
  accepts(secret: string): boolean;
  /** Reads the webhook configuration again, and mends its paths. It never rejects. */
  sync(): Promise<void>;
  noteExposure(): void;
}

export interface WebhookOptions {
  proof: Proof;
  /** For the API server's reviews. */
  handle: ReviewHandler;
  /** For all others. */
  answerUnproven(review: Review): unknown;
  log: Log;
  onRejected(code: string): void;
  /** When set, a caller needs a client certificate from this CA. */
  clientCA?: string;
}

function send(response: ServerResponse, status: number, body: unknown): void {
  const text = JSON.stringify(body);
  // The API server calls again after a 429 only if it has this header.
  if (status === 429) response.setHeader('retry-after', 1);
  response.writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) });
  if (response.req.readableEnded) return void response.end(text);
  // The answer goes out at once. Ending it may close the connection, and a sender still writing would see only that.
  response.write(text);
  finished(response.req.resume(), () => response.end());
}

/** The API server says how long it will wait: the webhook's timeout, or less if its own client is in a hurry. */
function timeoutOf({ url }: Request): number {
  return 1000 * Math.min(MAX_WAIT_SECONDS, Number(/[?&]timeout=(\d+)s/.exec(url)?.[1] ?? Infinity));
}

/**
 * express swaps the prototype of every request and response for its own, which makes V8 drop its fast paths for them.
 * Objects of these classes are born with that prototype, so the swap changes nothing.
 */
function classesFor(app: express.Express): https.ServerOptions {
  class ExpressRequest extends IncomingMessage {}
  class ExpressResponse<Incoming extends IncomingMessage> extends ServerResponse<Incoming> {}
  app.request = Object.setPrototypeOf(ExpressRequest.prototype, app.request) as Request;
  app.response = Object.setPrototypeOf(ExpressResponse.prototype, app.response) as Response;
  return { IncomingMessage: ExpressRequest, ServerResponse: ExpressResponse };
}

function reviewIn(body: Buffer): Review {
  scanBody(body);
  return parseReview(body);
}

/** Another replica may have just set a new secret. A read of the configuration that takes longer than this is not waited for. */
const LEARN_MS = 2000;
/** Anyone can call, so what unproven callers do is logged no more often than this. The metric counts it all. */
const UNPROVEN_LOG_GAP_MS = 60_000;
/** The chart gives a Service no path, and the API server then calls the root. */
const REVIEW_PATH = /^\/(?:validate(?:\/[^/]*)?)?$/;

/** What all the reviews on one connection share. */
interface Line {
  source?: string;
  hungUp: AbortSignal;
}

/** Sorts the callers, and answers each. */
class Reception {
  readonly connections = new UnprovenConnections();
  private readonly bodies = new BodyReader();
  private readonly unproven = new UnprovenReviews();
  /** The connections on which the API server has proved itself. */
  private readonly lines = new WeakMap<Socket, Line>();
  private loggedAt = -Infinity;

  constructor(private readonly options: WebhookOptions) {}

  async review(request: Request, response: Response): Promise<void> {
    const { proof, clientCA } = this.options;
    const secret = secretIn(request.path);
    // With a client CA, the handshake has already turned every other caller away.
    const isProven = (): boolean => clientCA !== undefined || (secret !== undefined && proof.accepts(secret));
    if (!isProven()) {
      const synced = proof.sync();
      if (secret !== undefined)
        await this.unproven.hold(() => Promise.race([synced, sleep(LEARN_MS, undefined, { ref: false })]));
      if (!isProven()) return this.answerUnproven(request, response);
    }
    const { socket } = request;
    const { source, hungUp } = this.lineOf(socket);
    const delivery = { timeoutMs: timeoutOf(request), source, signal: hungUp };
    try {
      send(response, 200, await this.options.handle(reviewIn(await this.bodies.read(request)), delivery));
    } finally {
      if (socket.destroyed) proof.noteExposure();
    }
  }

  reject(error: unknown, request: Request, response: Response): void {
    const { status, code, message } =
      error instanceof BadReview ? error : new BadReview(500, 'InternalError', describeError(error));
    if (this.lines.has(request.socket) || this.mayLogUnproven())
      this.options.log[status === 500 ? 'error' : 'warn']({ code, status }, message);
    this.options.onRejected(code);
    send(response, status, {
      kind: 'Status',
      apiVersion: 'v1',
      status: 'Failure',
      code: status,
      reason: code,
      message: `${code}: ${message}`,
    });
  }

  private lineOf(socket: Socket): Line {
    const known = this.lines.get(socket);
    if (known) return known;
    this.connections.proved(socket);
    const closed = new AbortController();
    // A review listens once for each etcd that it waits on.
    setMaxListeners(0, closed.signal);
    socket.on('close', () => closed.abort(new Error('the caller hung up')));
    const line = { source: socket.remoteAddress?.replace(/^::ffff:/, ''), hungUp: closed.signal };
    this.lines.set(socket, line);
    return line;
  }

  private async answerUnproven(request: Request, response: Response): Promise<void> {
    const { options } = this;
    const source = request.socket.remoteAddress;
    send(response, 200, await this.unproven.answer(request, (body) => options.answerUnproven(reviewIn(body))));
    options.onRejected('CallerUnproven');
    if (this.mayLogUnproven())
      options.log.warn({ code: 'CallerUnproven', source }, 'a review came without the secret path, and was not judged');
  }

  private mayLogUnproven(): boolean {
    if (performance.now() - this.loggedAt < UNPROVEN_LOG_GAP_MS) return false;
    this.loggedAt = performance.now();
    return true;
  }
}

/** The HTTPS server, not yet listening. It serves nothing until it is given a certificate. */
export function createWebhookServer(options: WebhookOptions): {
  server: https.Server;
  useCertificate: (pair: { cert: string; key: string }) => void;
} {
  const { log, clientCA } = options;
  const app = express().disable('x-powered-by').disable('etag');
  const reception = new Reception(options);
  app.post(REVIEW_PATH, (request, response) => reception.review(request, response));
  app.use((request: Request) => {
    throw new BadReview(
      REVIEW_PATH.test(request.path) ? 405 : 404,
      'NoSuchRoute',
      'only POST /validate is served here',
    );
  });
  app.use((error: unknown, request: Request, response: Response, next: NextFunction) =>
    response.headersSent ? next(error) : reception.reject(error, request, response),
  );
  const server = https.createServer({ ...classesFor(app), requestCert: clientCA !== undefined, noDelay: true }, app);
  server.maxConnections = MAX_CONNECTIONS;
  server.on('connection', (socket: Socket) => reception.connections.add(socket));
  // Longer than the API server's idle timeout of 90 s, so that it is never the one to find a connection closed.
  server.keepAliveTimeout = 120_000;
  server.requestTimeout = 30_000;
  server.headersTimeout = 10_000;
  server.on('tlsClientError', (error) => log.debug({ code: 'HandshakeFailed' }, describeError(error)));
  return {
    server,
    useCertificate: (pair) =>
      server.setSecureContext({ ...pair, ...TRUST_LIKE_GO, ca: clientCA, minVersion: 'TLSv1.2' }),
  };
}
