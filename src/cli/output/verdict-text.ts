import { policyNames } from '../../core/audit.js';
import type { QuorumCheck } from '../../core/quorum.js';
import { type MemberReport, reportOf } from '../../core/report.js';
import { isUnknown, type ReasonCode, type Verdict } from '../../core/verdict.js';
import { nextSteps } from '../../core/wording/next-steps.js';
import type { Step } from '../../core/wording/text.js';
import { describeVerdict, detailsOf, headlineOf, policyWarnings } from '../../core/wording/verdicts.js';
import type { GuardMessage } from '../../kube/guard-messages.js';
import { type CommonFlags, EXIT, type ExitCode, Refusal } from '../context.js';
import { withConnectionFlags } from './printer.js';

export interface VerdictSummary {
  safe: boolean;
  code: ReasonCode;
  message: string;
  /** The etcd that the answer is about. */
  quorum?: string;
  memberId?: string;
  /** The settings or rules of the policy that refuse it, or warn of it. */
  policy?: string;
  warnings?: string[];
  sum?: QuorumCheck;
  nextSteps: Step[];
}

export function summariseVerdict(verdict: Verdict, flags: CommonFlags): VerdictSummary {
  return {
    safe: verdict.outcome !== 'refuse',
    code: verdict.code,
    message: headlineOf(verdict),
    quorum: verdict.view?.quorum,
    memberId: verdict.target?.id,
    policy: policyNames(verdict),
    warnings: policyWarnings(verdict).length > 0 ? policyWarnings(verdict) : undefined,
    sum: verdict.check,
    nextSteps: nextSteps(verdict).map((step) => withConnectionFlags(step, flags)),
  };
}

export function membersIn({ view }: Verdict): MemberReport[] {
  return view ? reportOf(view, []).members : [];
}

/** "Could not find out" has its own exit status, so that a script can tell it from "unsafe". */
export function exitCodeFor({ outcome, code }: Verdict): ExitCode {
  if (outcome !== 'refuse') return EXIT.ok;
  return isUnknown({ code }) || code === 'CannotDecide' ? EXIT.unknown : EXIT.refused;
}

/** As the webhook words it, with this command's connection flags in its steps. */
export function verdictText(verdict: Verdict, flags: CommonFlags, steps = nextSteps(verdict)): string {
  const withFlags = steps.map((step) => withConnectionFlags(step, flags));
  return describeVerdict(verdict, withFlags);
}

/** The override is for the webhook alone, so our own refusals do not offer it. */
export function refusalOf(verdict: Verdict, flags: CommonFlags): Refusal {
  const steps = nextSteps({ ...verdict, operation: verdict.operation === 'cordon' ? 'stop' : 'remove-member' });
  return new Refusal(verdict.code, headlineOf(verdict), {
    details: detailsOf(verdict),
    steps: steps.map((step) => withConnectionFlags(step, flags)),
    exitCode: exitCodeFor(verdict),
  });
}

/** The webhook's denial, as this command's own refusal. */
export function refusalByGuard({ code, summary, details }: GuardMessage): Refusal {
  return new Refusal(code, summary, { details });
}

export function refusal(
  code: string,
  message: string,
  steps: Step[],
  flags: CommonFlags,
  exitCode?: ExitCode,
): Refusal {
  return new Refusal(code, message, { steps: steps.map((step) => withConnectionFlags(step, flags)), exitCode });
}
