import { hostlessVoters, membersOn, suspectedOn, unplacedVoters } from '../members.js';
import type { Host, NodeFacts } from '../model.js';
import { hasRoleLabel, isAtEndpoint, isPod, looksLikeEtcdHost } from '../nodes.js';
import { hasMemberRole } from '../profiles/profile.js';
import { isLeaving } from '../quorum.js';
import { allow, warn } from '../verdict.js';
import { type ControlPlaneView, isListCurrent, isSplit, isStatefulSet, wronglyAnnounced } from '../view.js';
import { aboutNode, type Case, cannotTell, type Check, type Doubt } from './case.js';
import { podsOn } from './disruption.js';
import { machineController, retiredMachine } from './ownership.js';
import { unlessGuarded, unlessLargeEnough, unlessPause, unlessRepair } from './stateful-set.js';

/** Is it known which members a request is about? Each check answers when it is not, or when there are none to guard. */

/** Why a host's absence from the member list proves nothing. */
function doubtAboutList({ view, asked }: Case): Doubt {
  return cannotTell(isSplit(view) ? 'EtcdClusterSplit' : 'EtcdUnreachable', asked);
}

/** For a control plane whose etcd is not probed at all. */
function withoutProbe({ view, asked }: Case<ControlPlaneView>, node: NodeFacts): ReturnType<Check> {
  const { topology, externalEndpoints = [] } = view;
  const mayHostOne = (topology === 'Unguarded' && hasRoleLabel(node)) || isAtEndpoint(node, externalEndpoints);
  return mayHostOne ? cannotTell('NotGuarded', asked) : allow('NotAMember', asked);
}

function ofList(given: Case<ControlPlaneView>, node: NodeFacts, needsList: boolean): ReturnType<Check> {
  const { view, disruption } = given;
  if (view.topology !== 'Stacked') return withoutProbe(given, node);
  const isInDoubt = disruption.members.length > 0 ? isSplit(view) : needsList && !isListCurrent(view);
  return isInDoubt ? doubtAboutList(given) : undefined;
}

/** Taking a Node out for good stops no machine, and removes no member that was not matched to it. */
function ofLeavingNode(given: Case<ControlPlaneView>, node: NodeFacts, expectsMember: boolean): ReturnType<Check> {
  const { view, disruption, asked } = given;
  const early = ofList(given, node, looksLikeEtcdHost(node));
  if (early) return early;
  if (wronglyAnnounced(view, node)) return cannotTell('MemberAmbiguous', asked);
  if (disruption.target) return undefined;
  const mayHostOne =
    suspectedOn(view.members, node).length > 0 || (expectsMember && unplacedVoters(view.members).length > 0);
  if (disruption.members.length > 0 || (mayHostOne && expectsMember && node.ready))
    return cannotTell('MemberAmbiguous', asked);
  return mayHostOne ? warn('MemberAmbiguous', asked) : undefined;
}

export const ofNodeDelete = aboutNode((given, node) => {
  if (!machineController(given.view, node)) return ofLeavingNode(given, node, hasRoleLabel(node));
  // All that matters about a Machine's Node is whether its member runs.
  return given.disruption.target || isListCurrent(given.view) ? undefined : doubtAboutList(given);
});

export const ofRetirement = aboutNode((given, node) =>
  retiredMachine(given.view, node) ? undefined : ofLeavingNode(given, node, hasRoleLabel(node)),
);

export const ofRemoveAnnotation = aboutNode((given, node) =>
  ofLeavingNode(given, node, hasMemberRole(given.view.profile, node)),
);

/** Whatever runs on the machine stops, matched or not. A cordon is the less careful, as every worker gets them. */
const ofStoppingNode = aboutNode((given, node) => {
  const { view, disruption, asked } = given;
  const isCordon = asked.operation === 'cordon';
  // A renamed host has no role label, so with no list it cannot be told from a worker.
  const early = ofList(given, node, !isCordon || looksLikeEtcdHost(node));
  if (early) return early;
  if (suspectedOn(view.members, node).length > 0) return cannotTell('MemberAmbiguous', asked);
  if (disruption.target) return undefined;
  const expectsMember = hasMemberRole(view.profile, node);
  if (disruption.members.length > 0 || (expectsMember && unplacedVoters(view.members).length > 0))
    return cannotTell('MemberAmbiguous', asked);
  const down = view.members.find(
    ({ health, match }) => health === 'silent' && match.lookAlikes?.some(({ name }) => name === node.name),
  );
  if (down) return allow('MemberSilent', { ...asked, target: down });
  const mayHostOne = node.ready && expectsMember && hostlessVoters(view.members).length > 0;
  return mayHostOne && !isCordon ? warn('MemberAmbiguous', asked) : undefined;
});

function ofPods(given: Case, pods: Host[]): ReturnType<Check> {
  const { view, asked } = given;
  const early = unlessGuarded(given) ?? unlessLargeEnough(given);
  if (early) return early;
  if (!view.etcd.reachable || isSplit(view)) return doubtAboutList(given);
  if (pods.every((pod) => membersOn(view.members, pod).length > 0)) return undefined;
  if (!isListCurrent(view)) return doubtAboutList(given);
  return unplacedVoters(view.members).every(isLeaving) ? undefined : cannotTell('MemberAmbiguous', asked);
}

/** A machine goes off, with its control-plane member or with all of a StatefulSet's Pods on it. */
export const ofMachineOutage: Check = (given) => {
  const { view, disruption, asked } = given;
  if (!isStatefulSet(view)) return ofStoppingNode(given);
  if (view.hostsUnknown && view.topology === 'Stacked')
    return cannotTell('EtcdUnreachable', { ...asked, particulars: { cause: 'it is not known where its Pods are' } });
  const pods = disruption.subject ? podsOn(view, disruption.subject) : [];
  return pods.length === 0 ? allow('NotAMember', asked) : ofPods(given, pods);
};

export const ofPodStop: Check = (given) => {
  const { view, disruption, asked } = given;
  const { subject, target } = disruption;
  if (!subject || !isPod(subject)) return allow('NotAMember', asked);
  // With no quorum, restarting a Pod that is down is a repair.
  const isRepair = target?.health === 'silent' && !isListCurrent(view);
  return ofPods(given, [subject]) ?? (isRepair ? allow('MemberSilent', asked) : undefined);
};

export const ofPodDelete: Check = (given) => unlessGuarded(given) ?? unlessRepair(given) ?? ofPodStop(given);

export const ofRollout: Check = (given) =>
  given.disruption.target || given.view.topology !== 'Stacked' ? ofPodDelete(given) : ofAbsence(given);

export const ofScaleDown: Check = (given) =>
  unlessGuarded(given) ?? unlessPause(given) ?? (isListCurrent(given.view) ? undefined : doubtAboutList(given));

export const ofVolumeDelete: Check = (given) => unlessGuarded(given) ?? ofAbsence(given);

/** That a request is about no member takes a current list. */
export const ofAbsence: Check = (given) =>
  given.disruption.members.length > 0 || isListCurrent(given.view) ? undefined : doubtAboutList(given);

export const ofMemberById: Check = (given) => {
  const { view, disruption } = given;
  const mayRun = disruption.target !== undefined && disruption.target.health !== 'silent';
  return !view.etcd.reachable || (mayRun && isSplit(view)) ? doubtAboutList(given) : undefined;
};

export const ofMetadata: Check = (given) =>
  given.view.topology === 'Stacked' ? ofAbsence(given) : allow('NotAMember', given.asked);
