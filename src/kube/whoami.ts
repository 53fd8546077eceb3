import { z } from 'zod';
import type { KubeApi } from './api.js';

const reviewSchema = z.object({ status: z.object({ userInfo: z.object({ username: z.string() }) }) });

/** Who the API server takes us for. Before Kubernetes 1.28 it does not say, and the context's name stands in. */
export async function whoami(api: KubeApi): Promise<string> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const review = await api
    .request('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', { body })
    .catch(() => undefined);
  return reviewSchema.safeParse(review).data?.status.userInfo.username ?? `context ${api.contextName}`;
}
