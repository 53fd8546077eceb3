import { type DeletionHolds, stuckNodes } from '../core/findings/deletion-holds.js';
import { findingsOf } from '../core/findings/index.js';
import type { NodeFacts, RemovalRecord, View } from '../core/model.js';
import type { RemovalStore } from '../core/ports.js';
import { isFinished } from '../core/removal-step.js';
import { type Report, reportOf } from '../core/report.js';
import { type MarkerOptions, markNodes } from './marker.js';
import { publish, type PublisherOptions } from './publisher.js';
import type { Remover, Situation } from './remover.js';

export interface PassOptions {
  remover: Remover<View>;
  marker: MarkerOptions;
  publisher: PublisherOptions;
  removals: RemovalStore;
  timing: { stuckLearnerAfter: number; stuckDeletionAfter: number };
  readHolds(node: NodeFacts): Promise<DeletionHolds>;
  /** Called before the report is published, so that metrics stay true when etcd takes no writes. */
  onReport(view: View, report: Report): void;
}

export interface PassResult {
  report: Report;
  records: RemovalRecord[];
  /** Something is under way, so the next pass should come soon. */
  busy: boolean;
}

const FINISHED_RECORDS_KEPT = 50;

async function reportOn(options: PassOptions, { view, records }: Situation<View>, detailed: boolean): Promise<Report> {
  const stuck = view.kind === 'ControlPlane' && detailed ? stuckNodes(view, options.timing.stuckDeletionAfter) : [];
  const holds = new Map(
    await Promise.all(stuck.map(async (node) => [node.name, await options.readHolds(node)] as const)),
  );
  const report = reportOf(view, findingsOf(view, { ...options.timing, records, holds }));
  options.onReport(view, report);
  return report;
}

async function pruneRecords(removals: RemovalStore, { records, stored }: Situation<View>): Promise<void> {
  const finished = records.filter(
    (record) => isFinished(record) && !stored.reservations.some(({ name }) => name === record.name),
  );
  for (const { name } of finished.sort((a, b) => b.createdAt - a.createdAt).slice(FINISHED_RECORDS_KEPT))
    await removals.delete(name);
}

/** The leader's pass over one etcd: removals, marks on Nodes, findings. */
export async function leadingPass(options: PassOptions): Promise<PassResult> {
  const situation = await options.remover.run().catch(async (error: unknown) => {
    await followingPass(options).catch(() => undefined);
    throw error;
  });
  const { view, stored, records } = situation;
  if (view.kind === 'ControlPlane') await markNodes(options.marker, view, records);
  const report = await reportOn(options, situation, true);
  const published = await publish(options.publisher, stored, view, report);
  await pruneRecords(options.removals, situation);
  return { report, records, busy: !published || stored.reservations.length > 0 || !records.every(isFinished) };
}

/** Every other replica only looks, to keep its snapshot, its connections and its metrics current. */
export async function followingPass(options: PassOptions): Promise<PassResult> {
  const situation = await options.remover.look();
  return { report: await reportOn(options, situation, false), records: situation.records, busy: false };
}
