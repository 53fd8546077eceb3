import type { Alarm, EtcdProbe, ListedMember, ProbedMember } from '../core/model.js';
import type { MemberList, Visit } from './visit.js';

/** The cluster that most members answered for. A wiped host may have founded another at the same address. */
export function leadingCluster(visits: Visit[], previous: string | undefined): string | undefined {
  const members = new Map<string, Set<string>>();
  for (const { status } of visits)
    if (status)
      members.set(status.clusterId, (members.get(status.clusterId) ?? new Set<string>()).add(status.memberId));
  const weight = ([id, ids]: [string, Set<string>]): number => 2 * ids.size + Number(id === previous);
  return [...members].sort((a, b) => weight(b) - weight(a))[0]?.[0];
}

/** The best visit that this member itself answered, at whatever URL. */
export function answerOf(member: ListedMember, clusterId: string, visits: Visit[]): Visit | undefined {
  const own = visits.filter(({ status }) => status?.clusterId === clusterId && status.memberId === member.id);
  return own.find(({ read }) => read) ?? own[0];
}

export function unreachable(visits: Visit[], fallback = 'no endpoint is known'): EtcdProbe {
  const causes = visits.flatMap(({ url, failure }) => (failure ? [`${url}: ${failure.message}`] : []));
  return { reachable: false, cause: causes.length > 0 ? causes.sort().slice(0, 5).join('; ') : fallback };
}

function contactOf(
  member: ListedMember,
  answer: Visit | undefined,
  tried: Visit[],
  alarms: Alarm[],
): Pick<ProbedMember, 'contact' | 'detail'> {
  if (answer) {
    if (alarms.some(({ memberId, type }) => memberId === member.id && type === 'CORRUPT'))
      return { contact: 'partial', detail: 'it has the CORRUPT alarm' };
    // A learner serves no linearizable reads.
    return answer.read || member.learner
      ? { contact: 'full' }
      : { contact: 'partial', detail: 'it answers, but serves no reads' };
  }
  if (member.name === '') return { contact: 'none', detail: 'it has not started' };
  if (tried.length === 0) return { contact: 'fault', detail: 'it has no client URL of its own' };
  const fault = tried.find(({ status, failure }) => !status && failure?.kind !== 'none')?.failure;
  if (fault) return { contact: 'fault', detail: fault.message };
  return {
    contact: 'none',
    detail: tried.some(({ status }) => status) ? 'another member answers at its address' : tried[0]?.failure?.message,
  };
}

/** Turns one round of visits into a probe. `urlsOf` gives the URLs at which a member was expected. */
export function assess(
  list: MemberList,
  quorate: boolean,
  visits: Visit[],
  urlsOf: (member: ListedMember) => string[],
): EtcdProbe {
  const { clusterId } = list;
  const ours = visits.filter(({ status }) => status?.clusterId === clusterId);
  // With a wrong password Status still answers. That is our blindness, not lost quorum.
  const blind = ours.filter(({ failure }) => failure?.kind === 'fault');
  if (!quorate && blind.length > 0) return { reachable: false, cause: blind[0]?.failure?.message ?? '' };
  const statuses = ours.flatMap(({ status }) => status ?? []).sort((a, b) => Number(b.term - a.term));
  const named = new Map(
    statuses.flatMap(({ alarms }) => alarms).map((alarm) => [`${alarm.memberId}/${alarm.type}`, alarm]),
  );
  const alarms = [...named.keys()].sort().flatMap((key) => named.get(key) ?? []);
  const leaderId = quorate ? statuses.find((status) => status.leaderId !== '0')?.leaderId : undefined;
  const members = list.members.map((member): ProbedMember => {
    const answer = answerOf(member, clusterId, visits);
    const tried = visits.filter(({ url }) => urlsOf(member).includes(url));
    return {
      ...member,
      ...contactOf(member, answer, tried, alarms),
      leader: member.id === leaderId,
      everReached: answer !== undefined,
    };
  });
  return { reachable: true, clusterId, quorate, members, alarms };
}
