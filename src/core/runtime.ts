import { CodedError, type CodedErrorOptions, EXIT } from './errors.js';

/** What code with side effects is handed, so that tests and the simulation can stand in for it. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Milliseconds since some start. It times what must not depend on any machine's clock being right. */
  monotonic(): number;
  /** Resolves early, and never rejects, when the signal aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

type LogMethod = (fields: { code: string } & Record<string, unknown>, message: string) => void;

/** Every line carries a code. */
export interface Log {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

/** The command line or the config file is wrong. */
export class UsageError extends CodedError {
  constructor(summary: string, options: Omit<CodedErrorOptions, 'exitCode'> & { code?: string } = {}) {
    super(options.code ?? 'InvalidUsage', summary, { ...options, exitCode: EXIT.usage });
    // Its code is shown only in JSON.
    this.message = summary;
  }
}

/** The kubeconfig and the etcd that was reached do not belong together. */
export class ClusterMismatch extends CodedError {
  constructor(summary: string, refusesChange: boolean) {
    super('ClusterMismatch', summary, { exitCode: refusesChange ? EXIT.refused : EXIT.unknown });
  }
}

/** The text on one line, followed by its cause if it has one. */
export function withCause(text: string, cause: unknown): string {
  const line = text.trim().replace(/\s*\n\s*/g, ' ');
  return cause === undefined ? line : `${line}: ${describeError(cause)}`;
}

/** An error and its causes on one line, without a stack. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const own =
    error instanceof AggregateError && error.message === ''
      ? error.errors.map(describeError).join('; ')
      : error.message;
  return withCause(own, error.cause);
}

/** TLS options. Go trusts every certificate in a CA file, and Node.js only the self-signed ones. */
export const TRUST_LIKE_GO = { allowPartialTrustChain: true };
