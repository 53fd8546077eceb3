import type { Alarm, RemovalRecord, Seat, View } from '../model.js';
import { isFinished } from '../removal-step.js';
import { isStarted } from '../seats.js';
import { majority, tally } from '../sums.js';
import { labelOf, removeMemberCommand, repairStep } from '../wording/members.js';
import { count, sh } from '../wording/text.js';
import { type Finding, finding } from './finding.js';

const ALARM_FIXES: Record<string, string> = {
  NOSPACE: 'Compact and defragment every member, or raise --quota-backend-bytes, then disarm the alarm with etcdctl',
  CORRUPT: 'Replace that member, then disarm the alarm with etcdctl',
};

function alarmFinding(view: View, { memberId, type }: Alarm): Finding {
  const seats: Seat[] = view.seats;
  const seat = seats.find(({ id }) => id === memberId);
  const where = seat ? `member ${memberId} (${labelOf(seat)})` : `former member ${memberId}`;
  return finding('EtcdAlarm', `${memberId}/${type}`, `etcd refuses writes: ${where} raised the alarm ${type}.`, [
    { text: ALARM_FIXES[type] ?? "Read that member's log, then disarm the alarm with etcdctl" },
  ]);
}

/** The state of etcd as a whole. */
export function clusterFindings(view: View): Finding[] {
  const { etcd, quorum } = view;
  if (!etcd.reachable) {
    const text =
      view.kind === 'StatefulSet'
        ? 'Check its entry under statefulSets'
        : 'Check the etcd endpoints, the CA and client files (--cacert, --cert, --key), and the firewall on port 2379';
    return [finding('EtcdUnreachable', quorum, `etcd cannot be read: ${etcd.cause}.`, [{ text }])];
  }
  const { voters, healthy, spare } = tally(view.seats);
  const alarms = etcd.alarms.map((alarm) => alarmFinding(view, alarm));
  if (!etcd.quorate) {
    const recovery = view.kind === 'ControlPlane' ? view.profile.recovery : 'restore the StatefulSet from a snapshot';
    const lost = finding(
      'QuorumLost',
      quorum,
      `No etcd member serves reads; ${majority(voters)} of ${voters} voters must be up and in touch.`,
      [
        { text: 'Bring the silent members back with their data; that loses nothing' },
        { text: `If they are gone for good, ${recovery}` },
      ],
    );
    return [lost, ...alarms];
  }
  if (spare > 0) return alarms;
  const text =
    healthy < voters
      ? 'Bring back or replace the members that are not healthy'
      : 'Add members until there are three voters';
  return [
    ...alarms,
    finding(
      'NoFaultTolerance',
      quorum,
      `${healthy} of ${count(voters, 'voter')} healthy: the next failure ends quorum.`,
      [{ text }],
    ),
  ];
}

export function isStuckJoining(seat: Seat, now: number, afterMs: number): boolean {
  return seat.joiningSince !== undefined && now - seat.joiningSince >= afterMs;
}

/** The state of one member. `hostMayReturn`: having no host is normal for it, as for a Pod that is being recreated. */
export function memberFinding(
  view: View,
  seat: Seat,
  stuckAfterMs: number,
  hostMayReturn: boolean,
): Finding | undefined {
  // No membership change can commit without quorum, so offering one would mislead.
  const quorate = view.etcd.reachable && view.etcd.quorate;
  const remove = (text: string): Finding['fix'] =>
    quorate ? [{ text, command: removeMemberCommand(view, seat) }] : [{ text: 'Restore quorum first' }];
  const member = `${seat.id} (${isStarted(seat) ? seat.name : seat.peerURLs.join(', ')})`;
  if (seat.learner || !isStarted(seat)) {
    if (!isStuckJoining(seat, view.now, stuckAfterMs)) return undefined;
    const state = isStarted(seat) ? 'is still a learner' : 'was added and has never started';
    return finding(
      'StuckLearner',
      seat.id,
      `Member ${member} ${state}, and holds up the next join.`,
      remove('If its join has failed, remove it'),
    );
  }
  if (seat.health === 'healthy' || (seat.health === 'unknown' && !quorate && seat.contact === 'partial'))
    return undefined;
  if (seat.health === 'silent' && seat.match.kind === 'none' && !hostMayReturn) {
    const host = view.kind === 'ControlPlane' ? 'Node' : 'Pod';
    return finding(
      'StaleMember',
      seat.id,
      `Voter ${member} is silent and has no ${host}. It counts against quorum and blocks a replacement from joining.`,
      remove('If its machine is gone for good, remove it'),
    );
  }
  const state = seat.health === 'silent' ? 'is silent' : `is of unknown health: ${seat.detail ?? 'no answer'}`;
  return finding('MemberUnhealthy', seat.id, `Voter ${member} ${state}.`, [
    quorate ? repairStep(view, seat) : { text: `Bring ${labelOf(seat)} back` },
  ]);
}

export function removalFindings(records: RemovalRecord[]): Finding[] {
  return records
    .filter(
      (record) => !isFinished(record) && record.status.phase !== 'Pending' && record.status.code !== 'RemovalStarted',
    )
    .map(({ name, spec, status }) =>
      finding(
        'RemovalBlocked',
        spec.memberId,
        `The removal of member ${spec.memberId} (${spec.memberName}) is waiting. ${status.code ?? ''}: ${status.message ?? ''}`,
        [
          {
            text: 'It goes on by itself once the other findings are fixed; to follow it',
            command: sh`kubectl get etcdmemberremoval ${name}`,
          },
        ],
      ),
    );
}
