import { diagnoseMember, isRejoining, passesByItself } from '../diagnosis.js';
import { membersOn } from '../members.js';
import type { Member } from '../model.js';
import { majority } from '../quorum.js';
import type { Verdict } from '../verdict.js';
import { isStatefulSet, type View } from '../view.js';

/** Whether it will be a healthy voter if nobody does anything more. */
function willVote(view: View, member: Member): boolean {
  const diagnosis = diagnoseMember(view, member);
  const staysOn = isStatefulSet(view) || member.leaving === undefined || ['locked', 'drained'].includes(member.leaving);
  return staysOn && (diagnosis === undefined || passesByItself(diagnosis));
}

/** Whether the same request will pass once what is under way has ended. Nobody should be shown the override then. */
export function waitingWillDo({ code, view, target, members = [], operation }: Verdict): boolean {
  if (code === 'MemberRecovering') return true;
  if (!view || !target || operation === 'scale' || operation === 'delete-claim') return false;
  if (code !== 'QuorumAtRisk' && code !== 'OperationInProgress' && code !== 'LastMember') return false;
  const others = view.members.filter((member) => member !== target && !members.includes(member));
  const rejoining = isStatefulSet(view)
    ? view.hosts.filter((pod) => membersOn(view.members, pod).length === 0 && isRejoining(view, pod)).length
    : 0;
  const willBeHealthy = others.filter((member) => willVote(view, member)).length + rejoining;
  return willBeHealthy >= majority(view.members.length + rejoining);
}
