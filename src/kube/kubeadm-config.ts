import { parseDocument } from 'yaml';
import { z } from 'zod';
import { ApiError } from './api-error.js';
import type { KubeApi } from './api.js';

const configMapSchema = z.object({ data: z.object({ ClusterConfiguration: z.string() }) });

/** Whether kubeadm was told to use an etcd outside the cluster. Not being allowed to look counts as no. */
export async function isExternalEtcdConfigured(api: KubeApi): Promise<boolean> {
  const object = await api.find('/api/v1/namespaces/kube-system/configmaps/kubeadm-config').catch((error: unknown) => {
    if (error instanceof ApiError && error.status === 403) return undefined;
    throw error;
  });
  const configuration = configMapSchema.safeParse(object).data?.data.ClusterConfiguration;
  return configuration !== undefined && Boolean(parseDocument(configuration).getIn(['etcd', 'external']));
}
