import { startLab, until, type Lab } from '../../lab/index.js';
import { expectExit, startCli, TIMING } from './operator.js';

const PODS = '/api/v1/namespaces/apps/pods';
const MOST_TRIES = 4;

let lab: Lab;

beforeAll(async () => {
  lab = await startLab();
  await lab.createNamespace('apps');
});
afterAll(() => lab?.stop());

/** A Pod holds the drain until cp2 has restarted. For the next 5 s, etcd does not count cp2 as connected. */
async function retireJustAfterARestart(etcd: boolean): Promise<string> {
  const { id } = lab.member('cp3');
  await lab.etcd.moveLeader(lab.member('cp1'));
  await lab.api.create(PODS, {
    metadata: { name: 'web' },
    spec: { nodeName: 'cp3', containers: [{ name: 'web', image: 'web' }] },
  });
  const run = startCli(lab, ['retire', 'cp3', '--yes', '--drain-flag=--force'], { etcd });
  await until(async () => (await lab.api.get(`${PODS}/web`)).metadata.deletionTimestamp, 'the Pod to be evicted');
  await lab.member('cp2').restart();
  await lab.api.delete(`${PODS}/web`, { gracePeriodSeconds: 0 });
  const { stdout } = expectExit(await run.result, 0);
  expect(await lab.etcd.ids()).not.toContain(id);
  await lab.replace('cp3');
  return stdout;
}

test.each([
  ['with nothing installed', true],
  ['through the guard', false],
])("retire waits out etcd's passing refusal, %s", async (_, etcd) => {
  const guard = etcd ? undefined : await lab.installGuard({ settings: { timing: TIMING } });
  let output = '';
  // A slow machine can miss those 5 s. The retirement must succeed every time all the same.
  for (let tries = 0; tries < MOST_TRIES && !output.includes('EtcdRefused'); tries += 1) {
    await guard?.untilHealthy();
    output = await retireJustAfterARestart(etcd);
  }
  expect(output).toMatch(/EtcdRefused: .*unhealthy cluster.*MemberRemoved.*cp3 is retired/s);
});
