import type { Settings, StatefulSetSettings } from '../config/settings.js';
import type { ClientFiles } from '../core/model.js';
import { CONTROL_PLANE_QUORUM, statefulSetQuorumName } from '../core/names.js';
import { NO_CLIENT_FILES } from '../core/profiles/detection.js';
import { describeError } from '../core/runtime.js';
import { accessFromFiles, systemOnHost } from '../etcd/client-files.js';
import { unlessStatus } from '../kube/api-error.js';
import { readLiveSet } from '../kube/stateful-sets.js';
import type { Cluster } from './connect.js';

/** A command's way to one cluster. */
export interface Access {
  cluster: Cluster;
  settings: Settings;
  /** The chart's settings, where they can be read. */
  installed?: Settings;
  hostRoot?: string;
  signal: AbortSignal;
}

export const HOW_TO_GO_DIRECT =
  'Run this as root on a control-plane host, or give --endpoints, --cacert, --cert and --key';

/** Why this process cannot reach the control plane's etcd itself. Undefined if it can. */
export function whyNoDirectAccess({ etcd }: Settings, hostRoot: string | undefined): string | undefined {
  if (etcd.endpoints.length > 0 || (etcd.cacert ?? etcd.cert ?? etcd.key)) return undefined;
  const files = systemOnHost(hostRoot)?.files;
  try {
    return files ? void accessFromFiles(files)() : NO_CLIENT_FILES;
  } catch (error) {
    return describeError(error);
  }
}

/** The files that were named. Undefined where the system's own are in use. */
export function clientFilesOf({ etcd: { cacert, cert, key } }: Settings): ClientFiles | undefined {
  return (cacert ?? cert ?? key) === undefined ? undefined : { cacert, cert, key };
}

/** Every StatefulSet that is guarded, by its EtcdQuorum's name. */
export async function guardedStatefulSets({
  cluster,
  settings,
  installed,
}: Pick<Access, 'cluster' | 'settings' | 'installed'>): Promise<string[]> {
  const { valid, invalid } = await cluster.quorums.list();
  const published = [...valid.filter(({ heartbeat }) => heartbeat), ...invalid].map(({ name }) => name);
  // One that is listed and has been deleted has no report, and is no cause for doubt.
  const ifExists = async (entry: StatefulSetSettings): Promise<string[]> => {
    const quorum = statefulSetQuorumName(entry);
    const read = (): Promise<boolean> => readLiveSet(cluster.api, entry.namespace, entry.name).then(Boolean);
    return published.includes(quorum) || (await unlessStatus([403], read())) === false ? [] : [quorum];
  };
  const configured = (
    await Promise.all([...settings.statefulSets, ...(installed?.statefulSets ?? [])].map(ifExists))
  ).flat();
  return [...new Set([...published, ...configured])].filter((name) => name !== CONTROL_PLANE_QUORUM).sort();
}
