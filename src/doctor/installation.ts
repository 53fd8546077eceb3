import type { V1ValidatingWebhook } from '@kubernetes/client-node';
import { withoutSecrets } from '../core/secret-path.js';
import { unlessMissing } from '../kube/api-error.js';
import { isArmed } from '../kube/arming.js';
import { coversNodes } from '../kube/webhook-reach.js';
import type { Cluster } from '../observe/connect.js';
import type { GuardState } from '../observe/guard-state.js';
import { type CheckResult, failed, passed, warned } from './check-result.js';

export type Webhook = V1ValidatingWebhook & { timeoutSeconds: number };

export interface Installation {
  webhooks: Webhook[];
  missing: string[];
}

export async function readInstallation({ api, ...stores }: Cluster, configurationName: string): Promise<Installation> {
  const [configuration, quorums, removals] = await Promise.all([
    unlessMissing(api.admission.readValidatingWebhookConfiguration({ name: configurationName })),
    stores.quorums.resource.isInstalled(),
    stores.removals.resource.isInstalled(),
  ]);
  const webhooks = (configuration?.webhooks ?? []).map((webhook) =>
    Object.assign(webhook, { timeoutSeconds: webhook.timeoutSeconds ?? 10 }),
  );
  const missing = [
    webhooks.length === 0 && `the ValidatingWebhookConfiguration ${configurationName}`,
    !quorums && 'the CRD of EtcdQuorum',
    !removals && 'the CRD of EtcdMemberRemoval',
  ].filter((what) => what !== false);
  return { webhooks, missing };
}

/** Where the API server sends its reviews. */
export function addressOf([webhook]: Webhook[]): string {
  const { url, service } = webhook?.clientConfig ?? {};
  return withoutSecrets(url ?? `the Service ${service?.namespace ?? ''}/${service?.name ?? ''}`);
}

/** Only the guard can tell, by what the API server keeps of its writes. */
export function checkCrds(guard: GuardState): CheckResult | undefined {
  const outdated = guard.state === 'running' && guard.report.findings.find(({ code }) => code === 'CrdOutdated');
  return outdated ? failed('installed', 'CrdOutdated', outdated.message, ...outdated.fix) : undefined;
}

export function checkInstallation({ webhooks, missing }: Installation, warnMode: boolean): CheckResult {
  if (missing.length > 0)
    return failed('installed', 'NotInstalled', `The cluster lacks ${missing.join(' and ')}.`, {
      text: 'Install the chart; helm template needs --include-crds',
    });
  const unarmed =
    isArmed(webhooks) === false
      ? ' Until the guard has first started, they let every Node be deleted that it has not labelled.'
      : '';
  // The webhook for removal requests fails closed on any version, and protects no Node.
  const failClosed = webhooks.filter(({ failurePolicy }) => failurePolicy === 'Fail');
  if (warnMode || failClosed.some((webhook) => coversNodes(webhook, 'DELETE')))
    return passed('installed', `The CRDs are there, and the webhooks point to ${addressOf(webhooks)}.${unarmed}`);
  const message =
    failClosed.length === 0
      ? 'Every webhook fails open, so while the guard is down nothing is refused.'
      : 'Every webhook for Nodes fails open, so while the guard is down any Node can be deleted.';
  return warned('installed', 'FailsOpen', message, {
    text: 'On Kubernetes 1.28 or later, render the chart with mode=enforce and the right --kube-version. If you meant warn mode, serve is not in it: give it --mode warn',
  });
}
