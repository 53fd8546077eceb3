import { isDrain, isLock, isNodeUpdate, type NodeUpdateClaim, stateOfUpdate } from './claims/claim.js';
import { healthOf, type HostState, isStarted } from './health.js';
import { type Past, timesOf } from './history.js';
import { isInDoubt, machinesIn, matchNodes, matchPods } from './matching.js';
import { membersOn } from './members.js';
import type { Claim, Host, Match, Member, NodeFacts, ProbedMember } from './model.js';
import { isPodBack, isTerminating } from './nodes.js';
import { isScaledAway, podFor } from './ordinals.js';
import { asksForRemoval } from './profiles/profile.js';
import { statefulSet } from './profiles/stateful-set.js';
import { type ControlPlaneView, endpointsByNode, probedMembers, type StatefulSetView, type View } from './view.js';

/** What a kind of host adds to a member's match. */
interface Placement<H extends Host> {
  match: Match<H>;
  inDoubt?: boolean;
  /** It is known to have had a host, even by someone who has not been watching. */
  hadHost?: boolean;
  leaving?: Member['leaving'];
  pod?: string;
  /** The leader has yet to release such a claim, and until then it need not count. */
  isOver?(claim: Claim): boolean;
  /** The API servers know it by an address that no Node has. */
  atOtherMachine?: boolean;
  /** The locks and cordons that bear on it. */
  updates: NodeUpdateClaim[];
}

/** A whole view is not accepted as facts: what was derived for it would replace what is derived now. */
type Facts<V extends View, Derived extends keyof V> = Omit<V, Derived> & Partial<Record<Derived, never>>;

const NO_MATCH: Match<never> = { kind: 'none', hosts: [] };

function hostStateOf({ match, inDoubt }: Placement<Host>, hadHost: boolean): HostState {
  const isReady = (hosts: Host[] = []): boolean => hosts.some(({ ready }) => ready);
  if (isReady(match.hosts) || ((inDoubt || match.kind === 'none') && isReady(match.lookAlikes))) return 'ready';
  return hadHost && !inDoubt && !isReady(match.lookAlikes) ? 'down' : 'unknown';
}

function buildMembers<H extends Host>(
  { etcd, claims }: Pick<View, 'etcd' | 'claims'>,
  past: Past | undefined,
  place: (probed: ProbedMember) => Placement<H>,
): Member<H>[] {
  if (!etcd.reachable) return [];
  return etcd.members
    .map((probed): Member<H> => {
      const placement = place(probed);
      const { match, inDoubt = false } = placement;
      const all = claims.filter(({ memberId }) => memberId === probed.id);
      const own = all.filter((claim) => !isNodeUpdate(claim) && !isDrain(claim) && !placement.isOver?.(claim));
      const hadHost =
        (match.hosts.length > 0 && !inDoubt) ||
        (placement.hadHost ?? false) ||
        own.some(({ object }) => object.kind === 'Node') ||
        (past?.members.some((before) => before.id === probed.id && before.hadHost) ?? false);
      const { health, detail } = healthOf(probed, etcd, hostStateOf(placement, hadHost));
      const ambiguous = inDoubt && (health !== 'silent' || !isStarted(probed));
      const terminating = match.hosts.some(isTerminating) ? 'terminating' : undefined;
      const drained = all.some(isDrain) ? 'drained' : undefined;
      const turn = placement.updates.some(isLock) ? 'locked' : drained;
      // Field by field: V8 is slow at adding to a spread object, and this runs for every review.
      const member: Member<H> = {
        id: probed.id,
        name: probed.name,
        peerURLs: probed.peerURLs,
        clientURLs: probed.clientURLs,
        learner: probed.learner,
        leader: probed.leader,
        contact: probed.contact,
        symptom: probed.symptom,
        portClosed: probed.portClosed,
        addressTaken: probed.addressTaken,
        heardByLeader: probed.heardByLeader,
        peerPortAnswers: probed.peerPortAnswers,
        reportedHealth: probed.reportedHealth,
        reportedDiagnosis: probed.reportedDiagnosis,
        vitals: probed.vitals,
        since: probed.since,
        healthySince: probed.healthySince,
        joiningSince: probed.joiningSince,
        joinedAt: probed.joinedAt,
        health,
        detail,
        pod: placement.pod,
        hadHost,
        offCluster: placement.atOtherMachine && !hadHost,
        match: ambiguous ? { ...match, kind: 'ambiguous' } : match,
        leaving: own.length > 0 ? 'reserved' : (terminating ?? placement.leaving ?? turn),
        cordoning: placement.updates.some(({ intent }) => intent === 'Cordon'),
      };
      return past ? Object.assign(member, timesOf(member, past)) : member;
    })
    .sort((a, b) => (`${a.name} ${a.id}` < `${b.name} ${b.id}` ? -1 : 1));
}

/** With no `past`, the members' times are taken as they are given. */
export function controlPlaneView(
  facts: Facts<ControlPlaneView, 'hostKind' | 'members' | 'lastHostedAt'>,
  past?: Past,
): ControlPlaneView {
  const matches = matchNodes(probedMembers(facts.etcd), facts.hosts, facts.profile);
  // The leader releases a claim that is over. Until then it need not count.
  const standing = facts.claims.filter(isNodeUpdate).filter((claim) => {
    const node = facts.hosts.find(({ uid }) => uid === claim.object.uid);
    return !node || stateOfUpdate(claim, node) !== 'over';
  });
  const listed = machinesIn(endpointsByNode(facts) ?? []);
  const members = buildMembers<NodeFacts>(facts, past, ({ id, clientURLs }) => {
    const match = matches.get(id) ?? NO_MATCH;
    const asks = match.hosts.some((node) => asksForRemoval(facts.profile, node));
    const atOtherMachine =
      match.kind === 'none' &&
      !match.lookAlikes?.length &&
      machinesIn(clientURLs).some((host) => listed.includes(host));
    const updates = standing.filter(({ memberId }) => memberId === id);
    return { match, inDoubt: isInDoubt(match), leaving: asks ? 'asked to leave' : undefined, atOtherMachine, updates };
  });
  const lastHostedAt: Record<string, number> = {};
  for (const node of facts.hosts) {
    const at = membersOn(members, node).length > 0 ? facts.now : past?.lastHostedAt?.[node.uid];
    if (at !== undefined) lastHostedAt[node.uid] = at;
  }
  return { hostKind: 'Node', members, lastHostedAt, ...facts };
}

export function statefulSetView(
  facts: Facts<StatefulSetView, 'hostKind' | 'members' | 'profile' | 'topology'>,
  past?: Past,
): StatefulSetView {
  const matches = matchPods(facts.name, probedMembers(facts.etcd), facts.hosts);
  const members = buildMembers(facts, past, (probed) => {
    const { id, contact } = probed;
    const match = matches.get(id) ?? NO_MATCH;
    const pod = podFor(facts.name, probed, facts.hosts)?.name;
    const hadHost = pod !== undefined;
    // A rollout asks for the next Pod at the moment that this one is Ready.
    const isOver = ({ intent, object }: Claim): boolean =>
      intent === 'Evicted' &&
      contact === 'full' &&
      match.hosts.some((host) => host.uid !== object.uid && host.uid !== '' && isPodBack(host));
    // A Pod that has moved does not go off with the Node that it has left.
    const updates = facts.claims
      .filter(isNodeUpdate)
      .filter(({ memberId, object }) => memberId === id && (match.hosts[0]?.nodeName ?? object.name) === object.name);
    // After a forced delete the Pod object is gone while its process still answers for a moment.
    const isGoing = (hadHost && match.kind === 'none') || isScaledAway(facts, pod ?? '');
    return { match, pod, isOver, hadHost, updates, leaving: isGoing ? 'terminating' : undefined };
  });
  return { hostKind: 'Pod', profile: statefulSet, topology: 'Stacked', members, ...facts };
}

/** The same view, with a Node as a request shows it in place of the one that was read. */
export function withNode(view: ControlPlaneView, node: NodeFacts): ControlPlaneView {
  const { quorum, now, profile, topology, etcd, claims, unusableCrds, members, lastHostedAt, externalEndpoints } = view;
  if (view.hosts.some(({ uid, resourceVersion }) => uid === node.uid && resourceVersion === node.resourceVersion))
    return view;
  const hosts = [...view.hosts.filter(({ name }) => name !== node.name), node];
  const past = { members, lastHostedAt, continuous: true, probedAt: now };
  const { cordons, snapshots, apiServerAnswered } = view;
  const stored = { claims, cordons, unusableCrds, snapshots };
  return controlPlaneView(
    { quorum, now, profile, topology, etcd, hosts, externalEndpoints, apiServerAnswered, ...stored },
    past,
  );
}
