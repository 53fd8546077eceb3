import type { EtcdState, SectionName } from '../../core/trail/entry.js';
import { columns, count, escaped, plain } from '../../core/wording/text.js';
import type { Paint } from './printer.js';

export interface HistoryEntry {
  /** The last time, where it happened `count` times. */
  time: string;
  firstTime: string;
  count: number;
  node?: string;
  /** `NAMESPACE/NAME` of what was asked about, if that is not a Node. */
  object?: string;
  member?: string;
  /** As the API server authenticated them. Empty when the guard did not see the request. */
  user: string;
  /** The name that a removal's author gave, where that is not `user`. Nobody has checked it. */
  claimedUser?: string;
  operation: string;
  /** The webhook's decision, or a removal's phase. */
  decision: string;
  code: string;
  policy?: string;
  message: string;
  /** The reason of an override, a lock or a removal, as it was typed. */
  reason?: string;
  etcd?: EtcdState;
}

export interface History {
  cluster: { context: string; server: string };
  entries: HistoryEntry[];
  keptDays: number;
  /** The oldest entry that is no removal, and the oldest removal, about any Node. */
  eventsSince?: string;
  removalsSince?: string;
  /** What a full section has lost. After `until`, it is whole. */
  dropped: { section: SectionName; count: number; until: string }[];
  unknown: string[];
}

const toSeconds = (time: string): string => time.replace(/\.\d+/, '');

function describeUser({ user, claimedUser }: HistoryEntry): string {
  return user || (claimedUser === undefined ? '-' : `${claimedUser} (claimed)`);
}

function describeState(etcd: EtcdState | undefined): string {
  if (!etcd) return '-';
  return etcd.voters === undefined ? 'unread' : `${etcd.healthyVoters ?? 0}/${etcd.voters}`;
}

function describeEntry({ object, message, reason }: HistoryEntry): string {
  const about = object === undefined ? '' : `${object}: `;
  const hasReason = reason === undefined || [reason, JSON.stringify(reason)].some((text) => message.includes(text));
  return about + (hasReason ? message : `${message} Reason: ${reason}`);
}

function rowOf(entry: HistoryEntry): string[] {
  const { time, node = '-', operation, decision, code, etcd } = entry;
  const cells = [toSeconds(time), node, describeUser(entry), operation, decision, code, String(entry.count)];
  return [...cells, describeState(etcd), describeEntry(entry)].map(escaped);
}

function reachLines({ keptDays, eventsSince, removalsSince, dropped }: History): string[] {
  const [oldest] = [eventsSince, removalsSince].filter((time) => time !== undefined).sort();
  const since = oldest === undefined ? 'there is none yet' : `the oldest is from ${toSeconds(oldest)}`;
  const losses = dropped.map(
    ({ section, count: amount, until }) =>
      `Dropped for want of room: ${count(amount, 'request')} under "${section}", none later than ${toSeconds(until)}.`,
  );
  return [
    `How far back: entries are kept for ${keptDays} days; ${since}.`,
    ...(losses.length > 0 ? losses : ['Nothing was dropped for want of room.']),
  ];
}

export function historyLines(history: History, paint: Paint): string[] {
  const { cluster, entries, eventsSince, removalsSince } = history;
  const isEmpty = eventsSince === undefined && removalsSince === undefined;
  const [head = '', ...rows] = columns([
    ['TIME', 'NODE', 'USER', 'WHAT', 'RESULT', 'CODE', 'TIMES', 'HEALTHY', 'MESSAGE'],
    ...entries.map(rowOf),
  ]);
  return [
    plain(`Cluster: ${cluster.context} (${cluster.server})`),
    ...(rows.length > 0 ? [paint('bold', head), ...rows] : [isEmpty ? 'Nothing is recorded.' : 'No entry matches.']),
    '',
    ...reachLines(history),
  ];
}
