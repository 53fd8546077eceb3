import express, { type NextFunction, type Request, type Response } from 'express';
import type { ServerResponse } from 'node:http';
import https from 'node:https';
import { describeError, type Log } from '../core/runtime.js';
import { BadReview, parseReview, type Review } from './review.js';

/** A review can hold two objects of 3 MiB. */
const LARGEST_BODY = 7 * 1024 * 1024;

export interface WebhookOptions {
  handle(review: Review): Promise<unknown>;
  log: Log;
  onRejected(code: string): void;
  /** When set, a caller needs a client certificate from this CA. */
  clientCA?: string;
}

function send(response: ServerResponse, status: number, body: unknown): void {
  const text = JSON.stringify(body);
  response
    .writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(text) })
    .end(text);
}

function asBadReview(error: unknown): BadReview {
  if (error instanceof BadReview) return error;
  const { status } = error as { status?: unknown };
  if (status === 413) return new BadReview(413, 'ReviewTooLarge', 'the body is over the limit of 7 MiB');
  const theirs = typeof status === 'number' && status >= 400 && status < 500;
  return new BadReview(theirs ? status : 500, theirs ? 'MalformedReview' : 'InternalError', describeError(error));
}

/** The HTTPS server, not yet listening. It serves nothing until it is given a certificate. */
export function createWebhookServer(options: WebhookOptions): {
  server: https.Server;
  useCertificate: (pair: { cert: string; key: string }) => void;
} {
  const { log, clientCA } = options;
  const app = express().disable('x-powered-by').disable('etag');
  app.post(
    '/validate',
    express.raw({ type: () => true, limit: LARGEST_BODY, inflate: false }),
    async (request, response) => {
      send(response, 200, await options.handle(parseReview((request.body as Buffer | undefined) ?? Buffer.alloc(0))));
    },
  );
  app.use((request: Request) => {
    throw new BadReview(request.path === '/validate' ? 405 : 404, 'NoSuchRoute', 'only POST /validate is served here');
  });
  app.use((error: unknown, _request: Request, response: Response, next: NextFunction) => {
    if (response.headersSent) return next(error);
    const { status, code, message } = asBadReview(error);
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
  const server = https.createServer({ requestCert: clientCA !== undefined, noDelay: true }, app);
  // Longer than the API server's idle timeout of 90 s, so that it is never the one to find a connection closed.
  server.keepAliveTimeout = 120_000;
  server.requestTimeout = 30_000;
  server.headersTimeout = 10_000;
  server.on('tlsClientError', (error) => log.debug({ code: 'HandshakeFailed' }, describeError(error)));
  return {
    server,
    useCertificate: (pair) => server.setSecureContext({ ...pair, ca: clientCA, minVersion: 'TLSv1.2' }),
  };
}
