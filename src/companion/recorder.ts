import type { RemovalClaim, RemovalRecord } from '../core/model.js';
import type { EventSink, GuardEvent } from '../core/ports.js';
import { isFinished } from '../core/removal/records.js';
import type { Clock } from '../core/runtime.js';
import type { TrailSink } from '../core/trail/entry.js';
import { entryOfEvent, entryOfRemoval } from '../core/trail/sources.js';
import type { Observer } from '../observe/observer.js';

/** Puts what the companion does to one etcd in the audit trail: how removals end, and its Events that belong there. */
export class Recorder implements EventSink {
  /** The UIDs of the finished removals that the trail has been given. */
  private recorded = new Set<string>();

  constructor(
    private readonly observer: Observer,
    private readonly parts: { events: EventSink; trail: TrailSink; clock: Clock },
  ) {}

  emit(event: GuardEvent): void {
    const { events, trail, clock } = this.parts;
    events.emit(event);
    const entry = entryOfEvent(event, clock.now(), this.observer.last);
    if (entry) trail.record(entry);
  }

  statusChanged(record: RemovalRecord, claim: RemovalClaim | undefined): void {
    if (!isFinished(record)) return;
    this.recorded.add(record.uid);
    this.parts.trail.record(entryOfRemoval(record, claim, this.observer.last));
  }

  /** A removal may have been finished by a command while the guard was down, or by a replica that was killed just after. */
  catchUp(records: RemovalRecord[]): void {
    const finished = records.filter((record) => record.spec.quorum === this.observer.quorum && isFinished(record));
    for (const record of finished) if (!this.recorded.has(record.uid)) this.parts.trail.record(entryOfRemoval(record));
    this.recorded = new Set(finished.map(({ uid }) => uid));
  }
}
