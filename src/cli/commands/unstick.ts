import { formatDuration } from '../../core/duration.js';
import { CodedError } from '../../core/errors.js';
import { type DeletionHolds, listSome } from '../../core/findings/deletion-holds.js';
import { answers } from '../../core/health.js';
import { membersOn, signOfLifeOn } from '../../core/members.js';
import type { NodeFacts } from '../../core/model.js';
import { OUT_OF_SERVICE_TAINT } from '../../core/names.js';
import { isOutOfService, looksLikeEtcdHost } from '../../core/nodes.js';
import { poll } from '../../core/poll.js';
import { type ControlPlaneView, isListCurrent } from '../../core/view.js';
import { count, sh, stepLine } from '../../core/wording/text.js';
import { readDeletionHolds } from '../../kube/deletion-holds.js';
import { controlPlaneSource, type ViewSource } from '../../observe/sources.js';
import { systemClock } from '../../runtime/clock.js';
import type { Change } from '../change.js';
import type { ChangeFlags } from '../confirm.js';
import type { CommonFlags, Context } from '../context.js';
import { requireNode } from '../node-names.js';
import { printLine, withConnectionFlags } from '../output/printer.js';
import { refusal } from '../output/verdict-text.js';
import { assertGuarded, confirmPlan, openForChange } from '../plan.js';
import type { Session } from '../session.js';

export interface UnstickFlags extends CommonFlags, ChangeFlags {
  wait?: number;
}

const TAINT = { key: OUT_OF_SERVICE_TAINT, value: 'nodeshutdown', effect: 'NoExecute' };
const DANGER = 'Forcing its Pods and volumes off while they run can corrupt their data.';
const MAX_ATTEMPTS = 3;
const POLL_MS = 1000;

/** The Node, once nothing says that its machine is running. */
async function deadNode(
  { cluster, flags }: Session,
  viewSource: ViewSource<ControlPlaneView>,
  name: string,
  afresh: boolean,
): Promise<NodeFacts> {
  const subject = await requireNode(cluster, name);
  const assertNotReady = (node: NodeFacts): void => {
    if (!node.ready) return;
    const step = {
      text: 'Switch the machine off, and wait until its Node is NotReady',
      command: sh`kubectl get node ${node.name}`,
    };
    throw refusal('NodeIsReady', `${node.name} is Ready, so its machine is running. ${DANGER}`, [step], flags);
  };
  assertNotReady(subject);
  const { view } = await viewSource.observe({ nodeName: subject.name, afresh, beforeChange: true, evenBlind: true });
  const node = view.hosts.find(({ uid }) => uid === subject.uid);
  if (!node) throw new Error(`Node ${subject.name} was deleted meanwhile`);
  assertNotReady(node);
  const isUnaccounted = looksLikeEtcdHost(node) && membersOn(view.members, node).length === 0;
  if (isUnaccounted) assertGuarded(view);
  if (view.topology === 'Stacked' && !isListCurrent(view) && isUnaccounted)
    throw new CodedError(
      'EtcdUnreachable',
      `there is no telling whether the member on ${node.name} answers: ${view.etcd.reachable ? 'the member list is not current' : view.etcd.cause}`,
    );
  const live = signOfLifeOn(view.members, node);
  if (!live) return node;
  const sign = answers(live) ? 'answers, so the machine is running' : `may be running (${live.detail ?? 'no answer'})`;
  const message = `etcd member ${live.id} on ${node.name} ${sign}. ${DANGER}`;
  throw refusal('MemberIsLive', message, [{ text: 'Switch the machine off first' }], flags);
}

async function untilPodsAreGone({ cluster, context, flags }: Session, node: NodeFacts, waitMs: number): Promise<void> {
  const faultIn = ({ unread }: DeletionHolds): string | undefined => unread.find(({ what }) => what === 'Pods')?.why;
  const options = { everyMs: POLL_MS, until: systemClock.now() + waitMs, signal: context.signal };
  const isClear = (each: DeletionHolds): boolean => each.terminatingPods.length === 0 && faultIn(each) === undefined;
  const holds = await poll(systemClock, options, () => readDeletionHolds(cluster.api, node), isClear);
  const fault = faultIn(holds);
  if (fault !== undefined) throw new Error(`the taint is set, but we cannot read the Pods (${fault})`);
  if (holds.terminatingPods.length === 0) return;
  const message = `${node.name} still has ${count(holds.terminatingPods.length, 'Terminating Pod')} after ${formatDuration(waitMs)}.`;
  const text = "Check that kube-controller-manager runs, and look at the Pods' own finalizers";
  throw refusal('PodsRemain', message, [{ text }], flags);
}

export async function unstick(flags: UnstickFlags, context: Context, [typed = '']: string[]): Promise<Change> {
  const session = await openForChange(flags, context);
  const { api, nodes } = session.cluster;
  const viewSource = controlPlaneSource(session);
  const planned = await deadNode(session, viewSource, typed, false);
  const { name } = planned;
  const { terminatingPods, volumeAttachments } = await readDeletionHolds(api, planned);
  const listed = (names: string[], noun: string): string =>
    count(names.length, noun) + (names.length > 0 ? ` (${listSome(names)})` : '');
  const plan = {
    steps: [
      `Taint Node ${name} with ${TAINT.key}=${TAINT.value}:${TAINT.effect}.`,
      `Kubernetes then evicts its Pods, force-deletes ${listed(terminatingPods, 'Terminating Pod')} and detaches ${listed(volumeAttachments, 'volume')}.`,
    ],
    notes: [`This is safe only if the machine is off, or has been wiped. ${DANGER}`],
    question: `Is the machine of ${name} off?`,
  };
  const about = { cluster: api.identity, nodes: [name] };
  const change: Change = isOutOfService(planned)
    ? { outcome: 'unchanged', ...about }
    : { outcome: 'changed', ...about, plan: plan.steps, notes: plan.notes };
  if (isOutOfService(planned)) printLine(context, `Node ${name} is already marked out of service.`);
  else {
    if (!(await confirmPlan(plan, flags, context))) return { ...change, outcome: 'planned' };
    for (let attempt = 1; ; attempt += 1) {
      const node = await deadNode(session, viewSource, name, attempt === 1);
      if (node.uid !== planned.uid) throw new Error(`Node ${name} has registered again; nothing was changed`);
      if (isOutOfService(node) || (await nodes.extend(node, {}, [TAINT]))) break;
      if (attempt === MAX_ATTEMPTS) throw new Error(`Node ${name} keeps changing; run this again`);
    }
    printLine(
      context,
      `Node ${name} is marked out of service. kube-controller-manager frees its Pods within about 20s.`,
    );
  }
  const undo = {
    text: 'If this Node is to run Pods again, take the taint off',
    command: sh`kubectl taint node ${name} ${`${TAINT.key}-`}`,
  };
  printLine(context, stepLine(withConnectionFlags(undo, flags)));
  if (flags.wait === undefined || flags.dryRun) return change;
  await untilPodsAreGone(session, planned, flags.wait);
  printLine(context, `No Terminating Pod is left on ${name}.`);
  return change;
}
