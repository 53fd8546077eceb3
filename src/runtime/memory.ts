import { performance } from 'node:perf_hooks';

const COLLECT_EVERY_MS = 30_000;
/** The process is idle if it was at work for less than this part of the time. */
const IDLE_UTILIZATION = 0.05;

/**
 * V8 lets the garbage of an idle replica's probes pile up for minutes, to some 7 MiB. This collects it sooner, if Node.js
 * runs with `--expose-gc`. A collection stops the process for a moment, so a busy one is left to V8.
 */
export function collectGarbageWhileIdle(): void {
  let before = performance.eventLoopUtilization();
  setInterval(() => {
    if (performance.eventLoopUtilization(before).utilization < IDLE_UTILIZATION) globalThis.gc?.();
    before = performance.eventLoopUtilization();
  }, COLLECT_EVERY_MS).unref();
}
