import protobuf from 'protobufjs';
import { probeEndpoint } from '../../src/etcd/endpoint-probe.js';
import protocol from '../../src/etcd/protocol.embedded.js';

const STATUS = protobuf.Root.fromJSON(protocol).lookupType('etcdserverpb.StatusResponse');
const QUOTA = 8 * 2 ** 30;
/** Field 12, as a varint. */
const QUOTA_ON_WIRE = protobuf.Writer.create()
  .uint32(12 << 3)
  .int64(QUOTA)
  .finish();

test.each([
  ['3.6.4', QUOTA_ON_WIRE, QUOTA],
  ['3.5.16', Buffer.alloc(0), undefined],
])("the quota in etcd %s's Status is read, with no metrics page", async (version, more, expected) => {
  const header = { cluster_id: 1, member_id: 2, revision: 3 };
  const bytes = Buffer.concat([STATUS.encode({ header, version, leader: 2 }).finish(), more]);
  const answer = STATUS.toObject(STATUS.decode(bytes), { longs: String, defaults: true });
  const endpoint: any = { kv: { range: async () => answer }, maintenance: { status: async () => answer } };
  const probe = await probeEndpoint('https://10.0.0.1:2379', endpoint, Infinity, () => undefined);
  expect(probe.status?.vitals.quotaBytes).toBe(expected);
});
