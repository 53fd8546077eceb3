import type { SavedSnapshot } from '../../core/model.js';
import { poll } from '../../core/poll.js';
import { describeError, UsageError } from '../../core/runtime.js';
import type { View } from '../../core/view.js';
import type { Connections } from '../../etcd/connections.js';
import { connectCluster } from '../../observe/connect.js';
import { statefulSetSource } from '../../observe/sources.js';
import { systemClock } from '../../runtime/clock.js';
import type { CommonFlags, Context } from '../context.js';
import { printNote } from '../output/printer.js';
import { openSession } from '../session.js';

const RECORD_MS = 5000;

export async function reachStatefulSet(
  flags: CommonFlags,
  context: Context,
  quorum: string,
): Promise<{ view: View; connections: Connections }> {
  const { direct } = statefulSetSource(await openSession(flags, context), quorum);
  if (!direct)
    throw new UsageError(`a snapshot needs a direct way to ${quorum}: list it under statefulSets in a --config file`, {
      code: 'NoDirectAccess',
    });
  return { view: await direct.observer.observeLive(undefined), connections: direct.connections };
}

/**
 * Records the snapshot in the cluster, for `maxSnapshotAge` and `retire`'s plan, if this etcd has a guard. The file is
 * good even if this fails.
 */
export async function recordSnapshot(
  flags: CommonFlags,
  context: Context,
  quorum: string,
  savedSnapshot: SavedSnapshot,
): Promise<void> {
  try {
    const { quorums } = connectCluster(flags, context);
    const record = async (): Promise<boolean> => {
      const stored = await quorums.read(quorum);
      if (!stored) return true;
      if ((stored.report?.clusterId ?? savedSnapshot.clusterId) !== savedSnapshot.clusterId)
        throw new Error("the kubeconfig's cluster has another etcd");
      const written = await quorums.write(stored, { savedSnapshot });
      if (written && !written.savedSnapshot) throw new Error("its CRDs are too old; apply the chart's");
      return written !== undefined;
    };
    if (!(await poll(systemClock, { everyMs: 100, until: systemClock.now() + RECORD_MS }, record, Boolean)))
      throw new Error('others kept writing first');
  } catch (error) {
    printNote(context, `warning: the guard was not told of this snapshot: ${describeError(error)}`);
  }
}
