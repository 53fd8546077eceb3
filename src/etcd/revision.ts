import type { Connections } from './connections.js';

const TIMEOUT_MS = 3000;

/** The store's revision, by a linearizable read of no data through the first of these members to answer. */
export async function readRevision(connections: Connections, memberIds: string[]): Promise<bigint> {
  const reads = memberIds
    .flatMap((id) => connections.routes.get(id) ?? [])
    .map((url) =>
      connections
        .to(url)
        .kv.range({ key: Buffer.from('health'), count_only: true }, { deadline: Date.now() + TIMEOUT_MS }),
    );
  try {
    return BigInt((await Promise.any(reads)).header.revision);
  } catch (error) {
    throw new Error("cannot read etcd's revision", { cause: (error as AggregateError).errors[0] });
  }
}
