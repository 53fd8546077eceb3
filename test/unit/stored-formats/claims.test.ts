import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { isNodeUpdate, stateOfUpdate } from '../../../src/core/claims/claim.js';
import { lockOn } from '../../../src/core/claims/locks.js';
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
  expect(quorum.claims).toEqual([
    {
      ...CP2,
      name: 'lock-475f4bd9-7200s-a6bb47d80a481291',
      phase: 'Reserved',
      intent: 'Lock',
      lockId: '475f4bd9',
      ttlSeconds: 7200,
      object: { kind: 'Node', name: 'cp2', uid: CP2_UID },
      nodeVersion: '227',
      reservedAt: Date.parse('2026-12-30T07:03:58.712Z'),
    },
  ]);
  expect(lockOn(node)).toEqual({ id: '475f4bd9', ttlSeconds: 7200, reason: 'kernel update' });
  expect(stateOfUpdate(quorum.claims[0] as any, node)).toBe('locked');
});

test('a stored cordon opens as a cordon, which is pending until the Node shows it', async () => {
  const { quorum, node } = await open('cordon');
  expect(quorum.claims).toMatchObject([
    {
      ...CP2,
      intent: 'Cordon',
      object: { kind: 'Node', name: 'cp2', uid: CP2_UID },
      nodeVersion: '238',
      reservedAt: Date.parse('2026-12-30T07:04:01.695Z'),
    },
  ]);
  expect(stateOfUpdate(quorum.claims[0] as any, { ...node, resourceVersion: '238', cordoned: false })).toBe('pending');
  expect(stateOfUpdate(quorum.claims[0] as any, node)).toBe('over');
});

test.each(['lock', 'cordon'] as const)(
  'a stored %s is not taken for an eviction or a removal, and outlasts a write',
  async (kind) => {
    const { quorum, reopen } = await open(kind);
    expect(quorum.claims.map(isNodeUpdate)).toEqual([true]);
    expect(await reopen()).toEqual({ ...quorum, keepsClaims: true });
  },
);
