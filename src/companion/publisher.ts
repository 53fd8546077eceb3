import { isDeepStrictEqual } from 'node:util';
import { quorumConditions, stoppedConditions } from '../core/conditions.js';
import { lacking } from '../core/findings/finding.js';
import { standingCordons } from '../core/maintenance.js';
import type { RemovalRecord } from '../core/model.js';
import type { GuardEvent, Heartbeat, QuorumContent, QuorumStore, RemovalStore, StoredQuorum } from '../core/ports.js';
import { isRestoredSince, nextPosition } from '../core/removal/last-position.js';
import { omitVitals, type Report } from '../core/report.js';
import type { Clock } from '../core/runtime.js';
import { isStatefulSet, isWhollyRead, nodeNamed, type View } from '../core/view.js';
import { describeTopology } from '../core/wording/cluster.js';
import { stepLine } from '../core/wording/text.js';
import { aboutNode, announce, type Announcer } from './announce.js';

export interface PublisherOptions extends Announcer {
  quorums: QuorumStore;
  removals: RemovalStore;
  clock: Clock;
  signature: Omit<Heartbeat, 'at'>;
  /** Our last report, and what was kept of it. An older chart's CRD drops new fields, which must not look like a change. */
  lastWrite: { sent?: unknown; kept?: unknown; unanswered?: boolean; wasTrimmed?: boolean };
}

function announceChanges(options: Announcer, stored: StoredQuorum, view: View, report: Report): void {
  const { events, log } = options;
  const quorum: GuardEvent['about'] = { kind: 'EtcdQuorum', name: stored.name, uid: stored.uid };
  const before = stored.report?.findings ?? [];
  for (const { code, subject, message, fix } of lacking(report.findings, before)) {
    const text = [message, ...fix.map(stepLine)].join(' ');
    const node = nodeNamed(view, subject);
    log.warn({ code, quorum: stored.name, subject }, text);
    events.emit({ about: node ? aboutNode(node) : quorum, type: 'Warning', code, message: text });
  }
  const isBlind = report.topology === 'Stacked' && !report.reachable;
  for (const { code, subject } of isBlind ? [] : lacking(before, report.findings))
    log.info({ code: 'FindingResolved', finding: code, quorum: stored.name, subject }, `${code} has ended`);
  if (!isStatefulSet(view) && report.topology !== 'Stacked' && report.topology !== stored.report?.topology) {
    const message = `${describeTopology(report.topology)}. The guard stands aside for Nodes.`;
    announce(options, { about: quorum, type: 'Normal', code: report.state, message });
  }
}

/**
 * The part of a report whose change is worth a write. Vitals such as sizes change all the time, so they are left out,
 * and are written with the next heartbeat. It goes through JSON, as a stored report has, so that an undefined field
 * equals an absent one.
 */
function comparablePartOf({ report, conditions = [] }: Pick<QuorumContent, 'report' | 'conditions'>): unknown {
  const statements = conditions.map(({ type, status, reason }) => [type, status, reason]);
  return JSON.parse(JSON.stringify({ report, statements }, omitVitals));
}

/** Writes the report when it has changed, or the heartbeat is due. Gives what is stored then, unless someone else wrote first. */
export async function publish(
  options: PublisherOptions,
  { stored, view, records }: { stored: StoredQuorum; view: View; records: RemovalRecord[] },
  report: Report,
): Promise<StoredQuorum | undefined> {
  const { signature, quorums, clock, lastWrite } = options;
  const { at = 0, ...signed } = stored.heartbeat ?? {};
  const content = { report, conditions: quorumConditions(report, stored.conditions, clock.now()) };
  const sent = comparablePartOf(content);
  const expected = isDeepStrictEqual(sent, lastWrite.sent) ? lastWrite.kept : sent;
  const unchanged = isDeepStrictEqual(expected, comparablePartOf(stored)) && isDeepStrictEqual(signed, signature);
  const isDue = Math.abs(clock.now() - at) >= signature.intervalSeconds * 1000;
  // The records were read before the probe, so a restore may have brought back others since.
  const current = isRestoredSince(stored, view)
    ? (await options.removals.list()).records.filter(({ spec }) => spec.quorum === view.quorum)
    : records;
  const { position, isUrgent } = nextPosition(stored, view, current);
  const cordons = standingCordons(view, stored.cordons);
  const hasOldNote = cordons.length < (stored.cordons ?? []).length;
  const readAs = isStatefulSet(view) && isWhollyRead(view) ? view.set?.uid : stored.readAs;
  // A write that got no answer could still commit later, and put an outdated report in place. A newer write prevents
  // that, because both are compare-and-swaps on the same version.
  if (
    unchanged &&
    !isDue &&
    !isUrgent &&
    !hasOldNote &&
    readAs === stored.readAs &&
    stored.keepsClaims &&
    !lastWrite.unanswered
  )
    return stored;
  lastWrite.unanswered = true;
  const written = await quorums.write(stored, {
    ...content,
    position,
    cordons,
    readAs,
    heartbeat: { ...signature, at: clock.now() },
  });
  if (!written) return undefined;
  Object.assign(lastWrite, {
    sent,
    kept: comparablePartOf(written),
    unanswered: false,
    wasTrimmed: !written.keepsClaims,
  });
  announceChanges(options, stored, view, report);
  return written;
}

/**
 * Marks this replica's report as no longer kept current, so that `kubectl wait` does not trust its conditions. The next
 * leader publishes its own.
 */
export async function markStopped({ quorums, signature, clock }: PublisherOptions, name: string): Promise<void> {
  const stored = await quorums.read(name);
  if (stored?.heartbeat?.holder === signature.holder)
    await quorums.write(stored, { conditions: stoppedConditions(stored.conditions, clock.now()) });
}
