import { hostOfUrl } from '../core/addresses.js';
import { answers } from '../core/health.js';
import type { EtcdProbe, EtcdState, ListedMember, OtherCluster } from '../core/model.js';
import type { Prober } from '../core/ports.js';
import { describeError } from '../core/runtime.js';
import { alarmsOf, answerOf, assess, leadingCluster, unreachable } from './assessment.js';
import { CallError } from './call-error.js';
import type { Connections, EtcdAccess } from './connections.js';
import { CorruptionCheck } from './corruption.js';
import { type EndpointProbe, listMembers, type MemberList, probeEndpoint } from './endpoint-probe.js';
import { peerPortAnswers } from './peer-port.js';
import { membersHeardBy } from './peer-traffic.js';
import { Quotas } from './quotas.js';
import { findOtherClusters } from './split.js';

interface Round {
  probes: Map<string, EndpointProbe>;
  /** Asked of the first member that served a read. */
  listing?: Promise<MemberList | CallError>;
}

/** Asks every member for its Status and a linearizable read, in parallel, and one of them for the member list. */
export class EtcdProber implements Prober {
  private known?: MemberList;
  /** Those that did not answer the last probe. */
  private unanswered: ListedMember[] = [];
  private readonly corruption: CorruptionCheck;
  private readonly quotas: Quotas;

  /** `access` is asked before every probe, so that renewed credentials are picked up. It may throw. */
  constructor(
    private readonly connections: Connections,
    private readonly access: () => EtcdAccess,
    private readonly timeoutMs: number,
  ) {
    this.corruption = new CorruptionCheck(connections);
    this.quotas = new Quotas(connections, timeoutMs);
  }

  async probe(seeds: string[], always: string[] = []): Promise<EtcdProbe> {
    try {
      this.connections.use(this.access());
    } catch (error) {
      return { reachable: false, symptoms: ['no-credentials'], cause: describeError(error) };
    }
    const round: Round = { probes: new Map() };
    const { known } = this;
    // A frozen member's handshake takes the whole timeout, so where that is likely it runs beside the probe.
    const handshakes = new Map(this.unanswered.map((member) => [member.id, this.shakeHands(member)]));
    const normalised = (urls: string[]): string[] => urls.flatMap((url) => this.connections.normalise(url) ?? []);
    if (known)
      await this.probeAll(round, [
        ...known.members.flatMap((member) => this.urlsOf(member, known).slice(0, 1)),
        ...normalised(always),
      ]);
    // One member alone may be a second cluster, and a member that fails may have moved.
    const settled = known && known.members.length > 1 && (await this.isComplete(round));
    if (!settled) await this.probeAll(round, normalised([...seeds, ...always]));
    const listed = await this.currentList(round);
    if (!('list' in listed)) return listed;
    const { list } = listed;
    const unheard = list.members.filter((member) => !answerOf(member, list.clusterId, [...round.probes.values()]));
    await this.probeAll(
      round,
      unheard.flatMap((member) => this.urlsOf(member, list)),
    );
    const otherClusters = await findOtherClusters(this.connections, list, [...round.probes.values()], this.timeoutMs);
    const probes = [...round.probes.values()].map((each) =>
      // Its answers must not pass for those of the member whose ID it has.
      each.status && otherClusters.some(({ url }) => url === each.url)
        ? { ...each, status: { ...each.status, clusterId: '' } }
        : each,
    );
    const corruptIds = await this.corruptMembers(list, probes);
    const urlsOf = (member: ListedMember): string[] | undefined =>
      this.connections.located(member).isAbsent ? undefined : this.urlsOf(member, list);
    const probe = assess(list, listed.quorate, probes, urlsOf, corruptIds);
    this.remember(list, probes);
    if (!probe.reachable) return probe;
    const [state, running] = await Promise.all([
      this.withPeerTraffic(probe),
      this.runningAtPeerPorts(probe, otherClusters, handshakes),
      this.quotas.fillIn(probe.members),
    ]);
    return {
      ...state,
      members: state.members.map((member) =>
        running.includes(member.id) ? { ...member, peerPortAnswers: true } : member,
      ),
      otherClusters: otherClusters.length > 0 ? otherClusters : undefined,
    };
  }

  private shakeHands(member: ListedMember): Promise<boolean> {
    return peerPortAnswers(this.connections.located(member).peerURLs, this.timeoutMs);
  }

  /** The IDs of the members that did not answer, and whose peer port does. Another member at that address proves nothing. */
  private async runningAtPeerPorts(
    { members }: EtcdState,
    otherClusters: OtherCluster[],
    begun: Map<string, Promise<boolean>>,
  ): Promise<string[]> {
    const isForeign = (peerURL: string): boolean =>
      otherClusters.some(({ url }) => hostOfUrl(url) === hostOfUrl(peerURL));
    const unanswered = members.filter(
      ({ contact, addressTaken, peerURLs }) => contact === 'none' && !addressTaken && !peerURLs.some(isForeign),
    );
    this.unanswered = unanswered;
    const answered = await Promise.all(unanswered.map((member) => begun.get(member.id) ?? this.shakeHands(member)));
    return unanswered.filter((_, index) => answered[index]).map(({ id }) => id);
  }

  private async corruptMembers(list: MemberList, probes: EndpointProbe[]): Promise<string[] | undefined> {
    const voters = list.members.filter(({ learner }) => !learner);
    const own = voters.flatMap((member) => answerOf(member, list.clusterId, probes) ?? []);
    if (alarmsOf(own).some(({ type }) => type === 'CORRUPT'))
      return this.corruption.corruptMembers(own, voters.length, this.timeoutMs);
    this.corruption.forget();
    return undefined;
  }

  /** Asks the leader about the members that did not answer. Its page is 150 KB, so that is done only when there are some. */
  private async withPeerTraffic(state: EtcdState): Promise<EtcdState> {
    const leader = state.members.find((member) => member.leader && answers(member));
    const url = leader && this.connections.routes.get(leader.id);
    if (!leader || url === undefined || state.members.every(({ contact }) => contact !== 'none')) return state;
    const heard = await membersHeardBy(this.connections.to(url), leader.id, this.timeoutMs);
    const members = state.members.map((member) =>
      member.contact === 'none' ? { ...member, heardByLeader: heard?.has(member.id) } : member,
    );
    return { ...state, members };
  }

  /** Where it last answered, then its own client URLs. One that several members advertise may reach any of them. */
  private urlsOf(member: ListedMember, list: MemberList): string[] {
    const isOwn = (url: string): boolean =>
      !list.members.some((other) => other.id !== member.id && other.clientURLs.includes(url));
    const { clientURLs } = this.connections.located(member);
    const own = clientURLs.filter(isOwn);
    const advertised = (own.length > 0 ? own : clientURLs).flatMap((url) => this.connections.normalise(url) ?? []);
    return [...new Set([this.connections.routes.get(member.id) ?? [], advertised].flat())];
  }

  private async isComplete(round: Round): Promise<boolean> {
    const list = await round.listing;
    if (!list || list instanceof CallError || list.clusterId !== this.known?.clusterId) return false;
    return list.members.every(
      (member) => member.name === '' || answerOf(member, list.clusterId, [...round.probes.values()]),
    );
  }

  private async probeAll(round: Round, urls: string[]): Promise<void> {
    const fresh = [...new Set(urls)].filter((url) => !round.probes.has(url));
    if (fresh.length === 0) return;
    const deadline = Date.now() + this.timeoutMs;
    await new Promise<void>((resolve) => {
      const pending = new Set(fresh);
      const settle = (url: string, result: EndpointProbe): void => {
        if (pending.delete(url)) round.probes.set(url, result);
        if (pending.size === 0) resolve();
      };
      // A member that has just been removed hangs before it exits. It is no longer worth waiting for.
      const dropRemoved = (list: MemberList | CallError): MemberList | CallError => {
        for (const url of this.routesOfRemoved(list)) settle(url, { url, read: false });
        return list;
      };
      for (const url of fresh) {
        const endpoint = this.connections.to(url);
        const onRead = (): void =>
          void (round.listing ??= listMembers(endpoint, Date.now() + this.timeoutMs).then(dropRemoved));
        void probeEndpoint(url, endpoint, deadline, onRead).then((result) => settle(url, result));
      }
    });
  }

  private routesOfRemoved(list: MemberList | CallError): string[] {
    const { known } = this;
    if (list instanceof CallError || list.clusterId !== known?.clusterId) return [];
    const inUse = list.members.flatMap((member) => this.urlsOf(member, list));
    const removed = known.members.filter((member) => !list.members.some(({ id }) => id === member.id));
    return removed.flatMap((member) => this.urlsOf(member, known)).filter((url) => !inUse.includes(url));
  }

  private async currentList(round: Round): Promise<{ list: MemberList; quorate: boolean } | EtcdProbe> {
    const probes = [...round.probes.values()];
    const clusterId = leadingCluster(probes, this.known?.clusterId);
    let list = await round.listing;
    if (list && !(list instanceof CallError) && list.clusterId === clusterId) return { list, quorate: true };
    const sources = probes
      .filter(({ status }) => status && status.clusterId === clusterId)
      .sort((a, b) => Number(b.read) - Number(a.read));
    for (const source of sources) {
      list = await listMembers(this.connections.to(source.url), Date.now() + this.timeoutMs);
      if (!(list instanceof CallError) && list.clusterId === clusterId) return { list, quorate: source.read };
    }
    return unreachable(probes, list instanceof CallError ? list.message : undefined);
  }

  private remember(list: MemberList, probes: EndpointProbe[]): void {
    const { routes } = this.connections;
    for (const id of routes.keys()) if (!list.members.some((member) => member.id === id)) routes.delete(id);
    for (const member of list.members) {
      const url = answerOf(member, list.clusterId, probes)?.url;
      if (url !== undefined) routes.set(member.id, url);
    }
    this.known = list;
  }
}
