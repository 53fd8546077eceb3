import { expiredCertificates } from '../certificates.js';
import { diagnoseEtcd } from '../diagnosis.js';
import { answers, isStarted } from '../health.js';
import { hasAddress, machinesIn } from '../matching.js';
import type { Alarm, Member, Topology } from '../model.js';
import { alarmsIn, isControlPlane, isStatefulSet, nodesOf, type StatefulSetView, type View } from '../view.js';
import { accessSteps } from './access.js';
import { renewalSteps } from './certificates.js';
import { labelOf } from './members.js';
import { corruptionSteps, logSteps } from './repair.js';
import { reclaimSteps } from './space.js';
import { scaleBackSteps, withoutRestoring, wouldRestore } from './stateful-set.js';
import { sh, type Step } from './text.js';

/** Why the guard stands aside for Nodes. */
export function describeTopology(topology: Exclude<Topology, 'Stacked'>): string {
  return {
    External: 'etcd is external to this cluster, so its Nodes host no member',
    Absent: 'etcd is not in use here, so its Nodes host no member',
    Unguarded: "The control plane's etcd is not guarded, and nothing is known about it",
  }[topology];
}

/** For someone who has only the guard's description of an alarm. */
export function stepAgainst({ isNoSpace }: { isNoSpace: boolean }): Step {
  const what = isNoSpace ? 'the commands that compact, defragment and disarm it' : 'the steps';
  return { text: `For ${what}, run etcd-guard status as root on a control-plane host` };
}

function memberWith(view: View, { memberId }: Alarm): Member | undefined {
  return view.members.find(({ id }) => id === memberId);
}

export function describeAlarm(view: View, alarm: Alarm): string {
  const { memberId, type } = alarm;
  const member = memberWith(view, alarm);
  const label = member ? `member ${memberId} (${labelOf(member)})` : `former member ${memberId}`;
  if (type !== 'CORRUPT') return `etcd refuses writes: ${label} raised the alarm ${type}`;
  const which = memberId === '0' ? 'and it is not known whose' : `namely that of ${label}`;
  return `etcd refuses writes: the alarm CORRUPT says that one member's data differs from the others', ${which}`;
}

export function alarmSteps(view: View, alarm: Alarm): Step[] {
  if (alarm.type === 'NOSPACE')
    return alarmsIn(view, 'NOSPACE')[0]?.memberId === alarm.memberId
      ? reclaimSteps(view)
      : [{ text: 'The steps for the first NOSPACE alarm end this one too' }];
  if (alarm.type !== 'CORRUPT') return [{ text: "Read that member's log, then disarm the alarm with etcdctl" }];
  return corruptionSteps(view, alarm.memberId);
}

/** Which hosts answer for which cluster. */
export function describeSplit(view: View): string {
  if (!view.etcd.reachable) return '';
  const { members } = view;
  const nodeAt = (url: string): string | undefined =>
    nodesOf(view).find((node) => hasAddress(node, machinesIn([url])))?.name;
  const place = (url: string): string => [nodeAt(url), `(${url})`].filter(Boolean).join(' ');
  const ours = members
    .filter(({ contact }) => contact !== 'none')
    .map((member) => member.clientURLs.map(nodeAt).find(Boolean) ?? labelOf(member));
  const others = (view.etcd.otherClusters ?? []).map(
    ({ clusterId, url }) => `${place(url)} for a separate cluster ${clusterId}`,
  );
  return `etcd's hosts answer for different clusters: ${[`${ours.join(', ')} for cluster ${view.etcd.clusterId}`, ...others].join('; ')}`;
}

export function splitSteps(view: View | undefined): Step[] {
  const others = view?.etcd.reachable ? (view.etcd.otherClusters ?? []).map(({ url }) => url) : [];
  const urls = [...new Set([...(view?.members.flatMap(({ clientURLs }) => clientURLs) ?? []), ...others])];
  const text = 'Then stop etcd on the other hosts, move their data aside, and join them to that one, one at a time';
  return [
    { text: 'Stop nothing yet: each cluster has its own data. Save a snapshot of each, and decide which one to keep' },
    isControlPlane(view)
      ? { text: `${text}; for the commands`, command: sh`etcd-guard recover --endpoints ${urls.join()}` }
      : { text },
  ];
}

function stoppedSteps({ missing }: StatefulSetView): Step[] {
  return missing
    ? [{ text: "Unless it is yet to come, drop its entry from statefulSets in the chart's values" }]
    : [{ text: 'It is scaled to zero. To start it, scale it back to its old size' }];
}

function firewallStep(view: View): Step {
  return isStatefulSet(view)
    ? {
        text: "Its Pods are Ready, so let the guard reach their client port. Look at the namespace's NetworkPolicies",
        command: sh`kubectl get networkpolicies --namespace ${view.namespace}`,
      }
    : {
        text: 'The API server works, so etcd does too. Look for a firewall on port 2379 between the guard and the members',
      };
}

/** For an etcd that cannot be read, or has no quorum. */
export function etcdSteps(view: View): Step[] {
  const diagnosis = diagnoseEtcd(view);
  switch (diagnosis) {
    case 'CertificateExpired':
      return recoverySteps(view);
    case 'NoQuorum':
      return view.etcd.reachable
        ? recoverySteps(view)
        : [...recoverySteps(view), { text: 'If a majority is running after all, look for a firewall on port 2379' }];
    case 'Firewalled':
      return [firewallStep(view)];
    case 'CertificateWrong':
    case 'NameNotResolving':
    case 'LoginNeeded':
    case 'NoCredentials':
      return accessSteps(view, diagnosis);
    default:
      if (!isStatefulSet(view))
        return [{ text: "Check etcd's endpoints, and the guard's CA and client files", command: 'etcd-guard doctor' }];
      if (diagnosis === 'Stopped') return stoppedSteps(view);
      return [
        {
          text: 'Look at its Pods',
          command: sh`kubectl describe statefulset ${view.name} --namespace ${view.namespace}`,
        },
        ...accessSteps(view, 'NoCredentials'),
      ];
  }
}

/** With no quorum, the Pods are all that there is to go by. */
function failingPodSteps(view: StatefulSetView): Step[] {
  return view.hosts.flatMap(({ name, crashLooping, running, restarted }) => {
    if (crashLooping) return logSteps(view, name, true);
    const command = sh`kubectl describe pod ${name} --namespace ${view.namespace}`;
    return running || restarted ? [] : [{ text: `See why Pod ${name} does not start`, command }];
  });
}

/** A voter counts from the moment that it is added. One that has never started has no data to come back with. */
function comeBackStep(view: View): Step {
  const missing = view.members.filter((member) => !member.learner && !answers(member));
  if (missing.length > 0 && !missing.some(isStarted)) {
    const urls = missing.flatMap(({ peerURLs }) => peerURLs).join(' and ');
    return { text: `Start the member that was added, with the peer URL ${urls}: etcd needs its vote already` };
  }
  const isAlone = isStatefulSet(view) && view.set?.replicas === 1 && view.members.length <= 1;
  return {
    text: `Bring ${isAlone ? 'its member' : 'the other members'} back with ${isAlone ? 'its' : 'their'} data; that loses nothing`,
  };
}

export function recoverySteps(view: View): Step[] {
  const expired = expiredCertificates(view.etcd, view.now);
  if (expired.length > 0) return renewalSteps(view, expired);
  const scaleBack = isStatefulSet(view) ? scaleBackSteps(view) : [];
  if (scaleBack.some(({ command }) => command)) return scaleBack;
  if (isStatefulSet(view) && wouldRestore(view))
    return withoutRestoring(view, [
      { text: 'Delete each Pod that is down, and keep its volume claim: its successor starts with the data' },
    ]);
  return [
    ...(isStatefulSet(view) ? failingPodSteps(view) : []),
    ...scaleBack,
    comeBackStep(view),
    isControlPlane(view)
      ? {
          text: 'If they are gone for good, print the recovery, as root on a host that survived',
          command: 'etcd-guard recover',
        }
      : { text: 'If they are gone for good, restore the StatefulSet from a snapshot' },
  ];
}
