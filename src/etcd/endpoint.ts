import {
  AuthClient,
  ClusterClient,
  type ICallable,
  type ISnapshotResponse,
  KVClient,
  MaintenanceClient,
} from 'etcd3/lib/rpc.js';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';
import { MAX_PAGE_BYTES } from '../core/limits.js';
import { type AuthFailure, CallError } from './call-error.js';
import { addressOf, Channel, tlsOptionsOf, type Trust } from './channel.js';
import { callNamed } from './protocol.js';

export interface Credentials extends Trust {
  /** Nobody has given us a login, so we go by what etcd tells without one. */
  isAnonymous?: boolean;
  login?: { username: string; password: string };
  /** Why there is no login, should etcd turn out to want one. */
  whyNoLogin?: string;
}

/** A login outlives the call that began it, or a slow member would never have time for both. */
const LOGIN_MS = 3000;
const NEEDS_LOGIN = new Set<AuthFailure | undefined>([
  'no-login',
  'invalid-token',
  'outdated-token',
  'permission-denied',
]);
const BAD_LOGIN = new Set<AuthFailure | undefined>(['no-login', 'invalid-token', 'wrong-password']);

/** etcd3's clients, for one URL. Every call takes a `deadline`, and is sent once unless it only reads. */
export class Endpoint implements ICallable<unknown> {
  readonly kv = new KVClient(this);
  readonly cluster = new ClusterClient(this);
  readonly maintenance = new MaintenanceClient(this);
  readonly callOptionsFactory = undefined;
  private channel?: Channel;
  private token?: string;
  private loggingIn?: Promise<void>;

  constructor(
    private readonly url: URL,
    private readonly credentials: Credentials,
  ) {}

  async exec<T>(service: string, method: string, params: unknown, options?: { deadline?: Date | number }): Promise<T> {
    if (options?.deadline === undefined) throw new Error(`${service}.${method} was called without a deadline`);
    const deadline = Number(options.deadline);
    const send = (): Promise<T> => this.send<T>(service, method, params, deadline);
    try {
      return await send().catch(async (error: unknown) => {
        if (!(error instanceof CallError)) throw error;
        const isRead = ['range', 'status', 'memberList'].includes(method);
        if (error.kind === 'closed' && isRead) return send();
        // Logging in only when asked to makes one configuration right with auth on or off.
        const rejected = NEEDS_LOGIN.has(error.auth);
        const loggedInButDenied = this.token !== undefined && error.auth === 'permission-denied';
        if (!rejected || loggedInButDenied || service === 'Auth' || !this.credentials.login) throw error;
        this.loggingIn ??= this.logIn(this.credentials.login).finally(() => (this.loggingIn = undefined));
        await this.awaitLogin(this.loggingIn, deadline);
        return send();
      });
    } catch (error) {
      if (!(error instanceof CallError) || !BAD_LOGIN.has(error.auth)) throw error;
      // etcd asks who is reading only after it has confirmed quorum, so that refusal is an answer.
      throw this.credentials.isAnonymous && method === 'range' ? error : this.loginFault();
    }
  }

  /** A plain HTTP page. Most members serve `/metrics` on their client port too. */
  async get(path: string, timeoutMs: number): Promise<string> {
    const { secure, ...address } = addressOf(this.url);
    const options = {
      ...address,
      ...tlsOptionsOf(this.credentials),
      path,
      agent: false,
      signal: AbortSignal.timeout(timeoutMs),
    };
    const request = (secure ? https : http).get(options).on('error', () => undefined);
    const [response] = (await once(request, 'response')) as [http.IncomingMessage];
    let page = '';
    for await (const chunk of response.setEncoding('latin1')) {
      page += chunk as string;
      if (page.length > MAX_PAGE_BYTES) throw new Error(`${path} is longer than ${MAX_PAGE_BYTES} bytes`);
    }
    return page;
  }

  /** When the certificate that it presents ends. An expired one must be read too, so none is verified, and nothing is sent. */
  async certificateEnd(timeoutMs: number): Promise<number | undefined> {
    const { host, port, servername } = addressOf(this.url);
    const { secureContext } = this.credentials;
    const socket = connect({ host, port, servername, secureContext, rejectUnauthorized: false });
    try {
      await once(
        socket.unref().on('error', () => undefined),
        'secureConnect',
        { signal: AbortSignal.timeout(timeoutMs) },
      );
      return Date.parse(socket.getPeerCertificate().valid_to) || undefined;
    } finally {
      socket.destroy();
    }
  }

  /** On a connection of its own, so that no probe waits behind it. It uses the login of an earlier call. */
  async *snapshot(signal: AbortSignal): AsyncGenerator<ISnapshotResponse[]> {
    signal.throwIfAborted();
    const call = callNamed('Maintenance', 'snapshot');
    const channel = Channel.open(this.url, this.credentials);
    const stop = (): void => channel.close(new CallError('fault', 'it was interrupted'));
    signal.addEventListener('abort', stop);
    try {
      for await (const messages of channel.stream(call.path, call.encode({}), this.token))
        yield messages.map((message) => call.decode(message) as ISnapshotResponse);
    } finally {
      signal.removeEventListener('abort', stop);
      channel.close();
    }
  }

  withConnection(): never {
    throw new Error("etcd3's streaming calls are not supported");
  }

  markFailed(): void {
    this.close();
  }

  close(): void {
    this.channel?.close();
  }

  /** The member has answered, so a login that hangs is no sign of its death. From 3.5.28 on, even Status needs one. */
  private async awaitLogin(login: Promise<void>, deadline: number): Promise<void> {
    const late = sleep(Math.max(1, deadline - Date.now()), true, { ref: false });
    const timedOut = await Promise.race([login, late]).catch((error: unknown) => {
      if (error instanceof CallError && error.kind === 'none') return true;
      throw error;
    });
    if (timedOut) throw new CallError('login', 'it asks for a login and gives none in time; a login needs quorum');
  }

  private loginFault(): CallError {
    const { login, whyNoLogin = 'no password is set' } = this.credentials;
    return new CallError(
      'fault',
      login
        ? `authentication failed: etcd rejected the password of user ${login.username}`
        : `etcd has authentication on, and ${whyNoLogin}`,
      { symptom: 'login' },
    );
  }

  private async logIn({ username, password }: NonNullable<Credentials['login']>): Promise<void> {
    const deadline = Date.now() + LOGIN_MS;
    this.token = undefined;
    this.token = (await new AuthClient(this).authenticate({ name: username, password }, { deadline })).token;
  }

  private async send<T>(service: string, method: string, params: unknown, deadline: number): Promise<T> {
    const call = callNamed(service, method);
    if (!this.channel?.usable) {
      this.channel?.close();
      this.channel = Channel.open(this.url, this.credentials);
    }
    const reply = await this.channel.call(
      call.path,
      call.encode(params as object),
      Math.max(1, deadline - Date.now()),
      this.token,
    );
    return call.decode(reply) as T;
  }
}
