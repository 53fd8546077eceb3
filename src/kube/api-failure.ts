/**
 * What went wrong with a call to the API server. A Status has a code and a reason, but they do not tell our cases apart:
 * a missing right and a webhook's denial are both 403 Forbidden, and a full etcd and a dead webhook are both 500. So the
 * Status's message is parsed, here and nowhere else.
 */
import { type GuardMessage, parseGuardMessage } from './guard-messages.js';

/** Why the API server could not call a webhook. */
export type CallProblem =
  | 'certificate-expired'
  | 'unknown-authority'
  | 'certificate-invalid'
  | 'client-rejected'
  | 'not-listening'
  | 'no-answer';

export interface GuardNotCalled {
  kind: 'guard-not-called';
  problem?: CallProblem;
  /** In Go's words. */
  cause: string;
}

export type ApiFailure =
  | { kind: 'unreachable' }
  | { kind: 'no-credentials' }
  | { kind: 'not-authorized' }
  | { kind: 'etcd-full' }
  | { kind: 'denied-by-guard'; denial: GuardMessage }
  | { kind: 'denied-by-other-webhook' }
  | GuardNotCalled
  /** The API server could not connect to a Pod, to pass a request on. */
  | { kind: 'dial-failed'; cause: string }
  | { kind: 'other' };

const GUARD_WEBHOOK = String.raw`webhook "[\w.-]*etcdguard\.dev"`;
const GUARD_DENIED = new RegExp(`${GUARD_WEBHOOK} denied the request: (.*)`, 's');
const GUARD_NOT_CALLED = new RegExp(`failed calling ${GUARD_WEBHOOK}: (?:failed to call webhook: )?(.*)`, 's');

/** The most specific first. */
const CALL_PROBLEMS: [RegExp, CallProblem][] = [
  [/certificate has expired|not yet valid/, 'certificate-expired'],
  [/unknown authority|unable to load root certificates/, 'unknown-authority'],
  [/x509:/, 'certificate-invalid'],
  [/remote error: tls/, 'client-rejected'],
  [/connection refused|no endpoints available|service "[^"]*" not found/, 'not-listening'],
  [/deadline exceeded|timeout|no route to host|unreachable/i, 'no-answer'],
];

/** Denials come first: they can quote any other error, or a user's text. */
export function parseApiFailure(message: string): ApiFailure {
  const denial = parseGuardMessage(GUARD_DENIED.exec(message)?.[1] ?? '');
  if (denial) return { kind: 'denied-by-guard', denial };
  if (message.includes('denied the request')) return { kind: 'denied-by-other-webhook' };
  const cause = GUARD_NOT_CALLED.exec(message)?.[1];
  if (cause !== undefined)
    return { kind: 'guard-not-called', cause, problem: CALL_PROBLEMS.find(([words]) => words.test(cause))?.[1] };
  if (message.includes('forbidden: User "')) return { kind: 'not-authorized' };
  if (message.includes('database space exceeded')) return { kind: 'etcd-full' };
  if (message.includes('dial tcp')) return { kind: 'dial-failed', cause: message.trim().split(': ').at(-1) ?? '' };
  return { kind: 'other' };
}
