import { nameEvidence } from './matching.js';
import type { ListedMember, Vitals } from './model.js';
import type { MemberLayout, RecoveryPlan } from './profiles/recovery-plan.js';
import { alarmsIn, type ControlPlaneView, isSplit } from './view.js';

/** A member that could be recovered from. It has vitals if it answered, and an ID if some member's list had it. */
export interface Survivor extends Omit<ListedMember, 'id'>, Partial<Vitals> {
  id?: string;
  /** Only in a split: the names in its own cluster, if that has quorum. */
  quorumWith?: string[];
}

/** The member on the host that the command runs on. */
export interface LocalMember extends MemberLayout {
  name: string;
  peerURL?: string;
  hasData: boolean;
  /** On the disk of its data. */
  freeBytes?: number;
  /** The file that tells it to force a new cluster at each start, as a recovery that was left halfway does. */
  forcedBy?: string;
}

export interface RecoveryFacts {
  view: ControlPlaneView;
  local?: LocalMember;
  /** Those that the view lacks: other clusters' members, or all that the local member remembers. */
  elsewhere: Survivor[];
}

export interface RecoveryRequest {
  snapshot?: string;
  /** A member's name or ID. */
  from?: string;
}

export interface Recovery {
  plan: RecoveryPlan;
  from: Survivor;
  members: Survivor[];
  /** The voters that did not answer. Any of them may be running, and may be further ahead. */
  notCompared: Survivor[];
}

export type RecoveryRefusal = { refused: 'QuorumWorks' | 'NoSurvivor' | 'NoSuchMember'; members: Survivor[] };

export function hasAnswered({ raftIndex }: Survivor): boolean {
  return raftIndex !== undefined;
}

function membersIn({ view, local, elsewhere }: RecoveryFacts): Survivor[] {
  const isSplitOff = (peerURLs: string[]): boolean =>
    elsewhere.some((other) => other.peerURLs.join() === peerURLs.join());
  const listed = view.members.filter(({ peerURLs, vitals }) => vitals ?? !isSplitOff(peerURLs));
  const quorumWith =
    view.etcd.reachable && view.etcd.quorate
      ? listed.filter(({ vitals }) => vitals).map(({ name }) => name)
      : undefined;
  const members = [
    ...listed.map(({ id, name, peerURLs, clientURLs, learner, vitals }) => ({
      ...{ id, name, peerURLs, clientURLs, learner, ...vitals },
      quorumWith: vitals && quorumWith,
    })),
    ...elsewhere,
  ].filter(({ name }) => name !== '');
  if (members.length > 0 || !local) return members;
  return [
    { name: local.name, peerURLs: local.peerURL === undefined ? [] : [local.peerURL], clientURLs: [], learner: false },
  ];
}

/** Within one cluster the raft index tells who is ahead. Clusters that have split count theirs apart, and share a revision. */
function chooseSurvivor(
  facts: RecoveryFacts,
  members: Survivor[],
  { snapshot }: RecoveryRequest,
): Survivor | undefined {
  const { view, local } = facts;
  const isLocal = ({ name }: Survivor): boolean => local !== undefined && nameEvidence(name, local.name) !== undefined;
  const corrupt = alarmsIn(view, 'CORRUPT').map(({ memberId }) => memberId);
  const progress = (member: Survivor): number => (isSplit(view) ? member.revision : member.raftIndex) ?? -1;
  const [furthest] = members
    .filter((member) => hasAnswered(member) && !member.learner && !corrupt.includes(member.id ?? ''))
    .sort((a, b) => progress(b) - progress(a) || Number(isLocal(b)) - Number(isLocal(a)));
  const own = members.find(isLocal);
  if (snapshot !== undefined) return own ?? furthest;
  return furthest ?? (own && local?.hasData && !own.learner && !corrupt.includes(own.id ?? '') ? own : undefined);
}

/** How to get back to one working cluster. Forcing a new one beside a quorum would split the data, so that is refused. */
export function planRecovery(facts: RecoveryFacts, request: RecoveryRequest): Recovery | RecoveryRefusal {
  const { view, local, elsewhere } = facts;
  const members = membersIn(facts);
  if (view.etcd.reachable && view.etcd.quorate && !isSplit(view)) return { refused: 'QuorumWorks', members };
  const named = members.filter(({ id, name }) => request.from !== undefined && [id, name].includes(request.from));
  if (request.from !== undefined && named.length !== 1) return { refused: 'NoSuchMember', members };
  const from = named[0] ?? chooseSurvivor(facts, members, request);
  if (!from) return { refused: 'NoSurvivor', members };
  const method = request.snapshot !== undefined ? 'restore' : from.quorumWith ? 'keep' : 'force';
  const staying = (method === 'keep' ? from.quorumWith : undefined) ?? [from.name];
  const isListKnown = view.etcd.reachable || elsewhere.length > 0;
  const stays = (member: Survivor): boolean =>
    member === from || (method === 'keep' && member.quorumWith?.join() === staying.join() && staying.length > 1);
  const plan: RecoveryPlan = {
    method,
    from: { name: from.name, peerURL: from.peerURLs[0], clientURL: from.clientURLs[0], version: from.version },
    staying,
    others: isListKnown ? [...new Set(members.filter((member) => !stays(member)).map(({ name }) => name))] : undefined,
    snapshot: request.snapshot,
    layout: local ?? { dataDir: view.profile.etcdDataDir },
    stamp: new Date(view.now).toISOString().replace(/\D/g, '').slice(0, 14),
  };
  return { plan, from, members, notCompared: members.filter((member) => !hasAnswered(member) && !member.learner) };
}
