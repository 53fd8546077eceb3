import type { Alarm, EtcdProbe, ListedMember, ProbedMember, Symptom } from '../core/model.js';
import type { EndpointProbe, MemberList } from './endpoint-probe.js';

/** The cluster that most members answered for. A wiped host may have founded another at the same address. */
export function leadingCluster(probes: EndpointProbe[], previous: string | undefined): string | undefined {
  const members = new Map<string, Set<string>>();
  for (const { status } of probes)
    if (status)
      members.set(status.clusterId, (members.get(status.clusterId) ?? new Set<string>()).add(status.memberId));
  const weight = ([id, ids]: [string, Set<string>]): number => 2 * ids.size + Number(id === previous);
  return [...members].sort((a, b) => weight(b) - weight(a))[0]?.[0];
}

/** The best probe that this member itself answered, at whatever URL. */
export function answerOf(member: ListedMember, clusterId: string, probes: EndpointProbe[]): EndpointProbe | undefined {
  const own = probes.filter(({ status }) => status?.clusterId === clusterId && status.memberId === member.id);
  return own.find(({ read }) => read) ?? own[0];
}

function symptomsOf(probes: EndpointProbe[]): Symptom[] {
  return [...new Set(probes.flatMap(({ failure }) => failure?.symptom ?? []))];
}

export function unreachable(probes: EndpointProbe[], fallback = 'no endpoint is known'): EtcdProbe {
  const causes = probes.flatMap(({ url, failure }) => (failure ? [`${url}: ${failure.message}`] : []));
  if (causes.length === 0) return { reachable: false, cause: fallback };
  const cause = causes.sort().slice(0, 5).join('; ');
  const symptoms = symptomsOf(probes);
  return probes.every(({ failure }) => ['none', 'absent', 'login'].includes(failure?.kind ?? ''))
    ? {
        reachable: false,
        noAnswer: true,
        symptoms,
        cause: `no member answers (${cause})`,
      }
    : { reachable: false, symptoms, cause };
}

export function alarmsOf(probes: EndpointProbe[]): Alarm[] {
  const named = new Map(
    probes.flatMap(({ status }) => status?.alarms ?? []).map((alarm) => [`${alarm.memberId}/${alarm.type}`, alarm]),
  );
  return [...named.keys()].sort().flatMap((key) => named.get(key) ?? []);
}

/** Why a member that answers may be corrupt. */
function corruptionOf(member: ListedMember, alarms: Alarm[]): string | undefined {
  const named = alarms.filter(({ type }) => type === 'CORRUPT').map(({ memberId }) => memberId);
  if (named.includes(member.id)) return 'it has the CORRUPT alarm';
  return named.includes('0') ? 'some member is corrupt, and it may be this one' : undefined;
}

function contactOf(
  member: ListedMember,
  answer: EndpointProbe | undefined,
  tried: EndpointProbe[] | undefined,
  alarms: Alarm[],
): Pick<ProbedMember, 'contact' | 'detail' | 'symptom' | 'portClosed'> {
  if (answer) {
    const corruption = corruptionOf(member, alarms);
    if (corruption !== undefined) return { contact: 'partial', detail: corruption };
    // A learner serves no linearizable reads.
    return answer.read || member.learner
      ? { contact: 'full' }
      : { contact: 'partial', detail: 'it answers, but serves no reads' };
  }
  if (member.name === '') return { contact: 'none', detail: 'it has not started' };
  if (!tried) return { contact: 'none', portClosed: true, detail: 'its Pod is not running' };
  if (tried.length === 0) return { contact: 'fault', detail: 'it has no client URL of its own' };
  const fault = tried.find(
    ({ status, failure }) => !status && failure?.kind !== 'none' && failure?.kind !== 'absent',
  )?.failure;
  if (fault) return { contact: 'fault', detail: fault.message, symptom: fault.symptom };
  return {
    contact: 'none',
    symptom: symptomsOf(tried)[0],
    portClosed: tried.every(({ failure }) => failure?.kind === 'absent'),
    detail: tried.some(({ status }) => status) ? 'another member answers at its address' : tried[0]?.failure?.message,
  };
}

/** Its only URLs are ones that the whole cluster advertises, such as a Service's, so any member may answer there. */
function reachedByService({ clientURLs }: ListedMember, { members }: MemberList): boolean {
  const started = members.filter((other) => other.clientURLs.length > 0);
  return started.length > 1 && clientURLs.every((url) => started.every((other) => other.clientURLs.includes(url)));
}

/** What one round over the endpoints says of etcd. `urlsOf` gives the URLs at which a member was expected, or nothing if it runs nowhere, and `corruptIds` replace those that a CORRUPT alarm names. */
export function assess(
  list: MemberList,
  quorate: boolean,
  probes: EndpointProbe[],
  urlsOf: (member: ListedMember) => string[] | undefined,
  corruptIds: string[] = [],
): EtcdProbe {
  const { clusterId } = list;
  const ours = probes.filter(({ status }) => status?.clusterId === clusterId);
  // With a wrong password Status still answers. That is our blindness, not lost quorum.
  const blind = ours.filter(({ failure }) => failure?.kind === 'fault');
  if (!quorate && blind.length > 0)
    return { reachable: false, symptoms: symptomsOf(blind), cause: blind[0]?.failure?.message ?? '' };
  const statuses = ours.flatMap(({ status }) => status ?? []).sort((a, b) => Number(b.term - a.term));
  const raised = alarmsOf(ours);
  const alarms =
    corruptIds.length === 0
      ? raised
      : [
          ...corruptIds.map((memberId) => ({ memberId, type: 'CORRUPT' })),
          ...raised.filter(({ type }) => type !== 'CORRUPT'),
        ];
  const leaderId = quorate ? statuses.find((status) => status.leaderId !== '0')?.leaderId : undefined;
  const committed = Math.max(...statuses.map(({ vitals }) => vitals.raftIndex));
  const members = list.members.map((member): ProbedMember => {
    const answer = answerOf(member, clusterId, probes);
    const urls = urlsOf(member);
    const tried = probes.filter(({ url }) => urls?.includes(url));
    return {
      ...member,
      ...contactOf(member, answer, urls && tried, alarms),
      leader: member.id === leaderId,
      vitals: answer?.status && {
        raftLag: Math.max(0, committed - answer.status.appliedIndex),
        ...answer.status.vitals,
      },
      addressTaken:
        !answer && tried.length > 0 && tried.every(({ status }) => status) && !reachedByService(member, list),
    };
  });
  return { reachable: true, clusterId, quorate, members, alarms };
}
