import { sharesAddress } from '../core/matching.js';
import { membersOn } from '../core/members.js';
import { hasRoleLabel } from '../core/nodes.js';
import { poll } from '../core/poll.js';
import { isHealthyVoter } from '../core/quorum.js';
import { ClusterMismatch } from '../core/runtime.js';
import { type ControlPlaneView, isSplit } from '../core/view.js';
import type { Connections } from '../etcd/connections.js';
import { readRevision } from '../etcd/revision.js';
import type { KubeApi } from '../kube/api.js';
import { currentVersion } from '../kube/nodes.js';
import { systemClock } from '../runtime/clock.js';
import type { GuardState } from './guard-state.js';

/** A `change` that an operator asks for is refused on doubt too. A `reconcile` must be able to report unmatched members. */
type Purpose = 'report' | 'reconcile' | 'change';

/** Even an idle API server renews a Lease every 10 s. */
const NEXT_WRITE_MS = 12_000;
const SAMPLE_MS = 250;

/**
 * Throws unless the API server stores its data in this etcd. Names prove nothing, since staging has a cp1 too. A list's
 * resourceVersion is etcd's revision, so a revision read between two lists must lie between theirs.
 */
export async function assertSameCluster(
  api: KubeApi,
  view: ControlPlaneView,
  guard: GuardState,
  connections: Connections,
  options: { purpose: Purpose; signal: AbortSignal },
): Promise<void> {
  const { etcd, members, hosts } = view;
  // Of a split etcd's clusters, the API server uses only one.
  if (!etcd.reachable || (isSplit(view) && options.purpose === 'report')) return;
  const mismatch = (evidence: string): Error =>
    new ClusterMismatch(
      `the kubeconfig's cluster (${api.description}) and the etcd that was reached look like different clusters: ${evidence}.`,
      options.purpose !== 'report',
    );
  const reportedId = guard.state === 'running' ? guard.report.clusterId : undefined;
  if (reportedId !== undefined && reportedId !== etcd.clusterId)
    throw mismatch(`its guard reports etcd cluster ${reportedId}, and this is ${etcd.clusterId}`);
  const voters = members.filter(isHealthyVoter).map(({ id }) => id);
  if (reportedId !== undefined || voters.length === 0) return;
  // A worker's kubelet can claim any address.
  const etcdHosts = hosts.filter((node) => hasRoleLabel(node) || membersOn(members, node).length > 0);
  const addressesAgree = members.some((member) => etcdHosts.some((node) => sharesAddress(member, node)));
  const needsProof = options.purpose === 'change' && !addressesAgree;
  let first: bigint | undefined;
  const sample = async (): Promise<boolean> => {
    const before = await currentVersion(api);
    const revision = await readRevision(connections, voters);
    const after = await currentVersion(api);
    if (before === undefined || after === undefined || revision === undefined) {
      if (needsProof) throw mismatch("no member has a Node's address, and their revisions cannot be compared");
      return true;
    }
    if (revision < before || revision > after)
      throw mismatch(`the API server is at revision ${String(after)}, and etcd at ${String(revision)}`);
    // Two young clusters can be level by chance. They do not also move in step.
    return revision !== (first ??= revision);
  };
  const until = systemClock.now() + (needsProof ? NEXT_WRITE_MS : 0);
  await poll(systemClock, { everyMs: SAMPLE_MS, until, signal: options.signal }, sample, Boolean);
  if (options.purpose === 'change' && members.every(({ match }) => match.kind === 'none'))
    throw mismatch('no member matches any Node; if they do belong together, etcd-guard status says how to map them');
}
