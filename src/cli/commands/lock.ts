import { randomBytes } from 'node:crypto';
import { loadSettings } from '../../config/config-file.js';
import { isLock } from '../../core/claims/claim.js';
import { writeLock } from '../../core/claims/locks.js';
import { formatDuration } from '../../core/duration.js';
import type { NodeFacts } from '../../core/model.js';
import { CONTROL_PLANE_QUORUM, LOCK_ANNOTATION } from '../../core/names.js';
import { looksLikeEtcdHost } from '../../core/nodes.js';
import { poll } from '../../core/poll.js';
import type { StoredQuorum } from '../../core/ports.js';
import { describeError, UsageError } from '../../core/runtime.js';
import { sh } from '../../core/wording/text.js';
import { setLock } from '../../kube/locks.js';
import { retryable } from '../../kube/retryable.js';
import { omitsWorkerUpdates } from '../../kube/webhook-reach.js';
import { type Cluster, connectCluster } from '../../observe/connect.js';
import { awaitGuard } from '../../observe/guard-state.js';
import { systemClock } from '../../runtime/clock.js';
import type { Change } from '../change.js';
import { type CommonFlags, type Context, Refusal } from '../context.js';
import { nodeNameIn, requireNode } from '../node-names.js';
import { printLine, printNote } from '../output/printer.js';
import { refusal, refusalByGuard } from '../output/verdict-text.js';
import { installedSettings } from '../session.js';

export interface LockFlags extends CommonFlags {
  ttl: number;
  wait?: number;
  reason?: string;
}

interface Refused {
  refusal: Refusal;
  /** Waiting would not help. */
  isFinal?: boolean;
  /** What to say while waiting, where the refusal's own summary has an age that changes with each try. */
  whileWaiting?: string;
}

type Attempt = { id: string; warnings: string[] } | Refused;

const RETRY_MS = 1000;
const POLL_MS = 100;
/** How long to wait for the guard to move leadership away after a lock, or to release one after an unlock. */
const SETTLE_MS = 10_000;

async function obstacle(cluster: Cluster, { signal }: Context): Promise<Refused | undefined> {
  const guard = await awaitGuard(cluster, CONTROL_PLANE_QUORUM, signal);
  if (guard.state !== 'running')
    return {
      refusal: new Refusal('GuardNotRunning', `${guard.why}, so nothing is locked.`),
      whileWaiting: `${guard.cause ?? guard.why}, so nothing is locked.`,
      isFinal: guard.state === 'absent',
    };
  if (guard.heartbeat.mode === 'warn')
    return { refusal: new Refusal('WarnMode', 'the guard is in warn mode, which reserves nothing.'), isFinal: true };
  return undefined;
}

/** The update went through with no word from the guard. Either the guard did not answer, or it was never asked. */
async function whyUnheard(cluster: Cluster, node: NodeFacts, flags: LockFlags): Promise<Refused> {
  if (!looksLikeEtcdHost(node)) {
    const { webhook } = (await installedSettings(cluster, flags.namespace)) ?? loadSettings(flags);
    if (await omitsWorkerUpdates(cluster.api, webhook.configurationName)) {
      const summary = `${node.name} is a worker, so nothing is locked. With the chart for Kubernetes before 1.28, the API server does not ask the guard about a worker's lock.`;
      const steps = [
        {
          text: "Drain it instead: the guard judges the eviction of a guarded etcd's Pod",
          command: sh`kubectl drain ${node.name} --ignore-daemonsets --delete-emptydir-data`,
        },
        { text: 'Once the cluster runs 1.28 or later, apply the chart again' },
      ];
      return { refusal: refusal('NotGuarded', summary, steps, flags), isFinal: true };
    }
  }
  const summary = 'no guard that keeps locks answered, so nothing is locked. To see why, run etcd-guard doctor';
  return { refusal: new Refusal('GuardNotRunning', summary) };
}

/**
 * One try at the lock: a dry run first, and then the real update.
 *
 * The webhook fails open. If the guard did not answer, a real update would replace the annotation of an earlier lock
 * with one that nobody has granted, and so end the lock that it was meant to renew.
 */
async function attempt(cluster: Cluster, node: NodeFacts, flags: LockFlags, isFirst: boolean): Promise<Attempt> {
  const id = randomBytes(4).toString('hex');
  const value = writeLock({ id, ttlSeconds: Math.ceil(flags.ttl / 1000), reason: flags.reason ?? '' });
  const trial = await setLock(cluster.api, node, value, true);
  // A dry run leaves no audit record, so the first refusal is repeated as a real update.
  const isReal = trial.outcome === 'locked' || (trial.outcome === 'denied' && isFirst);
  const answer = isReal ? await setLock(cluster.api, node, value) : trial;
  if (answer.outcome === 'locked') return { id, warnings: answer.warnings };
  if (answer.outcome === 'denied')
    return { refusal: refusalByGuard(answer.denial), isFinal: answer.denial.code === 'NotGuarded' };
  if (isReal) await setLock(cluster.api, node, node.annotations[LOCK_ANNOTATION] ?? null);
  return whyUnheard(cluster, node, flags);
}

/**
 * Waits until `isSettled` holds for every etcd. Gives the names of those for which it still does not when time is up.
 */
async function unsettled(
  cluster: Cluster,
  { signal }: Context,
  isSettled: (stored: StoredQuorum) => boolean,
): Promise<string[]> {
  const read = async (): Promise<string[]> =>
    (await cluster.quorums.list()).valid.filter((each) => !isSettled(each)).map(({ name }) => name);
  return poll(
    systemClock,
    { everyMs: POLL_MS, until: systemClock.now() + SETTLE_MS, signal },
    read,
    (names) => names.length === 0,
  );
}

function isLeaderOff({ claims, report }: StoredQuorum, lockId: string): boolean {
  const members = claims
    .filter((claim) => isLock(claim) && claim.lockId === lockId)
    .map(({ memberId }) => report?.members.find(({ id }) => id === memberId));
  return members.every((member) => !member || (member.leaving !== undefined && !member.leader));
}

export async function lock(flags: LockFlags, context: Context, [typed = '']: string[]): Promise<Change> {
  if (flags.ttl < 1000) throw new UsageError('--ttl must be at least 1s');
  const cluster = connectCluster(flags, context);
  printLine(context, `Cluster: ${cluster.api.description}`);
  const until = systemClock.now() + (flags.wait ?? 0);
  const isRetryable = retryable(systemClock);
  let told: string | undefined;
  const next = async (): Promise<Attempt> => {
    try {
      const node = await requireNode(cluster, typed);
      return (await obstacle(cluster, context)) ?? (await attempt(cluster, node, flags, told === undefined));
    } catch (error) {
      if (error instanceof UsageError) throw error;
      // The API server may be on the host that holds the lock and is rebooting, so its errors are waited out.
      return { refusal: new Refusal('CannotReserve', describeError(error)), isFinal: !isRetryable(error) };
    }
  };
  const isOver = (result: Attempt): boolean => {
    if ('id' in result || result.isFinal) return true;
    const headline = `${result.refusal.code}: ${result.whileWaiting ?? result.refusal.summary}`;
    if (headline !== told && systemClock.now() < until)
      printNote(context, `Waiting up to ${formatDuration(until - systemClock.now())}. ${headline}`);
    told = headline;
    return false;
  };
  const result = await poll(systemClock, { everyMs: RETRY_MS, until, signal: context.signal }, next, isOver);
  if ('refusal' in result) throw result.refusal;
  const leading = await unsettled(cluster, context, (stored) => isLeaderOff(stored, result.id)).catch(() => ['etcd']);
  for (const warning of result.warnings) printLine(context, warning);
  const warnings =
    leading.length > 0 ? [`it may still lead ${leading.join(' and ')}, whose writes then stall for an election`] : [];
  for (const warning of warnings) printNote(context, `warning: ${warning}`);
  return { outcome: 'changed', cluster: cluster.api.identity, nodes: [nodeNameIn(typed)], warnings };
}

export async function unlock(flags: CommonFlags, context: Context, [typed = '']: string[]): Promise<Change> {
  const cluster = connectCluster(flags, context);
  printLine(context, `Cluster: ${cluster.api.description}`);
  const node = await requireNode(cluster, typed);
  const wasLocked = LOCK_ANNOTATION in node.annotations;
  if (wasLocked) await setLock(cluster.api, node, null);
  const isReleased = ({ claims }: StoredQuorum): boolean =>
    !claims.some((claim) => isLock(claim) && claim.object.uid === node.uid);
  const holding = await unsettled(cluster, context, isReleased);
  printLine(context, wasLocked ? `Unlocked: ${node.name} is unlocked.` : `Nothing to do: ${node.name} is not locked.`);
  const warnings = holding.length > 0 ? [`the guard has yet to release it in ${holding.join(' and ')}`] : [];
  for (const warning of warnings) printNote(context, `warning: ${warning}`);
  return { outcome: wasLocked ? 'changed' : 'unchanged', cluster: cluster.api.identity, nodes: [node.name], warnings };
}
