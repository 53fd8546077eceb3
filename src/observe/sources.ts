import { CodedError } from '../core/errors.js';
import type { RemovalList, RemovalRecord } from '../core/model.js';
import { CONTROL_PLANE_QUORUM, statefulSetQuorumName } from '../core/names.js';
import { probeIn } from '../core/report-reader.js';
import { UsageError } from '../core/runtime.js';
import { withSaved } from '../core/snapshots.js';
import { type ControlPlaneView, isControlPlane, type StatefulSetView, type View } from '../core/view.js';
import { stepAgainst } from '../core/wording/cluster.js';
import { dryRunProbe } from '../kube/dry-runs.js';
import { type Access, clientFilesOf, HOW_TO_GO_DIRECT, whyNoDirectAccess } from './access.js';
import { guardControlPlane, type Guarded, guardStatefulSet } from './connect.js';
import { digestOf } from './digest.js';
import { awaitFreshReport } from './fresh-report.js';
import { controlPlaneFromReport, type Published, statefulSetFromReport } from './from-report.js';
import {
  awaitGuard,
  diagnoseGuard,
  type GuardState,
  type InactiveGuard,
  readGuard,
  type RunningGuard,
} from './guard-state.js';
import type { Observer } from './observer.js';
import { assertSameCluster } from './same-cluster.js';

export interface Observation<V extends View = View> {
  view: V;
  /** Who probed: this process, the installed guard, or nobody. */
  source: 'etcd' | 'guard' | 'none';
  guard: GuardState;
  /** The guard probed at this call's request, and found what its report says. */
  isConfirmed?: boolean;
  removals: RemovalList;
  /** The removals that are about this etcd. */
  records: RemovalRecord[];
}

export interface SourceOptions {
  nodeName?: string;
  /** Through the guard, the report must match a probe that began after this call. */
  afresh?: boolean;
  /** If the report shows only healthy members, ask the guard to confirm it, but wait for no new one. */
  tryToConfirm?: boolean;
  /** Something is about to be changed, so doubt about which cluster this is counts too. */
  beforeChange?: boolean;
  /** With no way to etcd, return a view in which it is unreachable, rather than throw. */
  evenBlind?: boolean;
}

const DRY_RUN_SLACK_MS = 1000;

export const NO_REMOVALS: RemovalList = { records: [], invalid: [] };

/** The guard may read records of backups that this user may not. */
function withPublishedSnapshots<V extends View>(view: V, guard: GuardState): V {
  const published = guard.state === 'running' ? guard.report.lastSnapshot : undefined;
  const others = { ...view.snapshots, known: [...(view.snapshots?.known ?? []), ...(published ? [published] : [])] };
  return { ...view, snapshots: withSaved(others, guard.stored?.savedSnapshot, view.etcd) };
}

function looksWell({ report: { topology, members }, stored, missedRenewal }: RunningGuard): boolean {
  const isQuiet = !missedRenewal && stored.claims.length === 0;
  return isQuiet && topology === 'Stacked' && members.length > 0 && members.every(({ health }) => health === 'healthy');
}

/** Where a command gets its view of one etcd: from a probe of its own if it has a `direct` way, else from the guard's report. */
export class ViewSource<V extends View = View> {
  constructor(
    private readonly access: Access,
    readonly quorum: string,
    readonly direct: Guarded<Observer<V>> | undefined,
    private readonly fromReport: (published: Published, nodeName?: string) => Promise<V>,
    private readonly howToGoDirect: string,
  ) {}

  async observe(options: SourceOptions = {}): Promise<Observation<V>> {
    const { cluster, signal } = this.access;
    const { nodeName } = options;
    const { guard: read, isConfirmed } = await this.readGuard(options);
    const guard = await diagnoseGuard(cluster, read);
    const { stored } = guard;
    const [removals] = await Promise.all([
      guard.state === 'absent' ? NO_REMOVALS : cluster.removals.list(),
      // A StatefulSet needs the Nodes only for their zones.
      this.quorum === CONTROL_PLANE_QUORUM ? cluster.nodes.list() : cluster.nodes.list().catch(() => undefined),
    ]);
    const common = { guard, removals, records: removals.records.filter(({ spec }) => spec.quorum === this.quorum) };
    if (this.direct) {
      const view = await this.direct.observer.observeLive(stored, { nodeName });
      const purpose = options.beforeChange ? 'change' : 'report';
      if (isControlPlane(view))
        await assertSameCluster(cluster.api, view, guard, this.direct.connections, { purpose, signal });
      const clientFiles = isControlPlane(view) ? clientFilesOf(this.access.settings) : undefined;
      return { ...common, view: { ...withPublishedSnapshots(view, guard), clientFiles }, source: 'etcd' };
    }
    if (guard.state === 'running') {
      const view = await this.fromReport({ stored, report: guard.report, etcd: probeIn(guard.report) }, nodeName);
      return { ...common, view: withPublishedSnapshots(view, guard), source: 'guard', isConfirmed };
    }
    const cause = guard.alarm === undefined ? `${guard.why}; ${this.howToGoDirect}` : guard.why;
    if (!options.evenBlind) throw this.noReport(guard, cause);
    const view = await this.fromReport({ stored, etcd: { reachable: false, cause } }, nodeName);
    return { ...common, view, source: 'none' };
  }

  private noReport({ state, stored, alarm }: InactiveGuard, cause: string): CodedError {
    if (state === 'absent') return new CodedError('GuardNotInstalled', cause);
    if (alarm !== undefined) return new CodedError('EtcdAlarm', `${cause}. ${stepAgainst(alarm).text}`);
    const listed = this.access.installed?.statefulSets.map(statefulSetQuorumName).includes(this.quorum);
    return this.quorum === CONTROL_PLANE_QUORUM || (listed ?? stored?.heartbeat !== undefined)
      ? new CodedError('ReportStale', `${cause}. To see why, run etcd-guard doctor`)
      : new CodedError('NotGuarded', `${this.quorum} is not guarded; check the name, or run etcd-guard doctor`);
  }

  private async readGuard({
    afresh,
    tryToConfirm,
    nodeName,
  }: SourceOptions): Promise<Pick<Observation, 'guard' | 'isConfirmed'>> {
    const { cluster, signal, settings } = this.access;
    if (this.direct) return { guard: await readGuard(cluster, this.quorum) };
    const guard = await awaitGuard(cluster, this.quorum, signal);
    if (guard.state !== 'running' || !(afresh || (tryToConfirm && looksWell(guard)))) return { guard };
    const { probeInterval, probeTimeout } = settings.timing;
    const found = await dryRunProbe(cluster.api, this.quorum, nodeName, 2 * probeTimeout + DRY_RUN_SLACK_MS);
    const isConfirmed = found === digestOf(guard.report);
    if (isConfirmed || !afresh) return { guard, isConfirmed };
    // A failure may just miss one probe, and a probe may wait for a member twice.
    return { guard: await awaitFreshReport(cluster, this.quorum, guard, probeInterval + 2 * probeTimeout, signal) };
  }
}

export function controlPlaneSource(access: Access, { throughGuard = false } = {}): ViewSource<ControlPlaneView> {
  const { cluster, settings, hostRoot } = access;
  const why = whyNoDirectAccess(settings, hostRoot);
  return new ViewSource(
    access,
    CONTROL_PLANE_QUORUM,
    why === undefined && !throughGuard ? guardControlPlane(cluster, settings, hostRoot) : undefined,
    (published, nodeName) => controlPlaneFromReport(access, published, nodeName),
    why === undefined ? HOW_TO_GO_DIRECT : `${why}. ${HOW_TO_GO_DIRECT}`,
  );
}

/** A StatefulSet is probed directly when the config file lists it. */
export function statefulSetSource(access: Access, quorum: string): ViewSource<StatefulSetView> {
  const { cluster, settings } = access;
  const [, namespace, name] = /^([a-z0-9][-a-z0-9]*)\.([a-z0-9][-a-z0-9.]*)$/.exec(quorum) ?? [];
  if (namespace === undefined || name === undefined)
    throw new UsageError(`--quorum must be ${CONTROL_PLANE_QUORUM} or NAMESPACE.NAME, not ${JSON.stringify(quorum)}`);
  const entry = settings.statefulSets.find((each) => statefulSetQuorumName(each) === quorum);
  return new ViewSource(
    access,
    quorum,
    entry && guardStatefulSet(cluster, entry, settings),
    (published) => statefulSetFromReport(access, published, { namespace, name }),
    'to reach this etcd directly, list it under statefulSets in a file given with --config',
  );
}

export function sourceOf(access: Access, quorum = CONTROL_PLANE_QUORUM, { throughGuard = false } = {}): ViewSource {
  return quorum === CONTROL_PLANE_QUORUM
    ? controlPlaneSource(access, { throughGuard })
    : statefulSetSource(access, quorum);
}
