import { diagnoseMember } from '../diagnosis.js';
import { formatDuration } from '../duration.js';
import { isStarted } from '../health.js';
import { maintenanceOf } from '../maintenance.js';
import { nameEvidence } from '../matching.js';
import { hostOf, isCordoned, isInUnreadyPod, isOverridden } from '../members.js';
import type { DiagnosisCode, Health, Host, Member, NodeFacts } from '../model.js';
import { CONTROL_PLANE_QUORUM, MEMBER_ID_ANNOTATION, OVERRIDE_ANNOTATION } from '../names.js';
import { hasRoleLabel } from '../nodes.js';
import { controlPlaneMachineOf, type Machine, MACHINES } from '../profiles/machines.js';
import { isLeavingForGood } from '../quorum.js';
import { type ControlPlaneView, nodeNamed, type View } from '../view.js';
import { describeMaintenance } from './maintenance.js';
import { columns, sh, type Step } from './text.js';

/** What an operator knows the member as. */
export function labelOf(member: Member): string {
  return hostOf(member)?.name ?? member.pod ?? (isStarted(member) ? member.name : member.id);
}

/** `silent` is the public value. People say unreachable. */
export function describeHealth(health: Health): string {
  return health === 'silent' ? 'unreachable' : health;
}

export function describeLeaving(leaving: string | undefined): string | undefined {
  if (leaving === 'reserved') return 'about to stop or leave';
  return leaving === undefined || leaving === 'locked' || leaving === 'drained' ? leaving : `leaving (${leaving})`;
}

function describeAbsence(view: View, member: Member): string | undefined {
  const stop = view.claims.find(({ intent, memberId }) => intent === 'Evicted' && memberId === member.id);
  if (stop && member.leaving === 'reserved')
    return `restarting (stopped by ${stop.user} ${formatDuration(Math.max(0, view.now - stop.reservedAt))} ago)`;
  if (isLeavingForGood(member)) return describeLeaving(member.leaving);
  const [first] = maintenanceOf(view, member);
  if (first && first.state !== 'cordoned') return describeMaintenance(first, view.now);
  if (member.health === 'healthy' && isInUnreadyPod(member)) return 'Pod not Ready';
  return isCordoned(member) ? 'cordoned' : undefined;
}

/** The causes that a member's health does not already say. */
const DIAGNOSIS_WORDS: Partial<Record<DiagnosisCode, string>> = {
  CrashLooping: 'crash-looping',
  DataLost: 'its data is lost',
  AddressChanged: 'its address has changed',
  CertificateExpired: 'its certificate has expired',
};

export function describeDiagnosis(diagnosis: DiagnosisCode | undefined): string | undefined {
  return diagnosis && DIAGNOSIS_WORDS[diagnosis];
}

export function stateOf(view: View, member: Member): string {
  const { now } = view;
  const age =
    member.since !== undefined && now - member.since >= 1000 ? ` for ${formatDuration(now - member.since)}` : '';
  return [
    isStarted(member) ? describeHealth(member.health) + age : 'unstarted',
    member.leader && 'leader',
    member.learner && 'learner',
    describeDiagnosis(diagnoseMember(view, member)),
    describeAbsence(view, member),
    isOverridden(member) && 'overridden',
    { one: false, none: 'unmatched', ambiguous: 'ambiguous' }[member.match.kind],
    member.health === 'unknown' && member.detail,
  ]
    .filter((part) => typeof part === 'string')
    .join(', ');
}

export function memberRows(view: View): string[] {
  const { members } = view;
  return columns(
    members.map((member) => [isStarted(member) ? labelOf(member) : '-', member.id, stateOf(view, member)]),
  );
}

export function overrideCommand(host: Host): string {
  const object = host.kind === 'Pod' ? sh`pod ${host.name} --namespace ${host.namespace ?? ''}` : sh`node ${host.name}`;
  return `kubectl annotate ${object} ${OVERRIDE_ANNOTATION}="<why>"`;
}

export function removeMemberCommand(view: View, member: Member, healthy = member.health !== 'silent'): string {
  const quorum = view.quorum === CONTROL_PLANE_QUORUM ? '' : sh` --quorum ${view.quorum}`;
  return `etcd-guard remove-member ${member.id}${quorum}${healthy ? ' --healthy' : ''}`;
}

function pinCommand(nodeName: string, value: string): string {
  return sh`kubectl annotate node ${nodeName} --overwrite ${`${MEMBER_ID_ANNOTATION}=${value}`}`;
}

/** A pin counts only on a Node that has a role or the member's name, so any other gets its role with it. */
export function pinStep({ profile }: ControlPlaneView, member: Member, node: NodeFacts): Step {
  const role = `${profile.memberRoleLabels[0]}=${profile.roleLabelValue}`;
  const counts = hasRoleLabel(node) || nameEvidence(member.name, node.name) !== undefined;
  return {
    text: `If ${node.name} hosts member ${member.id}, say so`,
    command: (counts ? '' : sh`kubectl label node ${node.name} ${role} && `) + pinCommand(node.name, member.id),
  };
}

export function unpinStep(node: NodeFacts): Step {
  return { text: `If ${node.name} hosts no member, say so`, command: pinCommand(node.name, 'none') };
}

/** The Machine whose controller owns the member on this host. */
export function machineOwning(view: View | undefined, host: Host | undefined): Machine | undefined {
  const node = nodeNamed(view, host?.name);
  return node && (view?.profile.controllingMachine?.(node) ?? controlPlaneMachineOf(node));
}

export function deleteMachineStep(machine: Machine): Step {
  return {
    text: 'Delete its Machine, in the management cluster',
    command: sh`kubectl delete ${`${MACHINES.resource}/${machine.name}`} ${`--namespace=${machine.namespace}`}`,
  };
}

export function uncordonStep(name: string): Step {
  return { text: `If the work on ${name} is over, put it back in service`, command: sh`kubectl uncordon ${name}` };
}

export function unlockStep(name: string): Step {
  return { text: `If the work on ${name} is over, give its lock back`, command: sh`etcd-guard unlock ${name}` };
}

export function deadNodeCommand(node: NodeFacts): string {
  const remove = sh`kubectl delete node ${node.name}`;
  return node.ready && !node.cordoned ? `${sh`kubectl cordon ${node.name}`} && ${remove}` : remove;
}
