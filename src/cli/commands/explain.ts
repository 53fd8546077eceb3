import { isTerminating } from '../../core/nodes.js';
import { isUnknown } from '../../core/verdict.js';
import type { ControlPlaneView } from '../../core/view.js';
import { readDeletionHolds } from '../../kube/deletion-holds.js';
import { reportFor } from '../../observe/findings.js';
import { statefulSetsOn } from '../../observe/node-pods.js';
import { restsOnReport } from '../../observe/rests-on-report.js';
import { controlPlaneSource } from '../../observe/sources.js';
import { type CommonFlags, type Context, EXIT, type ExitCode, type ReportFlags } from '../context.js';
import { type Explanation, summariseExplanation } from '../explain/summary.js';
import { explanationLines } from '../explain/text.js';
import { nodeNameIn, noSuchNode } from '../node-names.js';
import { orphanedMembers } from '../orphaned-members.js';
import { printNote, printReport } from '../output/printer.js';
import { policyUser } from '../policy.js';
import { openSession, type Session } from '../session.js';

const IF_DELETED = ' If it was deleted, etcd-guard history says by whom.';

interface Explained {
  explanation: Explanation;
  view: ControlPlaneView;
  needsProbe: boolean;
}

async function explainNode(session: Session, name: string, flags: CommonFlags, afresh: boolean): Promise<Explained> {
  const { cluster, settings } = session;
  const observation = await controlPlaneSource(session).observe({ nodeName: name, evenBlind: true, afresh });
  const node = observation.view.hosts.find((host) => host.name === name);
  if (!node) throw orphanedMembers(observation.view, name, flags) ?? (await noSuchNode(cluster, name, IF_DELETED));
  const holds = isTerminating(node) ? await readDeletionHolds(cluster.api, node) : undefined;
  const [{ findings }, sets] = await Promise.all([
    reportFor(session, observation),
    statefulSetsOn(session, node, afresh),
  ]);
  const user = await policyUser(session, observation.guard);
  const explanation = summariseExplanation({ observation, node, holds, findings, sets, user }, settings.policy, flags);
  const saysSafe = explanation.delete?.safe === true || explanation.stop?.safe === true;
  return { explanation, view: observation.view, needsProbe: saysSafe && restsOnReport(observation, node, sets) };
}

/** A dead guard is one reason for a Node to hang, so this says what it can even with no way to etcd. */
export async function explain(
  flags: CommonFlags & ReportFlags,
  context: Context,
  [typed = '']: string[],
): Promise<ExitCode> {
  const name = nodeNameIn(typed);
  const session = await openSession(flags, context);
  const first = await explainNode(session, name, flags, false);
  const { explanation, view } = first.needsProbe ? await explainNode(session, name, flags, true) : first;
  printReport(explanation, explanationLines, flags, context);
  const { delete: answer } = explanation;
  if (view.etcd.reachable || view.topology !== 'Stacked')
    return answer?.safe ? EXIT.ok : answer && isUnknown(answer) ? EXIT.unknown : EXIT.refused;
  printNote(context, `warning: could not read etcd: ${view.etcd.cause}`);
  return EXIT.unknown;
}
