import { secretOf } from '../kube/webhook-paths.js';
import { type CheckResult, failed, passed, skipped } from './check-result.js';
import type { Webhook } from './installation.js';

/** Whether the API server can prove itself to the guard, as no other caller can. */
export function checkCaller(webhooks: Webhook[], requiresCertificate: boolean, isRunning: boolean): CheckResult {
  if (requiresCertificate) return passed('caller', "The guard takes calls only with the API server's certificate.");
  const bare = webhooks.find((webhook) => secretOf(webhook) === undefined);
  if (!bare) return passed('caller', 'Every webhook has a secret path, and the guard believes no call without it.');
  if (!isRunning) return skipped('caller', 'There is no secret path. The guard sets one when it starts.');
  return failed(
    'caller',
    'NoSecretPath',
    `The webhook ${bare.name} has no secret path, so the guard cannot tell the API server from another caller, and judges nothing for it.`,
    {
      text: 'A running guard sets the path within a second, so check that it runs and may patch the webhook configuration, and that no sync tool keeps resetting the field',
    },
  );
}
