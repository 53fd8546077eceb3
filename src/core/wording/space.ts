import { answers } from '../health.js';
import type { Member } from '../model.js';
import { countVoters } from '../quorum.js';
import { isControlPlane, type View } from '../view.js';
import { etcdctl, whereToRun } from './etcdctl.js';
import { labelOf } from './members.js';
import type { Step } from './text.js';

/** A member serves nothing while it is defragmented. The leader is last, as its pause may cost an election. */
function defragmentSteps(view: View, members: Member[]): Step[] {
  return members
    .toSorted((a, b) => Number(a.leader) - Number(b.leader))
    .map((member, index) => ({
      text: `${index === 0 ? 'Defragment' : 'Once that has finished, defragment'} ${labelOf(member)}`,
      command: etcdctl(view, member, 'defrag'),
    }));
}

const STILL_FULL: Step = { text: 'If the database stays large, delete what you can, or raise --quota-backend-bytes' };

/** The way out of NOSPACE. */
export function reclaimSteps(view: View): Step[] {
  const members = view.members.filter(answers);
  const voter = members.find(({ learner, leader }) => leader && !learner) ?? members.find(({ learner }) => !learner);
  if (!voter?.vitals) return [{ text: 'Compact, defragment each member in turn, then disarm the alarm with etcdctl' }];
  const absent = view.members.filter((member) => !answers(member)).map(labelOf);
  const voters = members.filter(({ learner }) => !learner);
  return [
    ...whereToRun(view, voter),
    {
      text: 'Drop the history before the current revision',
      command: etcdctl(view, voter, `compact --physical ${voter.vitals.revision}`),
    },
    ...defragmentSteps(view, voters),
    { text: 'Let etcd take writes again', command: etcdctl(view, voter, 'alarm disarm') },
    ...(absent.length > 0 ? [{ text: `Defragment ${absent.join(' and ')} too, once it can be reached` }] : []),
    STILL_FULL,
  ];
}

/** While etcd still takes writes, a member is paused only if the others keep quorum. */
export function shrinkDatabaseSteps(view: View, members: Member[]): Step[] {
  const { voters, healthy, spare } = countVoters(view.members);
  const [first, ...rest] = members.filter(({ learner }) => !learner);
  if (!first) return [STILL_FULL];
  if (spare === 0 && healthy < voters) return [{ text: 'Bring the other members back first' }, STILL_FULL];
  return [
    ...(spare === 0 ? [{ text: 'Choose a quiet time: etcd serves nothing while a member is defragmented' }] : []),
    ...(isControlPlane(view) ? [] : [{ text: 'Check that it compacts by itself, with --auto-compaction-retention' }]),
    ...whereToRun(view, first),
    ...defragmentSteps(view, [first, ...rest]),
    STILL_FULL,
  ];
}
