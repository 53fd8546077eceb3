import type { EtcdProbe } from '../core/model.js';
import { CONTROL_PLANE_QUORUM, statefulSetQuorumName } from '../core/names.js';
import type { QuorumContent } from '../core/ports.js';
import { detectProfile } from '../core/profiles/detection.js';
import { podsIn } from '../core/report-reader.js';
import type { Report } from '../core/report.js';
import { statefulSetView } from '../core/view-builder.js';
import { type ControlPlaneView, probedMembers, type StatefulSetView } from '../core/view.js';
import { isForbidden } from '../kube/api-error.js';
import { readExternalEndpoints } from '../kube/config-maps.js';
import { readStatefulSet } from '../kube/stateful-sets.js';
import type { Access } from './access.js';
import { serverNow } from './guard-state.js';
import { NodeReader } from './nodes.js';
import { storedFacts } from './observer.js';

/** What someone with no way to etcd has to go on: the guard's current report, or the reason why there is none. */
export interface Published {
  stored?: QuorumContent;
  report?: Report;
  etcd: EtcdProbe;
}

/** The members are the report's. The Nodes are read live. */
export async function controlPlaneFromReport(
  { cluster, settings }: Access,
  { stored, report, etcd }: Published,
  nodeName?: string,
): Promise<ControlPlaneView> {
  const nodes = NodeReader.live(cluster.nodes, stored, { nodeName });
  const hosts = await nodes.relevantTo(probedMembers(etcd));
  const profile = detectProfile(hosts, settings.system, probedMembers(etcd));
  const externalEndpoints = profile.externalEtcd && (await readExternalEndpoints(cluster.api, profile.externalEtcd));
  const topology = report?.topology ?? profile.topology({ nodes: hosts, externalEndpoints });
  return nodes.view({
    quorum: CONTROL_PLANE_QUORUM,
    now: serverNow(cluster),
    profile,
    topology,
    etcd,
    hosts,
    ...storedFacts(stored),
    externalEndpoints,
  });
}

/** The Pods are read live too, unless this user may not read their namespace. */
export async function statefulSetFromReport(
  { cluster }: Access,
  { stored, report, etcd }: Published,
  set: { namespace: string; name: string },
): Promise<StatefulSetView> {
  const facts = {
    ...set,
    quorum: statefulSetQuorumName(set),
    now: serverNow(cluster),
    etcd,
    ...storedFacts(stored),
  };
  const topology = (report ?? stored?.report)?.topology ?? 'Stacked';
  try {
    const state = await readStatefulSet(cluster.api, set.namespace, set.name);
    const hosts = (state?.pods ?? []).map((pod) => ({ ...pod, zone: cluster.nodes.zoneOf(pod.nodeName ?? '') }));
    return { ...statefulSetView({ ...facts, hosts, set: state?.set, missing: !state }), topology };
  } catch (error) {
    if (!isForbidden(error)) throw error;
    const placed =
      report?.reachable && report.members.every(({ health, node }) => health === 'silent' || node !== undefined);
    const hosts = report ? podsIn(report, set.namespace) : [];
    return { ...statefulSetView({ ...facts, hosts, missing: false, hostsUnknown: !placed }), topology };
  }
}
