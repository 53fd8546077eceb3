// Collects garbage sooner than V8 would. It does nothing unless Node.js runs with `--expose-gc`, as it does in the image.
import { performance } from 'node:perf_hooks';

const COLLECT_EVERY_MS = 15_000;
/** The process is idle if it was at work for less than this part of the time. */
const IDLE_UTILIZATION = 0.05;
const COLLECT_EVERY_BYTES = 2 * 2 ** 20;

/**
 * V8 lets the garbage of an idle replica's probes pile up for minutes, to some 7 MiB. A full collection stops the process
 * for a moment, so a busy one is left to V8.
 */
export function collectGarbageWhileIdle(): void {
  let before = performance.eventLoopUtilization();
  setInterval(() => {
    if (performance.eventLoopUtilization(before).utilization < IDLE_UTILIZATION) globalThis.gc?.();
    before = performance.eventLoopUtilization();
  }, COLLECT_EVERY_MS).unref();
}

/**
 * Gives a function to call with the number of bytes streamed so far. Spent buffers count against the heap's limit, which
 * the image keeps low, and would cause some 100 full collections for each GiB. A minor one frees them for much less.
 */
export function collectGarbageWhileStreaming(): (bytes: number) => void {
  let collectedAt = 0;
  return (bytes) => {
    if (bytes - collectedAt < COLLECT_EVERY_BYTES) return;
    collectedAt = bytes;
    globalThis.gc?.({ type: 'minor' });
  };
}
