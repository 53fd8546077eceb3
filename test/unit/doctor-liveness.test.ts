import { checkEtcdAccess } from '../../src/doctor/liveness.js';
import { parseGuardMessage } from '../../src/kube/guard-messages.js';

const guard: any = { state: 'running', report: { topology: 'Stacked', reachable: true, members: [], findings: [] } };

test("a dry run that finds etcd unreachable outweighs a report from before the guard's restart", () => {
  const refusal = parseGuardMessage('EtcdUnreachable: connection refused.\nTo delete cp1 anyway: …');
  expect(checkEtcdAccess('control-plane', guard, refusal)).toMatchObject({
    result: 'failed',
    code: 'EtcdUnreachable',
    message: 'The guard cannot read control-plane: connection refused.',
  });
});

test('any other refusal shows that the guard reads etcd', () => {
  expect(checkEtcdAccess('control-plane', guard, parseGuardMessage('NodeNotCordoned: cp1 is in service.')).result).toBe(
    'ok',
  );
});
