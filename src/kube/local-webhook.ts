import { isDeepStrictEqual } from 'node:util';
import type { V1ValidatingWebhook, V1ValidatingWebhookConfiguration } from '@kubernetes/client-node';
import { GROUP } from '../core/names.js';
import { commits } from './api-error.js';
import { JSON_PATCH, type KubeApi } from './api.js';
import { asStored } from './set-webhooks.js';

/**
 * A host that reboots stays behind the Service for a minute, just when the next drain must be held up, and a call that
 * goes there fails open. So each API server also asks the replica on its own host, through a copy of the webhook for
 * drains. The guard adds that copy itself: a URL in the chart would have no secret path, and every sync would reset it.
 */

export const DRAINS_WEBHOOK = `drains.advisory.${GROUP}`;
export const LOCAL_HOST = '127.0.0.1';
const LOCAL_WEBHOOK = `local-${DRAINS_WEBHOOK}`;

function localCopyOf(webhook: V1ValidatingWebhook | undefined, port: number): V1ValidatingWebhook | undefined {
  const { service, caBundle } = webhook?.clientConfig ?? {};
  const url = `https://${LOCAL_HOST}:${port}${service?.path ?? ''}`;
  return webhook && service && Object.assign({}, webhook, { name: LOCAL_WEBHOOK, clientConfig: { url, caBundle } });
}

/** Adds, updates or removes the copy. `port` is this replica's on its host, and is absent where no copy can work. */
export async function keepLocalWebhook(
  api: KubeApi,
  { metadata, webhooks = [] }: V1ValidatingWebhookConfiguration,
  port: number | undefined,
): Promise<void> {
  const drains = webhooks.find(({ name }) => name === DRAINS_WEBHOOK);
  const wanted = port === undefined ? undefined : localCopyOf(drains, port);
  const index = webhooks.findIndex(({ name }) => name === LOCAL_WEBHOOK);
  if (isDeepStrictEqual(asStored(webhooks[index]), asStored(wanted))) return;
  const body = [
    { op: 'replace', path: '/metadata/resourceVersion', value: metadata?.resourceVersion },
    ...(index < 0 ? [] : [{ op: 'remove', path: `/webhooks/${index}` }]),
    ...(wanted ? [{ op: 'add', path: '/webhooks/-', value: wanted }] : []),
  ];
  const request = { name: metadata?.name ?? '', body };
  if (!(await commits(api.admission.patchValidatingWebhookConfiguration(request, api.with({ headers: JSON_PATCH })))))
    throw new Error('the webhook configuration changed meanwhile');
}
