import { formatDuration } from '../duration.js';
import type { Host, NodeFacts, Seat, View } from '../model.js';
import { CONTROL_PLANE_QUORUM, MEMBER_ID_ANNOTATION, OVERRIDE_ANNOTATION } from '../names.js';
import type { Machine } from '../profiles/profile.js';
import { hostOf, isCordoned, isOverridden, isStarted } from '../seats.js';
import { columns, sh, type Step } from './text.js';

/** What an operator knows the member as. */
export function labelOf(seat: Seat): string {
  return hostOf(seat)?.name ?? (isStarted(seat) ? seat.name : seat.id);
}

export function stateOf(seat: Seat, now: number): string {
  const age = seat.since !== undefined && now - seat.since >= 1000 ? ` for ${formatDuration(now - seat.since)}` : '';
  return [
    isStarted(seat) ? seat.health + age : 'unstarted',
    seat.leader && 'leader',
    seat.learner && 'learner',
    seat.leaving ? `leaving (${seat.leaving})` : isCordoned(seat) && 'cordoned',
    isOverridden(seat) && 'overridden',
    { one: false, none: 'unmatched', ambiguous: 'ambiguous' }[seat.match.kind],
    seat.health === 'unknown' && seat.detail,
  ]
    .filter((part) => typeof part === 'string')
    .join(', ');
}

export function memberRows(view: View): string[] {
  const seats: Seat[] = view.seats;
  return columns(seats.map((seat) => [isStarted(seat) ? labelOf(seat) : '-', seat.id, stateOf(seat, view.now)]));
}

export function overrideCommand(host: Host): string {
  const object = host.kind === 'Pod' ? sh`pod ${host.name} --namespace ${host.namespace ?? ''}` : sh`node ${host.name}`;
  return `kubectl annotate ${object} ${OVERRIDE_ANNOTATION}="<why>"`;
}

export function removeMemberCommand(view: View, seat: Seat, healthy = seat.health !== 'silent'): string {
  const quorum = view.quorum === CONTROL_PLANE_QUORUM ? '' : sh` --quorum ${view.quorum}`;
  return `etcd-guard remove-member ${seat.id}${quorum}${healthy ? ' --healthy' : ''}`;
}

export function pinStep(seat: Seat, nodeName: string): Step {
  return {
    text: `If ${nodeName} hosts member ${seat.id}, say so`,
    command: sh`kubectl annotate node ${nodeName} --overwrite ${`${MEMBER_ID_ANNOTATION}=${seat.id}`}`,
  };
}

/** The Machine whose controller owns the member on this host. */
export function machineOwning(view: View | undefined, host: Host | undefined): Machine | undefined {
  if (view?.kind !== 'ControlPlane') return undefined;
  const node = view.hosts.find(({ name }) => name === host?.name);
  return node && view.profile.controllingMachine?.(node);
}

export function deleteMachineStep(machine: Machine): Step {
  return {
    text: 'Delete its Machine, in the management cluster',
    command: sh`kubectl delete ${`machines.cluster.x-k8s.io/${machine.name}`} ${`--namespace=${machine.namespace}`}`,
  };
}

function deadNodeCommand(node: NodeFacts): string {
  const remove = sh`kubectl delete node ${node.name}`;
  return node.ready && !node.cordoned ? `${sh`kubectl cordon ${node.name}`} && ${remove}` : remove;
}

/** How to deal with a member that is not healthy. */
export function repairStep(view: View, seat: Seat, when = ''): Step {
  const name = labelOf(seat);
  const host = hostOf(seat);
  if (seat.health === 'unknown' && seat.contact === 'none' && host)
    return {
      text: `${name} is Ready, yet its member has never answered from here: look for a stopped etcd on it, or a firewall on port 2379`,
    };
  if (seat.health === 'unknown')
    return { text: `Find out why ${name} cannot be probed (${seat.detail ?? 'no answer'})` };
  if (host?.kind === 'Pod')
    return {
      text: `Bring ${name} back`,
      command: sh`kubectl describe pod ${name} --namespace ${host.namespace ?? ''}`,
    };
  const node = view.kind === 'ControlPlane' ? view.hosts.find((candidate) => candidate === host) : undefined;
  const machine = machineOwning(view, node);
  if (machine)
    return {
      ...deleteMachineStep(machine),
      text: `Bring ${name} back, or delete its Machine in the management cluster`,
    };
  return {
    text: node?.ready
      ? `${name} is Ready, so its etcd may be restarting; wait for it. Only if it is lost for good, remove it${when}`
      : `Bring ${name} back, or remove it${when}`,
    command: node && node.deletedAt === undefined ? deadNodeCommand(node) : removeMemberCommand(view, seat),
  };
}
