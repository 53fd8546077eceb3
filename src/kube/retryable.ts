import type { Clock } from '../core/runtime.js';
import { ApiError, isTransient } from './api-error.js';

/** An API server that is starting listens before it has loaded the RBAC rules, and forbids everything meanwhile. */
const STARTING_MS = 15_000;

/** For one retry loop: says of each error whether to try again. A missing right is believed once it has lasted. */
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
