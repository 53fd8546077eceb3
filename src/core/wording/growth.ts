import { isRejoining } from '../diagnosis.js';
import { hostOf, membersOn } from '../members.js';
import type { Member } from '../model.js';
import { isStarted } from '../health.js';
import { isWanted } from '../ordinals.js';
import { isLeavingForGood } from '../quorum.js';
import { isStatefulSet, type StatefulSetView, type View } from '../view.js';
import { labelOf } from './members.js';
import { repairSteps, statusCommand } from './repair.js';
import { sh, type Step } from './text.js';

/** A restore can bring back a Node that once asked to leave. The distribution removes it as soon as etcd can spare it. */
function withdrawalSteps({ profile }: View, member: Member): Step[] {
  const annotation = profile.distribution?.removeAnnotation;
  const node = hostOf(member);
  if (member.leaving !== 'asked to leave' || annotation === undefined || !node) return [];
  return [
    {
      text: `First take the remove annotation off ${node.name}, or ${profile.title} removes its member as soon as another has joined`,
      command: sh`kubectl annotate node ${node.name} ${`${annotation}-`}`,
    },
  ];
}

/** A Pod that has lost its member is the missing voter, so that is what to mend. */
export function podRecoverySteps(view: StatefulSetView): Step[] {
  return view.hosts
    .filter((pod) => isWanted(view, pod.name) && membersOn(view.members, pod).length === 0)
    .map((pod) =>
      isRejoining(view, pod)
        ? { text: `Wait for Pod ${pod.name}, which is joining again by itself. To see`, command: statusCommand(view) }
        : {
            text: `Recover Pod ${pod.name}, which has no member; for the steps`,
            command: sh`etcd-guard status --quorum ${view.quorum}`,
          },
    );
}

/** How to get one more voter, going by what is under way: etcd takes one join at a time, and none beside a dead voter. */
export function growthSteps(view: View): Step[] {
  const { members, profile } = view;
  const withdrawals = members.flatMap((member) => withdrawalSteps(view, member));
  const joiner = members.find((member) => (member.learner || !isStarted(member)) && !isLeavingForGood(member));
  if (joiner) return [...withdrawals, ...repairSteps(view, joiner)];
  const down = members.filter(({ health }) => health !== 'healthy').map(labelOf);
  if (down.length > 0)
    return [
      ...withdrawals,
      { text: `Stop nothing until ${down.join(' and ')} ${down.length === 1 ? 'is' : 'are'} healthy, or replaced` },
    ];
  const [recovery] = isStatefulSet(view) ? podRecoverySteps(view) : [];
  return [...withdrawals, recovery ?? profile.joinStep ?? { text: 'Add a member' }];
}
