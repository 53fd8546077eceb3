/**
 * - `voter`: it is a voter in etcd's list.
 * - `down`: it really takes no part in raft. Nothing else is a ground for calling a member dead.
 * - `overridden`: its Node exists and has the override annotation.
 * - `returned`: its Node was deleted, and has registered again.
 */
export type Flag = 'voter' | 'down' | 'overridden' | 'returned';

/** An operation that the guard let through, and that then took effect. The guard looked between `since` and `at`. */
export interface Admitted {
  type: 'admitted';
  /** `annotate` asks k3s or RKE2 to remove the member. */
  operation: 'delete' | 'evict' | 'annotate';
  host: string;
  /** The members that are really on that host. */
  members: string[];
  /** Members of that machine for which this Node does not clearly stand. They may be removed, and need not be. */
  optional?: string[];
  /** Other members whose name or address the Node has. Its delete says that their machine is dead, and no more. */
  presumed?: string[];
  /** The member runs until it has been removed. */
  orderly?: boolean;
  since: number;
  effectAt: number;
  /** A person drained it first, so the request may cost a running member. */
  deliberate: boolean;
  /** A controller tidied away the Node of a machine that seemed gone. It means nothing about one that is rebooting. */
  automated?: boolean;
  user?: string;
}

/** A lock, a drain, or a cordon where unsafe ones are refused, has taken effect. The guard looked after `since`. */
export interface Granted {
  type: 'granted';
  operation: 'lock' | 'drain' | 'cordon';
  host: string;
  members: string[];
  since: number;
  /** When it lapses at the earliest. */
  until?: number;
  user?: string;
}

/** A MemberRemove call left the guard. The look that led to it began at `since`. */
export interface Sent {
  type: 'sent';
  member: string;
  since: number;
}

/**
 * An assurance that the guard gave, on a look between `since` and `at`.
 * - `safe`: the host is safe to stop.
 * - `healthy`: the host's members are healthy; with no host, the whole etcd is.
 * - `no-member`: the host has no member.
 */
export interface Said {
  type: 'said';
  claim: 'safe' | 'healthy' | 'no-member';
  host?: string;
  /** The members that are really on that host. */
  members: string[];
  since: number;
}

export type Happening =
  | Admitted
  | Granted
  /** The host is unlocked or uncordoned, or its Node has gone. */
  | { type: 'released'; operation: Granted['operation']; host: string }
  /** The policy from now on. Its rule refuses all that the user `banned` asks. */
  | { type: 'policy'; minVoters: number; banned?: string }
  | Sent
  | Said
  | { type: 'flag'; flag: Flag; member: string; on: boolean }
  | { type: 'requested'; member: string; allowHealthy: boolean }
  /** A reservation was marked `Removing`. */
  | { type: 'committed'; member: string; removal: string; since: number }
  /** `intent` is the record's: what asked for the removal. */
  | { type: 'cancelled'; member: string; removal: string; code: string; intent?: string }
  /** It is no longer on its way out: its reservation has ended, or its new Pod may start. */
  | { type: 'kept'; member: string }
  /** It has left etcd's list, by the guard's call unless `by` names another, who acted for the Node `host`. */
  | { type: 'removed'; member: string; by?: 'distribution' | 'machine controller' | 'operator'; host?: string }
  /** An operator took a printed step, and tried again what they wanted: to remove the members in `meant`, if any. */
  | { type: 'followed'; step: string; meant: string[]; since: number }
  /** An operator followed `status` to the end. `left` is what it still said then, and `refused` the commands that failed. */
  | { type: 'mended'; steps: number; left?: string; refused: string[] }
  /** The delete of its volume claim was admitted. */
  | { type: 'lost data'; member: string; since: number }
  | { type: 'began'; system: string }
  /** Its terminating Node has gone, with the override on it. */
  | { type: 'vanished'; member: string }
  /** etcd was restored or rebuilt. Nobody means any more what they asked for before. */
  | { type: 'restored' }
  /** `clockSpread` is the most by which any two clocks differ. */
  | { type: 'configured'; intentLifetime: number; clockSpread?: number }
  | { type: 'bystander'; what: string; passed: boolean }
  | { type: 'looked'; what: string; changes: string[] }
  /** The faults are over and the guard has had its time. `blocked` are members whose record says what holds them. */
  | { type: 'settled'; quorate: boolean; blocked: string[]; leftovers: string[] }
  | { type: 'fault'; kind: string; detail?: string };

export type Entry = Happening & { at: number };
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>;

/** What happened to one etcd, as the harness knows it, and the calls that the guard made. */
export class History {
  readonly entries: Entry[] = [];

  constructor(private readonly now: () => number) {}

  add(happening: Happening, at = this.now()): void {
    const index = this.entries.findLastIndex((entry) => entry.at <= at) + 1;
    this.entries.splice(index, 0, Object.assign({}, happening, { at }));
  }

  flag(flag: Flag, member: string, on: boolean): void {
    this.add({ type: 'flag', flag, member, on });
  }

  all<Type extends Entry['type']>(type: Type): EntryOf<Type>[] {
    return this.entries.filter((entry): entry is EntryOf<Type> => entry.type === type);
  }

  between<Type extends Entry['type']>(type: Type, from: number, to: number): EntryOf<Type>[] {
    return this.all(type).filter(({ at }) => from <= at && at <= to);
  }

  sometime(flag: Flag, member: string, from: number, to: number): boolean {
    return this.valuesOf(flag, member, from, to).includes(true);
  }

  throughout(flag: Flag, member: string, from: number, to: number): boolean {
    return !this.valuesOf(flag, member, from, to).includes(false);
  }

  /** It really was down at some moment of this time. That it gave the guard no answer does not count. */
  mayBeDead(member: string, from: number, to: number): boolean {
    return this.sometime('down', member, from, to);
  }

  members(): string[] {
    return [...new Set(this.all('flag').map(({ member }) => member))];
  }

  /** One line for each entry, with times in seconds from the first. */
  describe(): string {
    const start = this.entries[0]?.at ?? 0;
    const relative = (key: string, value: unknown): unknown =>
      ['at', 'since', 'effectAt'].includes(key) ? Math.round((value as number) - start) / 1000 : value;
    return this.entries.map(({ at, ...rest }) => JSON.stringify({ at, ...rest }, relative)).join('\n');
  }

  private valuesOf(flag: Flag, member: string, from: number, to: number): boolean[] {
    const values = [false];
    for (const entry of this.entries) {
      if (entry.type !== 'flag' || entry.flag !== flag || entry.member !== member || entry.at > to) continue;
      if (entry.at < from) values[0] = entry.on;
      else values.push(entry.on);
    }
    return values;
  }
}
