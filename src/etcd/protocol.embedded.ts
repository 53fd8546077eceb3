import { createRequire } from 'node:module';
import protobuf from 'protobufjs';

const file = createRequire(import.meta.url).resolve('etcd3/proto/rpc.proto');

const root = new protobuf.Root().loadSync(file, { keepCase: true });
// etcd 3.6 added this, and etcd3's file is older.
root.lookupType('etcdserverpb.StatusResponse').add(new protobuf.Field('dbSizeQuota', 12, 'int64'));

/** etcd's messages and services. */
export default root.toJSON();
