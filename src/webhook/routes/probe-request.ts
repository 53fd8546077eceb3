import type { NodeFacts } from '../../core/model.js';
import { PROBE_ANNOTATION } from '../../core/names.js';
import { reportOf } from '../../core/report.js';
import { allow, type Verdict } from '../../core/verdict.js';
import { digestOf } from '../../observe/digest.js';
import type { Caller } from '../admit.js';
import type { RouteParts } from './route.js';

/** A command asks whether the published report still holds. Like an eviction's dry run, it costs one probe. */
export async function probeOnRequest(
  { plane, sets }: RouteParts,
  before: NodeFacts | undefined,
  node: NodeFacts,
  { dryRun }: Caller,
): Promise<Verdict[]> {
  if (!dryRun) return [];
  const asked = node.annotations[PROBE_ANNOTATION];
  const observer = [plane, ...sets].find(
    ({ quorum }) => quorum === asked && quorum !== before?.annotations[PROBE_ANNOTATION],
  );
  const view = await observer?.observeCached(undefined, { until: 0 }).catch(() => undefined);
  if (!view) return [];
  const operation = before ? 'update-node' : 'register-node';
  return [allow('Probed', { operation, view, host: node, particulars: { digest: digestOf(reportOf(view, [])) } })];
}
