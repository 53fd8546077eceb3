import type { User } from '../core/decide/policy.js';
import { unlessStatus } from './api-error.js';
import type { KubeApi } from './api.js';

/** Who the API server takes us for. Before Kubernetes 1.28 it does not say, and the context's name stands in. */
export async function whoami(api: KubeApi): Promise<User> {
  const review = await unlessStatus([403, 404], api.authentication.createSelfSubjectReview({ body: {} }));
  const { username = `context ${api.contextName}`, groups = [] } = review?.status?.userInfo ?? {};
  return { username, groups };
}
