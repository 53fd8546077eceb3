import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { lockOn, stateOfHold } from '../../../src/core/holds.js';
import { readNode } from '../../../src/kube/nodes.js';
import { KubeQuorumStore } from '../../../src/kube/quorums.js';
import { fakeApi } from '../fake-api.js';

const CP2 = {
  clusterId: '74619f1d97c395c8',
  memberId: 'a6bb47d80a481291',
  memberName: 'cp2',
  user: 'kubernetes-admin',
};
const CP2_UID = '004fdc17-f971-425c-b429-7305416f707a';

/** Reads a sample's EtcdQuorum and Node as the guard does. `reopen` writes the EtcdQuorum back, and reads it again. */
async function open(kind: 'lock' | 'cordon') {
  const sample = parse(readFileSync(new URL(`v1alpha1-${kind}.yaml`, import.meta.url), 'utf8'));
  const api = fakeApi(({ url, body }) => {
    if (body) sample.quorum = body;
    return url.pathname.includes('/nodes/') ? sample.node : sample.quorum;
  });
  const store = new KubeQuorumStore(api);
  const quorum = (await store.read('control-plane'))!;
  const reopen = async () => {
    await store.write(quorum, {});
    return (await store.read('control-plane'))!;
  };
  return { quorum, node: (await readNode(api, 'cp2'))!, reopen };
}

test('a stored lock opens as a lock that is held, with its time limit and reason', async () => {
  const { quorum, node } = await open('lock');
  expect(quorum.holds).toEqual([
    {
      ...CP2,
      kind: 'lock',
      id: '475f4bd9',
      ttlSeconds: 7200,
      node: { name: 'cp2', uid: CP2_UID, resourceVersion: '227' },
      reservedAt: Date.parse('2026-12-30T07:03:58.712Z'),
    },
  ]);
  expect(lockOn(node)).toEqual({ id: '475f4bd9', ttlSeconds: 7200, reason: 'kernel update' });
  expect(stateOfHold(quorum.holds![0]!, node)).toBe('held');
});

test('a stored cordon opens as a cordon, which is pending until the Node shows it', async () => {
  const { quorum, node } = await open('cordon');
  expect(quorum.holds).toMatchObject([
    {
      ...CP2,
      kind: 'cordon',
      node: { name: 'cp2', uid: CP2_UID, resourceVersion: '238' },
      reservedAt: Date.parse('2026-12-30T07:04:01.695Z'),
    },
  ]);
  expect(stateOfHold(quorum.holds![0]!, { ...node, resourceVersion: '238', cordoned: false })).toBe('pending');
  expect(stateOfHold(quorum.holds![0]!, node)).toBe('over');
});

test.each(['lock', 'cordon'] as const)(
  'a stored %s is not taken for an eviction or a removal, and outlasts a write',
  async (kind) => {
    const { quorum, reopen } = await open(kind);
    expect(quorum.reservations).toEqual([]);
    expect(await reopen()).toEqual(quorum);
  },
);
