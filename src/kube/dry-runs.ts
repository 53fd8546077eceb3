import { randomBytes } from 'node:crypto';
import type { NodeFacts } from '../core/model.js';
import { DOCTOR_ANNOTATION, PROBE_ANNOTATION } from '../core/names.js';
import { ApiError } from './api-error.js';
import type { GuardNotCalled } from './api-failure.js';
import { type KubeApi, MERGE_PATCH } from './api.js';
import {
  type GuardMessage,
  type ReportedAlarm,
  reportedAlarms,
  summariesOf,
  type Warning,
  warningsIn,
} from './guard-messages.js';

/** What became of a server-side dry run. */
export type DryRun = { tookMs: number } & (
  | { outcome: 'answered'; denial?: GuardMessage; alarms: ReportedAlarm[] }
  /** It went through with no word from the guard. */
  | { outcome: 'passed' }
  | { outcome: 'call-failed'; failure: GuardNotCalled }
  /** The API server turned it away, usually because we may not send it. */
  | { outcome: 'forbidden'; message: string }
);

type Call = Promise<{ headers: Record<string, string> }>;

async function send(call: Call, isAnswer: (warnings: Warning[]) => boolean): Promise<DryRun> {
  const started = performance.now();
  try {
    const warnings = warningsIn((await call).headers);
    const tookMs = performance.now() - started;
    return isAnswer(warnings)
      ? { outcome: 'answered', alarms: reportedAlarms(warnings), tookMs }
      : { outcome: 'passed', tookMs };
  } catch (error) {
    if (!(error instanceof ApiError) || error.status === 0) throw error;
    const { failure, message } = error;
    const tookMs = performance.now() - started;
    if (failure.kind === 'denied-by-guard') return { outcome: 'answered', denial: failure.denial, alarms: [], tookMs };
    if (failure.kind === 'guard-not-called') return { outcome: 'call-failed', failure, tookMs };
    return { outcome: 'forbidden', message, tookMs };
  }
}

/** The first of etcd's alarms that the guard named in its answer. */
export function alarmIn(dryRun: DryRun | undefined): ReportedAlarm | undefined {
  return dryRun?.outcome === 'answered' ? dryRun.alarms[0] : undefined;
}

/** Registers a Node that carries a random word, which the guard says back. It works in any mode, on any cluster. */
export function dryRunRegistration(api: KubeApi, timeoutMs: number): Promise<DryRun> {
  const word = randomBytes(8).toString('hex');
  const body = { metadata: { name: `etcd-guard-doctor-${word}`, annotations: { [DOCTOR_ANNOTATION]: word } } };
  return send(api.core.createNodeWithHttpInfo({ body, dryRun: 'All' }, api.with({ timeoutMs })), (warnings) =>
    summariesOf(warnings, 'Called').includes(word),
  );
}

/**
 * Has the webhook probe one etcd now, and gives the digest of what it found. It takes the right to patch that Node, or
 * to create Nodes. Undefined without either, and from a guard that does not answer.
 */
export async function dryRunProbe(
  api: KubeApi,
  quorum: string,
  nodeName: string | undefined,
  timeoutMs: number,
): Promise<string | undefined> {
  const annotations = { [PROBE_ANNOTATION]: quorum };
  const digestFrom = (call: Call): Promise<string | undefined> =>
    call.then(
      ({ headers }) => summariesOf(warningsIn(headers), 'Probed').find((digest) => digest !== ''),
      () => undefined,
    );
  const patch = (name: string): ReturnType<KubeApi['core']['patchNodeWithHttpInfo']> =>
    api.core.patchNodeWithHttpInfo(
      { name, body: { metadata: { annotations } }, dryRun: 'All' },
      api.with({ timeoutMs, headers: MERGE_PATCH }),
    );
  const body = { metadata: { generateName: 'etcd-guard-probe-', annotations } };
  return (
    (nodeName === undefined ? undefined : await digestFrom(patch(nodeName))) ??
    digestFrom(api.core.createNodeWithHttpInfo({ body, dryRun: 'All' }, api.with({ timeoutMs })))
  );
}

/**
 * A Node's delete is the request that the guard exists for. Its webhook fails closed, so this is the only dry run in
 * which the API server says why it could not call the guard.
 */
export function dryRunDelete(api: KubeApi, node: NodeFacts, timeoutMs: number): Promise<DryRun> {
  // Given a body, the API server ignores the query. Without dryRun in it, this would really delete.
  const request = { name: node.name, dryRun: 'All', body: { dryRun: ['All'] } };
  const call = api.core.deleteNodeWithHttpInfo(request, api.with({ timeoutMs }));
  return send(call, (warnings) => warnings.some(({ message }) => message !== undefined));
}
