import type { Log } from '../core/runtime.js';
import type { Operation } from '../core/verdict.js';
import { alarmsIn } from '../core/view.js';
import { describeAlarm } from '../core/wording/cluster.js';
import { headlineOf } from '../core/wording/verdicts.js';
import { type Decision, replyTo } from './http/reply.js';
import type { Review } from './http/review.js';
import { Judge } from './judge.js';
import { type RecordingParts, recordReview } from './recording.js';
import type { RouteParts } from './routes/route.js';

/** How a review arrived. */
export interface Delivery {
  /** How long the caller will wait. */
  timeoutMs: number;
  /** The address that it came from. */
  source?: string;
  /** Aborts when the caller hangs up. */
  signal?: AbortSignal;
}

/** Judges one review, and returns the AdmissionReview to send. */
export type ReviewHandler = (review: Review, delivery: Delivery) => Promise<unknown>;

/** We answer this long before the API server gives up. An answer of ours names the cause; its own timeout does not. */
const REPLY_MARGIN_MS = 1000;

export interface DecisionRecord {
  operation: Operation;
  decision: Decision;
  code: string;
  dryRun: boolean;
  seconds: number;
}

export interface HandlerOptions extends RouteParts, Pick<RecordingParts, 'events' | 'trail'> {
  log: Log;
  onDecision(record: DecisionRecord): void;
}

/** What keeps the guard from publishing, which no report can say. */
function alarmsOf({ plane: { last } }: RouteParts): string[] {
  return last ? alarmsIn(last).map((alarm) => describeAlarm(last, alarm)) : [];
}

/** Logs one line for each review. It never sees HTTP. */
async function handleReview(
  options: HandlerOptions,
  judge: Judge,
  review: Review,
  { timeoutMs, source, signal }: Delivery,
): Promise<unknown> {
  const { mode, clock, log } = options;
  const { subject, user, groups, dryRun, uid } = review;
  const started = performance.now();
  const verdicts = await judge.verdictsOn(subject, {
    user: { username: user, groups },
    apiServer: source,
    dryRun: dryRun || mode === 'warn',
    deadline: clock.now() + Math.max(timeoutMs - REPLY_MARGIN_MS, timeoutMs / 2),
    signal,
  });
  const reply = replyTo(review, verdicts, mode, () => alarmsOf(options));
  const { decision, verdict, auditAnnotations, body } = reply;
  const { code, operation, host } = verdict;
  const ms = performance.now() - started;
  const { member, voters, override, policy, 'healthy-voters': healthyVoters } = auditAnnotations;
  log.info(
    {
      code,
      decision,
      operation,
      kind: host?.kind,
      namespace: host?.namespace,
      name: host?.name,
      user,
      dryRun,
      member,
      voters,
      healthyVoters,
      override,
      policy,
      uid,
      ms: Math.round(ms),
    },
    headlineOf(verdict),
  );
  if (!dryRun) recordReview(options, review, reply);
  options.onDecision({ operation, decision, code, dryRun, seconds: ms / 1000 });
  return body;
}

export function reviewHandler(options: HandlerOptions): ReviewHandler {
  const judge = new Judge(options);
  return (review, delivery) => handleReview(options, judge, review, delivery);
}
