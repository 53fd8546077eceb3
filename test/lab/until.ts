import { setTimeout as pause } from 'node:timers/promises';

/** Thrown by a condition that can no longer come true, to end the wait at once. */
export class GiveUp extends Error {}

type Falsy = false | 0 | '' | null | undefined;

/**
 * Polls until the condition gives a truthy value, and returns that value. A condition that throws is tried again, so it
 * may hold assertions; its last error is part of the timeout's message.
 */
export async function until<T>(
  condition: () => T | Falsy | Promise<T | Falsy>,
  what: string,
  timeoutMs = 90_000,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (let intervalMs = 20; ; intervalMs = Math.min(intervalMs * 1.5, 200)) {
    let cause: unknown;
    try {
      const value = await condition();
      if (value) return value;
    } catch (error) {
      if (error instanceof GiveUp) throw error;
      cause = error;
    }
    if (Date.now() >= deadline) {
      const detail = cause === undefined ? '' : `: ${(cause as Error).message}`;
      throw new Error(`Waited ${timeoutMs / 1000} s for ${what}${detail}`, { cause });
    }
    await pause(intervalMs);
  }
}
