import type { Seat } from '../model.js';
import { isCordoned, seatsOn } from '../seats.js';
import { isHealthyVoter, sumFor } from '../sums.js';
import type { Operation, ReasonCode, Verdict } from '../verdict.js';
import {
  deleteMachineStep,
  labelOf,
  machineOwning,
  overrideCommand,
  pinStep,
  removeMemberCommand,
  repairStep,
} from './members.js';
import { sh, type Step } from './text.js';

const DOCTOR: Step = { text: 'Check the guard', command: 'etcd-guard doctor' };

/** The operations that the override lets through, as verbs. */
const OVERRIDABLE: Partial<Record<Operation, string>> = {
  'delete-node': 'delete',
  'update-node': 'change',
  cordon: 'cordon',
  'remove-annotation': 'remove',
  'evict-pod': 'evict',
};

function quorumSteps({ view, target, host, operation }: Verdict): Step[] {
  if (!view || !target) return [];
  const seats: Seat[] = view.seats;
  const others = seats.filter((seat) => !seat.learner && seat.id !== target.id);
  const stopping = operation === 'cordon' || operation === 'stop';
  const steps = others.flatMap((seat): Step[] => {
    const name = labelOf(seat);
    if (seat.leaving && host?.kind === 'Pod')
      return [{ text: `Wait until ${name} is healthy again; a drain retries by itself` }];
    if (seat.leaving) return [{ text: `Wait until ${name} has left`, command: 'kubectl get etcdmemberremovals' }];
    if (seat.health !== 'healthy') return [repairStep(view, seat, ' first')];
    return stopping && isCordoned(seat)
      ? [
          {
            text: `Delete ${name} first if it is leaving; if it stays, put it back in service`,
            command: sh`kubectl uncordon ${name}`,
          },
        ]
      : [];
  });
  if (steps.length > 0) return steps;
  if (stopping) return [{ text: 'Keep it running until a member has been added, or its own removed' }];
  if (host?.kind !== 'Node' || !sumFor('remove', seats, target).holds) return [{ text: 'Add a member first' }];
  return [
    { text: 'Add a member first, or shrink etcd in an orderly way', command: sh`etcd-guard retire ${host.name}` },
  ];
}

function ambiguitySteps({ view, host }: Verdict): Step[] {
  if (!view || !host) return [];
  const seats: Seat[] = view.seats;
  const claimants = seatsOn(seats, host);
  const candidates =
    claimants.length > 0 ? claimants : seats.filter((seat) => isHealthyVoter(seat) && seat.match.kind === 'none');
  return candidates.map((seat) => pinStep(seat, host.name));
}

function machineSteps({ view, host, outcome }: Verdict): Step[] {
  const machine = outcome === 'refuse' && machineOwning(view, host);
  return machine ? [deleteMachineStep(machine)] : [];
}

function retireStep({ host }: Verdict): Step[] {
  return [{ text: 'To take it out of the control plane', command: sh`etcd-guard retire ${host?.name ?? ''}` }];
}

function removeStep(text: string): (verdict: Verdict) => Step[] {
  return ({ view, target }) => (view && target ? [{ text, command: removeMemberCommand(view, target) }] : []);
}

const STEPS: Partial<Record<ReasonCode, (verdict: Verdict) => Step[]>> = {
  QuorumAtRisk: quorumSteps,
  OperationInProgress: quorumSteps,
  MemberAmbiguous: ambiguitySteps,
  ManagedByClusterAPI: machineSteps,
  EtcdUnreachable: () => [DOCTOR],
  CannotDecide: () => [DOCTOR],
  CannotReserve: () => [{ text: 'Try again, and look for an etcd alarm', command: 'etcd-guard status' }],
  LastControlPlane: () => [{ text: 'Add a Node with an API server first' }],
  LastMember: () => [{ text: 'Join another control-plane Node first' }],
  AutomatedDelete: ({ host }) => [
    {
      text: 'If the machine is gone for good, delete its Node yourself',
      command: sh`kubectl cordon ${host?.name ?? ''} && kubectl delete node ${host?.name ?? ''}`,
    },
  ],
  NodeNotCordoned: ({ host }) => [
    {
      text: 'Drain it, then delete it again',
      command: sh`kubectl drain ${host?.name ?? ''} --ignore-daemonsets --delete-emptydir-data`,
    },
  ],
  RoleLabelProtected: (verdict) => (machineSteps(verdict).length > 0 ? machineSteps(verdict) : retireStep(verdict)),
  MemberIsLive: removeStep('To remove it all the same'),
  StaleMember: removeStep('Remove it'),
};

/** What to do about a verdict, best first. */
export function nextSteps(verdict: Verdict): Step[] {
  const steps = STEPS[verdict.code]?.(verdict) ?? [];
  const verb = OVERRIDABLE[verdict.operation];
  if (verdict.outcome !== 'refuse' || verb === undefined || !verdict.host) return steps;
  return [...steps, { text: `To ${verb} ${verdict.host.name} anyway`, command: overrideCommand(verdict.host) }];
}
