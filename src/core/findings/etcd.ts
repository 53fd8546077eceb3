import { expiredCertificates } from '../certificates.js';
import { isStarted } from '../health.js';
import type { Member } from '../model.js';
import { CREDENTIALS_ANNOTATION } from '../names.js';
import { countVoters, majority } from '../quorum.js';
import { isSplit, isStatefulSet, type View } from '../view.js';
import { alarmSteps, describeAlarm, describeSplit, recoverySteps, splitSteps } from '../wording/cluster.js';
import { grantSteps } from '../wording/credentials.js';
import { removeMemberCommand, repairSteps } from '../wording/members.js';
import { count, type Step } from '../wording/text.js';
import { type Finding, finding } from './finding.js';

function accessSteps(view: View): Step[] {
  if (!isStatefulSet(view))
    return [
      {
        text: 'Check the etcd endpoints, the CA and client files (--cacert, --cert, --key), and the firewall on port 2379',
      },
    ];
  if (view.missing)
    return [{ text: "Unless it is yet to come, drop its entry from statefulSets in the chart's values" }];
  if (view.set?.replicas === 0) return [{ text: 'It is scaled to zero. To start it, scale it back to its old size' }];
  const text = `Check its Secrets, and its entry under statefulSets or its annotation ${CREDENTIALS_ANNOTATION}`;
  return [{ text }, ...(view.isListed ? [] : grantSteps(view))];
}

/** The state of etcd as a whole. */
export function clusterFindings(view: View): Finding[] {
  const { etcd, quorum } = view;
  if (!etcd.reachable) {
    const firewall = { text: 'If a majority is running after all, look for a firewall on port 2379' };
    const usual = etcd.noAnswer ? [...recoverySteps(view), firewall] : accessSteps(view);
    const steps = expiredCertificates(etcd, view.now).length > 0 ? recoverySteps(view) : usual;
    return [finding('EtcdUnreachable', quorum, `etcd cannot be read: ${etcd.cause}.`, steps)];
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
  const text =
    healthy < voters
      ? 'Stop nothing until the members that are not healthy are back, or replaced'
      : 'Add members until there are three voters';
  const message = `${healthy} of ${count(voters, 'voter')} healthy: the next failure ends quorum.`;
  return [...alarms, finding('NoFaultTolerance', quorum, message, [{ text }])];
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
  const remove = (text: string): Finding['fix'] => {
    if (!quorate) return [{ text: 'Restore quorum first' }];
    return member.leaving === 'reserved'
      ? [{ text: 'Wait for its removal, which is under way' }]
      : [{ text, command: removeMemberCommand(view, member) }];
  };
  const label = `${member.id} (${isStarted(member) ? member.name : member.peerURLs.join(', ')})`;
  if (member.learner || !isStarted(member)) {
    if (member.joiningSince === undefined || view.now - member.joiningSince < stuckAfterMs) return undefined;
    const state = isStarted(member) ? 'is still a learner' : 'was added and has never started';
    const message = `Member ${label} ${state}, and holds up the next join.`;
    return finding('StuckLearner', member.id, message, remove('If its join has failed, remove it'));
  }
  if (member.health === 'healthy' || (member.health === 'unknown' && !quorate && member.contact === 'partial'))
    return undefined;
  if (member.health === 'silent' && member.match.kind === 'none' && !hostMayReturn) {
    const message = `Voter ${label} is unreachable and has no ${view.hostKind}. It counts against quorum and blocks a replacement from joining.`;
    return finding('StaleMember', member.id, message, remove('If its machine is gone for good, remove it'));
  }
  const state = member.health === 'silent' ? 'is unreachable' : `is of unknown health: ${member.detail ?? 'no answer'}`;
  return finding('MemberUnhealthy', member.id, `Voter ${label} ${state}.`, repairSteps(view, member));
}
