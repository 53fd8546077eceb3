import type { Symptom } from '../core/model.js';

/**
 * `none`: nothing answered in time. `absent`: the port refuses, or there is no route. `fault`: the cause may be on our side, such as a certificate or a name.
 * `closed`: the connection went away, which a second try tells apart. `refused`: etcd itself answered with an error.
 * `login`: it asked for a login, and then gave none in time.
 */
export type FailureKind = 'none' | 'absent' | 'fault' | 'closed' | 'refused' | 'login';

export type AuthFailure = 'no-login' | 'invalid-token' | 'outdated-token' | 'wrong-password' | 'permission-denied';

const SYMPTOMS: Partial<Record<FailureKind, Symptom>> = { none: 'timeout', absent: 'closed', login: 'login-hangs' };

export class CallError extends Error {
  /** Set where etcd refused the call because of its authentication. */
  readonly auth?: AuthFailure;
  readonly symptom?: Symptom;

  constructor(
    readonly kind: FailureKind,
    message: string,
    { auth, symptom }: Pick<CallError, 'auth' | 'symptom'> = {},
  ) {
    super(message);
    this.auth = auth;
    this.symptom = symptom ?? (auth ? 'login' : SYMPTOMS[kind]);
  }
}

/** etcd gives several of these the same gRPC status, so only its message tells them apart. */
const AUTH_FAILURES: [words: string, AuthFailure][] = [
  ['user name is empty', 'no-login'],
  ['invalid auth token', 'invalid-token'],
  ['revision of auth store is old', 'outdated-token'],
  ['authentication failed', 'wrong-password'],
  ['permission denied', 'permission-denied'],
];

/** etcd itself has answered with an error. */
export function refusedError(message: string): CallError {
  return new CallError('refused', message, { auth: AUTH_FAILURES.find(([words]) => message.includes(words))?.[1] });
}

const NOTHING_THERE: Record<string, string> = {
  ECONNREFUSED: 'connection refused',
  EHOSTUNREACH: 'no route to host',
  EHOSTDOWN: 'host is down',
};

/** Anything that is not plainly a dead peer counts as our own fault, so that it is never taken for a dead machine. */
export function classifySocketError(error: Error & { code?: string; reason?: string }): CallError {
  const code = error.code ?? '';
  const absent = NOTHING_THERE[code];
  if (absent !== undefined) return new CallError('absent', absent);
  if (code === 'ETIMEDOUT') return new CallError('none', 'connection timed out');
  if (code === 'ECONNRESET' || code === 'EPIPE') return closedError();
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN')
    return new CallError('fault', 'the name does not resolve', { symptom: 'no-name' });
  const reason = error.reason ?? error.message;
  if (/alert.*(certificate|unknown ca)/i.test(reason))
    return new CallError('fault', `etcd rejected our client certificate (${reason})`, { symptom: 'certificate' });
  if (/certificate|cert's|altnames/i.test(reason))
    return new CallError('fault', `etcd's certificate is not trusted (${reason})`, { symptom: 'certificate' });
  return new CallError(
    'fault',
    code.startsWith('ERR_SSL') ? `TLS failed (${reason}); is the endpoint plain HTTP?` : reason,
  );
}

export function closedError(): CallError {
  return new CallError('closed', 'it hangs up; check the client certificate, and http against https');
}
