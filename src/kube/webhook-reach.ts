import type { V1ValidatingWebhook } from '@kubernetes/client-node';
import { unlessStatus } from './api-error.js';
import type { KubeApi } from './api.js';

/** The first minor version of Kubernetes 1 that has `matchConditions` on by default. */
const MATCH_CONDITIONS_SINCE = 28;

export function coversNodes({ rules = [] }: V1ValidatingWebhook, operation: 'UPDATE' | 'DELETE'): boolean {
  return rules.some(
    ({ resources = [], operations = [] }) => resources.includes('nodes') && operations.includes(operation),
  );
}

/**
 * Whether the API server sends the guard the updates of control-plane Nodes only. Without `matchConditions` the chart
 * must select Nodes by their labels, and that lasts past an upgrade of Kubernetes, until the chart is applied again. So
 * the webhook configuration decides, and the API server's version only for a user who may not read that.
 */
export async function omitsWorkerUpdates(api: KubeApi, configurationName: string): Promise<boolean> {
  const configuration = await unlessStatus(
    [403, 404],
    api.admission.readValidatingWebhookConfiguration({ name: configurationName }),
  );
  if (!configuration) return parseInt((await api.version.getCode()).minor, 10) < MATCH_CONDITIONS_SINCE;
  const webhooks = (configuration.webhooks ?? []).filter((webhook) => coversNodes(webhook, 'UPDATE'));
  return webhooks.length > 0 && webhooks.every(({ objectSelector }) => objectSelector?.matchExpressions?.length);
}
