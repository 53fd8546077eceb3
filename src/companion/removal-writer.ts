import { isRemoval } from '../core/claims/claim.js';
import type {
  Claim,
  LogPosition,
  RemovalList,
  RemovalRecord,
  RemovalStatus,
  RemovalClaim,
  SavedSnapshot,
} from '../core/model.js';
import type { QuorumStore, RemovalStore, StoredQuorum } from '../core/ports.js';
import { isRecordOf, type RemovalCall } from '../core/removal/records.js';
import type { Clock, Log } from '../core/runtime.js';
import { placeOf } from '../core/snapshots.js';

export interface RemovalWriterOptions {
  quorums: QuorumStore;
  removals: RemovalStore;
  clock: Clock;
  log: Log;
  /** A record has a new status. */
  onStatus(record: RemovalRecord, claim: RemovalClaim | undefined): void;
}

/** What was read. Each write is a compare-and-swap on it, and brings it up to date. */
export interface StoredState {
  /** This etcd's. */
  records: RemovalRecord[];
  removals: RemovalList;
  stored: StoredQuorum;
}

export function hasStatus({ status }: RemovalRecord, { phase, code, message }: RemovalStatus): boolean {
  return status.phase === phase && status.code === code && status.message === message;
}

function isSame(claim: RemovalClaim, other: Claim): other is RemovalClaim {
  return other.name === claim.name && other.intent === claim.intent;
}

/** The writes to records and claims, in the orders that survive a crash between them. False: someone else wrote first. */
export class RemovalWriter {
  constructor(private readonly options: RemovalWriterOptions) {}

  async report(
    state: StoredState,
    record: RemovalRecord,
    claim: RemovalClaim | undefined,
    status: RemovalStatus,
  ): Promise<boolean> {
    // From now on, deleting the record withdraws the removal.
    const isUnmarked = claim && !claim.recorded && claim.phase !== 'Removing' && claim.intent !== 'Requested';
    if (isUnmarked && !(await this.amend(state, claim, { recorded: true }))) return false;
    await this.setStatus(state, record, status);
    return true;
  }

  /** The EtcdQuorum keeps it too, for `maxSnapshotAge`, since a record may be deleted. */
  async recordSnapshot(state: StoredState, record: RemovalRecord, snapshot: SavedSnapshot): Promise<boolean> {
    const message = `The snapshot is ${placeOf(snapshot)}.`;
    return (
      (await this.options.quorums.write(state.stored, { savedSnapshot: snapshot })) !== undefined &&
      this.setStatus(state, record, { phase: 'Pending', code: 'SnapshotSaved', message, snapshot }, true)
    );
  }

  /** Both writes are compare-and-swaps, because a Lease does not fence: a cancellation elsewhere loses to one or wins both. */
  async commit(state: StoredState, { record, claim, target }: RemovalCall): Promise<boolean> {
    if (claim.phase === 'Removing') return true;
    const started = { phase: 'Removing', code: 'RemovalStarted', message: `Removing member ${target.id}.` } as const;
    return (await this.setStatus(state, record, started, true)) && this.amend(state, claim, { phase: 'Removing' });
  }

  /** A cancellation gives up the authority before it says so. A success says so first, so that it is never lost. */
  async end(
    state: StoredState,
    record: RemovalRecord,
    claim: RemovalClaim | undefined,
    status: RemovalStatus,
  ): Promise<void> {
    if (status.phase === 'Cancelled') {
      if (!claim || (await this.release(state.stored, claim))) await this.setStatus(state, record, status);
    } else if ((await this.setStatus(state, record, status)) && claim) await this.release(state.stored, claim);
  }

  /** False when the record is there but cannot be read, which is not the same as missing. */
  async withdraw({ stored, removals: listed }: StoredState, claim: RemovalClaim): Promise<boolean> {
    if (listed.invalid.some(({ name }) => name === claim.name)) return false;
    // The records were listed before the claims were read, so this one may have been made in between.
    if (!(await this.options.removals.list()).records.some((record) => isRecordOf(claim, record)))
      await this.release(stored, claim);
    return true;
  }

  /** Someone else's record has its name, so it takes another, and each removal stays its own. */
  rename(state: StoredState, claim: RemovalClaim): Promise<boolean> {
    return this.amend(state, claim, { name: `${claim.memberId}-${this.options.clock.now().toString(36)}` });
  }

  async mark(state: StoredState, record: RemovalRecord, position?: LogPosition): Promise<RemovalRecord | undefined> {
    const marked = await this.options.removals.mark(record, position);
    if (marked) state.records = state.records.map((other) => (other.name === record.name ? marked : other));
    return marked;
  }

  async release(stored: StoredQuorum, claim: RemovalClaim): Promise<boolean> {
    const { quorums, log } = this.options;
    const written = await quorums.write(stored, {
      claims: stored.claims.filter((other) => !isSame(claim, other)),
    });
    if (written)
      log.info(
        { code: 'ReservationReleased', quorum: stored.name, member: claim.memberId },
        `the reservation ${claim.name} has ended`,
      );
    return written !== undefined;
  }

  async setStatus(state: StoredState, record: RemovalRecord, status: RemovalStatus, always = false): Promise<boolean> {
    if (!always && hasStatus(record, status)) return true;
    // The time always moves on, so that the write always makes a new version.
    const updatedAt = Math.max(this.options.clock.now(), (record.status.updatedAt ?? 0) + 1);
    const updated = await this.options.removals.setStatus(record, {
      snapshot: record.status.snapshot,
      ...status,
      updatedAt,
    });
    if (!updated) return false;
    state.records = state.records.map((other) => (other.name === record.name ? updated : other));
    const claim = state.stored.claims.filter(isRemoval).find((each) => isRecordOf(each, updated));
    this.options.onStatus(updated, claim);
    return true;
  }

  private async amend(state: StoredState, claim: RemovalClaim, changes: Partial<RemovalClaim>): Promise<boolean> {
    const claims = state.stored.claims.map((other) => (isSame(claim, other) ? { ...other, ...changes } : other));
    const written = await this.options.quorums.write(state.stored, { claims });
    if (written) state.stored = written;
    return written !== undefined;
  }
}
