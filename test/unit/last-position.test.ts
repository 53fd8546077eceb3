import { isRestoredSince } from '../../src/core/removal/last-position.js';

const etcdAt = (raftIndex: number, revision: number): any => ({
  etcd: { reachable: true, clusterId: 'c1' },
  members: [{ learner: false, contact: 'full', vitals: { raftIndex, revision } }],
});

test.each([
  ['a cluster that has never been restored', etcdAt(254, 200), false],
  ['a new one', etcdAt(4, 1), false],
  ['one whose raft index has started again', etcdAt(8, 200), true],
])('with no position stored, %s', (_, view, expected) => {
  expect(isRestoredSince({ claims: [] }, view)).toBe(expected);
});

test("another cluster's position says nothing", () => {
  const position = { clusterId: 'other', raftIndex: 900, revision: 200 };
  expect(isRestoredSince({ claims: [], position }, etcdAt(8, 200))).toBe(false);
});
