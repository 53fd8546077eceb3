import type { Settings } from '../config/settings.js';
import { describeError, UsageError } from '../core/runtime.js';
import { CertificateProber } from '../etcd/certificate-prober.js';
import { Connections } from '../etcd/connections.js';
import { EtcdProber } from '../etcd/probe.js';
import { KubeApi } from '../kube/api.js';
import { readExternalEndpoints } from '../kube/config-maps.js';
import type { ProcessFacts } from '../kube/exec-plugin.js';
import type { KubeconfigChoice } from '../kube/kubeconfig-paths.js';
import { loadKubeconfig } from '../kube/kubeconfig.js';
import { LeaseReader } from '../kube/lease-reader.js';
import { NodeDirectory } from '../kube/nodes.js';
import { KubeQuorumStore } from '../kube/quorums.js';
import { KubeRemovalStore } from '../kube/removals.js';
import { systemClock } from '../runtime/clock.js';
import { backupReader } from './backups.js';
import { ControlPlaneObserver } from './control-plane.js';
import { controlPlaneProber } from './direct-etcd.js';
import { KubeStatefulSetSource, type SetEntry } from './stateful-set-source.js';
import { StatefulSetObserver, type StatefulSetOptions } from './stateful-set.js';

export interface Cluster {
  api: KubeApi;
  nodes: NodeDirectory;
  quorums: KubeQuorumStore;
  removals: KubeRemovalStore;
  lease: LeaseReader;
}

/** One etcd: how to observe it, and the connections through which it could be changed. */
export interface Guarded<O> {
  observer: O;
  connections: Connections;
}

export function connectCluster(choice: KubeconfigChoice, caller: ProcessFacts): Cluster {
  try {
    const api = new KubeApi(loadKubeconfig(choice, caller), { env: caller.env });
    return {
      api,
      nodes: new NodeDirectory(api),
      quorums: new KubeQuorumStore(api),
      removals: new KubeRemovalStore(api),
      lease: new LeaseReader(api, systemClock),
    };
  } catch (error) {
    throw new UsageError(describeError(error), { code: 'InvalidKubeconfig' });
  }
}

export function guardControlPlane(
  cluster: Cluster,
  settings: Settings,
  hostRoot?: string,
): Guarded<ControlPlaneObserver> {
  const { prober, connections } = controlPlaneProber(settings, hostRoot);
  const observer = new ControlPlaneObserver({
    prober,
    nodes: cluster.nodes,
    clock: systemClock,
    system: settings.system,
    endpoints: settings.etcd.endpoints,
    probeIntervalMs: settings.timing.probeInterval,
    readBackups: backupReader(cluster.api, settings.policy, systemClock),
    unguarded: !settings.guardControlPlane,
    readExternalEndpoints: (setting) => readExternalEndpoints(cluster.api, setting),
  });
  return { observer, connections };
}

export function guardStatefulSet(
  { api, nodes }: Cluster,
  entry: SetEntry,
  settings: Settings,
  more: Pick<StatefulSetOptions, 'guardNamespace' | 'pace'> = {},
): Guarded<StatefulSetObserver> {
  const { namespace, name } = entry;
  const connections = new Connections();
  const source = new KubeStatefulSetSource(api, entry, systemClock, (nodeName) => nodes.zoneOf(nodeName));
  const members = new EtcdProber(connections, () => source.access, settings.timing.probeTimeout);
  const prober = new CertificateProber(members, connections);
  const options = { namespace, name, isFound: !('auth' in entry), source, prober, clock: systemClock, ...more };
  return { observer: new StatefulSetObserver(options), connections };
}
