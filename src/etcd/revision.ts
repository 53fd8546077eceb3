import type { Connections } from './connections.js';

const TIMEOUT_MS = 3000;

/**
 * The store's revision, by a linearizable read of no data through the first of these members to answer.
 * Undefined if none does, as for a user who may read no key.
 */
export async function readRevision(connections: Connections, memberIds: string[]): Promise<bigint | undefined> {
  const reads = memberIds
    .flatMap((id) => connections.routes.get(id) ?? [])
    .map((url) =>
      connections
        .to(url)
        .kv.range({ key: Buffer.from('health'), count_only: true }, { deadline: Date.now() + TIMEOUT_MS }),
    );
  return Promise.any(reads).then(
    ({ header }) => BigInt(header.revision),
    () => undefined,
  );
}
