import http2 from 'node:http2';
import net from 'node:net';
import tls from 'node:tls';
import { MAX_REPLY_BYTES, MAX_TEXT } from '../core/limits.js';
import { CallError, classifySocketError, closedError, refusedError } from './call-error.js';
import { FRAME_HEADER_BYTES, framed, FrameReader } from './frames.js';

/** A timer this late means that this process was not running, so the silence may have been its own. */
const STALL_MS = 500;
/** A handshake takes several round trips. Cut off with each probe, a slow member's would never finish. */
const HANDSHAKE_MS = 5000;
/** HTTP/2's default of 64 KiB would make a snapshot wait for a round trip every two messages. */
const WINDOW_BYTES = 2 ** 20;
const STREAM_IDLE_MS = 30_000;

interface Exchange {
  stream: http2.ClientHttp2Stream;
  /** The last headers that came. */
  outcome: http2.IncomingHttpHeaders;
}

/** How a member's certificate is judged, and ours shown. */
export interface Trust {
  secureContext?: tls.SecureContext;
  isUnverified?: boolean;
  /** Which other names than the one that was dialled will do. */
  isOwnName?(dnsName: string): boolean;
}

export function tlsOptionsOf(
  trust: Trust,
): Pick<tls.ConnectionOptions, 'secureContext' | 'rejectUnauthorized' | 'checkServerIdentity'> {
  return {
    secureContext: trust.secureContext,
    rejectUnauthorized: !trust.isUnverified,
    checkServerIdentity: (host, certificate) => {
      const names = (certificate.subjectaltname ?? '').split(', ').filter((name) => name.startsWith('DNS:'));
      const isOwn = names.some((name) => trust.isOwnName?.(name.slice('DNS:'.length)));
      return isOwn ? undefined : tls.checkServerIdentity(host, certificate);
    },
  };
}

export function addressOf(url: URL): { host: string; port: number; secure: boolean; servername?: string } {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const secure = url.protocol === 'https:';
  // An IP address is no valid server name. The certificate is still checked against it.
  return { host, secure, port: Number(url.port || (secure ? 443 : 80)), servername: net.isIP(host) ? undefined : host };
}

/**
 * One HTTP/2 connection, for gRPC calls. It stands in for grpc-js under etcd3's clients, because a probe must own
 * its socket: grpc-js cannot abandon a handshake with a frozen member, and answers from its reconnect back-off, not
 * from the network.
 */
export class Channel {
  private readonly session: http2.ClientHttp2Session;
  private failure?: CallError;
  private resolving: boolean;
  private answers = 0;
  private readonly openedAt = performance.now();
  private established = false;

  private constructor(
    url: URL,
    private readonly socket: net.Socket,
    byName: boolean,
  ) {
    this.resolving = byName;
    socket.once('lookup', () => (this.resolving = false));
    socket.on('error', (error) => (this.failure ??= classifySocketError(error)));
    // In the first SETTINGS frame: Go may answer two with one acknowledgement, and then overruns the old window.
    const settings = { initialWindowSize: WINDOW_BYTES };
    this.session = http2.connect(url.origin, { createConnection: () => socket, settings });
    this.session.once('connect', () => !this.session.destroyed && this.session.setLocalWindowSize(WINDOW_BYTES));
    this.session.once('remoteSettings', () => (this.established = true));
    this.session.on('error', () => (this.failure ??= closedError()));
  }

  static open(url: URL, trust: Trust): Channel {
    const { host, port, secure, servername } = addressOf(url);
    const socket = secure
      ? tls.connect({ host, port, ...tlsOptionsOf(trust), servername, ALPNProtocols: ['h2'] })
      : net.connect({ host, port });
    return new Channel(url, socket.setNoDelay(), servername !== undefined);
  }

  get usable(): boolean {
    return !this.failure && !this.session.closed && !this.session.destroyed;
  }

  call(path: string, message: Buffer, timeoutMs: number, token: string | undefined): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      // Later than our own timer, so that a slow call always ends as a timeout here.
      const exchange = this.request(path, message, token, { 'grpc-timeout': `${Math.ceil(timeoutMs) + 250}m` });
      const { stream } = exchange;
      const chunks: Buffer[] = [];
      const stopTimer = this.watch(stream, timeoutMs, reject);
      let bytes = 0;
      stream.on('data', (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes <= MAX_REPLY_BYTES) return void chunks.push(chunk);
        const tooLong = new CallError('fault', `its answer is longer than ${MAX_REPLY_BYTES} bytes`);
        reject(tooLong);
        this.close(tooLong);
      });
      stream.on('close', () => {
        stopTimer();
        const { outcome } = exchange;
        const status = outcome['grpc-status'];
        if (status !== undefined) this.answers += 1;
        if (status === '0') resolve(Buffer.concat(chunks).subarray(FRAME_HEADER_BYTES));
        else if (status !== undefined) reject(refusalIn(outcome));
        else
          reject(
            this.failure ?? (':status' in outcome ? new CallError('fault', 'it does not speak gRPC') : closedError()),
          );
      });
    });
  }

  /** The messages of a streaming call, as many at a time as have arrived. The caller sets the pace. */
  async *stream(path: string, message: Buffer, token: string | undefined): AsyncGenerator<Buffer[]> {
    const exchange = this.request(path, message, token);
    const silence = new CallError('none', `nothing came for ${STREAM_IDLE_MS / 1000} s`);
    const idle = setTimeout(() => this.close(silence), STREAM_IDLE_MS);
    const frames = new FrameReader();
    try {
      for await (const chunk of exchange.stream) {
        idle.refresh();
        yield frames.messagesIn(chunk as Buffer);
      }
    } catch (cause) {
      throw new Error('the stream was cut', { cause: this.failure ?? cause });
    } finally {
      clearTimeout(idle);
    }
    const status = exchange.outcome['grpc-status'];
    if (status === undefined) throw new Error('the stream was cut', { cause: this.failure });
    if (status !== '0') throw refusalIn(exchange.outcome);
  }

  close(reason = new CallError('fault', 'the connection was closed here')): void {
    this.failure ??= reason;
    this.session.destroy();
    this.socket.destroy();
  }

  private request(path: string, message: Buffer, token?: string, headers?: http2.OutgoingHttpHeaders): Exchange {
    const stream = this.session.request({
      ':method': 'POST',
      ':path': path,
      'content-type': 'application/grpc',
      te: 'trailers',
      ...headers,
      ...(token !== undefined && { token }),
    });
    const exchange: Exchange = { stream, outcome: {} };
    stream.on('response', (response) => (exchange.outcome = response));
    stream.on('trailers', (trailers: http2.IncomingHttpHeaders) => (exchange.outcome = trailers));
    // Every error is followed by 'close', where the socket's own error is the better explanation.
    stream.on('error', () => undefined);
    stream.end(framed(message));
    return exchange;
  }

  private watch(stream: http2.ClientHttp2Stream, timeoutMs: number, reject: (error: CallError) => void): () => void {
    const due = performance.now() + timeoutMs;
    const answersBefore = this.answers;
    const wasEstablished = this.established;
    const expire = (): void => {
      if (stream.closed) return;
      const stalled = performance.now() - due > STALL_MS;
      const ours = this.resolving
        ? 'the name does not resolve in time'
        : stalled && 'the guard was too busy to hear an answer';
      const error = ours ? new CallError('fault', ours) : new CallError('none', 'no answer in time');
      reject(error);
      // A connection on which nothing came may be half open. One that answers other calls is fine.
      const handshaking = !wasEstablished && !this.socket.connecting && due - this.openedAt < HANDSHAKE_MS;
      if (this.answers === answersBefore && !stalled && !handshaking) this.close(error);
      else stream.close(http2.constants.NGHTTP2_CANCEL);
    };
    // Timers run before sockets are read, so an answer that is already here gets its turn first.
    const timer = setTimeout(() => setImmediate(expire), timeoutMs);
    return () => clearTimeout(timer);
  }
}

function refusalIn(outcome: http2.IncomingHttpHeaders): CallError {
  return refusedError(decodeMessage(outcome['grpc-message']).slice(0, MAX_TEXT));
}

function decodeMessage(header: string | string[] | undefined): string {
  try {
    return decodeURIComponent(String(header ?? 'etcd gave no reason'));
  } catch {
    return String(header);
  }
}
