import { isTerminating } from '../../core/nodes.js';
import { isUnknown } from '../../core/verdict.js';
import { readDeletionHolds } from '../../kube/deletion-holds.js';
import { reportFor } from '../../observe/findings.js';
import { statefulSetsOn } from '../../observe/node-pods.js';
import { controlPlaneSource } from '../../observe/sources.js';
import { type CommonFlags, type Context, EXIT, type ExitCode, type ReportFlags } from '../context.js';
import { summariseExplanation } from '../explain/summary.js';
import { explanationLines } from '../explain/text.js';
import { nodeNameIn, noSuchNode } from '../node-names.js';
import { orphanedMembers } from '../orphaned-members.js';
import { printNote, printReport } from '../output/printer.js';
import { policyUser } from '../policy.js';
import { openSession } from '../session.js';

/** A dead guard is one reason for a Node to hang, so this says what it can even with no way to etcd. */
export async function explain(
  flags: CommonFlags & ReportFlags,
  context: Context,
  [typed = '']: string[],
): Promise<ExitCode> {
  const name = nodeNameIn(typed);
  const session = await openSession(flags, context);
  const { cluster, settings } = session;
  const observation = await controlPlaneSource(session).observe({ nodeName: name, evenBlind: true });
  const { etcd, hosts, topology } = observation.view;
  const node = hosts.find((host) => host.name === name);
  if (!node) throw orphanedMembers(observation.view, name, flags) ?? (await noSuchNode(cluster, name));
  const holds = isTerminating(node) ? await readDeletionHolds(cluster.api, node) : undefined;
  const [{ findings }, sets] = await Promise.all([reportFor(session, observation), statefulSetsOn(session, node)]);
  const user = await policyUser(session, observation.guard);
  const explanation = summariseExplanation({ observation, node, holds, findings, sets, user }, settings.policy, flags);
  printReport(explanation, explanationLines, flags, context);
  const { delete: answer } = explanation;
  if (etcd.reachable || topology !== 'Stacked')
    return answer?.safe ? EXIT.ok : answer && isUnknown(answer) ? EXIT.unknown : EXIT.refused;
  printNote(context, `warning: could not read etcd: ${etcd.cause}`);
  return EXIT.unknown;
}
