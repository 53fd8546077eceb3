import { CodedError } from '../../core/errors.js';
import { describeDrift } from '../../core/findings/nodes.js';
import { memberOn, membersOn } from '../../core/members.js';
import { hasTaint } from '../../core/nodes.js';
import { type RoleDrift, roleDrifts } from '../../core/role-drift.js';
import { refuse } from '../../core/verdict.js';
import { readNode } from '../../kube/nodes.js';
import type { Cluster } from '../../observe/connect.js';
import { controlPlaneSource } from '../../observe/sources.js';
import type { Change } from '../change.js';
import type { ChangeFlags } from '../confirm.js';
import type { CommonFlags, Context } from '../context.js';
import { requireNode } from '../node-names.js';
import { printLine } from '../output/printer.js';
import { refusalOf } from '../output/verdict-text.js';
import { assertGuarded, confirmPlan, openForChange } from '../plan.js';

const MAX_ATTEMPTS = 5;

/** Adds just what the plan showed. A kubelet's status update is enough to conflict, so it reads the Node each time. */
async function restore({ api, nodes }: Cluster, { node: planned, labels, taints }: RoleDrift): Promise<void> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt += 1) {
    const node = await readNode(api, planned.name);
    if (node?.uid !== planned.uid) throw new Error(`Node ${planned.name} was deleted meanwhile`);
    const lacking = taints.filter((taint) => !hasTaint(node, taint));
    if (await nodes.extend(node, labels, lacking)) return;
  }
  throw new Error(`Node ${planned.name} keeps changing; run this again`);
}

export async function repair(flags: CommonFlags & ChangeFlags, context: Context, [typed]: string[]): Promise<Change> {
  const session = await openForChange(flags, context);
  const subject = typed === undefined ? undefined : await requireNode(session.cluster, typed);
  const { view } = await controlPlaneSource(session).observe({ nodeName: subject?.name, beforeChange: true });
  assertGuarded(view);
  if (view.topology === 'Stacked' && !view.etcd.reachable)
    throw new CodedError('EtcdUnreachable', `etcd cannot be read: ${view.etcd.cause}`);
  const hostsMember = subject && memberOn(view.members, subject) !== undefined;
  if (subject && !hostsMember && membersOn(view.members, subject).length > 0)
    throw refusalOf(refuse('MemberAmbiguous', { operation: 'update-node', view, host: subject }), flags);
  const drifts = roleDrifts(view).filter(({ node }) => !subject || node.name === subject.name);
  const about = { cluster: session.cluster.api.identity, nodes: drifts.map(({ node }) => node.name) };
  if (drifts.length === 0) {
    const why = !subject
      ? "no member's Node lacks a role label or taint"
      : hostsMember
        ? `${subject.name} lacks no role label or taint`
        : `${subject.name} hosts no etcd member`;
    printLine(context, `Nothing to repair: ${why}.`);
    return { outcome: 'unchanged', ...about };
  }
  const steps = drifts.map(
    (drift) => `Give Node ${drift.node.name} ${describeDrift(drift)}, as on ${view.profile.title}.`,
  );
  if (!(await confirmPlan({ steps }, flags, context))) return { outcome: 'planned', ...about, plan: steps };
  for (const drift of drifts) {
    await restore(session.cluster, drift);
    printLine(context, `RoleRepaired: Node ${drift.node.name} has its role again.`);
  }
  return { outcome: 'changed', ...about, plan: steps };
}
