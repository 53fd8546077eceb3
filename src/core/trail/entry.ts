/** etcd as the guard had last seen it. */
export interface EtcdState {
  quorum: string;
  /** Absent when it could not be read. */
  voters?: number;
  healthyVoters?: number;
  /** The members that were not healthy. */
  unhealthy?: string[];
}

/** One thing in the audit trail. Entries are stored, so fields are only ever added. Times are milliseconds since the epoch. */
export interface Entry {
  firstAt: number;
  /** The last time, where it happened `count` times. The message and etcd's state are of that time. */
  at: number;
  count: number;
  /** As the API server authenticated them. Empty when the guard did not see the request. */
  user: string;
  /** What a removal's `spec.requestedBy` says, where that is not `user`. Its author can put anything there. */
  claimedUser?: string;
  operation: string;
  /** The webhook's decision, or a removal's phase. */
  decision: string;
  code: string;
  node?: string;
  /** `NAMESPACE/NAME` of what was asked about, if that is not a Node. */
  object?: string;
  member?: string;
  policy?: string;
  message: string;
  /** The words of a person: the reason of an override, a lock or a removal. */
  reason?: string;
  etcd?: EtcdState;
  /** `UID/MEMBER` of an EtcdMemberRemoval. It ties the request, which has the user, to the outcome. */
  removal?: string;
}

/** Each has a size of its own, so that nothing in one can push anything out of another. */
export const SECTIONS = ['removals', 'overrides', 'admitted', 'refusals'] as const;
export type SectionName = (typeof SECTIONS)[number];

/** The operation of a removal's own entry, whose decision is its phase. */
export const REMOVAL = 'removal';

export function sectionOf({ operation, decision, code }: Entry): SectionName {
  if (decision === 'denied' || decision === 'would-deny') return 'refusals';
  if (operation === 'override' || code === 'Overridden') return 'overrides';
  return operation === REMOVAL || operation === 'remove-member' || code === 'MemberWillBeRemoved'
    ? 'removals'
    : 'admitted';
}

/** Entries with the same key are repeats of each other. Refusals are that even if their messages differ. */
export function repeatKeyOf(entry: Entry): string {
  const { user, operation, decision, code, node, object, member, policy, removal, etcd } = entry;
  // A removal ends once, whatever is done to its spec afterwards.
  if (operation === REMOVAL) return removal?.split('/')[0] ?? '';
  const words = decision === 'allowed' ? [entry.message, entry.reason, removal] : [];
  return [user, operation, decision, code, node, object, member, policy, etcd?.quorum, ...words].join('\n');
}

/** Longer than the `--reason` that a command takes. */
export const MAX_TEXT_LENGTH = 2048;

/** Text is kept as it was typed, up to a length. A cut is marked. */
export function bounded(text: string): string {
  if (text.length <= MAX_TEXT_LENGTH) return text;
  return `${text.slice(0, MAX_TEXT_LENGTH).replace(/\p{Surrogate}$/u, '')}…`;
}

export interface TrailSink {
  /** It never throws, and the caller does not wait. */
  record(entry: Entry): void;
}
