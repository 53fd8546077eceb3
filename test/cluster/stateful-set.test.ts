import { setTimeout as pause } from 'node:timers/promises';
import { QUORUMS } from '../lab/index.js';
import { cluster } from './lab/cluster.js';
import { startDns, stopDns } from './lab/dns.js';
import { guarded } from './lab/guard.js';
import {
  breakMember,
  createStatefulSet,
  deleteStatefulSet,
  etcdctlThrough,
  mendMember,
  podOf,
} from './lab/stateful-set.js';

const REPORT = `${QUORUMS}/shop.db`;
const inShop = (command: string) => cluster.run(`kubectl --namespace shop ${command}`);
const drain = (name: string, timeout: string) =>
  cluster.run(`kubectl drain ${name} --ignore-daemonsets --timeout=${timeout}`);
const untilReported = (state: string) =>
  cluster.until(async () => (await cluster.api().get(REPORT)).status.state === state, `a report that says ${state}`);
const refusal = (code: string) => ({ exitCode: 1, stderr: expect.stringContaining(code) });
const uids = (ordinals: number[]) => Promise.all(ordinals.map(async (each) => (await podOf(each)).metadata.uid));

async function expectQuorumAndData(ordinal: number): Promise<void> {
  await cluster.until(() => etcdctlThrough(ordinal, 'put later value'), 'a write');
  expect(await etcdctlThrough(ordinal, 'get first --print-value-only')).toBe('value\n');
}

beforeAll(async () => {
  await guarded();
  await startDns();
  await createStatefulSet();
  await etcdctlThrough(0, 'put first value');
  await untilReported('Healthy');
});

afterAll(async () => {
  await deleteStatefulSet();
  await stopDns();
});

test('with one member down nothing takes a second, and the drain and the rollout finish when it is back', async () => {
  await breakMember(0);
  await untilReported('MemberUnhealthy');
  const before = await uids([1, 2]);
  const draining = drain('cp2', '4m');
  expect(await inShop('rollout restart statefulset/db')).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('Warning'),
  });
  expect(await inShop('delete pod db-2')).toMatchObject(refusal('QuorumAtRisk'));
  expect(await inShop('scale statefulset db --replicas=2')).toMatchObject(refusal('QuorumAtRisk'));
  expect(await inShop('delete pvc data-db-2 --wait=false')).toMatchObject(refusal('denied the request'));
  // The drain asks again every 5 s.
  await pause(6000);
  expect(await uids([1, 2])).toEqual(before);
  await expectQuorumAndData(2);

  await mendMember(0);
  expect(await draining).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('QuorumAtRisk') });
  await cluster.must('kubectl uncordon cp2; kubectl rollout status statefulset/db --namespace shop --timeout=4m');
  await expectQuorumAndData(1);
});

test('a scale-down to one, past the override, loses quorum, and the advice brings it back', async () => {
  await untilReported('Healthy');
  expect(await inShop('scale statefulset db --replicas=1')).toMatchObject(refusal('QuorumAtRisk'));
  await inShop('annotate statefulset db etcdguard.dev/override=test');
  await inShop('annotate pods --all etcdguard.dev/override=test');
  expect(await inShop('scale statefulset db --replicas=1')).toMatchObject({ exitCode: 0 });
  const { fix } = await cluster.until(async () => {
    const { status } = await cluster.api().get(REPORT);
    return status.findings.find(({ code }: any) => code === 'QuorumLost');
  }, 'the loss of quorum');
  await cluster.must(`${fix[0].command}; kubectl rollout status statefulset/db --namespace shop --timeout=3m`);
  await expectQuorumAndData(2);
});

test('its namespace can be deleted, and its report goes too', async () => {
  await inShop('annotate statefulset,pods --all etcdguard.dev/override-');
  await untilReported('Healthy');
  await cluster.must('kubectl delete namespace shop --timeout=2m');
  await cluster.until(async () => (await cluster.api().request('GET', REPORT)).status === 404, 'the report to go');
  expect(await cluster.api().list('/api/v1/namespaces/shop/persistentvolumeclaims')).toEqual([]);
});
