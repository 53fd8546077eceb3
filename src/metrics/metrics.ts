import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { isNodeUpdate, isTurn } from '../core/claims/claim.js';
import { FINDING_CODES } from '../core/findings/finding.js';
import { MAINTENANCE_STATES } from '../core/maintenance.js';
import type { Report } from '../core/report.js';
import type { View } from '../core/view.js';
import { registerVitals } from './vitals.js';

const RESULTS = ['Succeeded', 'Cancelled'];

/** Read when metrics are scraped. */
export interface ReplicaState {
  isReady(): boolean;
  isLeading(): boolean;
  /** Milliseconds since the epoch, by certificate. */
  expiries(): Record<string, number | undefined>;
}

/** Every label has a fixed set of values, or one for each guarded etcd or its members. None holds a Node's or a user's name. */
export class Metrics {
  readonly registry = new Registry();
  private readonly decisions = this.counter('decisions_total', 'Reviews that were judged.', [
    'operation',
    'decision',
    'code',
    'dry_run',
  ]);
  private readonly rejected = this.counter('rejected_reviews_total', 'Requests that were not judged.', ['code']);
  private readonly removals = this.counter('removals_total', 'Removals that ended.', ['quorum', 'result']);
  private readonly durations = new Histogram({
    name: 'etcd_guard_decision_duration_seconds',
    help: 'Time to judge a review.',
    labelNames: ['operation'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 5, 10],
    registers: [this.registry],
  });
  private readonly findings = this.gauge('findings', 'Findings that are up.', ['quorum', 'code']);
  private readonly maintenance = this.gauge('maintenance', 'Members whose host is cordoned, drained or locked.', [
    'quorum',
    'state',
  ]);
  private readonly perQuorum: [Gauge, (report: Report, view: View) => number][] = [
    [this.gauge('etcd_reachable', 'Whether the member list can be read.'), (report) => Number(report.reachable)],
    [this.gauge('voters', "Voters in etcd's member list."), (report) => report.voters],
    [this.gauge('healthy_voters', 'Voters that serve linearizable reads.'), (report) => report.healthyVoters],
    [
      this.gauge('failures_to_spare', 'Healthy voters beyond a majority, less those given away.'),
      (report) => report.failuresToSpare,
    ],
    [
      this.gauge('reservations', 'Reservations that are held.'),
      (_, view) => view.claims.filter((claim) => !isNodeUpdate(claim) && !isTurn(claim)).length,
    ],
    [
      this.gauge('turn_held_seconds', 'How long the oldest drain or lock has stood.'),
      (_, { claims, now }) => Math.max(0, ...claims.filter(isTurn).map(({ reservedAt }) => (now - reservedAt) / 1000)),
    ],
    [this.gauge('last_observation_timestamp_seconds', 'When this replica last probed.'), (_, view) => view.now / 1000],
  ];
  private readonly ready = this.gauge('ready', 'Whether this replica can decide.', []);
  private readonly leader = this.gauge('leader', 'Whether this replica runs the companion.', []);
  private readonly expiry = this.gauge('certificate_expiry_timestamp_seconds', 'When a certificate expires.', [
    'certificate',
  ]);

  private readonly reports = new Map<string, Report>();

  constructor() {
    registerVitals(this.registry, this.reports);
  }

  /** The process's own metrics start a timer, so they are not set up by the constructor. */
  includeProcess(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  decided(record: { operation: string; decision: string; code: string; dryRun: boolean; seconds: number }): void {
    const { operation, decision, code, dryRun, seconds } = record;
    this.decisions.inc({ operation, decision, code, dry_run: String(dryRun) });
    this.durations.observe({ operation }, seconds);
  }

  /** Count each code with 0 first: Prometheus sees no increase in a series that begins at 1. */
  rejectedReview(code: string, count = 1): void {
    this.rejected.inc({ code }, count);
  }

  removalEnded(quorum: string, result: string): void {
    this.removals.inc({ quorum, result });
  }

  observed(view: View, report: Report): void {
    const { quorum } = view;
    if (report.topology !== 'Stacked') this.forget(quorum);
    this.reports.set(quorum, report);
    if (report.topology !== 'Stacked') return;
    for (const [gauge, value] of this.perQuorum) gauge.set({ quorum }, value(report, view));
    for (const result of RESULTS) this.removals.inc({ quorum, result }, 0);
    for (const state of MAINTENANCE_STATES)
      this.maintenance.set({ quorum, state }, report.maintenance?.filter((each) => each.state === state).length ?? 0);
    for (const code of FINDING_CODES)
      this.findings.set({ quorum, code }, report.findings.filter((finding) => finding.code === code).length);
  }

  /** False if there was nothing to forget. */
  forget(quorum: string): boolean {
    for (const [gauge] of this.perQuorum) gauge.remove({ quorum });
    for (const state of MAINTENANCE_STATES) this.maintenance.remove({ quorum, state });
    for (const code of FINDING_CODES) this.findings.remove({ quorum, code });
    for (const result of RESULTS) this.removals.remove({ quorum, result });
    return this.reports.delete(quorum);
  }

  render(replica: ReplicaState): Promise<string> {
    this.ready.set(Number(replica.isReady()));
    this.leader.set(Number(replica.isLeading()));
    for (const [certificate, at] of Object.entries(replica.expiries()))
      if (at !== undefined) this.expiry.set({ certificate }, at / 1000);
    return this.registry.metrics();
  }

  private counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `etcd_guard_${name}`, help, labelNames, registers: [this.registry] });
  }

  private gauge(name: string, help: string, labelNames = ['quorum']): Gauge {
    return new Gauge({ name: `etcd_guard_${name}`, help, labelNames, registers: [this.registry] });
  }
}
