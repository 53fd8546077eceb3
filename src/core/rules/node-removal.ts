import type { ControlPlaneView, NodeFacts, Seat } from '../model.js';
import { hasRoleLabel, isTerminating, looksLikeEtcdHost, overrideOf, runsApiServer } from '../nodes.js';
import { asksForRemoval } from '../profiles/profile.js';
import { isCordoned, seatOn, seatsOn } from '../seats.js';
import { isHealthyVoter, isLeaving } from '../sums.js';
import { allow, asWarning, type Question, refuse, type Verdict, warn } from '../verdict.js';
import { checkQuorum, checkRemoval } from './quorum.js';

export interface DeletePolicy {
  infrastructureControllers: string[];
  automatedDeleteAfter: number;
}

/** The rows that need no look at etcd. */
export function exemption(node: NodeFacts, question: Question): Verdict | undefined {
  if (overrideOf(node) !== undefined) return (looksLikeEtcdHost(node) ? warn : allow)('Overridden', question);
  return isTerminating(node) ? allow('AlreadyDeleting', question) : undefined;
}

/** Cluster API deletes the Node last and tries only once, so nothing short of a healthy member may stop it. */
function underMachineController(view: ControlPlaneView, node: NodeFacts, question: Question): Verdict | undefined {
  if (!view.profile.controllingMachine?.(node)) return undefined;
  const target = seatOn(view.seats, node);
  return (target?.health === 'healthy' ? refuse : allow)('ManagedByClusterAPI', { ...question, target });
}

/** Answers when it cannot be told which member, if any, the Node hosts. */
function withoutCertainty(
  view: ControlPlaneView,
  node: NodeFacts,
  question: Question,
  expectsMember: boolean,
): Verdict | undefined {
  if (view.topology !== 'Stacked') return allow('NotAMember', question);
  if (!view.etcd.reachable)
    return looksLikeEtcdHost(node) ? refuse('EtcdUnreachable', question) : allow('NotAMember', question);
  if (seatOn(view.seats, node)) return undefined;
  const mayHostTheUnmatched =
    expectsMember && node.ready && view.seats.some((seat) => isHealthyVoter(seat) && seat.match.kind === 'none');
  return seatsOn(view.seats, node).length > 0 || mayHostTheUnmatched ? refuse('MemberAmbiguous', question) : undefined;
}

export function isLastControlPlane(view: ControlPlaneView, node: NodeFacts): boolean {
  const staying = view.hosts.filter(
    (other) =>
      other.name !== node.name &&
      !isTerminating(other) &&
      !asksForRemoval(view.profile, other) &&
      !seatsOn(view.seats, other).some(isLeaving),
  );
  const isServing = (candidate: NodeFacts): boolean => candidate.ready && runsApiServer(candidate);
  return (
    isServing(node) && !staying.some(isServing) && staying.some((other) => hasRoleLabel(other) && !runsApiServer(other))
  );
}

/** Without the guard, a mistaken delete is recoverable. It must not become permanent because of us. */
function doubtAboutIntent(
  view: ControlPlaneView,
  node: NodeFacts,
  target: Seat,
  byController: boolean,
  policy: DeletePolicy,
): Verdict['code'] | undefined {
  const silent = target.health === 'silent';
  const longDead = silent && target.since !== undefined && view.now - target.since >= policy.automatedDeleteAfter;
  if (byController && !longDead) return 'AutomatedDelete';
  return !node.cordoned && (!silent || node.ready) ? 'NodeNotCordoned' : undefined;
}

export function decideNodeDelete(view: ControlPlaneView, node: NodeFacts, user: string, policy: DeletePolicy): Verdict {
  const target = seatOn(view.seats, node);
  const asked: Question = { operation: 'delete-node', view, host: node, target };
  const early =
    exemption(node, asked) ??
    underMachineController(view, node, asked) ??
    withoutCertainty(view, node, asked, hasRoleLabel(node));
  if (early) return early;
  if (isLastControlPlane(view, node)) return refuse('LastControlPlane', asked);
  if (!target) return allow('NotAMember', asked);
  const { question, refusal } = checkRemoval('stop', view.seats, target, asked);
  if (refusal) return refusal;
  const doubt = doubtAboutIntent(view, node, target, policy.infrastructureControllers.includes(user), policy);
  return doubt
    ? refuse(doubt, { ...question, detail: user })
    : warn('MemberWillBeRemoved', { ...question, reserve: true });
}

function hasMemberRole(view: ControlPlaneView, node: NodeFacts): boolean {
  return view.profile.memberRoleLabels.some((label) => label in node.labels);
}

/** k3s and RKE2 remove a member, with no DELETE and no check of their own, when its Node gets this annotation. */
export function decideRemoveAnnotation(view: ControlPlaneView, node: NodeFacts): Verdict {
  const target = seatOn(view.seats, node);
  const asked: Question = { operation: 'remove-annotation', view, host: node, target };
  const early =
    exemption(node, asked) ??
    underMachineController(view, node, asked) ??
    withoutCertainty(view, node, asked, hasMemberRole(view, node));
  if (early) return early;
  if (!target) return allow('NotAMember', asked);
  if (isLastControlPlane(view, node)) return refuse('LastControlPlane', asked);
  const { question, refusal } = checkRemoval(
    view.profile.distribution?.removeRule ?? 'stop',
    view.seats,
    target,
    asked,
  );
  return refusal ?? warn('MemberWillBeRemoved', { ...question, reserve: true });
}

/** May this machine go off for a while? A cordoned Node may go off at any moment, so it counts as stopped. */
export function decideStop(view: ControlPlaneView, node: NodeFacts, operation: 'stop' | 'cordon' = 'stop'): Verdict {
  const target = seatOn(view.seats, node);
  const asked: Question = { operation, view, host: node, target };
  const early = withoutCertainty(view, node, asked, hasMemberRole(view, node));
  if (early) return early;
  if (!target) return allow('NotAMember', asked);
  const { question, refusal } = checkQuorum('stop', view.seats, target, asked, isCordoned);
  return refusal ?? allow('Allowed', question);
}

export function decideCordon(view: ControlPlaneView, node: NodeFacts, refuseUnsafe: boolean): Verdict {
  const verdict = decideStop(view, node, 'cordon');
  if (!refuseUnsafe || verdict.outcome !== 'refuse') return asWarning(verdict);
  return exemption(node, verdict) ?? verdict;
}
