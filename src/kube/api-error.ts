import { withoutSecrets } from '../core/secret-path.js';
import { type ApiFailure, parseApiFailure } from './api-failure.js';

/** A call to the API server failed. Status 0 means that no answer came, so a write may still have committed. */
export class ApiError extends Error {
  readonly failure: ApiFailure;

  constructor(
    readonly status: number,
    message: string,
    options: ErrorOptions & { failure?: ApiFailure } = {},
  ) {
    super(message, options);
    this.failure = options.failure ?? { kind: 'other' };
  }

  /** From the API server's answer. */
  static fromStatus(status: number, answer: string): ApiError {
    const message = withoutSecrets(answer);
    const failure = parseApiFailure(message);
    const text = failure.kind === 'etcd-full' ? `etcd is full, and has the alarm NOSPACE (${message})` : message;
    return new ApiError(status, text, { failure });
  }
}

/** Undefined when the API server answers with one of these statuses. */
export function unlessStatus<T>(statuses: number[], call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (error instanceof ApiError && statuses.includes(error.status)) return undefined;
    throw error;
  });
}

/** The result of a compare-and-swap or a create; undefined when someone else wrote, or deleted, first. */
export const unlessConflict = <T>(write: Promise<T>): Promise<T | undefined> => unlessStatus([409, 404], write);

/** Undefined when the object, or its whole kind, does not exist. */
export const unlessMissing = <T>(read: Promise<T>): Promise<T | undefined> => unlessStatus([404], read);

/** Whether a compare-and-swap went through. */
export const commits = async (write: Promise<unknown>): Promise<boolean> => (await unlessConflict(write)) !== undefined;

export function isForbidden(error: unknown): boolean {
  return error instanceof ApiError && error.status === 403;
}

/** By any admission webhook, the guard's or another. */
export function isDenied(error: unknown): error is ApiError {
  return error instanceof ApiError && ['denied-by-guard', 'denied-by-other-webhook'].includes(error.failure.kind);
}

export function isTransient(error: unknown): error is ApiError {
  if (!(error instanceof ApiError) || error.failure.kind === 'etcd-full') return false;
  return error.status === 0 || error.status === 429 || error.status >= 500;
}
