import { once } from 'node:events';
import { connect } from 'node:net';
import { ADMIN, EtcdCluster, type Guard, type Lab, SKEWED_CLOCK, until } from '../../lab/index.js';
import { jsonOf } from '../support/operator.js';
import { ControlPlane } from '../support/control-plane.js';
import { codesIn } from '../support/doctor.js';
import { LEASE, microTime } from '../support/lease.js';

const MINUTE_MS = 60_000;
let plane: ControlPlane;
let lab: Lab;
let guard: Guard;

beforeAll(async () => ({ lab, guard } = plane = await ControlPlane.start()));
beforeEach(() => plane.reset());
afterAll(() => lab?.stop());

test('a survivor that has restarted without quorum, with the API server down, is not blamed on the CA', async () => {
  const etcd = await EtcdCluster.start({ members: ['a', 'b', 'c'], tls: 'ecdsa' }, lab.site);
  try {
    await etcd.stop();
    const survivor = etcd.member('a');
    const accepts = async (): Promise<unknown> => {
      const socket = connect(survivor.directPort, survivor.address);
      return once(socket, 'connect').finally(() => socket.destroy());
    };
    await survivor.launch().until(accepts, 'its client port to open');
    const kubeconfig = lab.credentials.kubeconfig(`https://${lab.site.nextAddress()}:6443`, ADMIN);
    const { exitCode, stdout, stderr } = await lab.cli(['status', ...etcd.clientFlags(etcd.members)], { kubeconfig });
    expect(stdout + stderr).toMatch(/quorum may (be|have been) lost/i);
    expect(stdout + stderr).toMatch(/\b(start|bring)\b/i);
    expect([1, 3]).toContain(exitCode);
  } finally {
    await etcd.stop();
  }
});

test("a stranger's Lease that was renewed in the future is taken over", async () => {
  await lab.api.patch(LEASE, {
    spec: { holderIdentity: 'stranger', renewTime: microTime(Date.now() + 60 * MINUTE_MS) },
  });
  await until(async () => (await lab.api.get(LEASE)).spec.holderIdentity !== 'stranger', 'the takeover');
  await plane.requestRemoval('after-takeover', { memberId: lab.member('cp3').id, allowHealthy: true });
  await until(async () => (await lab.etcd.ids()).length === 2, 'the companion to act');
  expect(await lab.etcd.ids()).toEqual(plane.idsOf('cp1', 'cp2'));
});

test('a leader whose clock is 4 minutes behind counts as running, and doctor names the clock', async () => {
  await plane.restartGuard({
    nodeArgs: ['--import', SKEWED_CLOCK],
    env: { LAB_CLOCK_SKEW_MS: String(-4 * MINUTE_MS) },
  });
  await until(
    () => guard.logs().findLast(({ code }) => code === 'Leading' || code === 'Stopped').code === 'Leading',
    'it to lead',
  );
  const status = await until(async () => jsonOf(await lab.cli(['status', '--output=json']), 0), 'a current report');
  expect(status).toMatchObject({ state: 'Healthy', guard: { state: 'running' } });
  const doctor = JSON.parse((await lab.cli(['doctor', '--output=json'])).stdout);
  expect([codesIn(doctor, 'failed'), codesIn(doctor, 'warning')]).toEqual([[], expect.arrayContaining(['ClockSkew'])]);
});
