import { answers, majorityAnswers } from '../health.js';
import type { LogPosition, ProbedMember, Vitals } from '../model.js';

/**
 * Telling a restored or rebuilt etcd from the one that a request was made for.
 *
 * With the same names and URLs, a restore keeps the cluster ID, the member IDs and the revision, but the raft index
 * starts again. So a request remembers the index, and a lower one later means a restore. A small cluster may soon pass
 * that index again, so the request remembers the revision too. Every revision takes at least one raft entry, so the
 * index never falls behind in the race between the two, except at a restore: from index 254 at revision 200 to index 8
 * at revision 200, it has lost 246, and ordinary writes win none of that back.
 */

type Reading = Pick<ProbedMember, 'learner' | 'contact' | 'vitals'>;

/** A member reads its revision and its index one after the other, and a few writes can fall in between. */
const READING_ERROR = 20;

const leadOf = ({ raftIndex, revision }: LogPosition): number => raftIndex - revision;

function vitalsOf(members: Reading[]): Vitals[] {
  return members.flatMap(({ learner, vitals }) => (vitals && !learner ? [vitals] : []));
}

/** A position that etcd has certainly reached. Undefined when no voter has answered. */
export function positionOf(members: Reading[]): LogPosition | undefined {
  const all = vitalsOf(members);
  const committed = Math.max(...all.map(({ raftIndex }) => raftIndex));
  const current = vitalsOf(members.filter(({ contact }) => contact === 'full'));
  const readings = current.length > 0 ? current : all.filter(({ raftIndex }) => raftIndex === committed);
  return readings
    .map(({ raftLag, revision }) => ({ raftIndex: committed - raftLag, revision }))
    .sort((a, b) => leadOf(a) - leadOf(b))[0];
}

/** Whether every member that answered is short of where etcd once stood. */
export function isBehind(members: Reading[], then: LogPosition | undefined): boolean {
  const now = vitalsOf(members);
  if (!then || now.length === 0) return false;
  return now.every((each) => each.raftIndex < then.raftIndex || leadOf(each) + READING_ERROR < leadOf(then));
}

/** A few followers may merely lag. The leader, or one of a majority, has every entry. */
export function canTellRestore(members: ProbedMember[]): boolean {
  return majorityAnswers(members) || members.some((member) => member.leader && answers(member));
}
