import { z } from 'zod';
import type { KubeApi } from './api.js';
import { parseObject } from './objects.js';

const listSchema = z.object({ metadata: z.object({ resourceVersion: z.string() }) });

/** The revision of the API server's store. Undefined if its versions are not etcd's numbers. */
export async function currentVersion(api: KubeApi): Promise<bigint | undefined> {
  const list = await api.request('GET', '/api/v1/nodes', { query: { limit: '1' } });
  const { resourceVersion } = parseObject(listSchema, list, 'the Node list').metadata;
  return /^\d+$/.test(resourceVersion) ? BigInt(resourceVersion) : undefined;
}
