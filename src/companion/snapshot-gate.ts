import type { RemovalRecord, RemovalStatus, SavedSnapshot } from '../core/model.js';
import { isFinished, type RemovalCall } from '../core/removal/records.js';
import { type Clock, describeError, type Log } from '../core/runtime.js';
import { ageOf, TAKING_SNAPSHOT } from '../core/snapshots.js';
import type { View } from '../core/view.js';
import type { RemovalWriter, StoredState } from './removal-writer.js';

export interface SnapshotTaker {
  take(view: View, call: RemovalCall, records: RemovalRecord[]): Promise<SavedSnapshot>;
}

interface Attempt {
  done: Promise<void>;
  /** On the monotonic clock. */
  endedAt?: number;
  snapshot?: SavedSnapshot;
  /** Of the last failure, also while the next try runs. */
  cause?: string;
  recorded?: boolean;
}

/** A removal that was blocked for longer than this after its snapshot gets a new one. */
const MAX_AGE_MS = 10 * 60_000;
const RETRY_MS = 10_000;

/** Holds a removal until its snapshot is on disk. The snapshot runs beside the reconciles, so that they stay short. */
export class SnapshotGate {
  /** By the record's UID. */
  private readonly attempts = new Map<string, Attempt>();

  /** `waitMs` is how long one reconcile waits for a snapshot. */
  constructor(
    private readonly taker: SnapshotTaker,
    private readonly clock: Clock,
    private readonly log: Log,
    private readonly waitMs = 1000,
  ) {}

  /** `observe`: the last probe must come after the snapshot. A dead member goes without one if it fails. */
  async check(
    state: StoredState & { view: View; beganAt: number },
    call: RemovalCall,
    writer: RemovalWriter,
  ): Promise<'pass' | 'wait' | 'observe'> {
    const { record, claim, target } = call;
    const earlier = record.status.snapshot;
    const isCovered = earlier && Math.abs(ageOf(earlier, state.view.now)) < MAX_AGE_MS;
    if (claim.phase === 'Removing' || (isCovered && !this.attempts.has(record.uid))) return 'pass';
    const attempt = this.attemptFor(state, call);
    const report = async (status: RemovalStatus): Promise<'wait' | 'observe'> =>
      (await writer.report(state, record, claim, status)) ? 'wait' : 'observe';
    const { snapshot, cause, endedAt } = attempt;
    if (snapshot && !attempt.recorded) {
      attempt.recorded = await writer.recordSnapshot(state, record, snapshot);
      return 'observe';
    }
    if (snapshot ?? (cause !== undefined && target.health === 'silent'))
      return (endedAt ?? 0) > state.beganAt ? 'observe' : 'pass';
    const status: RemovalStatus =
      cause === undefined
        ? { phase: 'Pending', code: TAKING_SNAPSHOT, message: 'Taking a snapshot first.' }
        : {
            phase: 'Blocked',
            code: 'SnapshotFailed',
            message: `The member stays until a snapshot is saved: ${cause}.`,
          };
    if ((await report(status)) === 'observe') return 'observe';
    return endedAt === undefined && (await this.ends(attempt)) ? 'observe' : 'wait';
  }

  private async ends(attempt: Attempt): Promise<boolean> {
    const waited = new AbortController();
    await Promise.race([attempt.done, this.clock.sleep(this.waitMs, waited.signal)]);
    waited.abort();
    return attempt.endedAt !== undefined;
  }

  private attemptFor({ view, records }: StoredState & { view: View }, call: RemovalCall): Attempt {
    const { clock, log, attempts } = this;
    const { uid, name } = call.record;
    for (const key of attempts.keys())
      if (!records.some((record) => record.uid === key && !isFinished(record))) attempts.delete(key);
    const last = attempts.get(uid);
    const lifetime = last?.snapshot ? MAX_AGE_MS : RETRY_MS;
    if (last && clock.monotonic() - (last.endedAt ?? Infinity) < lifetime) return last;
    const attempt: Attempt = {
      cause: last?.cause,
      done: this.taker.take(view, call, records).then(
        (snapshot) => void Object.assign(attempt, { snapshot, cause: undefined, endedAt: clock.monotonic() }),
        (error: unknown) => {
          Object.assign(attempt, { cause: describeError(error), endedAt: clock.monotonic() });
          if (attempt.cause !== last?.cause) log.warn({ code: 'SnapshotFailed', removal: name }, describeError(error));
        },
      ),
    };
    attempts.set(uid, attempt);
    return attempt;
  }
}
