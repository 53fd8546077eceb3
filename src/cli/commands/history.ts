import { CONTROL_PLANE_QUORUM } from '../../core/names.js';
import { type Entry, REMOVAL, type SectionName, SECTIONS } from '../../core/trail/entry.js';
import { addEntries, KEPT_DAYS, KEPT_MS, type Section } from '../../core/trail/section.js';
import { entryOfRemoval } from '../../core/trail/sources.js';
import { isForbidden, unlessStatus } from '../../kube/api-error.js';
import { configMapOf, DamagedSection, TrailStore } from '../../kube/trail-store.js';
import { type Cluster, connectCluster } from '../../observe/connect.js';
import { serverNow } from '../../observe/guard-state.js';
import { type CommonFlags, type Context, EXIT, type ExitCode, type ReportFlags } from '../context.js';
import { nodeNameIn } from '../node-names.js';
import { type History, type HistoryEntry, historyLines } from '../output/history-text.js';
import { printNote, printReport } from '../output/printer.js';

export interface HistoryFlags extends CommonFlags, ReportFlags {
  since?: number;
  user?: string;
}

interface Trail {
  sections: (Section & { name: SectionName })[];
  /** What could not be read, and why. */
  unread: { what: string; why: string }[];
}

async function readTrail({ api, quorums, removals }: Cluster, fallbackNamespace: string): Promise<Trail> {
  const quorum = await unlessStatus([403], quorums.read(CONTROL_PLANE_QUORUM));
  const namespace = quorum?.heartbeat?.namespace ?? fallbackNamespace;
  const store = new TrailStore(api, namespace);
  const unread: Trail['unread'] = [];
  const ifReadable = <T>(what: string, reading: Promise<T>): Promise<T | undefined> =>
    reading.catch((error: unknown) => {
      if (!isForbidden(error) && !(error instanceof DamagedSection)) throw error;
      unread.push({ what, why: error instanceof DamagedSection ? error.message : `this user may not read ${what}` });
      return undefined;
    });
  const read = async (name: SectionName): Promise<Trail['sections'][number]> => {
    const section = await ifReadable(`the ConfigMap ${namespace}/${configMapOf(name)}`, store.read(name));
    // The trail has a removal once it has ended. Until then, and where no guard has run since, there is only its record.
    const list = name === 'removals' ? await ifReadable('the EtcdMemberRemovals', removals.list()) : undefined;
    const records = (list?.records ?? []).map((record) => entryOfRemoval(record));
    return { name, entries: addEntries(section?.entries ?? [], records), dropped: section?.dropped };
  };
  return { sections: await Promise.all(SECTIONS.map(read)), unread };
}

const timeOf = (time: number): string => new Date(time).toISOString();

function shown(entry: Entry): HistoryEntry {
  const { at, firstAt, count, node, object, member, user, claimedUser, operation, decision, code } = entry;
  const { policy, message, reason, etcd } = entry;
  return {
    time: timeOf(at),
    firstTime: timeOf(firstAt),
    count,
    node,
    object,
    member,
    user,
    claimedUser,
    operation,
    decision,
    code,
    policy,
    message: operation === REMOVAL ? `${message} Reason: ${reason ?? 'none given'}`.trim() : message,
    reason,
    etcd,
  };
}

function oldestOf(entries: Entry[]): string | undefined {
  const oldest = entries.reduce((least, { firstAt }) => Math.min(least, firstAt), Infinity);
  return oldest === Infinity ? undefined : timeOf(oldest);
}

/** The Node or Pod need not exist any more. */
export async function history(flags: HistoryFlags, context: Context, [typed]: string[]): Promise<ExitCode> {
  const name = typed === undefined ? undefined : nodeNameIn(typed);
  const cluster = connectCluster(flags, context);
  const { sections, unread } = await readTrail(cluster, flags.namespace);
  const now = serverNow(cluster);
  const all = sections.flatMap(({ entries }) => entries).filter(({ at }) => now - at <= KEPT_MS);
  const from = now - (flags.since ?? KEPT_MS);
  const isWanted = ({ at, node, object, user, claimedUser }: Entry): boolean =>
    at >= from &&
    (name === undefined || node === name || object?.endsWith(`/${name}`) === true) &&
    (flags.user === undefined || flags.user === (user || claimedUser));
  const report: History = {
    cluster: cluster.api.identity,
    entries: all
      .filter(isWanted)
      .sort((a, b) => a.at - b.at)
      .map(shown),
    keptDays: KEPT_DAYS,
    eventsSince: oldestOf(all.filter(({ operation }) => operation !== REMOVAL)),
    removalsSince: oldestOf(all.filter(({ operation }) => operation === REMOVAL)),
    dropped: sections.flatMap(({ name: section, dropped }) =>
      dropped && now - dropped.until <= KEPT_MS ? { section, count: dropped.count, until: timeOf(dropped.until) } : [],
    ),
    unknown: unread.map(({ what }) => what),
  };
  printReport(report, historyLines, flags, context);
  for (const { why } of unread) printNote(context, `warning: ${why}`);
  return unread.length > 0 ? EXIT.unknown : EXIT.ok;
}
