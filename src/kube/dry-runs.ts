import { randomBytes } from 'node:crypto';
import type { NodeFacts } from '../core/model.js';
import { DOCTOR_ANNOTATION, PROBE_ANNOTATION } from '../core/names.js';
import { ApiError } from './api-error.js';
import { type KubeApi, MERGE_PATCH } from './api.js';

/** What became of a server-side dry run. */
export interface DryRun {
  /** `answered`: the guard's own words came back. `passed`: it went through with none. `forbidden`: we may not send it. */
  outcome: 'answered' | 'passed' | 'call-failed' | 'forbidden';
  /** The guard's refusal, or the API server's error. */
  message: string;
  tookMs: number;
  /** etcd's alarms, as the guard describes them. */
  alarms: string[];
}

const OUR_WEBHOOK = String.raw`webhook "[\w.-]*etcdguard\.dev"`;

/** The guard's refusal, or the API server's failure to reach it. Undefined for any other error. */
export function webhookAnswerIn(error: unknown): { outcome: 'denied' | 'call-failed'; message: string } | undefined {
  const message = error instanceof ApiError ? error.message : '';
  const [, refusal] = new RegExp(`${OUR_WEBHOOK} denied the request: (.*)`, 's').exec(message) ?? [];
  if (refusal !== undefined) return { outcome: 'denied', message: refusal };
  return new RegExp(`failed calling ${OUR_WEBHOOK}`).test(message) ? { outcome: 'call-failed', message } : undefined;
}

async function send(
  call: Promise<{ headers: Record<string, string> }>,
  isOurs: (warning: string) => boolean,
): Promise<DryRun> {
  const started = performance.now();
  const ended = (outcome: DryRun['outcome'], message = '', warnings = ''): DryRun => ({
    outcome,
    message,
    alarms: [...warnings.matchAll(/"EtcdAlarm: ([^"]*)"/g)].flatMap(([, alarm]) => alarm ?? []),
    tookMs: performance.now() - started,
  });
  try {
    const { warning = '' } = (await call).headers;
    return isOurs(warning) ? ended('answered', '', warning) : ended('passed');
  } catch (error) {
    if (!(error instanceof ApiError) || error.status === 0) throw error;
    const { outcome = 'forbidden', message = error.message } = webhookAnswerIn(error) ?? {};
    return ended(outcome === 'denied' ? 'answered' : outcome, message);
  }
}

/** Registers a Node that carries a random word, which the guard says back. It works in any mode, on any cluster. */
export function dryRunRegistration(api: KubeApi, timeoutMs: number): Promise<DryRun> {
  const word = randomBytes(8).toString('hex');
  const body = { metadata: { name: `etcd-guard-doctor-${word}`, annotations: { [DOCTOR_ANNOTATION]: word } } };
  return send(api.core.createNodeWithHttpInfo({ body, dryRun: 'All' }, api.with({ timeoutMs })), (warning) =>
    warning.includes(`Called: ${word}`),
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
  const digestFrom = (call: Promise<{ headers: Record<string, string> }>): Promise<string | undefined> =>
    call.then(
      ({ headers }) => /"Probed: (\w+)"/.exec(headers.warning ?? '')?.[1],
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

/** This is the request that matters. It fails closed, so only here does the API server say why a call failed. */
export function dryRunDelete(api: KubeApi, node: NodeFacts, timeoutMs: number): Promise<DryRun> {
  // Given a body, the API server ignores the query. Without dryRun in it, this would really delete.
  const request = { name: node.name, dryRun: 'All', body: { dryRun: ['All'] } };
  const call = api.core.deleteNodeWithHttpInfo(request, api.with({ timeoutMs }));
  return send(call, (warning) => /"[A-Z]\w+: /.test(warning));
}
