import { loadSettings } from '../../config/config-file.js';
import type { Settings } from '../../config/settings.js';
import { CONTROL_PLANE_QUORUM } from '../../core/names.js';
import { reportOf } from '../../core/report.js';
import { ClusterMismatch, describeError, UsageError } from '../../core/runtime.js';
import { ApiError } from '../../kube/api-error.js';
import { kubeconfigPaths } from '../../kube/kubeconfig-paths.js';
import { guardedStatefulSets, whyNoDirectAccess } from '../../observe/access.js';
import { EtcdOnlyObserver } from '../../observe/etcd-only.js';
import { gatherFindings, reportFor } from '../../observe/findings.js';
import { NO_REMOVALS, type Observation, sourceOf, type ViewSource } from '../../observe/sources.js';
import type { CommonFlags, Context } from '../context.js';
import { findingWithConnectionFlags } from '../output/printer.js';
import { openSession, type Session } from '../session.js';
import { type QuorumStatus, type Status, summariseGuard, summariseQuorum, worstStateOf } from './summary.js';

/** Keeps its connections and what it has seen from one call to the next, for `--watch`. */
export class StatusGatherer {
  private readonly settings: Settings;
  private readonly sources = new Map<string, ViewSource>();
  private session?: Session;
  private etcdOnly?: EtcdOnlyObserver;

  constructor(
    private readonly flags: CommonFlags & { quorum?: string },
    private readonly context: Context,
    /** Never probe etcd directly. With several contexts, this host's etcd client files fit one of them at most. */
    private readonly throughGuard = false,
  ) {
    this.settings = loadSettings(flags);
  }

  async gather(): Promise<Status> {
    const { flags, context, settings } = this;
    try {
      return await this.withCluster((this.session ??= await openSession(flags, context)));
    } catch (error) {
      const noKubeconfig = error instanceof UsageError && !this.session && kubeconfigPaths(flags, context).length === 0;
      if (!(error instanceof ApiError || error instanceof ClusterMismatch || noKubeconfig)) throw error;
      const controlPlane = (flags.quorum ?? CONTROL_PLANE_QUORUM) === CONTROL_PLANE_QUORUM;
      if (controlPlane && !this.throughGuard && whyNoDirectAccess(settings, flags.hostRoot) === undefined)
        return this.withoutCluster(describeError(error));
      throw error;
    }
  }

  private async observe(session: Session, quorum: string): Promise<{ observation: Observation; status: QuorumStatus }> {
    const source = this.sources.get(quorum) ?? sourceOf(session, quorum, { throughGuard: this.throughGuard });
    this.sources.set(quorum, source);
    const observation = await source.observe();
    return { observation, status: summariseQuorum(observation, await reportFor(session, observation), this.flags) };
  }

  private async withCluster(session: Session): Promise<Status> {
    const { api } = session.cluster;
    const { observation, status } = await this.observe(session, this.flags.quorum ?? CONTROL_PLANE_QUORUM);
    const names = this.flags.quorum ? [] : await guardedStatefulSets(session);
    const others = await Promise.allSettled(names.map((name) => this.observe(session, name)));
    const statefulSets = others.flatMap((other) => (other.status === 'fulfilled' ? other.value.status : []));
    return {
      worstState: worstStateOf(status, statefulSets, statefulSets.length < names.length),
      cluster: api.identity,
      guard: summariseGuard(observation.guard),
      observedAt: new Date(observation.view.now).toISOString(),
      ...status,
      statefulSets,
      unknown: others.flatMap((other, index) =>
        other.status === 'rejected' ? `${names[index] ?? ''}: ${describeError(other.reason)}` : [],
      ),
    };
  }

  private async withoutCluster(cause: string): Promise<Status> {
    const { settings, flags } = this;
    this.etcdOnly ??= new EtcdOnlyObserver(settings, flags.hostRoot);
    const view = await this.etcdOnly.observe();
    const report = reportOf(view, await gatherFindings(view, NO_REMOVALS, settings));
    const guessed = {
      text: `The system is taken to be ${view.profile.title}; if it is another, name it with --system`,
    };
    return {
      worstState: worstStateOf(report, [], true),
      guard: { state: 'unknown' },
      observedAt: new Date(view.now).toISOString(),
      quorum: view.quorum,
      source: 'etcd',
      ...report,
      findings: report.findings.map((each) => findingWithConnectionFlags(each, flags)),
      removals: [],
      overrides: [],
      locks: [],
      notes: this.etcdOnly.knownSystem ? [] : [guessed],
      statefulSets: [],
      unknown: [`the Nodes, so this is from etcd alone: ${cause}`],
    };
  }
}
