import { randomUUID } from 'node:crypto';
import { ADMIN, type User } from '../kube/credentials.js';

export interface ReviewSpec {
  operation: 'CREATE' | 'UPDATE' | 'DELETE';
  object?: any;
  oldObject?: any;
  subResource?: string;
  dryRun?: boolean;
  user?: User;
}

/** The AdmissionReview that an API server sends for a request on a Node. */
export function nodeReview(spec: ReviewSpec): object {
  const { operation, object = null, oldObject = null, subResource, dryRun = false, user = ADMIN } = spec;
  const kind = { group: '', version: 'v1', kind: 'Node' };
  const resource = { group: '', version: 'v1', resource: 'nodes' };
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: randomUUID(),
      kind,
      resource,
      subResource,
      requestKind: kind,
      requestResource: resource,
      name: (oldObject ?? object).metadata.name,
      operation,
      userInfo: { username: user.name, groups: [...(user.groups ?? []), 'system:authenticated'] },
      object,
      oldObject,
      dryRun,
    },
  };
}
