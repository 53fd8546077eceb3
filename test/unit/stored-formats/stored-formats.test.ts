import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { KubeQuorumStore } from '../../../src/kube/quorums.js';
import { KubeRemovalStore } from '../../../src/kube/removals.js';
import { fakeApi } from '../fake-api.js';

const { quorum, removal } = parse(readFileSync(new URL('v1alpha1.yaml', import.meta.url), 'utf8'));

/** Serves one object, and keeps what is written. */
function apiWith(object: object) {
  const written: any[] = [];
  const api = fakeApi(({ url, body }) => {
    if (body) written.push(body);
    return url.pathname.endsWith('removals') ? { items: [object] } : object;
  });
  return { api, written };
}

const withConditions = parse(readFileSync(new URL('v1alpha1-conditions.yaml', import.meta.url), 'utf8'));
const snapshots = parse(readFileSync(new URL('v1alpha1-snapshots.yaml', import.meta.url), 'utf8'));

test.each([
  ['', quorum],
  ['with conditions ', { ...quorum, status: { ...quorum.status, ...withConditions } }],
  ['with a snapshot ', { ...quorum, status: { ...quorum.status, ...snapshots.quorumStatus } }],
])('a stored EtcdQuorum %sis read and written back whole', async (_, stored) => {
  const { api, written } = apiWith(stored);
  const store = new KubeQuorumStore(api);
  await store.write((await store.read('control-plane'))!, {});
  const added = { staleAfter: withConditions.staleAfter, objectUID: stored.metadata.uid };
  expect(written).toEqual([{ ...stored, status: { ...stored.status, ...added } }]);
});

test('a stored EtcdMemberRemoval is read and written back whole', async () => {
  const { api, written } = apiWith(removal);
  const store = new KubeRemovalStore(api);
  const [record] = (await store.list()).records;
  await store.setStatus(record, record.status as any);
  expect(written).toMatchObject([{ spec: removal.spec, status: removal.status }]);
});

test('a stored EtcdMemberRemoval keeps its snapshot', async () => {
  const { api, written } = apiWith(snapshots.removal);
  const store = new KubeRemovalStore(api);
  const [record] = (await store.list()).records;
  await store.setStatus(record, { ...record.status, updatedAt: record.status.updatedAt! });
  expect(written).toMatchObject([{ status: snapshots.removal.status }]);
});

test('a reservation that cannot be read stops the guard, and is never dropped', async () => {
  const { api } = apiWith({ ...quorum, status: { ...quorum.status, reservations: [{ memberId: 'a1' }] } });
  await expect(new KubeQuorumStore(api).read('control-plane')).rejects.toThrow('status.reservations[0]');
});

test('a claim of a kind that only a later release knows stops the guard too', async () => {
  const reservations = [{ ...quorum.status.reservations[0], intent: 'Later' }];
  const { api } = apiWith({ ...quorum, status: { ...quorum.status, reservations } });
  await expect(new KubeQuorumStore(api).read('control-plane')).rejects.toThrow('status.reservations[0].intent');
});

test("the claims in a copy of an EtcdQuorum's status do not count", async () => {
  const { api } = apiWith({ ...quorum, status: { ...quorum.status, objectUID: 'another' } });
  expect((await new KubeQuorumStore(api).read('control-plane'))!.claims).toEqual([]);
});

test.each([
  [{}, 'unmarked'],
  [{ annotations: { 'etcdguard.dev/uid': removal.metadata.uid } }, 'own'],
  [{ annotations: { 'etcdguard.dev/uid': 'another' } }, 'copy'],
  [{ labels: { 'velero.io/restore-name': 'nightly' } }, 'copy'],
])('a stored EtcdMemberRemoval with %j is %s', async (metadata, origin) => {
  const { api } = apiWith({ ...removal, metadata: { ...removal.metadata, ...metadata } });
  expect((await new KubeRemovalStore(api).list()).records).toMatchObject([{ origin }]);
});
