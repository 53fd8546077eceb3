import type { Seat } from './model.js';

/**
 * `stop`: the cluster survives if the target goes off this instant. `remove`: it survives an orderly removal while the
 * target still runs, which is the only way from two voters to one.
 */
export type Rule = 'stop' | 'remove';

export interface Sum {
  /** `quorum` stands in for either rule when the target contributes nothing. */
  rule: Rule | 'quorum';
  voters: number;
  healthy: number;
  /** The healthy voters that the rule counts. */
  others: number;
  needed: number;
  holds: boolean;
}

export function majority(voters: number): number {
  return Math.floor(voters / 2) + 1;
}

export function isHealthyVoter(seat: Seat): boolean {
  return !seat.learner && seat.health === 'healthy';
}

export function tally(seats: Seat[]): { voters: number; healthy: number; spare: number } {
  const voters = seats.filter((seat) => !seat.learner).length;
  const healthy = seats.filter(isHealthyVoter).length;
  return { voters, healthy, spare: Math.max(0, healthy - majority(voters)) };
}

export function isLeaving(seat: Seat): boolean {
  return seat.leaving !== undefined;
}

/** Of 3 voters either rule needs 2 others. Of 4, stopping needs 3 and removing 2. Of 5, both need 3. */
export function sumFor<S extends Seat>(
  rule: Rule,
  seats: S[],
  target: S,
  isOut: (seat: S) => boolean = isLeaving,
): Sum {
  const { voters, healthy } = tally(seats);
  // Reservations are ignored here, or a death during another removal would block its own repair.
  if (target.learner || target.health === 'silent') {
    return {
      rule: 'quorum',
      voters,
      healthy,
      others: healthy,
      needed: majority(voters),
      holds: healthy >= majority(voters),
    };
  }
  const others = seats.filter((seat) => isHealthyVoter(seat) && seat.id !== target.id && !isOut(seat)).length;
  const needed = majority(rule === 'stop' ? voters : voters - 1);
  return { rule, voters, healthy, others, needed, holds: others >= needed };
}

/** The cluster once the target, and every member that is already leaving, has been removed. */
export function tallyAfter(seats: Seat[], target: Seat): ReturnType<typeof tally> {
  return tally(seats.filter((seat) => seat.id !== target.id && !isLeaving(seat)));
}
