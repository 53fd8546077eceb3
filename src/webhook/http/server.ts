import express, { type NextFunction, type Request, type Response } from 'express';
import { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import { finished } from 'node:stream';
import { describeError, type Log, TRUST_LIKE_GO } from '../../core/runtime.js';
import { BodyReader, checkShape } from './body.js';
import type { ReviewHandler } from '../handler.js';
import { MAX_CONNECTIONS, MAX_WAIT_SECONDS } from './limits.js';
import { BadReview, parseReview, type Review } from './review.js';

export interface WebhookOptions {
  handle: ReviewHandler;
  log: Log;
  onRejected(code: string): void;
  /** When set, a caller needs a client certificate from this CA. */
  clientCA?: string;
}

function send(response: ServerResponse, status: number, body: unknown): void {
  const text = JSON.stringify(body);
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

/** The HTTPS server, not yet listening. It serves nothing until it is given a certificate. */
export function createWebhookServer(options: WebhookOptions): {
  server: https.Server;
  useCertificate: (pair: { cert: string; key: string }) => void;
} {
  const { log, clientCA } = options;
  const app = express().disable('x-powered-by').disable('etag');
  const bodies = new BodyReader();
  const reviewIn = (body: Buffer): Review => {
    checkShape(body);
    return parseReview(body);
  };
  app.post('/validate', async (request, response) => {
    const source = request.socket.remoteAddress?.replace(/^::ffff:/, '');
    const hungUp = new AbortController();
    response.on('close', () => response.writableEnded || hungUp.abort(new Error('the caller hung up')));
    const review = await bodies.read(request).then(reviewIn);
    send(response, 200, await options.handle(review, { timeoutMs: timeoutOf(request), source, signal: hungUp.signal }));
  });
  app.use((request: Request) => {
    throw new BadReview(request.path === '/validate' ? 405 : 404, 'NoSuchRoute', 'only POST /validate is served here');
  });
  app.use((error: unknown, _request: Request, response: Response, next: NextFunction) => {
    if (response.headersSent) return next(error);
    const { status, code, message } =
      error instanceof BadReview ? error : new BadReview(500, 'InternalError', describeError(error));
    log[status === 500 ? 'error' : 'warn']({ code, status }, message);
    options.onRejected(code);
    send(response, status, {
      kind: 'Status',
      apiVersion: 'v1',
      status: 'Failure',
      code: status,
      reason: code,
      message: `${code}: ${message}`,
    });
  });
  const server = https.createServer({ ...classesFor(app), requestCert: clientCA !== undefined, noDelay: true }, app);
  server.maxConnections = MAX_CONNECTIONS;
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
