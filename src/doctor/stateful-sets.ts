import type { V1StatefulSet } from '@kubernetes/client-node';
import type { Settings } from '../config/settings.js';
import { MAX_FOUND_SETS, MAX_FOUND_SETS_IN_NAMESPACE } from '../core/limits.js';
import { statefulSetQuorumName } from '../core/names.js';
import { count, type Step } from '../core/wording/text.js';
import type { KubeApi } from '../kube/api.js';
import { listStatefulSets, looksLikeEtcd, nameOf, optionOf, type SetName } from '../kube/discovery.js';
import { credentialsOf, etcdContainerOf } from '../kube/etcd-template.js';
import { type CheckResult, passed, warned } from './check-result.js';

/** Its entry under `statefulSets`. JSON is YAML too, and needs no thought about quoting. */
function entryFor(set: V1StatefulSet): string {
  const spec = set.spec?.template.spec;
  const etcd = etcdContainerOf(spec);
  return JSON.stringify({ ...nameOf(set), ...(spec && etcd && credentialsOf(spec, etcd)) });
}

function pathOf({ namespace, name }: SetName): string {
  return `${namespace}/${name}`;
}

function stepFor(unguarded: V1StatefulSet[], { discovery, statefulSets }: Settings): Step {
  const entries = unguarded.map(entryFor).join(', ');
  if (discovery.enabled)
    return {
      text: `A new one is found within a minute, up to ${MAX_FOUND_SETS_IN_NAMESPACE} in a namespace and ${MAX_FOUND_SETS} in all. Past that, add to the list statefulSets in the chart's values:  ${entries}`,
    };
  return {
    text:
      statefulSets.length === 0
        ? `Set discovery.enabled=true, or add this to the chart's values:  statefulSets: [${entries}]`
        : `Set discovery.enabled=true, or add to the list statefulSets in the chart's values:  ${entries}`,
  };
}

/** With the caller's own rights. `reported` are the names of the EtcdQuorums that the guard keeps. */
export async function checkStatefulSets(api: KubeApi, reported: string[], settings: Settings): Promise<CheckResult[]> {
  const existing = new Set<string>();
  const unguarded: V1StatefulSet[] = [];
  const optedOut: string[] = [];
  await listStatefulSets(api, (set) => {
    const quorum = statefulSetQuorumName(nameOf(set));
    existing.add(quorum);
    if (reported.includes(quorum) || !(optionOf(set) || looksLikeEtcd(set))) return;
    if (optionOf(set) === false) optedOut.push(pathOf(nameOf(set)));
    else unguarded.push(set);
  });
  const gone = settings.statefulSets.filter((entry) => !existing.has(statefulSetQuorumName(entry))).map(pathOf);
  const left = optedOut.length === 0 ? '' : ` Their owners have opted out ${optedOut.join(', ')}.`;
  const names = unguarded.map((set) => pathOf(nameOf(set))).join(', ');
  const message = `${count(unguarded.length, 'etcd StatefulSet')} not guarded: ${names}.${left}`;
  const drop = { text: `Unless it is yet to come, drop ${gone.join(' and ')} from statefulSets in the chart's values` };
  return [
    unguarded.length === 0
      ? passed('workloads', `The guard knows of every etcd StatefulSet.${left}`)
      : warned('workloads', 'NotGuarded', message, stepFor(unguarded, settings)),
    ...(gone.length === 0
      ? []
      : [warned('workloads', 'NoSuchStatefulSet', `The chart lists ${gone.join(', ')}, which does not exist.`, drop)]),
  ];
}
