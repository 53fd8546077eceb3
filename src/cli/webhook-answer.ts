import type { NodeFacts } from '../core/model.js';
import { refuse, type Verdict } from '../core/verdict.js';
import type { KubeApi } from '../kube/api.js';
import { dryRunDelete } from '../kube/dry-runs.js';
import type { GuardState } from '../observe/guard-state.js';

/** Longer than the webhook's timeout, so that the API server says why it got no answer. */
const TIMEOUT_MS = 15_000;

/**
 * A command that probes etcd itself can see what the guard cannot: the guard may be down, or have lost its way to a
 * member. The delete would then be refused, however safe it looks from here. A dry run of it settles that. Without
 * the right to send one, only a guard that is seen to run can be expected to agree.
 */
export async function confirmWithWebhook(
  api: KubeApi,
  guard: GuardState,
  node: NodeFacts,
  safe: Verdict,
): Promise<Verdict> {
  const dryRun = await dryRunDelete(api, node, TIMEOUT_MS);
  const refused = (cause: string): Verdict => refuse('CannotDecide', { ...safe, particulars: { cause } });
  if (dryRun.outcome === 'call-failed') return refused(`the API server cannot call it: ${dryRun.failure.cause}`);
  if (dryRun.outcome === 'forbidden' && guard.state !== 'running') return refused(guard.why);
  if (dryRun.outcome !== 'answered' || !dryRun.denial) return safe;
  const { code, summary } = dryRun.denial;
  return refused(`it does not see what this host sees, and answers ${code}: ${summary.replace(/\.$/, '')}`);
}
