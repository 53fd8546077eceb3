import { Gauge, type Registry } from 'prom-client';
import type { MemberReport, Report } from '../core/report.js';

const PER_MEMBER: [name: string, help: string, value: (member: MemberReport) => number | undefined][] = [
  ['db_size_bytes', "The size of a member's database file.", (member) => member.dbSizeBytes],
  ['db_size_in_use_bytes', 'What defragmenting would leave of it.', (member) => member.dbSizeInUseBytes],
  ['db_quota_bytes', 'The size at which etcd stops taking writes.', (member) => member.quotaBytes],
  ['raft_lag_entries', 'Committed entries that a member has yet to apply.', (member) => member.raftLag],
  ['latency_seconds', "The time of a member's last Status call.", ({ latencyMs }) => latencyMs && latencyMs / 1000],
];

/** Members come and go, so these series are made afresh from the last reports at each scrape. What is not known has none. */
export function registerVitals(registry: Registry, reports: ReadonlyMap<string, Report>): void {
  const gauge = (
    name: string,
    help: string,
    labelNames: string[],
    samplesIn: (report: Report) => [labels: Record<string, string>, value: number | undefined][],
  ): Gauge =>
    new Gauge({
      name: `etcd_guard_${name}`,
      help,
      labelNames: ['quorum', ...labelNames],
      registers: [registry],
      collect(): void {
        this.reset();
        for (const [quorum, report] of reports)
          for (const [labels, value] of samplesIn(report))
            if (value !== undefined) this.set({ quorum, ...labels }, value);
      },
    });
  for (const [name, help, value] of PER_MEMBER)
    gauge(`member_${name}`, help, ['member'], ({ members }) =>
      members.map((each) => [{ member: each.id }, value(each)]),
    );
  gauge('member_info', "Always 1, with a member's version.", ['member', 'version'], ({ members }) =>
    members.map(({ id, version }) => [{ member: id, version: version ?? '' }, version === undefined ? undefined : 1]),
  );
  gauge(
    'etcd_certificate_expiry_timestamp_seconds',
    "When the first of etcd's certificates of this kind expires.",
    ['kind'],
    ({ certificates = [] }) =>
      [...new Set(certificates.map(({ kind }) => kind))].map((kind) => [
        { kind },
        Math.min(
          ...certificates.filter((each) => each.kind === kind).map(({ notAfter }) => Date.parse(notAfter) / 1000),
        ),
      ]),
  );
  gauge('survives_zone_loss', 'Whether quorum outlasts the loss of any one zone.', [], ({ survivesZoneLoss }) => [
    [{}, survivesZoneLoss === undefined ? undefined : Number(survivesZoneLoss)],
  ]);
}
