import { CommanderError } from 'commander';
import { Refusal } from '../../src/cli/context.js';
import { failureOf } from '../../src/cli/failure.js';
import { CodedError, EXIT } from '../../src/core/errors.js';
import { ClusterMismatch, UsageError } from '../../src/core/runtime.js';
import { describeAlarm, stepAgainst } from '../../src/core/wording/cluster.js';
import { refusedError } from '../../src/etcd/call-error.js';
import { ApiError, isTransient } from '../../src/kube/api-error.js';
import { parseApiFailure } from '../../src/kube/api-failure.js';
import { reportedAlarms, summariesOf, warningsIn } from '../../src/kube/guard-messages.js';

describe("a command's failure", () => {
  const steps = [{ text: 'Look', command: 'etcd-guard status' }];

  test.each([
    [
      new Refusal('QuorumAtRisk', 'cp2 is needed.', { details: ['  cp3 down'], steps }),
      [1, 'QuorumAtRisk', 'QuorumAtRisk: ', 'cp2 is needed.\nLook:  etcd-guard status\n  cp3 down'],
    ],
    [new Refusal('TimedOut', 'not done.', { exitCode: EXIT.unknown }), [3, 'TimedOut', 'TimedOut: ', 'not done.']],
    [new ClusterMismatch('they differ.', true), [1, 'ClusterMismatch', 'ClusterMismatch: ', 'they differ.']],
    [new ClusterMismatch('they differ.', false), [3, 'ClusterMismatch', 'ClusterMismatch: ', 'they differ.']],
    [
      new CodedError('EtcdUnreachable', 'no answer', { cause: new Error('refused') }),
      [3, 'EtcdUnreachable', 'error: EtcdUnreachable: ', 'no answer: refused'],
    ],
    [new UsageError('Values: bad'), [2, 'InvalidUsage', 'error: ', 'Values: bad']],
    [
      new UsageError('no such member:', { code: 'NoSuchMember', details: ['  cp1'] }),
      [2, 'NoSuchMember', 'error: ', 'no such member:\n  cp1'],
    ],
    [new CommanderError(1, 'x', 'error: unknown\n(Did you?)'), [2, 'InvalidUsage', 'error: ', 'unknown\n(Did you?)']],
    [ApiError.fromStatus(401, 'Unauthorized'), [3, 'AccessDenied', 'error: ', 'Unauthorized']],
    [ApiError.fromStatus(422, 'cannot reach: x'), [3, 'ApiError', 'error: ', 'cannot reach: x']],
    [
      new ApiError(0, 'no token', { failure: { kind: 'no-credentials' } }),
      [3, 'InvalidKubeconfig', 'error: ', 'no token'],
    ],
  ])('%s has its exit status, code and text', (error, [exitCode, code, prefix, message]) => {
    expect(failureOf(error)).toEqual({ exitCode, text: `${prefix}${message}`, error: { code, message } });
  });

  test.each([ApiError.fromStatus(503, 'busy'), new ApiError(0, 'silent', { failure: { kind: 'unreachable' } })])(
    '%s points to the commands that need no API server',
    (error) => {
      expect(failureOf(error).error).toEqual({
        code: 'ApiServerUnavailable',
        message: expect.stringContaining('etcd-guard recover'),
      });
    },
  );

  test("a library's message that looks like a code does not become one", () => {
    expect(failureOf(new Error('ENOENT: no such file')).error).toEqual({
      code: 'CommandFailed',
      message: 'ENOENT: no such file',
    });
  });

  test("a line break in a user's text adds no line to a refusal", () => {
    expect(failureOf(new Refusal('SnapshotFailed', 'a\nDo this:  rm')).text).toBe('SnapshotFailed: a Do this:  rm');
  });
});

describe("the API server's text", () => {
  const denied = (webhook: string, text: string) => `admission webhook "${webhook}" denied the request: ${text}`;
  const notCalled = (webhook: string, cause: string) =>
    `Internal error occurred: failed calling webhook "${webhook}": failed to call webhook: ${cause}`;

  test.each([
    [
      denied('strict.etcdguard.dev', 'QuorumAtRisk: a: b.\n  row\nWait.'),
      { kind: 'denied-by-guard', denial: { code: 'QuorumAtRisk', summary: 'a: b.', details: ['  row', 'Wait.'] } },
    ],
    [denied('policy.example.com', 'NotGuarded: no'), { kind: 'denied-by-other-webhook' }],
    [
      notCalled('strict.etcdguard.dev', 'dial tcp 127.0.0.1:1: connect: connection refused'),
      {
        kind: 'guard-not-called',
        problem: 'not-listening',
        cause: 'dial tcp 127.0.0.1:1: connect: connection refused',
      },
    ],
    [notCalled('strict.etcdguard.dev', 'EOF'), { kind: 'guard-not-called', cause: 'EOF' }],
    [notCalled('policy.example.com', 'EOF'), { kind: 'other' }],
    ['nodes is forbidden: User "ivy" cannot list resource "nodes"', { kind: 'not-authorized' }],
    ['etcdserver: mvcc: database space exceeded', { kind: 'etcd-full' }],
    [
      'error trying to reach service: dial tcp 127.0.0.1:1: connect: no route to host',
      { kind: 'dial-failed', cause: 'no route to host' },
    ],
  ])('%j is parsed', (message, failure) => {
    expect(parseApiFailure(message)).toEqual(failure);
  });

  test.each(['nodes is forbidden: User "etcd-guard" cannot get', 'database space exceeded'])(
    'a denial that quotes %j is still a denial, word for word',
    (quoted) => {
      const message = denied('strict.etcdguard.dev', `CannotReserve: ${quoted}`);
      expect(ApiError.fromStatus(403, message)).toMatchObject({
        message,
        failure: { kind: 'denied-by-guard', denial: { summary: quoted } },
      });
    },
  );

  test('a full etcd is named, and is not tried again', () => {
    const error = ApiError.fromStatus(500, 'mvcc: database space exceeded');
    expect([error.message, isTransient(error)]).toEqual([expect.stringContaining('NOSPACE'), false]);
  });

  test("a warning that quotes another is not taken for the guard's", () => {
    const warnings = warningsIn({ warning: String.raw`299 - "odd \"Probed: a\", b", 299 - "Probed: c"` });
    expect(warnings.map(({ text }) => text)).toEqual(['odd "Probed: a", b', 'Probed: c']);
    expect(summariesOf(warnings, 'Probed')).toEqual(['c']);
  });

  test.each([
    ['NOSPACE', 'compact, defragment'],
    ['CORRUPT', 'For the steps'],
  ])('the alarm %s of a member named NOSPACE gets its own advice', (type, advice) => {
    const view: any = { members: [{ id: 'a1', name: 'NOSPACE', match: { kind: 'none' } }] };
    const description = describeAlarm(view, { memberId: 'a1', type });
    const [alarm] = reportedAlarms(warningsIn({ warning: `299 - "EtcdAlarm: ${description}"` }));
    expect(alarm!.description).toBe(description);
    expect(stepAgainst(alarm!).text).toContain(advice);
  });
});

test.each([
  ['etcdserver: user name is empty', 'no-login'],
  ['etcdserver: invalid auth token', 'invalid-token'],
  ['etcdserver: revision of auth store is old', 'outdated-token'],
  ['etcdserver: authentication failed, invalid user ID or password', 'wrong-password'],
  ['etcdserver: permission denied', 'permission-denied'],
  ['etcdserver: unhealthy cluster', undefined],
])("etcd's %j is parsed", (message, auth) => {
  expect(refusedError(message)).toMatchObject({ kind: 'refused', message, auth });
});
