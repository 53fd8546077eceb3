import { existsSync, lstatSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, resolve } from 'node:path';
import { loadSettings } from '../../config/config-file.js';
import { CodedError } from '../../core/errors.js';
import { CONTROL_PLANE_QUORUM } from '../../core/names.js';
import { describeError, UsageError } from '../../core/runtime.js';
import { snapshotSource } from '../../core/snapshots.js';
import type { View } from '../../core/view.js';
import { formatBytes } from '../../core/wording/text.js';
import type { Connections } from '../../etcd/connections.js';
import { saveSnapshot } from '../../etcd/snapshot.js';
import { kubeconfigPaths } from '../../kube/kubeconfig-paths.js';
import { HOW_TO_GO_DIRECT, whyNoDirectAccess } from '../../observe/access.js';
import { EtcdOnlyObserver } from '../../observe/etcd-only.js';
import type { Change } from '../change.js';
import { type CommonFlags, type Context, Refusal } from '../context.js';
import { printLine, printNote } from '../output/printer.js';
import { progressMeter } from '../output/progress.js';

export interface SnapshotFlags extends CommonFlags {
  quorum?: string;
}

/** The Kubernetes client takes longer to load than a small snapshot to save, so it is loaded only if it is needed. */
const inCluster = (): Promise<typeof import('../snapshot/in-cluster.js')> => import('../snapshot/in-cluster.js');

function pathFor(file: string): string {
  if (file === '' || file === '-')
    throw new UsageError('FILE must name a file; a snapshot cannot go to standard output, since it is verified first');
  const path = resolve(file);
  if (!existsSync(`${dirname(path)}/`)) throw new UsageError(`there is no folder ${dirname(path)}`);
  if (file.endsWith('/') || lstatSync(path, { throwIfNoEntry: false })?.isFile() === false)
    throw new UsageError(`${file} names a folder, a link or a device; name a plain file`);
  return path;
}

async function reachControlPlane(flags: SnapshotFlags): Promise<{ view: View; connections: Connections }> {
  const settings = loadSettings(flags);
  const why = whyNoDirectAccess(settings, flags.hostRoot);
  if (why !== undefined)
    throw new CodedError('NoDirectAccess', `a snapshot needs a direct way to etcd, and ${why}. ${HOW_TO_GO_DIRECT}`);
  const observer = new EtcdOnlyObserver(settings, flags.hostRoot);
  return { view: await observer.observe(), connections: observer.connections };
}

export async function snapshot(flags: SnapshotFlags, context: Context, [, file = '']: string[]): Promise<Change> {
  const path = pathFor(file);
  const { quorum = CONTROL_PLANE_QUORUM } = flags;
  const { view, connections } =
    quorum === CONTROL_PLANE_QUORUM
      ? await reachControlPlane(flags)
      : await (await inCluster()).reachStatefulSet(flags, context, quorum);
  const { etcd } = view;
  const source = snapshotSource(view);
  if (!etcd.reachable) throw new CodedError('EtcdUnreachable', `etcd cannot be read: ${etcd.cause}`);
  if (etcd.otherClusters)
    throw new Refusal('EtcdClusterSplit', 'these endpoints answer for different clusters; name one with --endpoints.');
  if (!source) throw new Refusal('EtcdAlarm', 'no voter that is known to be sound answers; see etcd-guard status.');
  printNote(context, `Saving etcd cluster ${etcd.clusterId} from member ${source.id} (${source.name}).`);
  const warnings = source.health === 'healthy' ? [] : ['that member serves no reads, so it may lack recent writes'];
  for (const warning of warnings) printNote(context, `warning: ${warning}`);
  const takenAt = new Date().toISOString();
  const meter = progressMeter(context);
  const { bytes } = await saveSnapshot(connections, source.id, dirname(path), {
    signal: context.signal,
    onProgress: meter.show,
    name: (partial) => rename(partial, path).then(() => path),
  })
    .catch((error: unknown) => {
      throw new Refusal('SnapshotFailed', `${path} was not written: ${describeError(error)}.`);
    })
    .finally(meter.end);
  printLine(context, `Saved and verified ${path} (${formatBytes(bytes)}). It holds every Secret, so keep it private.`);
  const hasCluster = kubeconfigPaths(flags, context).length > 0 || Boolean(context.env.KUBERNETES_SERVICE_HOST);
  const saved = { clusterId: etcd.clusterId, takenAt, host: hostname(), path, bytes };
  if (hasCluster && source.health === 'healthy')
    await (await inCluster()).recordSnapshot(flags, context, quorum, saved);
  return { outcome: 'changed', nodes: [], quorum, memberId: source.id, snapshot: saved, warnings };
}
