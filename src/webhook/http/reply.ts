import { policyNames } from '../../core/audit.js';
import type { Mode } from '../../core/model.js';
import { CONTROL_PLANE_QUORUM, DOCTOR_ANNOTATION } from '../../core/names.js';
import { countVoters } from '../../core/quorum.js';
import { mendsWithTime } from '../../core/decide/drain.js';
import { overrideOn } from '../../core/decide/policy.js';
import { isRefusal, type Verdict, worstOf } from '../../core/verdict.js';
import { plain } from '../../core/wording/text.js';
import { describeVerdict, warningOf } from '../../core/wording/verdicts.js';
import type { Review } from './review.js';

export type Decision = 'allowed' | 'denied' | 'would-deny';

export interface Reply {
  decision: Decision;
  /** The verdict that speaks for the request. */
  verdict: Verdict;
  /** The verdicts that took effect. */
  audited: Verdict[];
  auditAnnotations: Record<string, string>;
  body: unknown;
}

function concernsOverride({ code, objections = [] }: Verdict): boolean {
  return code === 'Overridden' || code === 'OverrideSet' || objections.some(({ action }) => action === 'overridden');
}

function auditAnnotationsOf(
  decision: Decision,
  verdict: Verdict,
  audited: Verdict[],
  dryRun: boolean,
): Record<string, string> {
  const { code, target, view } = verdict;
  const annotations: Record<string, string> = { decision, reason: code };
  if (target) annotations.member = target.id;
  if (view?.etcd.reachable) {
    const { voters, healthy } = countVoters(view.members);
    annotations.voters = String(voters);
    annotations['healthy-voters'] = String(healthy);
  }
  const overridden = audited.find(concernsOverride);
  if (overridden) annotations.override = plain(overrideOn(overridden) ?? '').slice(0, 1024);
  const policy = audited.flatMap((each) => policyNames(each) ?? []).join(',');
  if (policy !== '') annotations.policy = policy;
  if (dryRun) annotations['dry-run'] = 'true';
  return annotations;
}

/** What the verdicts about one etcd would mean, were the guard not in warn mode. */
function warnModeCaveat(verdicts: Verdict[]): string {
  if (verdicts.some(isRefusal)) return 'It is allowed only because the guard is in warn mode.';
  return verdicts.some(({ code }) => code === 'MemberWillBeRemoved')
    ? 'But the guard is in warn mode, and itself removes nothing.'
    : '';
}

/** One for each etcd, with the gravest reason first. */
function warningsFor(verdicts: Verdict[], mode: Mode): string[] {
  const probed = verdicts.filter(({ code }) => code === 'Probed');
  const said = verdicts
    .filter((each) => each.outcome !== 'allow' && !probed.includes(each))
    .sort((a, b) => Number(isRefusal(b)) - Number(isRefusal(a)));
  const warnings = [...new Set(said.map(etcdOf))].map((quorum) => {
    const own = said.filter((each) => etcdOf(each) === quorum);
    return warningOf(own, mode === 'warn' ? warnModeCaveat(own) : '');
  });
  return [...probed.map(({ particulars }) => `Probed: ${particulars?.digest ?? ''}`), ...warnings];
}

function etcdOf({ view }: Verdict): string {
  return view?.quorum ?? CONTROL_PLANE_QUORUM;
}

/**
 * The CLI asks for this, because an allowed request looks the same as a webhook that failed open. An etcd with an alarm
 * takes no report, and still lets a dry run through, so its alarms go back this way.
 */
function proofOfCall({ subject, dryRun }: Review, alarms: () => string[]): string[] {
  const word = dryRun && subject.action === 'register-node' ? subject.node.annotations[DOCTOR_ANNOTATION] : undefined;
  return word === undefined
    ? []
    : [`Called: ${plain(word).slice(0, 64)}`, ...alarms().map((alarm) => `EtcdAlarm: ${plain(alarm)}`)];
}

function admissionReview({ apiVersion, uid }: Review, response: object): unknown {
  return { apiVersion, kind: 'AdmissionReview', response: { uid, ...response } };
}

const TRY_AGAIN = {
  status: 'Failure',
  code: 429,
  reason: 'TooManyRequests',
  message:
    'CallerUnproven: this request did not reach the guard on its secret path, so it was not judged.\nTry again. If it lasts, ask why:  etcd-guard doctor',
  details: { retryAfterSeconds: 1 },
};

/** kubectl and client-go send a request again by themselves when a 429 says how long to wait. */
export function replyToUnproven(review: Review, refuses: boolean): unknown {
  const auditAnnotations = { reason: 'CallerUnproven' };
  return admissionReview(review, { allowed: !refuses, status: refuses ? TRY_AGAIN : undefined, auditAnnotations });
}

/** A drain retries only on 429, so that is how it is made to wait. */
export function replyTo(
  review: Review,
  verdicts: [Verdict, ...Verdict[]],
  mode: Mode,
  alarms: () => string[] = () => [],
): Reply {
  const verdict = worstOf(verdicts);
  const decision = verdict.outcome !== 'refuse' ? 'allowed' : mode === 'warn' ? 'would-deny' : 'denied';
  const audited = decision === 'denied' ? [verdict] : verdicts;
  const auditAnnotations = auditAnnotationsOf(decision, verdict, audited, review.dryRun);
  const [code, reason] = mendsWithTime(verdict) ? [429, 'TooManyRequests'] : [403, 'Forbidden'];
  const outcome =
    decision === 'denied'
      ? { allowed: false, status: { status: 'Failure', code, reason, message: describeVerdict(verdict) } }
      : {
          allowed: true,
          warnings: [...warningsFor(verdicts, mode), ...proofOfCall(review, alarms)],
        };
  const body = admissionReview(review, { ...outcome, auditAnnotations });
  return { decision, verdict, audited, auditAnnotations, body };
}
