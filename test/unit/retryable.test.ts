import { ApiError } from '../../src/kube/api-error.js';
import { retryable } from '../../src/kube/retryable.js';

const forbidden = ApiError.fromStatus(403, 'nodes "cp2" is forbidden: User "ivy" cannot get resource "nodes"');

function answers(error: unknown, seconds: number[]): boolean[] {
  const times = seconds.map((second) => second * 1000);
  const isRetryable = retryable({ now: () => times.shift()! });
  return seconds.map(() => isRetryable(error));
}

test('a missing right is retried until it has lasted 15 s', () => {
  expect(answers(forbidden, [0, 7, 14, 15, 16])).toEqual([true, true, true, false, false]);
});

test('each restart of an API server gets its own 15 s', () => {
  expect(answers(forbidden, [0, 2, 60, 62, 300])).toEqual([true, true, true, true, true]);
});

test.each([
  [ApiError.fromStatus(403, 'admission webhook "nodes.etcdguard.dev" denied the request: QuorumAtRisk'), false],
  [ApiError.fromStatus(401, 'Unauthorized'), false],
  [new Error('a bug'), false],
  [ApiError.fromStatus(503, 'unavailable'), true],
])('%s is retried: %s', (error, isRetried) => {
  expect(answers(error, [0, 600])).toEqual([isRetried, isRetried]);
});
