import { z } from 'zod';
import { CONFIGURATIONS } from '../../certs/store.js';
import type { KubeApi } from '../../kube/api.js';
import { listOf, parseObject } from '../../kube/objects.js';
import { QUORUMS } from '../../kube/quorums.js';
import { REMOVALS } from '../../kube/removals.js';
import { type Checkup, failed, passed, warned } from './checkup.js';

const webhookSchema = z.object({
  name: z.string(),
  failurePolicy: z.string().default('Fail'),
  timeoutSeconds: z.number().default(10),
  clientConfig: z.object({
    url: z.string().optional(),
    service: z.object({ name: z.string(), namespace: z.string() }).optional(),
  }),
});

export type Webhook = z.output<typeof webhookSchema>;

export interface Installation {
  webhooks: Webhook[];
  missing: string[];
}

export async function readInstallation(api: KubeApi, configurationName: string): Promise<Installation> {
  const paths = [`${CONFIGURATIONS}/${configurationName}`, QUORUMS, REMOVALS];
  const [configuration, quorums, removals] = await Promise.all(paths.map((path) => api.find(path)));
  const { webhooks } = parseObject(
    z.object({ webhooks: listOf(webhookSchema) }),
    configuration ?? {},
    'the webhook configuration',
  );
  const missing = [
    webhooks.length === 0 && `the ValidatingWebhookConfiguration ${configurationName}`,
    quorums === undefined && 'the CRD of EtcdQuorum',
    removals === undefined && 'the CRD of EtcdMemberRemoval',
  ].filter((what) => what !== false);
  return { webhooks, missing };
}

/** Where the API server sends its reviews. */
export function addressOf([webhook]: Webhook[]): string {
  const { url, service } = webhook?.clientConfig ?? {};
  return url ?? `the Service ${service?.namespace ?? ''}/${service?.name ?? ''}`;
}

export function checkInstallation({ webhooks, missing }: Installation, warnMode: boolean): Checkup {
  if (missing.length > 0)
    return failed('installed', 'NotInstalled', `The cluster lacks ${missing.join(' and ')}.`, {
      text: 'Install the chart; helm template needs --include-crds',
    });
  if (warnMode || webhooks.some(({ failurePolicy }) => failurePolicy === 'Fail'))
    return passed('installed', `The CRDs are there, and the webhooks point to ${addressOf(webhooks)}.`);
  return warned('installed', 'FailsOpen', 'Every webhook fails open, so while the guard is down nothing is refused.', {
    text: 'On Kubernetes 1.28 or later, render the chart with mode=enforce and the right --kube-version. If you meant warn mode, serve is not in it: give it --mode warn',
  });
}
