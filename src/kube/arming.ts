import { isDeepStrictEqual } from 'node:util';
import type { V1ValidatingWebhook, V1ValidatingWebhookConfiguration } from '@kubernetes/client-node';
import { GROUP } from '../core/names.js';
import { commits } from './api-error.js';
import { type KubeApi, STRATEGIC_PATCH } from './api.js';

const STRICT = `strict.${GROUP}`;
/**
 * The fail-closed webhook for control-plane Nodes that lack the member label. The chart installs it with no rules, so a
 * guard that never starts blocks nothing. A working guard arms it, by copying the strict webhook's rules into it. Helm
 * and GitOps tools never set that field, so they leave the copy alone.
 */
const UNLABELLED = `unlabelled.${STRICT}`;

/** Undefined where the chart has no such webhook. */
export function isArmed(webhooks: V1ValidatingWebhook[]): boolean | undefined {
  const webhook = webhooks.find(({ name }) => name === UNLABELLED);
  return webhook && (webhook.rules ?? []).length > 0;
}

/** Arms or disarms the webhook for unlabelled Nodes. True if that changed anything. */
export async function setArmed(
  api: KubeApi,
  { metadata: { name = '' } = {}, webhooks = [] }: V1ValidatingWebhookConfiguration,
  armed: boolean,
): Promise<boolean> {
  const strict = webhooks.find((each) => each.name === STRICT);
  const unlabelled = webhooks.find((each) => each.name === UNLABELLED);
  const rules = armed ? strict?.rules : undefined;
  if (!unlabelled || isDeepStrictEqual(unlabelled.rules, rules)) return false;
  const body = { webhooks: [{ name: UNLABELLED, rules: rules ?? null }] };
  return commits(
    api.admission.patchValidatingWebhookConfiguration({ name, body }, api.with({ headers: STRATEGIC_PATCH })),
  );
}
