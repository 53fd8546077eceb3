import type { Member } from '../model.js';
import { isScaledAway, podNameOf, replicasFor } from '../ordinals.js';
import { RESTORE_MARKER, RESTORE_VARIABLE } from '../profiles/stateful-set.js';
import { isListCurrent, type StatefulSetView } from '../view.js';
import { sh, type Step } from './text.js';

function statefulSetRef(view: StatefulSetView): string {
  return sh`statefulset ${view.name} --namespace ${view.namespace}`;
}

export function scaleCommand(view: StatefulSetView, replicas: number): string {
  return `kubectl scale ${statefulSetRef(view)} --replicas=${replicas}`;
}

const MANAGER = 'etcd-guard-advice';
/** A go-template that prints the JSON patch which drops that manager's entry. */
const DROP_MANAGER = `[{{range $i, $m := .metadata.managedFields}}{{if eq $m.manager "${MANAGER}"}}{"op":"test","path":"/metadata/managedFields/{{$i}}/manager","value":"${MANAGER}"},{"op":"remove","path":"/metadata/managedFields/{{$i}}"}{{end}}{{end}}]`;

/**
 * Whoever changes a field owns it from then on, and Helm 4 refuses an upgrade that would change another's field. So
 * where the StatefulSet is applied on the server, the command gives up its fields again, and leaves their values.
 */
function changeCommand(view: StatefulSetView, verb: string, change: string): string {
  const set = statefulSetRef(view);
  if (!view.set?.isServerSideApplied) return `kubectl ${verb} ${set} ${change}`;
  const patch = `kubectl get ${set} --show-managed-fields --output ${sh`${`go-template=${DROP_MANAGER}`}`}`;
  return `kubectl ${verb} ${set} ${change} --field-manager ${MANAGER} && kubectl patch ${set} --type json --patch "$(${patch})"`;
}

function strategyCommand(view: StatefulSetView, updateStrategy: object): string {
  return changeCommand(view, 'patch', sh`--type merge --patch ${JSON.stringify({ spec: { updateStrategy } })}`);
}

function holdRollout(view: StatefulSetView): Step {
  return {
    text: 'Hold the rollout, so that the running Pods are not restarted',
    command: strategyCommand(view, { type: 'OnDelete', rollingUpdate: null }),
  };
}

/** Whether a Pod that starts now would delete its data. With quorum it finds enough peers. */
export function wouldRestore(view: StatefulSetView): boolean {
  return view.set?.restoresWithoutPeers === true && !isListCurrent(view);
}

/** `comeBack` are the steps that start Pods while etcd has no quorum. */
export function withoutRestoring(view: StatefulSetView, comeBack: Step[]): Step[] {
  return [
    {
      text: `With ${RESTORE_VARIABLE}, a Pod that starts without quorum deletes its data and restores the last scheduled snapshot, which loses every write since. One that has restarted may have done so already. Restart no Pod until it is off`,
    },
    holdRollout(view),
    { text: 'Turn it off', command: changeCommand(view, 'set env', `${RESTORE_VARIABLE}=no`) },
    ...comeBack,
    {
      text: `Once every member is healthy, delete ${RESTORE_MARKER} in a Pod if it is there. Only then turn that variable on again, and set updateStrategy back to RollingUpdate`,
    },
  ];
}

/** Members whose Pods were scaled away come back with their claims. With no list, there is no telling how many there were. */
export function scaleBackSteps(view: StatefulSetView): Step[] {
  const away = view.members.map(podNameOf).filter((name) => isScaledAway(view, name));
  if (away.length === 0 && (!view.set || view.members.length > 0)) return [];
  const replicas = Math.max(...away.map((name) => replicasFor(view, name) ?? 0));
  const scaleBack: Step =
    away.length === 0
      ? { text: 'If it was scaled down, scale it back to its old size, and keep its volume claims' }
      : {
          text: `Its members were not removed before it was scaled down. Keep the volume claims, and scale back to ${replicas}${wouldRestore(view) ? '' : '; that loses nothing'}`,
          command: scaleCommand(view, replicas),
        };
  return wouldRestore(view) ? withoutRestoring(view, [scaleBack]) : [scaleBack];
}

/** For a set that is about to have fewer Pods, where one that restarts soon finds too few peers. */
export function stopRestoringSteps({ set }: StatefulSetView): Step[] {
  const text = `First copy the scheduled snapshots out, and set the chart's value disasterRecovery.enabled=false. With ${RESTORE_VARIABLE}, a Pod that starts and finds too few peers deletes its data and restores the last snapshot`;
  return set?.restoresWithoutPeers ? [{ text }] : [];
}

/** Such a Pod joins again as soon as its member is removed, so only the chart's own way works. */
function shrinkByUpgradeSteps(view: StatefulSetView, replicas: number): Step[] {
  const why = 'A Pod of this image joins again when its member is removed';
  if (!view.set?.shrinksByUpgrade)
    return [{ text: `${why}. To shrink it, move to chart 11 or later, then lower replicaCount with helm upgrade` }];
  const { release = view.name, chartVersion } = view.set.shrinksByUpgrade;
  // The release may be of a parent chart, which an upgrade to etcd's own chart would uninstall. So we name no chart.
  const version = chartVersion === undefined ? '"${VERSION:?}"' : sh`${chartVersion}`;
  const variables = chartVersion === undefined ? 'CHART and VERSION to those' : 'CHART to the one';
  return [
    {
      text: `${why}, so shrink it with Helm, whose Job removes the members. Set ${variables} that it was installed from; for a subchart, use its parent's version and etcd.replicaCount`,
      command: `${sh`helm upgrade ${release}`} "\${CHART:?}" --version ${version} ${sh`--namespace ${view.namespace}`} --reuse-values --set replicaCount=${replicas}`,
    },
    { text: 'Check that only the members that stay are listed', command: sh`kubectl get etcdquorum ${view.quorum}` },
  ];
}

/** The highest first, each member before its Pod, so that a majority runs at every size. */
export function scaleDownSteps(
  view: StatefulSetView,
  stopping: Member[],
  removeCommand: (member: Member) => string,
): Step[] {
  const sizeWithout = (member: Member): number => (replicasFor(view, podNameOf(member)) ?? 1) - 1;
  const oneByOne = stopping
    .toSorted((a, b) => sizeWithout(b) - sizeWithout(a))
    .flatMap((member, index) => [
      {
        text: `${index === 0 ? 'To shrink it, first' : 'Then'} remove the member ${member.name}`,
        command: removeCommand(member),
      },
      { text: 'Then take its Pod away at once', command: scaleCommand(view, sizeWithout(member)) },
    ]);
  const size = Math.min(...stopping.map(sizeWithout));
  return [
    ...stopRestoringSteps(view),
    ...(view.set?.rejoins === 'by-itself' || view.set?.shrinksByUpgrade ? shrinkByUpgradeSteps(view, size) : oneByOne),
    { text: 'Delete their volume claims before you scale up again: their old data is of no use' },
  ];
}

/** An empty Pod that starts with the state `new` founds a second cluster, and a changed template restarts the healthy Pods. */
function startAsExisting(view: StatefulSetView): Step[] {
  if (view.set?.initialClusterState === 'existing')
    return [{ text: 'Make sure that the Pod still starts with ETCD_INITIAL_CLUSTER_STATE=existing' }];
  return [
    holdRollout(view),
    {
      text: 'Make the Pod join rather than found a second cluster',
      command: changeCommand(view, 'set env', 'ETCD_INITIAL_CLUSTER_STATE=existing'),
    },
  ];
}

/** How a Pod that has no member gets one, for this StatefulSet's image. */
export function rejoinSteps(view: StatefulSetView, podName: string, isVolumeLost: boolean): Step[] {
  const { claims = [], rejoins } = view.set ?? {};
  const deleteClaims = claims.map((claim): Step => ({
    text: "Delete the Pod's old data",
    command: sh`kubectl delete pvc ${`${claim}-${podName}`} --namespace ${view.namespace} --wait=false`,
  }));
  const deletePod = (text: string): Step => ({
    text,
    command: sh`kubectl delete pod ${podName} --namespace ${view.namespace}`,
  });
  if (rejoins === 'by-itself')
    return [
      ...(isVolumeLost ? deleteClaims : []),
      deletePod('Delete the Pod: this image drops old data and joins by itself'),
    ];
  const add = { text: 'Unless its start script does so, add its member with etcdctl member add and its peer URL' };
  return [
    ...startAsExisting(view),
    ...(rejoins ? [] : [add]),
    ...deleteClaims,
    deletePod('Delete the Pod, so that it joins afresh'),
    { text: 'If the rollout was held, set updateStrategy back to RollingUpdate once no preStop hook removes members' },
  ];
}
