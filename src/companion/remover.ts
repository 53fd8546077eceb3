import type { Mode, RemovalRecord, RemovalStatus, Reservation, Seat, View } from '../core/model.js';
import type { Membership, QuorumStore, RemovalStore, StoredQuorum } from '../core/ports.js';
import { isFinished, nextRemovalStep, type RemovalJob, type RemovalTiming } from '../core/removal-step.js';
import { hasEvictionEnded } from '../core/reservations.js';
import { type Clock, describeError, type Log } from '../core/runtime.js';
import type { Observer } from '../guard/observer.js';

export interface RemoverOptions<V extends View> {
  observer: Observer<V>;
  quorums: QuorumStore;
  removals: RemovalStore;
  membership: Membership;
  timing: RemovalTiming;
  mode: Mode;
  clock: Clock;
  log: Log;
  /** Leaves every other member's removal alone, for a caller who was asked about one. */
  onlyMember?: string;
  /** A record has a new status. */
  onStatus(record: RemovalRecord): void;
}

/** One consistent look: the records, then the EtcdQuorum, then the Nodes and etcd. */
export interface Situation<V extends View> {
  records: RemovalRecord[];
  stored: StoredQuorum;
  view: V;
  beganAt: number;
  seenAt: number;
}

/** A look is acted on only this soon after it ended. Later, the process may have been paused in between. */
const FRESH_MS = 2000;
/** The pause may also fall inside the look, after its probe. A retry makes no compare-and-swap that would notice. */
const LONGEST_LOOK_MS = 20_000;
/** Removing a leader stalls writes for a second or two, but is safe. So a transfer that keeps failing is given up. */
const MOST_LEADER_MOVES = 3;
const MOST_LOOKS = 20;

/** What has been tried in this run, by removal name. */
interface Attempts {
  leaderMoves: Map<string, number>;
  /** The call was sent. The value is etcd's error, if there was one. */
  sent: Map<string, string | undefined>;
}

function jobsIn({ records, stored }: Pick<Situation<View>, 'records' | 'stored'>): RemovalJob[] {
  const held = stored.reservations.filter(({ intent }) => intent !== 'Evicted');
  const open = records.filter((record) => !isFinished(record) && !held.some(({ name }) => name === record.name));
  return [
    ...held.map((reservation) => ({ reservation, record: records.find(({ name }) => name === reservation.name) })),
    ...open.map((record) => ({ record })),
  ];
}

/** Carries out the steps that the core decides. It keeps nothing between runs, so a crash at any point loses nothing. */
export class Remover<V extends View> {
  constructor(private readonly options: RemoverOptions<V>) {}

  async look(): Promise<Situation<V>> {
    const { observer, quorums, removals, clock } = this.options;
    const beganAt = clock.now();
    const records = (await removals.list()).filter(({ spec }) => spec.quorum === observer.quorum);
    const stored = await quorums.ensure(observer.quorum);
    const view = await observer.observe({ stored, live: jobsIn({ records, stored }).length > 0 });
    return { records, stored, view, beganAt, seenAt: clock.now() };
  }

  /** Advances every removal as far as it can go now, one at a time, and returns the last look. */
  async run(): Promise<Situation<V>> {
    const attempts: Attempts = { leaderMoves: new Map(), sent: new Map() };
    for (let looks = 1; ; looks += 1) {
      const situation = await this.look();
      if (looks === MOST_LOOKS || !(await this.advanceAny(situation, attempts))) return situation;
    }
  }

  /** True when something changed that calls for a new look. */
  private async advanceAny(situation: Situation<V>, attempts: Attempts): Promise<boolean> {
    const { view, stored } = situation;
    const ended = stored.reservations.find(
      (reservation) =>
        reservation.intent === 'Evicted' &&
        view.kind === 'StatefulSet' &&
        hasEvictionEnded(view, reservation, this.options.timing.reservationLapse),
    );
    if (ended) {
      await this.release(stored, ended);
      return true;
    }
    const { onlyMember } = this.options;
    const jobs = jobsIn(situation).filter(
      ({ record, reservation }) => onlyMember === undefined || (reservation ?? record?.spec)?.memberId === onlyMember,
    );
    for (const job of jobs) if (await this.advance(situation, job, attempts)) return true;
    return false;
  }

  private async advance(situation: Situation<V>, job: RemovalJob, attempts: Attempts): Promise<boolean> {
    const { quorums, removals, timing, mode } = this.options;
    const { record, reservation } = job;
    const { stored, view } = situation;
    const step = nextRemovalStep(view, job, timing, mode);
    if (step.do === 'wait') return false;
    if (step.do === 'record') {
      const created = await removals.create(step.name, step.spec);
      if (!created) return false;
      situation.records.push(created);
      return this.advance(situation, { reservation, record: created }, attempts);
    }
    if (step.do === 'report' && record) await this.setStatus(situation, record, step.status);
    if (step.do === 'report') return false;
    if (step.do === 'release' && reservation) await this.release(stored, reservation);
    if (step.do === 'reserve')
      await quorums.write(stored, { reservations: [...stored.reservations, step.reservation] });
    if (step.do === 'end' && record) await this.end(situation, record, reservation, step.status);
    if (!record || !reservation || (step.do !== 'move-leader' && step.do !== 'remove')) return true;
    if (step.do === 'move-leader' && (await this.moveLeader(record, step.from, step.to, attempts))) return true;
    const [target, via] = step.do === 'remove' ? [step.target, step.via] : [step.from, step.to];
    return this.remove(situation, { record, reservation }, target, via, attempts);
  }

  /** A cancellation gives up the authority before it says so. A success says so first, so that it is never lost. */
  private async end(
    situation: Situation<V>,
    record: RemovalRecord,
    reservation: Reservation | undefined,
    status: RemovalStatus,
  ): Promise<void> {
    if (status.phase === 'Cancelled') {
      if (!reservation || (await this.release(situation.stored, reservation)))
        await this.setStatus(situation, record, status);
    } else if ((await this.setStatus(situation, record, status)) && reservation)
      await this.release(situation.stored, reservation);
  }

  /** False when the transfer has been given up. */
  private async moveLeader(record: RemovalRecord, from: Seat, to: Seat, { leaderMoves }: Attempts): Promise<boolean> {
    const { membership, log } = this.options;
    const moves = leaderMoves.get(record.name) ?? 0;
    if (moves >= MOST_LEADER_MOVES) return false;
    leaderMoves.set(record.name, moves + 1);
    const fields = { member: from.id, to: to.id };
    await membership.moveLeader(from.id, to.id).then(
      () => log.info({ code: 'LeaderMoved', ...fields }, `etcd's leadership moved from ${from.id} to ${to.id}`),
      (error: unknown) =>
        log.warn({ code: 'LeaderNotMoved', ...fields }, `etcd's leadership did not move: ${describeError(error)}`),
    );
    return true;
  }

  private async remove(
    situation: Situation<V>,
    { record, reservation }: Required<RemovalJob>,
    target: Seat,
    via: Seat,
    { sent }: Attempts,
  ): Promise<boolean> {
    const { quorums, membership, clock } = this.options;
    if (sent.has(record.name)) {
      // The list decides, never the error. The member is still in it, so the next run tries again.
      const error = sent.get(record.name);
      if (error !== undefined)
        await this.setStatus(situation, record, {
          phase: 'Removing',
          code: 'EtcdRefused',
          message: `etcd has not removed the member yet: ${error}.`,
        });
      return false;
    }
    if (reservation.phase !== 'Removing') {
      // Both writes are compare-and-swaps, because a Lease does not fence: a cancellation elsewhere loses to one or wins both.
      const started = { phase: 'Removing', code: 'RemovalStarted', message: `Removing member ${target.id}.` } as const;
      if (!(await this.setStatus(situation, record, started, true))) return true;
      const reservations = situation.stored.reservations.map((other) =>
        other === reservation ? { ...other, phase: 'Removing' as const } : other,
      );
      if (!(await quorums.write(situation.stored, { reservations }))) return true;
    }
    if (clock.now() - situation.seenAt > FRESH_MS || clock.now() - situation.beganAt > LONGEST_LOOK_MS) return true;
    sent.set(record.name, await membership.remove(target.id, via.id).then(() => undefined, describeError));
    return true;
  }

  private async release(stored: StoredQuorum, reservation: Reservation): Promise<boolean> {
    const { quorums, log } = this.options;
    const written = await quorums.write(stored, {
      reservations: stored.reservations.filter((other) => other !== reservation),
    });
    if (written)
      log.info(
        { code: 'ReservationReleased', quorum: stored.name, member: reservation.memberId },
        `the reservation ${reservation.name} has ended`,
      );
    return written !== undefined;
  }

  private async setStatus(
    situation: Situation<V>,
    record: RemovalRecord,
    status: RemovalStatus,
    always = false,
  ): Promise<boolean> {
    const { phase, code, message } = record.status;
    if (!always && phase === status.phase && code === status.code && message === status.message) return true;
    // The time always moves on, so that the write always makes a new version.
    const updatedAt = Math.max(this.options.clock.now(), (record.status.updatedAt ?? 0) + 1);
    const updated = await this.options.removals.setStatus(record, { ...status, updatedAt });
    if (!updated) return false;
    situation.records = situation.records.map((other) => (other.name === record.name ? updated : other));
    this.options.onStatus(updated);
    return true;
  }
}
