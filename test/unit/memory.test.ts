import { jest } from '@jest/globals';
import { performance } from 'node:perf_hooks';
import { collectGarbageWhileIdle, collectGarbageWhileStreaming } from '../../src/runtime/memory.js';

afterEach(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
  globalThis.gc = undefined;
});

test.each([
  ['an idle process collects its garbage four times a minute', 0.01, 4],
  ['a busy process is not stopped for a collection', 0.2, 0],
])('%s', (_, utilization, collections) => {
  jest.useFakeTimers();
  jest.spyOn(performance, 'eventLoopUtilization').mockReturnValue({ idle: 0, active: 0, utilization });
  const collect = jest.fn();
  globalThis.gc = collect as any;
  collectGarbageWhileIdle();
  jest.advanceTimersByTime(60_000);
  expect(collect).toHaveBeenCalledTimes(collections);
});

test('a stream causes a minor collection for every 2 MiB', () => {
  const collect = jest.fn();
  globalThis.gc = collect as any;
  const streamed = collectGarbageWhileStreaming();
  for (let mib = 1; mib <= 5; mib++) streamed(mib * 2 ** 20);
  expect(collect.mock.calls).toEqual([[{ type: 'minor' }], [{ type: 'minor' }]]);
});
