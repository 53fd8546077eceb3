import { diagnoseEtcd, diagnoseMember } from '../diagnosis.js';
import { isStarted } from '../health.js';
import type { Member } from '../model.js';
import { countVoters, majority } from '../quorum.js';
import { isSplit, type View } from '../view.js';
import { alarmSteps, describeAlarm, describeSplit, etcdSteps, recoverySteps, splitSteps } from '../wording/cluster.js';
import { growthSteps } from '../wording/growth.js';
import { describeDiagnosis, removeMemberCommand } from '../wording/members.js';
import { endTurnSteps, failedJoinStep, isRemovable, repairSteps } from '../wording/repair.js';
import { count, type Step } from '../wording/text.js';
import { type Finding, finding } from './finding.js';

/** The state of etcd as a whole. */
export function clusterFindings(view: View): Finding[] {
  const { etcd, quorum } = view;
  if (!etcd.reachable) {
    const doubt =
      diagnoseEtcd(view) === 'NoQuorum' ? ' Quorum may be lost: a member that restarts without it answers nobody.' : '';
    return [finding('EtcdUnreachable', quorum, `etcd cannot be read: ${etcd.cause}.${doubt}`, etcdSteps(view))];
  }
  const { voters, healthy, spare } = countVoters(view.members);
  const alarms = etcd.alarms.map((alarm) =>
    finding('EtcdAlarm', `${alarm.memberId}/${alarm.type}`, `${describeAlarm(view, alarm)}.`, alarmSteps(view, alarm)),
  );
  if (isSplit(view))
    return [finding('EtcdClusterSplit', quorum, `${describeSplit(view)}.`, splitSteps(view)), ...alarms];
  if (!etcd.quorate) {
    const message = `No etcd member serves reads; ${majority(voters)} of ${voters} voters must be up and in touch.`;
    return [finding('QuorumLost', quorum, message, recoverySteps(view)), ...alarms];
  }
  if (spare > 0) return alarms;
  const message = `${healthy} of ${count(voters, 'voter')} healthy: the next failure ends quorum.`;
  return [...alarms, finding('NoFaultTolerance', quorum, message, growthSteps(view))];
}

/** The state of one member. `hostMayReturn`: having no host is normal for it, as for a Pod that is being recreated. */
export function memberFinding(
  view: View,
  member: Member,
  stuckAfterMs: number,
  hostMayReturn: boolean,
): Finding | undefined {
  // No membership change can commit without quorum, so offering one would mislead.
  const quorate = view.etcd.reachable && view.etcd.quorate;
  const remove = (step: Step): Finding['fix'] => {
    if (!quorate) return [{ text: 'Restore quorum first' }];
    if (member.leaving === 'reserved') return [{ text: 'Wait for its removal, which is under way' }];
    return isRemovable(view, member)
      ? [step]
      : [{ text: 'Mend the other members first: too few are in service for a removal' }, ...endTurnSteps(view, member)];
  };
  const label = `${member.id} (${isStarted(member) ? member.name : member.peerURLs.join(', ')})`;
  if (member.learner || !isStarted(member)) {
    if (member.joiningSince === undefined || view.now - member.joiningSince < stuckAfterMs) return undefined;
    const state = isStarted(member) ? 'is still a learner' : 'was added and has never started';
    const message = `Member ${label} ${state}, and holds up the next join.`;
    return finding('StuckLearner', member.id, message, remove(failedJoinStep(view, member)));
  }
  if (member.health === 'healthy' || (member.health === 'unknown' && !quorate && member.contact === 'partial'))
    return undefined;
  if (member.health === 'silent' && member.match.kind === 'none' && !hostMayReturn) {
    const message = `Voter ${label} is unreachable and has no ${view.hostKind}. It counts against quorum and blocks a replacement from joining.`;
    const back =
      quorate && member.leaving !== 'reserved' ? [{ text: 'If its machine can be repaired, bring it back' }] : [];
    return finding('StaleMember', member.id, message, [
      ...remove({ text: 'If its machine is gone for good, remove it', command: removeMemberCommand(view, member) }),
      ...back,
    ]);
  }
  const state = member.health === 'silent' ? 'is unreachable' : `is of unknown health: ${member.detail ?? 'no answer'}`;
  const why = describeDiagnosis(diagnoseMember(view, member));
  return finding(
    'MemberUnhealthy',
    member.id,
    `Voter ${label} ${state}${why === undefined ? '' : `; ${why}`}.`,
    repairSteps(view, member),
  );
}
