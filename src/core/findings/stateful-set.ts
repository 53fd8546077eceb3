import { isRejoining } from '../diagnosis.js';
import { isStarted } from '../health.js';
import { membersOn, unplacedVoters } from '../members.js';
import type { PodFacts } from '../model.js';
import { isTerminating } from '../nodes.js';
import { isWanted } from '../ordinals.js';
import { PRESTOP_FIX } from '../profiles/stateful-set.js';
import { isLeaving } from '../quorum.js';
import { isListCurrent, isSplit, type StatefulSetView } from '../view.js';
import { unreadSteps } from '../wording/credentials.js';
import { rejoinSteps } from '../wording/stateful-set.js';
import { sh } from '../wording/text.js';
import { type Finding, finding } from './finding.js';

/** A Pod that is merely starting is placed and has its volume sooner than this. */
const PENDING_MS = 60_000;

/** `first` is the Pod to begin with. etcd counts a member from the moment it is added, so two joins at once can end quorum. */
function missingMember(view: StatefulSetView, pod: PodFacts, first = pod): Finding {
  const isPending = !pod.running && !pod.restarted;
  const why = isPending ? 'It does not start, as when its volume is lost.' : 'With its old data it cannot join again.';
  const message = `Pod ${view.namespace}/${pod.name} has no etcd member. ${why}`;
  if (pod !== first)
    return finding('MemberMissing', pod.name, message, [
      { text: `Wait until ${first.name} has joined: members join one at a time` },
    ]);
  return finding('MemberMissing', pod.name, message, [
    { text: 'Check that the other members have quorum', command: sh`kubectl get etcdquorum ${view.quorum}` },
    ...rejoinSteps(view, pod.name, isPending),
  ]);
}

function whyUnread(view: StatefulSetView): string {
  if (!view.etcd.reachable) return view.hosts.some(({ ip }) => ip) ? view.etcd.cause : 'none of its Pods runs';
  return isSplit(view) ? 'its Pods are not one cluster' : 'it has members that are in none of its Pods';
}

/** Of a StatefulSet that was found, and has never been read. */
export function unreadFinding(view: StatefulSetView): Finding {
  const message = `The StatefulSet ${view.namespace}/${view.name} is not guarded until the guard has read its etcd: ${whyUnread(view)}.`;
  return finding('NotGuarded', view.quorum, message, unreadSteps(view));
}

function terminatingClaim(view: StatefulSetView, { name, terminatingClaim: claim }: PodFacts): Finding[] {
  if (claim === undefined || membersOn(view.members, { name }).length === 0) return [];
  const volume = sh`kubectl get pvc ${claim} --namespace ${view.namespace} --output ${'jsonpath={.spec.volumeName}'}`;
  const retain = sh`--patch ${JSON.stringify({ spec: { persistentVolumeReclaimPolicy: 'Retain' } })}`;
  return [
    finding(
      'ClaimTerminating',
      name,
      `The claim ${claim} has been deleted, so ${name} loses its data when it next stops.`,
      [
        {
          text: 'Keep the data: have its volume outlive the claim',
          command: `kubectl patch pv "$(${volume})" ${retain}`,
        },
        { text: 'Take a snapshot. Then replace such members one at a time, each once the others are healthy' },
      ],
    ),
  ];
}

export function statefulSetFindings(view: StatefulSetView): Finding[] {
  const { set } = view;
  if (!set) return [];
  // A Pod that is joining has a member with no name yet. The advice deletes data, so it waits for certainty.
  const certain = isListCurrent(view) && view.members.every(isStarted) && unplacedVoters(view.members).every(isLeaving);
  const orphans = view.hosts.filter(
    (pod) =>
      certain &&
      (pod.running || pod.restarted || view.now - (pod.createdAt ?? view.now) > PENDING_MS) &&
      !isTerminating(pod) &&
      !isRejoining(view, pod) &&
      isWanted(view, pod.name) &&
      membersOn(view.members, pod).length === 0,
  );
  const preStop = finding(
    'PreStopRemovesMember',
    view.quorum,
    "Each Pod's preStop hook removes its member on every graceful stop, so a drain can leave the Pod unable to join again.",
    [{ text: PRESTOP_FIX }],
  );
  return [
    ...orphans.map((pod) => missingMember(view, pod, orphans[0])),
    ...view.hosts.flatMap((pod) => terminatingClaim(view, pod)),
    ...(set.preStopRemovesMember ? [preStop] : []),
  ];
}
