import { startLab, until, type Lab } from '../../lab/index.js';
import { expectExit, startCli } from './operator.js';

const PODS = '/api/v1/namespaces/apps/pods';

let lab: Lab;

beforeAll(async () => {
  lab = await startLab({ workers: ['w1'] });
  await lab.createNamespace('apps');
});
afterAll(() => lab?.stop());

test('retire keeps a member that joined on the Node during the drain, since its plan did not name it', async () => {
  const spec = { nodeName: 'w1', containers: [{ name: 'web', image: 'web' }] };
  await lab.api.create(PODS, { metadata: { name: 'web' }, spec });
  const run = startCli(lab, ['retire', 'w1', '--yes', '--drain-flag=--force'], { etcd: true });
  await until(async () => (await lab.api.get(`${PODS}/web`)).metadata.deletionTimestamp, 'the Pod to be evicted');
  const { id } = await lab.etcd.add('w1');
  await lab.api.delete(`${PODS}/web`, { gracePeriodSeconds: 0 });
  expect(expectExit(await run.result, 1).stderr).toContain(`hosts member ${id}, which the plan did not name`);
  expect(await lab.etcd.ids()).toContain(id);
  expect(await lab.nodes.names()).toContain('w1');
});
