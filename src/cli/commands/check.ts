import { nodeSafety } from '../../core/decide/node-safety.js';
import { formatDuration } from '../../core/duration.js';
import { looksLikeEtcdHost } from '../../core/nodes.js';
import { poll } from '../../core/poll.js';
import type { MemberReport } from '../../core/report.js';
import { ClusterMismatch, describeError, UsageError } from '../../core/runtime.js';
import { isRefusal, type Verdict } from '../../core/verdict.js';
import { headlineOf } from '../../core/wording/verdicts.js';
import { statefulSetsOn } from '../../observe/node-pods.js';
import { restsOnReport } from '../../observe/rests-on-report.js';
import { controlPlaneSource, type Observation } from '../../observe/sources.js';
import { systemClock } from '../../runtime/clock.js';
import type { CommonFlags, Context, ExitCode, ReportFlags } from '../context.js';
import { noSuchNode, requireNode } from '../node-names.js';
import { printNote, printReport } from '../output/printer.js';
import { withoutAges } from '../output/repeats.js';
import { exitCodeFor, membersIn, summariseVerdict, type VerdictSummary, verdictText } from '../output/verdict-text.js';
import { policyUser } from '../policy.js';
import { openSession, type Session } from '../session.js';
import { confirmWithWebhook } from '../webhook-answer.js';

export interface CheckFlags extends CommonFlags, ReportFlags {
  wait?: number;
}

export interface CheckReport extends VerdictSummary {
  operation: string;
  node: string;
  source: Observation['source'];
  members: MemberReport[];
}

interface Answer {
  verdict: Verdict;
  source: Observation['source'];
  fromReport: boolean;
}

const RETRY_MS = 1000;

function judgeFor(session: Session, operation: string, typed: string): () => Promise<Answer> {
  const viewSource = controlPlaneSource(session);
  let isFirst = true;
  const judge = async (afresh: boolean): Promise<Answer> => {
    const subject = await requireNode(session.cluster, typed);
    // The usual answer is "yes", which needs a probe. Asking for it now saves reading everything twice.
    const tryToConfirm = isFirst && looksLikeEtcdHost(subject);
    isFirst = false;
    const [observation, sets] = await Promise.all([
      viewSource.observe({ nodeName: subject.name, afresh, tryToConfirm }),
      statefulSetsOn(session, subject, afresh),
    ]);
    const { view, source, guard } = observation;
    const node = view.hosts.find(({ name }) => name === subject.name);
    if (!node) throw await noSuchNode(session.cluster, subject.name);
    const user = await policyUser(session, guard);
    const kind = operation === 'stop' ? 'stop' : 'delete-node';
    const own = nodeSafety(kind, { node, plane: view, sets }, session.settings.policy, user);
    const asksWebhook = kind === 'delete-node' && source === 'etcd' && guard.state !== 'absent' && !isRefusal(own);
    return {
      source,
      verdict: asksWebhook ? await confirmWithWebhook(session.cluster.api, guard, node, own) : own,
      fromReport: restsOnReport(observation, node, sets),
    };
  };
  return async () => {
    const first = await judge(false);
    return first.fromReport && first.verdict.outcome !== 'refuse' ? judge(true) : first;
  };
}

/** The first safe answer, or else the last one. A fault is waited out too: the API server may be what is rebooting. */
async function untilSafe(ask: () => Promise<Answer>, waitMs: number, context: Context): Promise<Answer> {
  const until = systemClock.now() + waitMs;
  let told = '';
  const attempt = (): Promise<Answer | Error> =>
    ask().catch((error: unknown) => {
      if (!(error instanceof Error) || error instanceof UsageError || error instanceof ClusterMismatch) throw error;
      return error;
    });
  const isFinal = (answer: Answer | Error): boolean => {
    if (!(answer instanceof Error) && (answer.verdict.outcome !== 'refuse' || answer.verdict.code === 'NotGuarded'))
      return true;
    const reason =
      answer instanceof Error ? describeError(answer) : `${answer.verdict.code}: ${headlineOf(answer.verdict)}`;
    const leftMs = until - systemClock.now();
    if (withoutAges(reason) !== told && leftMs > 0 && !context.signal.aborted)
      printNote(context, `Waiting up to ${formatDuration(leftMs)}. ${reason}`);
    told = withoutAges(reason);
    return false;
  };
  const last = await poll(systemClock, { everyMs: RETRY_MS, until, signal: context.signal }, attempt, isFinal);
  if (last instanceof Error) throw last;
  return last;
}

export async function check(
  flags: CheckFlags,
  context: Context,
  [operation = '', typed = '']: string[],
): Promise<ExitCode> {
  let judge: (() => Promise<Answer>) | undefined;
  const ask = async (): Promise<Answer> => (judge ??= judgeFor(await openSession(flags, context), operation, typed))();
  const { verdict, source } = await untilSafe(ask, flags.wait ?? 0, context);
  const node = verdict.host?.name ?? typed;
  const report: CheckReport = {
    operation,
    node,
    ...summariseVerdict(verdict, flags),
    source,
    members: membersIn(verdict),
  };
  const [colour, headline] =
    report.code === 'Overridden'
      ? (['yellow', `Allowed to ${operation} ${node}, unchecked.`] as const)
      : report.code === 'NotGuarded'
        ? (['yellow', `Not known whether it is safe to ${operation} ${node}.`] as const)
        : report.safe
          ? (['green', `Safe to ${operation} ${node}.`] as const)
          : (['red', `Not safe to ${operation} ${node}.`] as const);
  printReport(report, (_, paint) => [paint(colour, headline), verdictText(verdict, flags)], flags, context);
  return exitCodeFor(verdict);
}
