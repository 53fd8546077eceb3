import { join } from 'node:path';
import { type EtcdMember, type Guard, type Lab, startLab, succeed } from '../../lab/index.js';
import { expectExit } from '../support/operator.js';
import { QUICK } from '../support/steps.js';
import { expectRefused } from '../support/expectations.js';
import { restore } from '../support/damage.js';

const HOSTS = ['cp1', 'cp2', 'cp3'];
let lab: Lab;
let guard: Guard;
let snapshot: string;

beforeAll(async () => {
  lab = await startLab();
  guard = await lab.installGuard({ settings: { timing: QUICK } });
  await guard.untilHealthy();
  await guard.stop();
  snapshot = join(lab.site.dir, 'snapshot.db');
  await succeed(lab.etcd.etcdctl(['snapshot', 'save', snapshot], { through: ['cp1'] }), 'etcdctl snapshot save');
});
afterAll(() => lab?.stop());

const ownPeerUrl = ({ name, peerUrl }: EtcdMember): string[] => [
  `--name=${name}`,
  `--initial-cluster=${name}=${peerUrl}`,
  `--initial-advertise-peer-urls=${peerUrl}`,
];

test.each([
  ['with its own peer URL', ownPeerUrl, 3],
  ["with etcdctl's defaults, which give all the same IDs", () => [], 1],
])('after each host has restored a snapshot by itself %s, nothing is safe', async (_, flagsFor, distinctIds) => {
  const { etcd } = lab;
  await Promise.all([guard.kill(), lab.apiServer.kill()]);
  await Promise.all(etcd.members.map((member) => restore(etcd, member, snapshot, flagsFor(member))));
  await Promise.all(etcd.members.map((member) => member.start()));
  const lists = await Promise.all(
    etcd.members.map(({ directUrl }) => etcd.gateway.call(directUrl, 'cluster/member/list', {})),
  );
  expect(lists.map(({ members }) => members.length)).toEqual([1, 1, 1]);
  expect(new Set(lists.map(({ header }) => `${header.cluster_id}/${header.member_id}`)).size).toBe(distinctIds);
  await lab.apiServer.start();
  await guard.start();

  const { message } = await guard.untilFinding('EtcdClusterSplit');
  for (const host of HOSTS) expect(message).toMatch(new RegExp(`${host}|${lab.member(host).address}`));
  const checks = [lab.cli(['check', 'stop', 'cp2']), lab.cli(['check', 'stop', 'cp3'], { etcd: true })];
  for (const result of await Promise.all(checks)) expect(expectExit(result, 1).stdout).toContain('EtcdClusterSplit');
  for (const host of HOSTS) {
    await lab.nodes.cordon(host);
    expectRefused(await lab.kubectl(['delete', 'node', host, '--wait=false']), 'EtcdClusterSplit');
  }
});
