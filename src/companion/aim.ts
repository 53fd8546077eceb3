import { describeError } from '../core/runtime.js';
import { unlessMissing } from '../kube/api-error.js';
import type { ChangeWatch } from '../kube/change-watch.js';
import { aimsAt, aimWebhooks } from '../kube/set-webhooks.js';
import type { GuardedSets } from '../observe/guarded-sets.js';
import { systemClock } from '../runtime/clock.js';
import type { CompanionParts } from './reconcile-options.js';

/** Each change makes every API server compile the conditions anew, so a burst of new StatefulSets shares them. */
const PAUSE_MS = 250;
const RETRY_MS = 1000;

/** Keeps the webhooks for StatefulSets aimed at those that are guarded. */
export class WebhookAimer {
  private isDue = true;
  private seenGeneration?: number;
  private fault?: string;
  private woken = new AbortController();

  constructor(
    private readonly parts: CompanionParts,
    private readonly sets: GuardedSets,
    /** The watch of the webhook configuration, which someone else runs. */
    private readonly changes: Pick<ChangeWatch, 'generation'>,
  ) {
    sets.onChange((event) => {
      if (event === 'changed') return;
      this.isDue = true;
      this.woken.abort();
    });
  }

  /** Never rejects. */
  async sync(): Promise<void> {
    const { cluster, settings, log } = this.parts;
    const { api } = cluster;
    this.isDue = false;
    this.seenGeneration = this.changes.generation;
    try {
      const name = settings.webhook.configurationName;
      const [configuration, { minor }] = await Promise.all([
        unlessMissing(api.admission.readValidatingWebhookConfiguration({ name })),
        api.version.getCode(),
      ]);
      // With only some of them known, the others would lose their webhooks.
      if (!this.sets.isComplete && this.sets.observers.length === 0) return void (this.isDue = true);
      if (configuration && !(await aimWebhooks(api, configuration, aimsAt(this.sets.observers, parseInt(minor)))))
        this.isDue = true;
      this.fault = undefined;
    } catch (error) {
      this.isDue = true;
      if (describeError(error) !== this.fault) log.warn({ code: 'NotArmed' }, describeError(error));
      this.fault = describeError(error);
    }
  }

  async run(isLeading: () => boolean, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const { generation } = this.changes;
      const isChanged = generation !== undefined && generation !== this.seenGeneration;
      this.woken = new AbortController();
      const syncs = isLeading() && (this.isDue || isChanged);
      if (syncs) await this.sync();
      const waitMs = this.fault === undefined && this.sets.isComplete ? PAUSE_MS : RETRY_MS;
      await systemClock.sleep(waitMs, syncs ? signal : AbortSignal.any([signal, this.woken.signal]));
    }
  }
}
