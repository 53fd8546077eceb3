import { formatDuration } from '../../core/duration.js';
import type { NodeFacts } from '../../core/model.js';
import { CONTROL_PLANE_QUORUM, FINALIZER, OVERRIDE_ANNOTATION } from '../../core/names.js';
import { isTerminating, overrideOf } from '../../core/nodes.js';
import { poll } from '../../core/poll.js';
import { sh } from '../../core/wording/text.js';
import { isDenied, unlessConflict } from '../../kube/api-error.js';
import { MERGE_PATCH } from '../../kube/api.js';
import { readNode } from '../../kube/nodes.js';
import { readGuard } from '../../observe/guard-state.js';
import { systemClock } from '../../runtime/clock.js';
import { Refusal } from '../context.js';
import { printLine } from '../output/printer.js';
import { refusal } from '../output/verdict-text.js';
import { retryOnApiError } from '../removal/api-retry.js';
import type { Session } from '../session.js';

/**
 * The reasons that `retire` gives for its overrides. By them, a later run tells its own override from an operator's.
 */
const FOR_THE_CORDON = 'etcd-guard retire: the cordon before an orderly removal';
const FOR_THE_DELETE = 'etcd-guard retire: no member is left on it, and the guard is not running';
const POLL_MS = 300;
/** Longer than the webhook's own timeout, so that its verdict or its failure is what comes back. */
const ADMITTED_WITHIN_MS = 15_000;

function setOverride({ cluster }: Session, node: NodeFacts, reason: string | null, spec?: object): Promise<unknown> {
  const metadata = { uid: node.uid, annotations: { [OVERRIDE_ANNOTATION]: reason } };
  return cluster.api.core.patchNode(
    { name: node.name, body: { metadata, spec } },
    cluster.api.with({ headers: MERGE_PATCH, timeoutMs: ADMITTED_WITHIN_MS }),
  );
}

/** The override lasts for this one request. An operator's own is left as it is. */
export async function cordonIfNeeded(session: Session, node: NodeFacts, overridesCordon: boolean): Promise<void> {
  const overriding = overridesCordon && overrideOf(node) === undefined;
  if (overriding) await setOverride(session, node, FOR_THE_CORDON, { unschedulable: true });
  if (overriding || overrideOf(node) === FOR_THE_CORDON) await setOverride(session, node, null);
}

async function requestDelete({ cluster }: Session, { name, uid }: NodeFacts): Promise<void> {
  try {
    await unlessConflict(
      cluster.api.core.deleteNode(
        { name, body: { preconditions: { uid } } },
        cluster.api.with({ timeoutMs: ADMITTED_WITHIN_MS }),
      ),
    );
  } catch (error) {
    if (isDenied(error))
      throw new Refusal('NodeRemains', `${name} hosts no member now, but its delete was refused.`, {
        details: error.message.split('\n'),
      });
    throw error;
  }
}

/**
 * Deletes a Node that hosts no member, and waits until it is gone. `provenMemberless`: this process has seen that in
 * etcd itself, so it may stand in for a guard that is not there to admit the delete and drop its finalizer.
 */
export async function deleteNode(
  session: Session,
  planned: NodeFacts,
  provenMemberless: boolean,
  timeoutMs: number,
): Promise<void> {
  const { cluster, context, flags } = session;
  const step = async (): Promise<NodeFacts | undefined> => {
    const node = await readNode(cluster.api, planned.name);
    if (node?.uid !== planned.uid) return undefined;
    const guard = provenMemberless ? (await readGuard(cluster, CONTROL_PLANE_QUORUM)).state : 'running';
    if (guard === 'stopped' && !isTerminating(node) && overrideOf(node) === undefined)
      await setOverride(session, node, FOR_THE_DELETE);
    if (!isTerminating(node)) await requestDelete(session, node);
    if (guard !== 'running' && node.finalizers.includes(FINALIZER))
      await cluster.nodes.patchMetadata(node, { labels: {}, annotations: {}, finalizer: 'drop' });
    return node;
  };
  const until = systemClock.now() + timeoutMs;
  const attempt = (): Promise<NodeFacts | undefined> => retryOnApiError(session, until, step);
  // The first step only sends the delete. However short the timeout is, a second step looks whether the Node has gone.
  const node =
    (await attempt()) &&
    (await poll(systemClock, { everyMs: POLL_MS, until, signal: context.signal }, attempt, (left) => !left));
  if (!node) return printLine(context, `Node ${planned.name} is deleted.`);
  const message = `${node.name} hosts no member now, and is still there${context.signal.aborted ? '' : ` after ${formatDuration(timeoutMs)}`}.`;
  const explain = { text: 'See what holds it', command: sh`etcd-guard explain ${node.name}` };
  throw refusal('NodeRemains', message, [explain], flags);
}
