/** What to do about one member that is not healthy, by its diagnosis. */
import { urlFor } from '../addresses.js';
import { expiredCertificates } from '../certificates.js';
import { diagnoseMember, moveOf } from '../diagnosis.js';
import { isLock, isRemoval, isTurn } from '../claims/claim.js';
import { answers, isStarted } from '../health.js';
import { hostOf, isCordoned } from '../members.js';
import type { DiagnosisCode, Member } from '../model.js';
import { isPod } from '../nodes.js';
import { isScaledAway, podNameOf } from '../ordinals.js';
import { checkRule, countVoters, hasTurn, isHealthyVoter, majority } from '../quorum.js';
import { alarmsIn, isListCurrent, isStatefulSet, nodeNamed, type StatefulSetView, type View } from '../view.js';
import { accessSteps } from './access.js';
import { renewalSteps } from './certificates.js';
import { etcdctl, whereToRun } from './etcdctl.js';
import {
  deadNodeCommand,
  deleteMachineStep,
  labelOf,
  machineOwning,
  removeMemberCommand,
  uncordonStep,
  unlockStep,
} from './members.js';
import { rejoinSteps, scaleBackSteps } from './stateful-set.js';
import { sh, type Step, thenSteps } from './text.js';

/** A join that has not advanced for this long may have failed. */
const JOIN_MS = 5 * 60_000;

export function statusCommand({ quorum }: View): string {
  return sh`kubectl get etcdquorum ${quorum}`;
}

function describeCommand(view: View, member: Member): string {
  const host = hostOf(member);
  // kubectl does not work when the API server is down.
  if (view.hostsUnknown) return 'etcd-guard status';
  if (host?.kind === 'Node') return sh`kubectl describe node ${host.name}`;
  if (!isStatefulSet(view)) return statusCommand(view);
  const object = host ? sh`pod ${host.name}` : sh`statefulset ${view.name}`;
  return `kubectl describe ${object} ${sh`--namespace ${view.namespace}`}`;
}

export function logSteps(view: View, name: string, previous = false): Step[] {
  if (!isStatefulSet(view)) return [view.profile.logStep?.(name) ?? { text: `Read the log of etcd on ${name}` }];
  const container = view.set?.container === undefined ? '' : sh` --container ${view.set.container}`;
  const command = sh`kubectl logs ${name} --namespace ${view.namespace}` + container;
  return [{ text: `Read the log of ${name}`, command: `${command} --tail 100${previous ? ' --previous' : ''}` }];
}

/** A removal is offered only where it would pass, and is not under way already. */
export function isRemovable(view: View, member: Member): boolean {
  const isBeingRemoved = view.claims.some((claim) => isRemoval(claim) && claim.memberId === member.id);
  return isListCurrent(view) && checkRule('remove', view.members, member).holds && !isBeingRemoved;
}

/** A host that has a turn does not count, and so can stand in the way of this member's removal. */
export function endTurnSteps(view: View, member: Member): Step[] {
  return view.claims
    .filter((claim) => isTurn(claim) && claim.memberId !== member.id && claim.object.kind === 'Node')
    .filter((claim) => isLock(claim) || nodeNamed(view, claim.object.name)?.cordoned)
    .map((claim) => (isLock(claim) ? unlockStep : uncordonStep)(claim.object.name));
}

/** `condition` is how the first step begins. */
function replacePodSteps(view: StatefulSetView, member: Member, condition: string): Step[] {
  return [
    { text: `${condition}, remove its member`, command: removeMemberCommand(view, member) },
    ...thenSteps(rejoinSteps(view, podNameOf(member), true)),
  ];
}

function removalSteps(view: View, member: Member, condition = `If ${labelOf(member)} is gone for good`): Step[] {
  if (!isRemovable(view, member)) return isListCurrent(view) ? endTurnSteps(view, member) : [];
  if (isStatefulSet(view) && !isScaledAway(view, podNameOf(member))) return replacePodSteps(view, member, condition);
  const node = nodeNamed(view, hostOf(member)?.name);
  const machine = machineOwning(view, node);
  // A Node that has only its address may be an earlier machine's.
  if (machine && member.match.evidence !== 'peer-address')
    return [{ ...deleteMachineStep(machine), text: `${condition}, delete its Machine in the management cluster` }];
  // A Ready Node must be cordoned first, which the policy may refuse while another host is cordoned or has a turn.
  const mayCordon = !node?.ready || node.cordoned || !view.members.some((each) => isCordoned(each) || hasTurn(each));
  const goesWithNode = node && !machine && node.deletedAt === undefined && member.health === 'silent' && mayCordon;
  return [
    {
      text: `${condition}, remove it`,
      command: goesWithNode ? deadNodeCommand(node) : removeMemberCommand(view, member),
    },
  ];
}

export function waitStep(view: View, member: Member): Step {
  const name = labelOf(member);
  const command = describeCommand(view, member);
  return diagnoseMember(view, member) === 'Restarting'
    ? { text: `Wait for ${name}, which may be restarting. To see how it is doing`, command }
    : { text: `Bring ${name} back. To see how it is doing`, command };
}

function restartingSteps(view: View, member: Member): Step[] {
  const host = hostOf(member);
  if (!host || !isPod(host)) return [waitStep(view, member), ...(hasTurn(member) ? [] : removalSteps(view, member))];
  return host.running ? [waitStep(view, member)] : stoppedSteps(view, member);
}

function stoppedSteps(view: View, member: Member): Step[] {
  const name = labelOf(member);
  if (isStatefulSet(view))
    return [waitStep(view, member), ...removalSteps(view, member, `If the volume of ${name} is lost for good`)];
  return [
    ...logSteps(view, labelOf(member)),
    { text: `Bring etcd on ${name} back: its Node is Ready, so only etcd has stopped` },
    ...removalSteps(view, member, `If the data of ${name} is lost for good`),
  ];
}

function crashLoopSteps(view: View, member: Member): Step[] {
  const signs = 'its log then says "has already been bootstrapped" or "tocommit is out of range"';
  return [
    ...logSteps(view, labelOf(member), true),
    ...removalSteps(view, member, `If the data of ${labelOf(member)} is lost for good (${signs})`),
  ];
}

function lostDataSteps(view: View, member: Member): Step[] {
  const name = labelOf(member);
  const steps = removalSteps(view, member, `${name} has an empty volume, so it cannot start as its old self. First`);
  return isRemovable(view, member)
    ? steps
    : [...steps, { text: `Mend the other members first: ${name} can only join a working etcd` }];
}

/** A Machine's controller owns a member that runs. */
export function failedJoinStep(view: View, member: Member): Step {
  const machine = member.health === 'silent' ? undefined : machineOwning(view, hostOf(member));
  return machine
    ? { ...deleteMachineStep(machine), text: 'If its join has failed, delete its Machine in the management cluster' }
    : { text: 'If its join has failed, remove it', command: removeMemberCommand(view, member) };
}

function joinSteps(view: View, member: Member): Step[] {
  const name = labelOf(member);
  const isOverdue = view.now - (member.joiningSince ?? view.now) >= JOIN_MS;
  const what = isStarted(member) ? 'has been promoted to a voter' : 'has started';
  const wait = { text: `Wait until ${name}, which is joining, ${what}. To see`, command: statusCommand(view) };
  if (!isOverdue) return [wait];
  const look = hostOf(member)
    ? logSteps(view, name)
    : [{ text: `Start etcd at ${member.peerURLs.join(', ')}, with that peer URL` }];
  return isRemovable(view, member) ? [...look, failedJoinStep(view, member)] : look;
}

export function moveSteps(view: View, member: Member): Step[] {
  const move = moveOf(view, member);
  const name = labelOf(member);
  const back = { text: `Give ${name} its old address back${move ? `, ${move.from}` : ''}` };
  const voter = view.members.find(isHealthyVoter);
  if (!move || !voter || !isListCurrent(view)) return [back];
  const { protocol, port } = new URL(member.peerURLs.find((url) => url.includes(move.from)) ?? 'https://peer:2380');
  const update = sh`member update ${member.id} ${`--peer-urls=${urlFor(protocol.slice(0, -1), move.to, Number(port))}`}`;
  return [
    {
      text: `If ${name} is to stay at ${move.to}, give its member that peer URL, and make sure that its certificates have that address`,
      command: etcdctl(view, voter, update),
    },
    ...whereToRun(view, voter),
    { text: `If not, ${back.text.replace('Give', 'give')}` },
  ];
}

const BRING_OTHERS_BACK = { text: 'Bring the other members back first: they hold the sound copies of the data' };

/** With ID 0 in the alarm, nobody knows whose data differs. */
export function corruptionSteps(view: View, memberId: string): Step[] {
  const member = view.members.find(({ id }) => id === memberId);
  const other = view.members.find((each) => each !== member && !each.learner && answers(each));
  if (!other) return [BRING_OTHERS_BACK];
  const disarm = { text: 'Let etcd take writes again', command: etcdctl(view, other, 'alarm disarm') };
  if (memberId === '0') {
    const compare = 'Compare the members. Replace any whose hash differs, and only then disarm the alarm';
    return [{ text: compare, command: etcdctl(view, other, 'endpoint hashkv --cluster') }, ...whereToRun(view, other)];
  }
  if (!member) return [disarm, ...whereToRun(view, other)];
  // The API server cannot store a removal while the alarm is up, so this one is made with etcdctl.
  const remove = {
    text: `Keep the other members running, and remove ${labelOf(member)}, whose data differs from theirs`,
    command: etcdctl(view, other, `member remove ${member.id}`),
  };
  // Nothing can be stored under the alarm, so a member that is leaving stays, and counts.
  const { voters } = countVoters(view.members);
  const sound = view.members.filter((each) => each !== member && isHealthyVoter(each)).length;
  if (sound < majority(answers(member) ? voters - 1 : voters)) return [BRING_OTHERS_BACK];
  return [remove, ...thenSteps([disarm]), ...whereToRun(view, other)];
}

function unknownSteps(view: View, member: Member): Step[] {
  const seen = member.detail ?? 'no answer';
  const isOnlyDoubt = view.members.every((other) => other === member || other.health === 'healthy');
  return [
    {
      text: `Leave ${labelOf(member)} in place, as it may be running. The guard saw this: ${seen}. Look at its host`,
      command: describeCommand(view, member),
    },
    ...logSteps(view, labelOf(member)),
    // With no Node or Pod and no answer, nothing will ever tell the guard more. The operator may know.
    ...(isOnlyDoubt && member.contact === 'none' && member.match.kind === 'none'
      ? removalSteps(view, member, 'If you have made sure that its machine is gone for good')
      : []),
  ];
}

const STEPS: Record<DiagnosisCode, (view: View, member: Member) => Step[]> = {
  Restarting: restartingSteps,
  Joining: joinSteps,
  Rejoining: joinSteps,
  HostDown: (view, member) => [waitStep(view, member), ...removalSteps(view, member)],
  Stopped: stoppedSteps,
  CrashLooping: crashLoopSteps,
  DataLost: lostDataSteps,
  AddressChanged: moveSteps,
  CertificateExpired: (view) => renewalSteps(view, expiredCertificates(view.etcd, view.now)),
  CertificateWrong: (view, member) => accessSteps(view, 'CertificateWrong', member),
  NameNotResolving: (view, member) => accessSteps(view, 'NameNotResolving', member),
  LoginNeeded: (view, member) => accessSteps(view, 'LoginNeeded', member),
  NoCredentials: (view, member) => accessSteps(view, 'NoCredentials', member),
  Firewalled: (view, member) => [
    {
      text: `Leave ${labelOf(member)} in place: it is running. Look for a firewall on port 2379 between it and the guard, or for heavy load on its host`,
    },
  ],
  CutOff: (view, member) => [
    { text: `Let ${labelOf(member)} and the other members reach each other on the peer port, 2380` },
    ...logSteps(view, labelOf(member)),
  ],
  NoQuorum: (_, member) => [{ text: `Leave ${labelOf(member)} running: it serves again once etcd has quorum` }],
  Full: (view, member) => logSteps(view, labelOf(member)),
  Corrupt: (view, { id }) =>
    corruptionSteps(view, alarmsIn(view, 'CORRUPT').some(({ memberId }) => memberId === id) ? id : '0'),
  Unknown: unknownSteps,
};

/** How to deal with a member that is not a healthy voter, the least destructive step first. */
export function repairSteps(view: View, member: Member): Step[] {
  const diagnosis = diagnoseMember(view, member);
  if (diagnosis === undefined) return [];
  const isAway = isStatefulSet(view) && !hostOf(member) && isScaledAway(view, podNameOf(member));
  if (isAway && !isRemovable(view, member)) return scaleBackSteps(view);
  return STEPS[diagnosis](view, member);
}
