import { createHash } from 'node:crypto';
import { API_VERSION, GROUP } from '../core/names.js';
import type { EventSink, GuardEvent } from '../core/ports.js';
import { type Clock, describeError, type Log } from '../core/runtime.js';
import { plain } from '../core/wording/text.js';
import { commits, unlessMissing } from './api-error.js';
import { type KubeApi, MERGE_PATCH } from './api.js';

/** Events about cluster-scoped objects live in `default`. */
const namespace = 'default';
const AUDIT_LABEL = `${GROUP}/audit`;
const MAX_MESSAGE_LENGTH = 1024;
/** In a flood the oldest Events are dropped, so that a new one is not minutes late. The log has them all. */
const MAX_QUEUED = 100;
const MAX_CONFLICTS = 3;

/** Events with the same key are one object. */
export function keyOf(event: GuardEvent): string {
  // Refusals count as repeats even if their messages differ. Allowed requests with different messages stay apart.
  const identity = event.audit && event.audit.decision !== 'allowed' ? { ...event, message: undefined } : event;
  return JSON.stringify(identity);
}

const auditAnnotation = (fact: string): string => `${GROUP}/${fact}`;

/** A repeat raises the count of the first Event, whichever replica wrote that, and adds no object. */
export class KubeEvents implements EventSink {
  private queue = Promise.resolve();
  private queued = 0;

  constructor(
    private readonly api: KubeApi,
    private readonly clock: Clock,
    private readonly log: Pick<Log, 'warn'>,
  ) {}

  /** `count` is how often it has happened since it was last emitted, the last time `at`. */
  emit(event: GuardEvent, count = 1, at = this.clock.now()): void {
    this.queued += 1;
    this.queue = this.queue
      .then(() => (this.queued-- > MAX_QUEUED ? undefined : this.send(event, count, new Date(at))))
      .catch((error: unknown) =>
        this.log.warn({ code: 'EventNotWritten' }, `the Event ${event.code} was not written: ${describeError(error)}`),
      );
  }

  /** Resolves once every Event so far has been sent. */
  flush(): Promise<void> {
    return this.queue;
  }

  private async send(event: GuardEvent, count: number, lastTimestamp: Date): Promise<void> {
    const { about, type, code: reason, audit } = event;
    const { core } = this.api;
    const digest = createHash('sha256').update(keyOf(event)).digest('hex').slice(0, 16);
    const name = `${about.name.slice(0, 200).replace(/[.-]+$/, '')}.${digest}`;
    const facts = Object.entries<string | undefined>({ ...audit }).flatMap(([fact, value]) =>
      value === undefined ? [] : [[auditAnnotation(fact), value] as const],
    );
    const metadata = {
      name,
      ...(audit && { labels: { [AUDIT_LABEL]: 'true' }, annotations: Object.fromEntries(facts) }),
    };
    const involvedObject = { apiVersion: about.kind === 'Node' ? 'v1' : API_VERSION, ...about };
    const latest = { message: plain(event.message).slice(0, MAX_MESSAGE_LENGTH), lastTimestamp };
    const body = {
      metadata,
      involvedObject,
      source: { component: 'etcd-guard' },
      type,
      reason,
      count,
      firstTimestamp: lastTimestamp,
      ...latest,
    };
    for (let tries = 0; tries < MAX_CONFLICTS; tries += 1) {
      if (await commits(core.createNamespacedEvent({ namespace, body }))) return;
      const earlier = await unlessMissing(core.readNamespacedEvent({ namespace, name }));
      const patch = {
        metadata: { resourceVersion: earlier?.metadata.resourceVersion },
        count: (earlier?.count ?? 1) + count,
        ...latest,
      };
      if (
        await commits(
          core.patchNamespacedEvent({ namespace, name, body: patch }, this.api.with({ headers: MERGE_PATCH })),
        )
      )
        return;
    }
  }
}
