import { isIpAddress, parseMemberId } from '../addresses.js';
import { moveOf } from '../diagnosis.js';
import { JOIN_STEP_MS } from '../history.js';
import { hostlessVoters, memberOn, membersOn, suspectedOn, unplacedVoters } from '../members.js';
import type { Member, NodeFacts } from '../model.js';
import { MEMBER_ID_ANNOTATION } from '../names.js';
import { hasRoleLabel, isAtEndpoint, isTerminating } from '../nodes.js';
import { asksForRemoval, hasMemberRole } from '../profiles/profile.js';
import { countVoters, isHealthyVoter, isLeaving } from '../quorum.js';
import { type RoleDrift, roleDrifts } from '../role-drift.js';
import { type ControlPlaneView, endpointsByNode, isControlPlane, isListCurrent, type View } from '../view.js';
import { pinStep, removeMemberCommand, unpinStep } from '../wording/members.js';
import { moveSteps } from '../wording/repair.js';
import { sh } from '../wording/text.js';
import { type Finding, finding } from './finding.js';

/** `retire`, Rancher and Cluster API remove a member first, and delete its Node moments later. */
const NODE_FOLLOWS_MEMBER_MS = 30_000;

function describeMember(member: Member): string {
  return `Member ${member.id} (${[member.name, ...member.peerURLs].filter(Boolean).join(', ')})`;
}

function describeNode({ name, addresses }: NodeFacts): string {
  return `${name} (${addresses.filter(isIpAddress).join(', ') || 'no address'})`;
}

function mistypedPin({ members }: View, { name, annotations }: NodeFacts): string {
  const pin = annotations[MEMBER_ID_ANNOTATION] ?? 'none';
  const isKnown = pin === 'none' || members.some(({ id }) => id === parseMemberId(pin));
  return isKnown ? '' : ` Node ${name} is pinned to ${JSON.stringify(pin.slice(0, 40))}, which is no member's ID.`;
}

function describeConflict({ hosts, lookAlikes = [], evidence }: Member<NodeFacts>['match']): string {
  const names = hosts.map(describeNode).join(' and ');
  if (hosts.length > 1) return `matches ${names} equally well`;
  if (lookAlikes.length > 0)
    return `matches ${names}, but ${lookAlikes.map(describeNode).join(' and ')} looks like the same machine`;
  return evidence === 'peer-address' && hosts.every(({ ready }) => !ready)
    ? `may be running, and matches only the address of ${names}, which is not Ready`
    : `is not the only one that matches ${names}`;
}

function ambiguityFinding(view: ControlPlaneView, member: Member<NodeFacts>): Finding {
  const { hosts, lookAlikes = [] } = member.match;
  return finding('MemberAmbiguous', member.id, `${describeMember(member)} ${describeConflict(member.match)}.`, [
    ...[...lookAlikes, ...hosts].map((node) => pinStep(view, member, node)),
    ...hosts.filter(({ ready }) => !ready).map(unpinStep),
  ]);
}

function withoutNodeFinding(view: ControlPlaneView, member: Member<NodeFacts>): Finding {
  const free = view.hosts.filter((node) => hasRoleLabel(node) && membersOn(view.members, node).length === 0);
  const candidates = [...new Set([...(member.match.lookAlikes ?? []), ...free])];
  const typos = free.map((node) => mistypedPin(view, node)).join('');
  const message = `${describeMember(member)} is healthy and matches no Node. It may be joining; if not, map it with the annotation ${MEMBER_ID_ANNOTATION}.${typos}`;
  // While a control-plane Node has no member, the two most likely belong together, and a removal would be the wrong advice.
  const pins = candidates.map((node) => pinStep(view, member, node));
  const register = 'restart the kubelet on its machine, so that the Node registers again';
  if (pins.length > 0)
    return finding('MemberWithoutNode', member.id, message, [...pins, { text: `If not, ${register}` }]);
  const steps =
    countVoters(view.members).voters === 1
      ? [{ text: `It is the only voter: ${register}` }]
      : [
          { text: `Wait for its join to finish, or ${register}` },
          { text: 'If its Node was deleted for good, remove it', command: removeMemberCommand(view, member) },
        ];
  return finding('MemberWithoutNode', member.id, message, steps);
}

function addressFinding(view: ControlPlaneView, member: Member<NodeFacts>): Finding[] {
  const move = moveOf(view, member);
  if (!move) return [];
  const message = `${describeMember(member)} has moved to ${move.to}, but the other members still look for it at ${move.from}.`;
  return [finding('MemberAddressChanged', member.id, message, moveSteps(view, member))];
}

/** Ready Nodes whose role says etcd, and that have no member. */
export function memberlessNodes(view: View): NodeFacts[] {
  if (!isControlPlane(view) || !isListCurrent(view)) return [];
  const endpoints = endpointsByNode(view);
  return view.hosts.filter(
    (node) =>
      node.ready &&
      hasMemberRole(view.profile, node) &&
      (!endpoints || isAtEndpoint(node, endpoints)) &&
      !isTerminating(node) &&
      !asksForRemoval(view.profile, node) &&
      membersOn(view.members, node).length === 0,
  );
}

function withoutMemberFindings(view: ControlPlaneView, joinMs: number): Finding[] {
  // A voter with no Node is reported instead, with the step that pairs the two.
  if (unplacedVoters(view.members).length > 0) return [];
  const isOverdue = ({ uid, createdAt = view.now }: NodeFacts): boolean => {
    const hostedAt = view.lastHostedAt[uid];
    return hostedAt === undefined
      ? view.now - createdAt >= joinMs
      : view.now - hostedAt >= Math.min(joinMs, NODE_FOLLOWS_MEMBER_MS);
  };
  return memberlessNodes(view)
    .filter((node) => isOverdue(node) && suspectedOn(view.members, node).length === 0)
    .map((node) =>
      finding(
        'NodeWithoutMember',
        node.name,
        `Node ${describeNode(node)} is Ready and has an etcd role, but etcd has no member on it.${mistypedPin(view, node)}`,
        [
          // A renamed host whose etcd is down looks the same, and a reset would wipe its member's data.
          ...hostlessVoters(view.members).map((member) => pinStep(view, member, node)),
          { text: 'Wait if it is joining or leaving; if it is to stay, reset its machine and join it again' },
          { text: 'If it has left for good, delete its Node', command: sh`kubectl delete node ${node.name}` },
        ],
      ),
    );
}

export function describeDrift({ labels, taints }: RoleDrift): string {
  return [
    ...Object.entries(labels).map(([key, value]) => `the label ${key}=${JSON.stringify(value)}`),
    ...taints.map(({ key, effect }) => `the taint ${key}:${effect}`),
  ].join(' and ');
}

function driftFinding(drift: RoleDrift): Finding {
  const { name } = drift.node;
  return finding('RoleDrift', name, `Node ${name} hosts an etcd member but lacks ${describeDrift(drift)}.`, [
    { text: 'Restore its role', command: sh`etcd-guard repair ${name}` },
  ]);
}

function isJoining({ now }: ControlPlaneView, member: Member | undefined, joinMs: number): boolean {
  return member?.joinedAt !== undefined && now - member.joinedAt < Math.min(joinMs, JOIN_STEP_MS);
}

/** The drifts that no join explains. */
export function settledDrifts(view: ControlPlaneView, joinMs = JOIN_STEP_MS): RoleDrift[] {
  return roleDrifts(view).filter(({ node }) => !isJoining(view, memberOn(view.members, node), joinMs));
}

/** Where members and Nodes disagree. `joinMs` is how long a join may take. */
export function nodeFindings(view: ControlPlaneView, joinMs: number): Finding[] {
  const matchFindings = (member: Member<NodeFacts>): Finding[] => {
    if (member.match.kind === 'one') return addressFinding(view, member);
    if (member.match.kind === 'ambiguous') return [ambiguityFinding(view, member)];
    return isHealthyVoter(member) && !member.offCluster && !isLeaving(member) && !isJoining(view, member, joinMs)
      ? [withoutNodeFinding(view, member)]
      : [];
  };
  return [
    ...view.members.flatMap(matchFindings),
    ...withoutMemberFindings(view, joinMs),
    ...settledDrifts(view, joinMs).map(driftFinding),
  ];
}
