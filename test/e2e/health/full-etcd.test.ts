import { type Lab, until } from '../../lab/index.js';
import { jsonOf } from '../support/operator.js';
import { ControlPlane } from '../support/control-plane.js';
import { emptyQuota, fillQuota } from '../support/damage.js';
import { codesIn } from '../support/doctor.js';
import { LEASE } from '../support/lease.js';

let plane: ControlPlane;
let lab: Lab;

beforeAll(async () => {
  ({ lab } = plane = await ControlPlane.start({ flags: [`--quota-backend-bytes=${16 * 1024 ** 2}`] }));
  await plane.reset();
});
afterAll(() => lab?.stop());

test('with only a kubeconfig, every command names a full etcd, and a removal gives up', async () => {
  await fillQuota(lab.etcd);
  try {
    const removal = lab.cli(['remove-member', 'cp3', '--healthy', '--yes', '--timeout=5s'], { timeoutMs: 40_000 });
    await until(async () => {
      const { spec } = await lab.api.get(LEASE);
      return Date.now() > Date.parse(spec.renewTime) + (spec.leaseDurationSeconds + 1) * 1000;
    }, 'the Lease to run out');
    const lines = ['doctor --output=json', 'status', 'check stop cp2', 'explain cp2'];
    const [doctor, ...others] = await Promise.all([...lines.map((line) => lab.cli(line.split(' '))), removal]);

    expect(codesIn(jsonOf(doctor, 1), 'failed')).toContain('EtcdAlarm');
    expect(codesIn(jsonOf(doctor, 1), 'failed')).not.toContain('GuardNotRunning');
    for (const { exitCode, stdout, stderr } of [doctor, ...others]) {
      expect(stdout + stderr).toContain('NOSPACE');
      expect([1, 3]).toContain(exitCode);
    }
  } finally {
    await emptyQuota(lab.etcd);
  }
  expect(await lab.etcd.ids()).toEqual(plane.idsOf('cp1', 'cp2', 'cp3'));
});
