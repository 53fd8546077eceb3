import { OVERRIDE_ANNOTATION } from '../names.js';
import { podNameOf } from '../ordinals.js';
import { checkRule } from '../quorum.js';
import type { ReasonCode, Verdict } from '../verdict.js';
import { isListCurrent, isStatefulSet } from '../view.js';
import { removeMemberCommand } from './members.js';
import { repairSteps } from './repair.js';
import { scaleBackSteps, scaleDownSteps, stopRestoringSteps } from './stateful-set.js';
import { count, sh, type Step } from './text.js';

/** The codes whose usual words are about one member's going. */
const OWN_CODES: ReasonCode[] = ['QuorumAtRisk', 'OperationInProgress', 'MemberRemains', 'MemberIsLive'];

/** The reason of an answer about a StatefulSet's size or claim, where the code's usual words would not fit. */
export function changeHeadline(verdict: Verdict): string | undefined {
  const { operation, code, view, check, target, members = [], particulars } = verdict;
  const { replicas = 0, volumeClaim = '' } = particulars ?? {};
  if (!isStatefulSet(view) || !target || !OWN_CODES.includes(code)) return undefined;
  if (operation === 'scale' && code === 'MemberIsLive')
    return `scaling ${view.namespace}/${view.name} to ${count(replicas, 'replica')} deletes the volume claim of ${podNameOf(target)}, whose member is running, because its retention policy is whenScaled: Delete`;
  if (operation === 'scale' && check) {
    const names = members.map(podNameOf);
    const left = `${check.others} of ${check.voters} etcd voters would be healthy; ${check.needed} ${check.needed === 1 ? 'is' : 'are'} needed`;
    return `scaling ${view.namespace}/${view.name} to ${count(replicas, 'replica')} stops ${new Intl.ListFormat('en-GB').format(names)}, and etcd would go on counting ${names.length === 1 ? 'it' : 'them'}: ${left}`;
  }
  if (operation !== 'delete-claim') return undefined;
  const holds = `the claim ${volumeClaim} holds the data of etcd member ${target.id} (${target.name})`;
  if (code === 'MemberIsLive') return `${holds}, which is running; the data goes when its Pod next stops`;
  return code !== 'MemberRemains'
    ? `${holds}, which etcd needs to get its quorum back`
    : `${holds}, which is still listed, so an empty Pod cannot join in its place`;
}

/** Where there is no Pod to put the override on. */
export function overrideOfSet({ operation, view, particulars }: Verdict): Step[] {
  if (!isStatefulSet(view) || (operation !== 'scale' && operation !== 'delete-claim')) return [];
  const claim = particulars?.volumeClaim;
  const object = claim === undefined ? sh`statefulset ${view.name}` : sh`pvc ${claim}`;
  const command = `kubectl annotate ${object} ${sh`--namespace ${view.namespace}`} ${OVERRIDE_ANNOTATION}="<why>"`;
  return [{ text: claim === undefined ? 'To scale it anyway' : 'To delete the claim anyway', command }];
}

/** Undefined where the code's usual steps apply. */
export function changeSteps({ operation, code, view, target, members: stopping = [] }: Verdict): Step[] | undefined {
  if (!isStatefulSet(view) || (operation !== 'scale' && operation !== 'delete-claim')) return undefined;
  if (!OWN_CODES.includes(code) && code !== 'EtcdUnreachable') return undefined;
  const uninstall = { text: 'If all of this etcd is to go, delete its StatefulSet first' };
  if (!isListCurrent(view) || !target) {
    const status = { text: 'Get its quorum back first', command: `etcd-guard status --quorum ${view.quorum}` };
    return [...scaleBackSteps(view), status, uninstall];
  }
  if (operation === 'delete-claim')
    return [
      ...(checkRule('remove', view.members, target).holds
        ? [{ text: 'If its data is to go, remove the member first', command: removeMemberCommand(view, target) }]
        : view.members.flatMap((member) => (member === target ? [] : repairSteps(view, member)))),
      uninstall,
    ];
  if (stopping.length === view.members.length)
    return [
      ...stopRestoringSteps(view),
      {
        text: view.set?.scalingDeletesClaims
          ? 'If it is only to pause, first set persistentVolumeClaimRetentionPolicy.whenScaled to Retain, or its data is deleted'
          : 'If it is only to pause, first turn off the preStop hook, which would remove each member',
      },
      uninstall,
    ];
  // They are removed from the highest down. One that is down and waits its turn would leave no quorum for those before it.
  const firstHealthy = stopping.findIndex(({ health }) => health !== 'silent');
  const goFirst = firstHealthy < 0 ? stopping : stopping.slice(0, firstHealthy);
  const unhealthy = view.members.filter((member) => member.health !== 'healthy' && !goFirst.includes(member));
  if (unhealthy.length > 0) return unhealthy.flatMap((member) => repairSteps(view, member));
  return scaleDownSteps(view, stopping, (member) => removeMemberCommand(view, member));
}
