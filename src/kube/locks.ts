import type { NodeFacts } from '../core/model.js';
import { LOCK_ANNOTATION } from '../core/names.js';
import { ApiError } from './api-error.js';
import { type KubeApi, MERGE_PATCH } from './api.js';
import { type GuardMessage, saysCode, warningsIn } from './guard-messages.js';

/** Longer than the webhook's own timeout. */
const ADMITTED_WITHIN_MS = 12_000;

/** The webhook fails open, so an update that it never saw goes through too, as `unheard`. */
export type LockAnswer =
  { outcome: 'locked'; warnings: string[] } | { outcome: 'denied'; denial: GuardMessage } | { outcome: 'unheard' };

/** Sets a Node's lock annotation, or with `null` takes it off. */
export async function setLock(
  api: KubeApi,
  { name, uid }: NodeFacts,
  value: string | null,
  dryRun = false,
): Promise<LockAnswer> {
  const request = {
    name,
    body: { metadata: { uid, annotations: { [LOCK_ANNOTATION]: value } } },
    dryRun: dryRun ? 'All' : undefined,
  };
  try {
    const { headers } = await api.core.patchNodeWithHttpInfo(
      request,
      api.with({ headers: MERGE_PATCH, timeoutMs: ADMITTED_WITHIN_MS }),
    );
    const warnings = warningsIn(headers);
    return saysCode(warnings, 'Locked')
      ? { outcome: 'locked', warnings: warnings.map(({ text }) => text) }
      : { outcome: 'unheard' };
  } catch (error) {
    if (!(error instanceof ApiError) || error.failure.kind !== 'denied-by-guard') throw error;
    return { outcome: 'denied', denial: error.failure.denial };
  }
}
