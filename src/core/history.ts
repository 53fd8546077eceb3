import type { ProbedMember } from './model.js';
import { answers, isStarted } from './seats.js';

function stageOf(member: ProbedMember): 'unstarted' | 'learner' | 'voter' {
  if (!isStarted(member)) return 'unstarted';
  return member.learner ? 'learner' : 'voter';
}

/** Adds to a fresh probe what only earlier ones can tell: whether a member ever answered, and how long it has been so. */
export function withHistory(members: ProbedMember[], earlier: ProbedMember[], now: number): ProbedMember[] {
  return members.map((member) => {
    const before = earlier.find(({ id }) => id === member.id);
    const since = before?.contact === member.contact ? before.since : undefined;
    const joiningSince = before && stageOf(before) === stageOf(member) ? before.joiningSince : undefined;
    return {
      ...member,
      everReached: member.everReached || answers(member) || (before?.everReached ?? false),
      since: member.contact === 'full' ? undefined : (member.since ?? since ?? now),
      joiningSince: stageOf(member) === 'voter' ? undefined : (member.joiningSince ?? joiningSince ?? now),
    };
  });
}
