import { isRemoval, isTurn } from '../core/claims/claim.js';
import { outdatedCrdFinding } from '../core/findings/crds.js';
import type { RemovalRecord } from '../core/model.js';
import { CONTROL_PLANE_QUORUM } from '../core/names.js';
import type { GateStore, RemovalStore, StoredQuorum } from '../core/ports.js';
import { FINISHED_RECORDS_KEPT, isFinished } from '../core/removal/records.js';
import { type Report, reportOf } from '../core/report.js';
import { describeError } from '../core/runtime.js';
import { isControlPlane, type View } from '../core/view.js';
import { plain } from '../core/wording/text.js';
import { type FindingSources, gatherFindings } from '../observe/findings.js';
import { processBacklog } from './backlog.js';
import { type ClaimKeeperOptions, keepClaims } from './claim-keeper.js';
import { keepGates } from './gate-keeper.js';
import { type NodeReconcilerOptions, reconcileNodes } from './node-reconciler.js';
import { publish, type PublisherOptions } from './publisher.js';
import type { ReconcileState, Remover, Unchanged } from './remover.js';

export interface ReconcileOptions extends NodeReconcilerOptions, PublisherOptions, Omit<ClaimKeeperOptions, 'nodes'> {
  remover: Remover<View>;
  snapshotter?: { stop(): Promise<void> };
  removals: RemovalStore;
  /** Absent for a StatefulSet, and where drains are not gated. */
  gates?: GateStore & { fault?: string };
  findings: FindingSources;
  /** The names of every etcd that is guarded. Only the control plane's reconcile asks, and only about a stray record. */
  guardedQuorums(): Promise<string[]>;
  /** Called before the report is published, so that metrics stay true when etcd takes no writes. */
  onReport(view: View, report: Report, records: RemovalRecord[]): void;
  /** There will be no report. An etcd that loses quorum takes the API server with it, and metrics must still show that. */
  onUnobserved?(): Promise<void>;
}

export interface ReconcileResult {
  report: Report;
  records: RemovalRecord[];
  /** Something is under way, so the next reconcile should come soon. */
  busy: boolean;
  /** The stored report matches this one. */
  published?: boolean;
  /** What the next reconcile may start from. Absent while a removal or a claim is open. */
  idle?: Unchanged;
}

function ifIdle({ removals, records }: ReconcileState<View>, stored: StoredQuorum): Unchanged | undefined {
  const open = [...stored.claims, ...records.filter((record) => !isFinished(record))];
  return open.length === 0 ? { removals, stored } : undefined;
}

async function reportOn(
  options: ReconcileOptions,
  { view, removals }: ReconcileState<View>,
  sources: FindingSources,
): Promise<Report> {
  const findings = await gatherFindings(view, removals, sources);
  const report = reportOf(view, options.lastWrite.wasTrimmed ? [...findings, outdatedCrdFinding()] : findings);
  options.onReport(view, report, removals.records);
  return report;
}

function surplusRecords({ records, stored }: ReconcileState<View>): RemovalRecord[] {
  const finished = records.filter(
    (record) => isFinished(record) && !stored.claims.some(({ name }) => name === record.name),
  );
  return finished.sort((a, b) => b.createdAt - a.createdAt).slice(FINISHED_RECORDS_KEPT);
}

/** A request for an etcd that nobody guards would otherwise never get an answer. */
async function answerStrays(
  options: ReconcileOptions,
  { view, removals }: ReconcileState<View>,
  interrupted?: AbortSignal,
): Promise<void> {
  const { clock, removals: store } = options;
  const unanswered = removals.records.filter(
    ({ spec, status }) => spec.quorum !== view.quorum && status.phase === 'Pending' && !status.code,
  );
  if (view.quorum !== CONTROL_PLANE_QUORUM || unanswered.length === 0) return;
  const guarded = await options.guardedQuorums();
  const answer = (record: RemovalRecord): Promise<unknown> => {
    const name = JSON.stringify(record.spec.quorum.slice(0, 80));
    const message = plain(`no etcd named ${name} is guarded; spec.quorum must be one of ${guarded.join(', ')}.`);
    return store.setStatus(record, { phase: 'Blocked', code: 'RemovalInvalid', message, updatedAt: clock.now() });
  };
  const strays = unanswered.filter(({ spec }) => !guarded.includes(spec.quorum));
  await processBacklog(strays, answer, clock, interrupted);
}

/**
 * Gives every record its own UID, so that a copy from a backup can be told from a request. The remover has marked the
 * open requests of this etcd. This takes the rest, finished ones too: a backup tool restores them without their status.
 */
async function markRecords(
  options: ReconcileOptions,
  state: ReconcileState<View>,
  interrupted?: AbortSignal,
): Promise<void> {
  const surplus = new Set(surplusRecords(state));
  const all = state.view.quorum === CONTROL_PLANE_QUORUM ? state.removals.records : state.records;
  const unmarked = all.filter((record) => record.origin === 'unmarked' && !surplus.has(record));
  const isSettled = ({ status }: RemovalRecord): boolean => isFinished({ status }) || status.code === 'RemovalInvalid';
  await processBacklog(
    unmarked.filter(isSettled),
    (record) => options.removals.mark(record),
    options.clock,
    interrupted,
  );
}

/** A failure here holds up nothing else, and is logged once. */
async function keepGatesIfAny(options: ReconcileOptions, { stored, view }: ReconcileState<View>): Promise<boolean> {
  const { gates, log } = options;
  if (!gates || !isControlPlane(view)) return false;
  try {
    const changed = await keepGates({ ...options, gates }, { stored, view });
    gates.fault = undefined;
    return changed;
  } catch (error) {
    if (describeError(error) !== gates.fault) log.warn({ code: 'GateNotKept' }, describeError(error));
    gates.fault = describeError(error);
    return false;
  }
}

/** The other claims come last, since one that ends may let a removal go on. */
async function advance(
  options: ReconcileOptions,
  interrupted?: AbortSignal,
  unchanged?: Unchanged,
): Promise<ReconcileState<View>> {
  let state = await options.remover.run(interrupted, unchanged);
  if (await keepGatesIfAny(options, state)) {
    state = await options.remover.run(interrupted);
    // A claim may end only on a view for which the gates have been put back.
    if (await keepGatesIfAny(options, state)) return options.remover.run(interrupted);
  }
  const changed = await keepClaims(options, state).catch((error: unknown) => {
    options.log.warn({ code: 'HoldNotReleased' }, describeError(error));
    return false;
  });
  return changed ? options.remover.run(interrupted) : state;
}

/** The leader's reconcile over one etcd: removals, the Nodes' metadata, findings. `interrupted` says that a new reconcile is due. */
export async function reconcileAsLeader(
  options: ReconcileOptions,
  interrupted?: AbortSignal,
  unchanged?: Unchanged,
): Promise<ReconcileResult> {
  const { clock, log } = options;
  const state = await advance(options, interrupted, unchanged).catch(async (error: unknown) => {
    await reconcileAsFollower(options).catch(() => undefined);
    throw error;
  });
  const { view, stored, records } = state;
  if (isControlPlane(view)) await reconcileNodes(options, view, records);
  const report = await reportOn(options, state, options.findings);
  const published = await publish(options, state, report);
  await Promise.all([
    answerStrays(options, state, interrupted).then(() => markRecords(options, state, interrupted)),
    processBacklog(surplusRecords(state), ({ name }) => options.removals.delete(name), clock, interrupted),
  ]).catch((error: unknown) => log.warn({ code: 'PruneFailed' }, describeError(error)));
  return {
    report,
    records,
    published: published !== undefined,
    idle: published && ifIdle(state, published),
    busy: !published || !stored.claims.every(isTurn) || records.some(({ status }) => status.phase === 'Pending'),
  };
}

/** Every other replica only observes, to keep its cached view, its connections and its metrics current. */
export async function reconcileAsFollower(options: ReconcileOptions, unchanged?: Unchanged): Promise<ReconcileResult> {
  const state = await options.remover.observe(unchanged).catch(async (error: unknown) => {
    await options.onUnobserved?.();
    throw error;
  });
  const report = await reportOn(options, state, { timing: options.findings.timing });
  // A replica's own host may be the one that is leaving.
  const busy = isControlPlane(state.view) && state.stored.claims.some(isRemoval);
  return { report, records: state.records, busy, idle: ifIdle(state, state.stored) };
}
