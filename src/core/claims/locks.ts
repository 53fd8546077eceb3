import type { NodeFacts } from '../model.js';
import { LOCK_ANNOTATION } from '../names.js';

export const MAX_LOCK_SECONDS = 7 * 86_400;

/** What `lock` asks for, in the Node's annotation. */
export interface LockRequest {
  id: string;
  ttlSeconds: number;
  reason: string;
}

export function writeLock({ id, ttlSeconds, reason }: LockRequest): string {
  return `${id} ${ttlSeconds}s ${reason}`.trimEnd();
}

export function lockOn({ annotations }: NodeFacts): LockRequest | undefined {
  const [, id, seconds, reason = ''] =
    /^([0-9a-f]{8}) ([1-9]\d{0,5})s(?: (.*))?$/s.exec(annotations[LOCK_ANNOTATION] ?? '') ?? [];
  return id === undefined || Number(seconds) > MAX_LOCK_SECONDS
    ? undefined
    : { id, ttlSeconds: Number(seconds), reason };
}
