import { type Entry, REMOVAL, repeatKeyOf } from './entry.js';

export const KEPT_DAYS = 90;
export const KEPT_MS = KEPT_DAYS * 86_400_000;
/** Of a section's entries as JSON. They are stored compressed. */
export const SECTION_BYTES = 512 * 1024;
/** A refusal that comes again within this time is a retry. */
const RETRY_GAP_MS = 3_600_000;
/** What was admitted twice has happened twice, unless the two are this close. */
const ADMITTED_GAP_MS = 60_000;

/** What had to go for want of room. */
export interface Dropped {
  count: number;
  /** The time of the newest of them. After it, the section is whole. */
  until: number;
}

export interface Section {
  /** Oldest first. */
  entries: Entry[];
  dropped?: Dropped;
}

export function sumDropped(a: Dropped | undefined, b: Dropped | undefined): Dropped | undefined {
  return a && b ? { count: a.count + b.count, until: Math.max(a.until, b.until) } : (a ?? b);
}

/** The two as one entry, or undefined if they are too far apart. They have the same key. */
export function mergeRepeat(earlier: Entry, later: Entry): Entry | undefined {
  // Every replica reports a finished removal, and only the one that finished it knows the user and etcd's state.
  if (later.operation === REMOVAL) return earlier.etcd === undefined && later.etcd !== undefined ? later : earlier;
  const gap = Math.max(later.firstAt - earlier.at, earlier.firstAt - later.at);
  if (gap > (later.decision === 'allowed' ? ADMITTED_GAP_MS : RETRY_GAP_MS)) return undefined;
  const newest = later.at >= earlier.at ? later : earlier;
  return { ...newest, firstAt: Math.min(earlier.firstAt, later.firstAt), count: earlier.count + later.count };
}

/**
 * Only the webhook learns who creates an EtcdMemberRemoval, and only the leader how it ends. They may be different
 * replicas, and either may write first. Once both entries are here, the outcome takes the request's user and its place.
 */
function foldRequests(entries: Entry[]): Entry[] {
  const requests = new Map<string, Entry>();
  for (const entry of entries)
    if (entry.removal !== undefined && entry.operation !== REMOVAL && !requests.has(entry.removal))
      requests.set(entry.removal, entry);
  const folded = new Set<Entry>();
  const joined = entries.map((entry) => {
    const request = entry.operation === REMOVAL && entry.user === '' ? requests.get(entry.removal ?? '') : undefined;
    if (!request) return entry;
    folded.add(request);
    const { user, claimedUser, node = entry.node, object = entry.object, reason, etcd } = request;
    return { ...entry, user, claimedUser, node, object, reason, etcd: entry.etcd ?? etcd };
  });
  return joined.filter((entry) => !folded.has(entry));
}

export function addEntries(entries: readonly Entry[], added: readonly Entry[]): Entry[] {
  const all = [...entries];
  const latest = new Map(all.map((entry, index) => [repeatKeyOf(entry), index]));
  for (const entry of added) {
    const key = repeatKeyOf(entry);
    const index = latest.get(key) ?? -1;
    const earlier = all[index];
    const merged = earlier && mergeRepeat(earlier, entry);
    if (merged) all[index] = merged;
    else latest.set(key, all.push(entry) - 1);
  }
  return foldRequests(all.sort((a, b) => a.at - b.at));
}

const encoder = new TextEncoder();

/** Whoever has one ServiceAccount can often make more, so those of a namespace count as one user. */
function ownerOf({ user }: Entry): string {
  return /^system:serviceaccount:[^:]+/.exec(user)?.[0] ?? user;
}

interface Share {
  bytes: number;
  /** Newest first. */
  sized: { entry: Entry; bytes: number }[];
}

/**
 * Drops what is past its time, and then what does not fit. The user whose entries take the most room loses the oldest
 * of them, so that one busy controller pushes out only its own. A member's removal goes only when nothing else is left.
 */
export function trim({ entries, dropped }: Section, now: number): Section {
  const recent = entries.filter(({ at }) => now - at <= KEPT_MS);
  const byOwner = new Map<string, Share>();
  const removed: Share = { bytes: 0, sized: [] };
  let total = 0;
  for (const entry of recent.toReversed()) {
    const bytes = encoder.encode(JSON.stringify(entry)).length + 1;
    const owner = ownerOf(entry);
    const share = entry.decision === 'Succeeded' ? removed : (byOwner.get(owner) ?? { bytes: 0, sized: [] });
    if (share !== removed) byOwner.set(owner, share);
    share.sized.push({ entry, bytes });
    share.bytes += bytes;
    total += bytes;
  }
  const shares = [...byOwner.values()].reverse();
  const gone = new Set<Entry>();
  let lost = dropped && now - dropped.until <= KEPT_MS ? dropped : undefined;
  while (total > SECTION_BYTES) {
    const largest = shares.reduce((most, share) => (share.bytes > most.bytes ? share : most), shares[0] ?? removed);
    const share = largest.bytes > 0 ? largest : removed;
    const oldest = share.sized.pop();
    if (!oldest) break;
    share.bytes -= oldest.bytes;
    total -= oldest.bytes;
    gone.add(oldest.entry);
    lost = sumDropped(lost, { count: oldest.entry.count, until: oldest.entry.at });
  }
  return { entries: recent.filter((entry) => !gone.has(entry)), dropped: lost };
}
