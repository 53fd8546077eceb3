import type { EtcdState, Health, ProbedMember } from './model.js';
import { majority } from './quorum.js';

/** What Kubernetes says of a member's machine: its Node or Pod is Ready, is not Ready or gone, or tells us nothing. */
export type HostState = 'ready' | 'down' | 'unknown';

export function isStarted(member: Pick<ProbedMember, 'name'>): boolean {
  return member.name !== '';
}

export function answers(member: ProbedMember): boolean {
  return member.contact === 'full' || member.contact === 'partial';
}

export function majorityAnswers(members: ProbedMember[], didAnswer = answers): boolean {
  const voters = members.filter(({ learner }) => !learner);
  return voters.filter(didAnswer).length >= majority(voters.length);
}

/** It is certainly running, whether or not it answers us. */
export function isSeenRunning({ contact, heardByLeader, leader, peerPortAnswers }: ProbedMember): boolean {
  return contact === 'full' || (contact === 'none' && [heardByLeader, leader, peerPortAnswers].includes(true));
}

/** Why a member that did not answer us may be running all the same. Undefined when it is dead by two witnesses. */
function signOfLife(member: ProbedMember, etcd: EtcdState, host: HostState): string | undefined {
  if (member.heardByLeader) return 'the leader hears from it, so it is slow or firewalled from here';
  if (member.leader) return 'the others follow it, so it is slow or firewalled from here';
  if (member.peerPortAnswers) return 'its peer port answers, so it is running, and slow or firewalled from here';
  if (member.heardByLeader === false || !isStarted(member)) return undefined;
  if (etcd.quorate && !majorityAnswers(etcd.members))
    return 'etcd serves reads, so a member that did not answer is voting';
  if (host === 'down' || member.addressTaken) return undefined;
  // A firewall that rejects looks just like a closed port.
  if (host === 'ready') return 'its host is Ready, so it may be slow or firewalled from here';
  return member.portClosed ? undefined : 'nothing else says that it is down';
}

/** No answer alone never makes a member dead: something else must agree, and nothing may disagree. */
export function healthOf(member: ProbedMember, etcd: EtcdState, host: HostState): { health: Health; detail?: string } {
  const { contact, detail, reportedHealth } = member;
  if (reportedHealth) return { health: reportedHealth, detail };
  if (contact !== 'none') return { health: contact === 'full' ? 'healthy' : 'unknown', detail };
  const sign = signOfLife(member, etcd, host);
  return sign === undefined
    ? { health: 'silent', detail }
    : { health: 'unknown', detail: `${detail ?? 'no answer'}, but ${sign}` };
}
