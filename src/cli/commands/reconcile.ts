import { hostname } from 'node:os';
import { reconcileOptionsFor } from '../../companion/reconcile-options.js';
import { reconcileAsLeader, type ReconcileOptions, type ReconcileResult } from '../../companion/reconcile.js';
import { CodedError } from '../../core/errors.js';
import { CONTROL_PLANE_QUORUM } from '../../core/names.js';
import { poll } from '../../core/poll.js';
import { isFinished } from '../../core/removal/records.js';
import { describeError } from '../../core/runtime.js';
import { KubeEvents } from '../../kube/events.js';
import { TrailStore } from '../../kube/trail-store.js';
import { TrailWriter } from '../../kube/trail-writer.js';
import { guardControlPlane, guardStatefulSet } from '../../observe/connect.js';
import { readGuard } from '../../observe/guard-state.js';
import { assertSameCluster } from '../../observe/same-cluster.js';
import { systemClock } from '../../runtime/clock.js';
import { createLogger } from '../../runtime/logger.js';
import { type CommonFlags, type Context, EXIT, type ExitCode } from '../context.js';
import { openSession } from '../session.js';

/** etcd refuses removals for 5 s after a member starts. A single run gets no later chance, so it waits that long. */
const SETTLE_MS = 10_000;
const RETRY_MS = 500;

function reconcileUntilSettled(options: ReconcileOptions, signal: AbortSignal): Promise<ReconcileResult> {
  const isSettled = ({ records }: ReconcileResult): boolean =>
    !records.some(({ status }) => status.code === 'EtcdRefused');
  signal.addEventListener('abort', () => void options.snapshotter?.stop());
  const limits = { everyMs: RETRY_MS, until: systemClock.now() + SETTLE_MS, signal };
  return poll(systemClock, limits, () => reconcileAsLeader(options), isSettled);
}

/** It takes no Lease, and is safe beside a running guard: every step is a compare-and-swap. */
export async function reconcile(flags: CommonFlags, context: Context): Promise<ExitCode> {
  const { cluster, settings: own, installed } = await openSession(flags, context);
  const guard = await readGuard(cluster, CONTROL_PLANE_QUORUM);
  // Unless told otherwise, it must not enforce where the installed guard only warns.
  const warns = !flags.mode && !flags.config && [installed?.mode, guard.stored?.heartbeat?.mode].includes('warn');
  const guards = own.guardControlPlane && (installed?.guardControlPlane ?? true);
  const settings = { ...own, guardControlPlane: guards, mode: warns ? ('warn' as const) : own.mode };
  const log = createLogger(settings.logLevel);
  const events = new KubeEvents(cluster.api, systemClock, log);
  const store = new TrailStore(cluster.api, guard.stored?.heartbeat?.namespace ?? flags.namespace);
  const trail = new TrailWriter({ store, clock: systemClock, log });
  const identity = `${hostname()}/reconcile`;
  const parts = { cluster, settings, namespace: flags.namespace, identity, events, trail, log, once: true };
  const plane = guardControlPlane(cluster, settings, flags.hostRoot);
  log.info({ code: 'PassStarted' }, `reconciling the cluster ${cluster.api.description}`);
  const view = await plane.observer.observeCached(guard.stored);
  const { signal } = context;
  await assertSameCluster(cluster.api, view, guard, plane.connections, { purpose: 'reconcile', signal });
  const guarded = [plane, ...settings.statefulSets.map((entry) => guardStatefulSet(cluster, entry, settings))];
  let code: ExitCode = EXIT.ok;
  for (const each of guarded) {
    const { quorum } = each.observer;
    try {
      const { report, records } = await reconcileUntilSettled(reconcileOptionsFor(each, parts), signal);
      if (report.topology === 'Stacked' && !report.reachable)
        throw new CodedError('EtcdUnreachable', report.cause ?? '');
      const waiting = records.filter((record) => !isFinished(record) && record.status.phase !== 'Pending').length;
      log.info({ code: 'PassDone', quorum, state: report.state, waiting }, `${quorum} is reconciled`);
      if (waiting > 0 && code === EXIT.ok) code = EXIT.refused;
    } catch (error) {
      context.stderr.write(`error: ${quorum}: ${describeError(error)}\n`);
      code = EXIT.unknown;
    }
  }
  await Promise.all([events.flush(), trail.flush()]);
  return code;
}
