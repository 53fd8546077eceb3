import { poll } from '../core/poll.js';
import { describeError } from '../core/runtime.js';
import { unlessMissing } from '../kube/api-error.js';
import { setArmed } from '../kube/arming.js';
import { keepLocalWebhook } from '../kube/local-webhook.js';
import { systemClock } from '../runtime/clock.js';
import type { CompanionParts } from './reconcile-options.js';

const POLL_MS = 100;
const RETRY_MS = 2000;

/**
 * Arms the webhooks as soon as the guard works, and again after each heartbeat in case they were replaced. `hostPort`
 * is where an API server can reach this replica on its own host.
 */
export async function keepArmed(
  { cluster: { api }, settings, log }: CompanionParts,
  isWorking: () => boolean,
  hostPort: number | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { webhook, certificates, guardControlPlane, timing } = settings;
  // Only our own certificate can name the loopback address, and the API server has a client certificate for the Service alone.
  const localPort = certificates.source === 'self' && webhook.clientCAFile === undefined ? hostPort : undefined;
  const arm = async (): Promise<void> => {
    const name = webhook.configurationName;
    const configuration = await unlessMissing(api.admission.readValidatingWebhookConfiguration({ name }));
    if (!configuration) return;
    // It is a compare-and-swap, so it goes first. Arming does not wait for it to succeed.
    const [local] = await Promise.allSettled([keepLocalWebhook(api, configuration, localPort)]);
    if (await setArmed(api, configuration, guardControlPlane))
      log.info(
        { code: 'Armed', armed: guardControlPlane },
        `control-plane Nodes now fail ${guardControlPlane ? 'closed' : 'open'}`,
      );
    if (local.status === 'rejected') throw local.reason;
  };
  const waitUntilWorking = (): Promise<boolean> =>
    poll(systemClock, { everyMs: POLL_MS, signal }, () => Promise.resolve(isWorking()), Boolean);
  let fault: string | undefined;
  while ((await waitUntilWorking()) && !signal.aborted) {
    const before = fault;
    fault = await arm().then(() => undefined, describeError);
    if (fault !== undefined && fault !== before) log.warn({ code: 'NotArmed' }, fault);
    await systemClock.sleep(fault === undefined ? timing.heartbeat : Math.min(RETRY_MS, timing.heartbeat), signal);
  }
}
