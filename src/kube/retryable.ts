import type { Clock } from '../core/runtime.js';
import { ApiError, isTransient } from './api-error.js';

/** An API server that is starting listens before it has loaded the RBAC rules, and forbids everything meanwhile. */
const STARTING_MS = 15_000;

/**
 * Gives a function that says, for one retry loop, whether an error is worth another try. "Forbidden" is tried again
 * until it has lasted for `STARTING_MS`, and is then taken for a right that is really missing.
 */
export function retryable(clock: Pick<Clock, 'now'>): (error: unknown) => boolean {
  let first = -Infinity;
  let last = -Infinity;
  return (error) => {
    if (!(error instanceof ApiError) || error.failure.kind !== 'not-authorized') return isTransient(error);
    const now = clock.now();
    if (now - last > STARTING_MS) first = now;
    last = now;
    return now - first < STARTING_MS;
  };
}
