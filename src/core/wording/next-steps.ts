import { isLock } from '../claims/claim.js';
import { mendsWithTime } from '../decide/drain.js';
import { diagnoseEtcd } from '../diagnosis.js';
import { APPLY_CRDS, QUORUM_CRD } from '../findings/crds.js';
import { hostlessVoters, isCordoned, isInUnreadyPod, membersOn, suspectedOn } from '../members.js';
import type { Member } from '../model.js';
import { PRESTOP_FIX } from '../profiles/stateful-set.js';
import { checkRule } from '../quorum.js';
import type { Operation, ReasonCode, Verdict } from '../verdict.js';
import { alarmsIn, isControlPlane, isStatefulSet, nodeNamed, type View, wronglyAnnounced } from '../view.js';
import { alarmSteps, etcdSteps, splitSteps } from './cluster.js';
import { growthSteps, podRecoverySteps } from './growth.js';
import {
  deadNodeCommand,
  deleteMachineStep,
  labelOf,
  machineOwning,
  overrideCommand,
  pinStep,
  removeMemberCommand,
  uncordonStep,
  unlockStep,
  unpinStep,
} from './members.js';
import { repairSteps, waitStep } from './repair.js';
import { changeSteps, overrideOfSet } from './stateful-set-change.js';
import { stopRestoringSteps } from './stateful-set.js';
import { sh, type Step } from './text.js';
import { waitingWillDo } from './waiting.js';

const DOCTOR: Step = { text: 'Check the guard', command: 'etcd-guard doctor' };

/** The operations that the override lets through, as verbs. */
const OVERRIDABLE: Partial<Record<Operation, string>> = {
  'delete-node': 'delete',
  'update-node': 'change',
  cordon: 'cordon',
  drain: 'drain',
  'remove-annotation': 'remove',
  'evict-pod': 'evict',
  'delete-pod': 'delete',
  scale: 'scale away',
  'delete-claim': 'delete the claim of',
};

function drainStep(nodeName: string, text: string): Step {
  return { text, command: sh`kubectl drain ${nodeName} --ignore-daemonsets --delete-emptydir-data` };
}

function automatedDeleteSteps(verdict: Verdict): Step[] {
  const { view, target, host, particulars } = verdict;
  const name = host?.name ?? '';
  const account: Step = particulars?.automation?.mayDrainFirst
    ? drainStep(name, 'If the pipeline means to remove the member, have it drain the Node before the delete')
    : { text: 'This account is taken for a controller that tidies up Nodes. Use your own, or etcd-guard retire' };
  if (!view || !target || target.health === 'healthy') return [account];
  const byHand: Step = {
    text: "If the machine is gone for good, delete its Node with a person's credentials",
    command: sh`kubectl cordon ${name} && kubectl delete node ${name}`,
  };
  return [waitStep(view, target), byHand, account];
}

function unlockSteps({ claims }: View, member: Member): Step[] {
  return claims
    .filter((claim) => isLock(claim) && claim.memberId === member.id)
    .slice(-1)
    .flatMap(({ object: node, user }) => [
      { text: `Wait for ${node.name}, which ${user} has locked` },
      unlockStep(node.name),
    ]);
}

function drainedSteps(view: View, member: Member): Step[] {
  const name = labelOf(member);
  const wait = { text: `Wait until ${name} is uncordoned and healthy` };
  if (member.health !== 'healthy') return [wait, ...repairSteps(view, member).slice(1)];
  return isCordoned(member) ? [wait, uncordonStep(name)] : [wait];
}

/** What would make one other voter count again. */
function stepsFor(member: Member, { view, operation }: Verdict): Step[] {
  const name = labelOf(member);
  if (!view) return [];
  if (member.leaving === 'locked') return unlockSteps(view, member);
  if (member.leaving === 'drained') return drainedSteps(view, member);
  if (member.leaving && isStatefulSet(view))
    return [{ text: `Wait until ${name} is healthy again; a drain or a rollout tries again by itself` }];
  if (member.leaving) return [{ text: `Wait until ${name} has left`, command: 'kubectl get etcdmemberremovals' }];
  if (member.health !== 'healthy') return repairSteps(view, member);
  if (isInUnreadyPod(member)) return [{ text: `Wait until Pod ${name} is Ready` }];
  if (!isCordoned(member) || (operation !== 'cordon' && operation !== 'stop')) return [];
  return [{ text: `Wait for ${name}, which is cordoned and may go off at any moment` }, uncordonStep(name)];
}

/** Every member's mildest step comes before any member's harsher one. */
function otherVoterSteps(verdict: Verdict): Step[] {
  const each = (verdict.view?.members ?? [])
    .filter((member) => !member.learner && member.id !== verdict.target?.id)
    .map((member) => stepsFor(member, verdict));
  const all = [...each.flatMap((own) => own.slice(0, 1)), ...each.flatMap((own) => own.slice(1))];
  return all.filter(({ text }, index) => all.findIndex((other) => other.text === text) === index);
}

function quorumSteps(verdict: Verdict): Step[] {
  const { view, target, host, operation } = verdict;
  if (!view || !target) return [];
  const { members } = view;
  const steps = otherVoterSteps(verdict);
  if (isStatefulSet(view)) {
    steps.push(...podRecoverySteps(view));
    if (host?.kind === 'Node' && operation !== 'cordon')
      steps.push(drainStep(host.name, `Drain ${host.name} first, so that its etcd Pods leave one at a time`));
    else if (host?.kind === 'Node') steps.push({ text: `Keep ${host.name} running until it has been drained` });
  }
  if (steps.length > 0) return steps;
  const isOnlyStop = operation === 'cordon' || operation === 'stop';
  const isGrowing = members.some(({ learner }) => learner);
  const mayShrink = !isOnlyStop && !isGrowing && host?.kind === 'Node' && checkRule('remove', members, target).holds;
  return [...growthSteps(view), ...(mayShrink ? shrinkSteps(verdict, view, target) : [])];
}

/** Whoever sets the remove annotation waits for a receipt on the Node, so the Node must stay. */
function shrinkSteps({ host, operation }: Verdict, view: View, target: Member): Step[] {
  const text = 'If etcd is to shrink, do it in an orderly way';
  if (operation !== 'remove-annotation' && !machineOwning(view, host))
    return [{ text, command: sh`etcd-guard retire ${host?.name ?? ''}` }];
  const setting = view.profile.distribution?.twoToOneSetting;
  return [
    { text: `${text}, which keeps the Node`, command: removeMemberCommand(view, target) },
    ...(setting ? [{ text: `Or set policy.${setting}, which risks quorum: the member stops as it is removed` }] : []),
  ];
}

/** What is left to do on the machine itself. It has no command, which could be pasted on the wrong host. */
export function afterRemovalSteps({ view, host, target }: Pick<Verdict, 'view' | 'host' | 'target'>): Step[] {
  const chore = host && view?.profile.afterRemoval?.(host.name);
  if (chore === undefined || machineOwning(view, host)) return [];
  return [
    { text: `${target?.health === 'silent' ? 'If its machine comes back' : 'Once the member is gone'}, ${chore}` },
  ];
}

function ambiguitySteps({ view, host }: Verdict): Step[] {
  if (!isControlPlane(view))
    return [{ text: "Check that each member has its Pod's name, or a peer URL that names its Pod" }];
  const node = nodeNamed(view, host?.name);
  if (!node) return [];
  const announced = wronglyAnnounced(view, node);
  if (announced && membersOn(view.members, node).length === 0) {
    const text = `If ${node.name} does not host member ${announced.id}, take its etcd role off, or ${view.profile.title} removes that member with it`;
    return [
      pinStep(view, announced, node),
      { text, command: sh`kubectl label node ${node.name} ${`${view.profile.memberRoleLabels[0]}-`}` },
    ];
  }
  const claimants = [...membersOn(view.members, node), ...suspectedOn(view.members, node)];
  // A rebuilt machine has had both a dead member and a running one. The running one is its own.
  const candidates = (claimants.length > 0 ? claimants : hostlessVoters(view.members)).sort(
    (a, b) => Number(a.health === 'silent') - Number(b.health === 'silent'),
  );
  const elsewhere = membersOn(view.members, node).flatMap((member) =>
    (member.match.lookAlikes ?? []).map((other) => pinStep(view, member, other)),
  );
  return [...candidates.map((member) => pinStep(view, member, node)), ...elsewhere, unpinStep(node)];
}

function notCordonedSteps(verdict: Verdict): Step[] {
  const { view, host, target, operation } = verdict;
  const node = nodeNamed(view, host?.name);
  if (!view || !node || !target) return [];
  if (operation === 'drain')
    return [
      ...otherVoterSteps(verdict),
      drainStep(node.name, 'If its cordon was refused, mend that, and drain it again'),
    ];
  const chore = view.profile.beforeRemoval?.(node.name, false);
  const between = chore === undefined ? [] : [{ text: `Between the drain and the delete, ${chore}` }];
  if (target.health !== 'silent') return [drainStep(node.name, 'Drain it, then delete it again'), ...between];
  return [
    waitStep(view, target),
    { text: 'If it is gone for good, cordon and delete it', command: deadNodeCommand(node) },
  ];
}

function corruptionSteps({ view }: Verdict): Step[] {
  const alarm = alarmsIn(view, 'CORRUPT')[0];
  return view && alarm ? alarmSteps(view, alarm) : [];
}

function machineSteps({ view, host, target, outcome }: Verdict): Step[] {
  const machine = outcome === 'refuse' && machineOwning(view, host);
  if (!machine) return [];
  const step = deleteMachineStep(machine);
  if (!host || host.ready || target?.health !== 'healthy') return [step];
  // Whoever deletes a Node that is not Ready may take its machine for dead.
  return [
    { text: `Look at the kubelet on ${host.name}: its member runs, so its machine is on` },
    { ...step, text: 'If that machine is to go all the same, delete its Machine, in the management cluster' },
  ];
}

function retireStep({ host }: Verdict): Step[] {
  return [
    { text: 'If it is to leave the control plane, retire it', command: sh`etcd-guard retire ${host?.name ?? ''}` },
  ];
}

function removeStep(text: string): (verdict: Verdict) => Step[] {
  return ({ view, target }) => (view && target ? [{ text, command: removeMemberCommand(view, target) }] : []);
}

export function snapshotStep(view: View): Step {
  return isControlPlane(view)
    ? {
        text: 'Run your backup, or take a snapshot as root on a control-plane host',
        command: 'etcd-guard snapshot save etcd.db',
      }
    : {
        text: 'Take a snapshot, on a machine that can reach its Pods. First list it under statefulSets in values.yaml',
        command: sh`etcd-guard snapshot save etcd.db --quorum ${view.quorum} --config values.yaml`,
      };
}

function unreadableSteps({ view }: Verdict): Step[] {
  const diagnosis = view && diagnoseEtcd(view);
  if (view && diagnosis !== undefined && diagnosis !== 'Unknown') return etcdSteps(view);
  return [isStatefulSet(view) ? { text: 'See why', command: sh`etcd-guard status --quorum ${view.quorum}` } : DOCTOR];
}

const addMemberSteps = ({ view }: Verdict): Step[] => (view ? growthSteps(view) : []);

const STEPS: Partial<Record<ReasonCode, (verdict: Verdict) => Step[]>> = {
  QuorumAtRisk: quorumSteps,
  OperationInProgress: quorumSteps,
  MemberAmbiguous: ambiguitySteps,
  MemberWillBeRemoved: afterRemovalSteps,
  NotGuarded: ({ view }) => [
    isStatefulSet(view)
      ? { text: 'See what it lacks', command: sh`etcd-guard status --quorum ${view.quorum}` }
      : { text: "Check etcd's members with this system's own tools" },
  ],
  ScaledToZero: ({ view }) => [
    ...(isStatefulSet(view) ? stopRestoringSteps(view) : []),
    { text: 'To start it again, keep its volume claims, and scale back to the same size' },
  ],
  ManagedByClusterAPI: machineSteps,
  EtcdClusterSplit: ({ view }) => splitSteps(view),
  EtcdAlarm: corruptionSteps,
  EtcdUnreachable: unreadableSteps,
  CannotDecide: () => [DOCTOR],
  CannotReserve: ({ view }) =>
    view?.unusableCrds?.includes(QUORUM_CRD)
      ? [APPLY_CRDS]
      : [{ text: 'Try again, and look for an etcd alarm', command: 'etcd-guard status' }],
  BelowMinimumVoters: addMemberSteps,
  MemberRecovering: () => [{ text: 'Wait, and try again' }],
  SnapshotTooOld: ({ view }) => (view ? [snapshotStep(view)] : []),
  PreStopRemovesMember: () => [{ text: `${PRESTOP_FIX}; that restarts each Pod, which runs its old hook once more` }],
  LastControlPlane: () => [{ text: 'Add a Node with an API server first' }],
  LastMember: addMemberSteps,
  AutomatedDelete: automatedDeleteSteps,
  NodeNotCordoned: notCordonedSteps,
  RoleLabelProtected: (verdict) => (machineSteps(verdict).length > 0 ? machineSteps(verdict) : retireStep(verdict)),
  MemberIsLive: (verdict) => [
    { text: 'Check that this is the member that you mean, and that its machine is off' },
    ...removeStep('If it is to go while it runs, say so')(verdict),
  ],
  StaleMember: removeStep('If its machine is gone for good, remove it'),
};

/** A drain that has failed leaves its Node cordoned. */
function afterFailedDrain(verdict: Verdict): Step[] {
  const { operation, outcome, view, host } = verdict;
  const node = operation === 'drain' && outcome === 'refuse' ? nodeNamed(view, host?.name) : undefined;
  return node?.cordoned && !mendsWithTime(verdict)
    ? [{ text: `Meanwhile, put ${node.name} back in service`, command: sh`kubectl uncordon ${node.name}` }]
    : [];
}

/** What to do about a verdict, best first. */
export function nextSteps(verdict: Verdict): Step[] {
  const steps = [...(changeSteps(verdict) ?? STEPS[verdict.code]?.(verdict) ?? []), ...afterFailedDrain(verdict)];
  const { outcome, operation, host, view } = verdict;
  const verb = OVERRIDABLE[operation];
  // The override is on the Node, and a StatefulSet's refusal of a Node is only advice.
  if (verdict.code === 'NotGuarded' || waitingWillDo(verdict)) return steps;
  const isAboutSet = !host || (operation === 'scale' && (verdict.members?.length ?? 0) > 1);
  if (outcome === 'refuse' && isAboutSet) return [...steps, ...overrideOfSet(verdict)];
  if (outcome !== 'refuse' || verb === undefined || !host || (view && view.hostKind !== host.kind)) return steps;
  const removes = view?.profile.remover === 'distribution' && ['delete', 'remove'].includes(verb);
  const caveat = removes ? ` (${view.profile.title} then removes its member all the same, with no check)` : '';
  return [...steps, { text: `To ${verb} ${host.name} anyway${caveat}`, command: overrideCommand(host) }];
}
