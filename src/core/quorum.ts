import type { Member, Rule } from './model.js';

export interface QuorumCheck {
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

export function isHealthyVoter(member: Member): boolean {
  return !member.learner && member.health === 'healthy';
}

export function countVoters(members: Member[]): { voters: number; healthy: number; spare: number } {
  const voters = members.filter((member) => !member.learner).length;
  const healthy = members.filter(isHealthyVoter).length;
  return { voters, healthy, spare: Math.max(0, healthy - majority(voters)) };
}

export function isLeaving(member: Member): boolean {
  return member.leaving !== undefined;
}

/** Its host is locked or drained. It may go off at any moment, and then comes back. */
export function hasTurn({ leaving }: Member): boolean {
  return leaving === 'locked' || leaving === 'drained';
}

export function isLeavingForGood(member: Member): boolean {
  return isLeaving(member) && !hasTurn(member);
}

/** How many more voters can fail, once those that have been given away have stopped. */
export function failuresToSpare(members: Member[]): number {
  const staying = members.filter((member) => isHealthyVoter(member) && !isLeaving(member));
  return Math.max(0, staying.length - majority(countVoters(members).voters));
}

export function countedVoters<S extends Member>(members: S[], target: S, isOut: (member: S) => boolean): S[] {
  return members.filter((member) => isHealthyVoter(member) && member.id !== target.id && !isOut(member));
}

function checkWithout<S extends Member>(
  rule: Rule,
  members: S[],
  target: S,
  isOut: (member: S) => boolean,
): QuorumCheck {
  const { voters, healthy } = countVoters(members);
  const others = countedVoters(members, target, isOut).length;
  const needed = majority(rule === 'stop' ? voters : voters - 1);
  return { rule, voters, healthy, others, needed, holds: others >= needed };
}

/** Of 3 voters either rule needs 2 others. Of 4, stopping needs 3 and removing 2. Of 5, both need 3. */
export function checkRule<S extends Member>(
  rule: Rule,
  members: S[],
  target: S,
  isOut: (member: S) => boolean = isLeaving,
): QuorumCheck {
  const { voters, healthy } = countVoters(members);
  // Claims are ignored here, or a death during another removal would block its own repair.
  if (target.learner || target.health === 'silent') {
    const needed = majority(voters);
    return { rule: 'quorum', voters, healthy, others: healthy, needed, holds: healthy >= needed };
  }
  return checkWithout(rule, members, target, isOut);
}

/** The stop rule for a voter, as if it were running. */
export function checkStop<S extends Member>(members: S[], target: S, isOut: (member: S) => boolean): QuorumCheck {
  return checkWithout('stop', members, target, isOut);
}

/** The cluster once the target, and every member that is already leaving, has been removed. */
export function countVotersAfter(members: Member[], target: Member): ReturnType<typeof countVoters> {
  return countVoters(members.filter((member) => member.id !== target.id && !isLeavingForGood(member)));
}
