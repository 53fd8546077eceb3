import { BRISK, expectRefused } from '../support/expectations.js';
import { type Lab, NO_RECONFIG_CHECK, until } from '../../lab/index.js';
import { Rancher, startK3sLab, startRke2Lab } from '../../lab/stand-ins/index.js';

const OWNED = { 'cluster.x-k8s.io/owner-kind': 'RKE2ControlPlane', 'cluster.x-k8s.io/machine': 'm2' };
const etcd = { flags: NO_RECONFIG_CHECK };

let lab: Lab;
afterEach(() => lab?.stop());

test('an RKE2ControlPlane goes from two voters to one by the printed command, which keeps its Node for the receipt', async () => {
  const started = await startRke2Lab({ machines: ['cp1', 'cp2'], etcd });
  ({ lab } = started);
  await lab.nodes.annotate('cp2', OWNED);
  await lab.installGuard({ settings: { timing: BRISK } });
  const refusal = expectRefused(
    await lab.kubectl(['annotate', 'node', 'cp2', 'etcd.rke2.cattle.io/remove=true']),
    'QuorumAtRisk',
  );
  const removal = new Rancher(started.rke2).remove('cp2');
  const [command] = /etcd-guard remove-member .*/.exec(refusal)!;
  expect(await lab.shell(`${command} --yes`)).toMatchObject({ exitCode: 0 });
  await removal;
  expect([await lab.etcd.names(), await lab.nodes.names()]).toEqual([[lab.member('cp1').name], ['cp1']]);
});

test('a removed k3s server that restarts and joins again keeps its new member', async () => {
  const started = await startK3sLab({ etcd });
  ({ lab } = started);
  const guard = await lab.installGuard({ settings: { timing: { ...BRISK, distributionGrace: '1s' } } });
  await lab.nodes.cordon('cp3');
  expect((await lab.kubectl(['delete', 'node', 'cp3'])).stderr).toContain('systemctl disable --now k3s on cp3');
  await started.k3s.restartRemoved('cp3');
  await guard.untilHealthy();
  await until(
    async () => (await guard.removals()).every(({ status }) => status.phase === 'Succeeded'),
    'the removal to end',
  );
  expect(await lab.etcd.names()).toContain(lab.member('cp3').name);
});
