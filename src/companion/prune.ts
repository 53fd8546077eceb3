import type { KubeQuorumStore } from '../kube/quorums.js';

/** An EtcdQuorum that has missed this many heartbeats is not another replica's either. */
const ORPHANED_AFTER_HEARTBEATS = 3;

/**
 * Deletes the reports on StatefulSets that are no longer guarded. One that has claims stays for a while: in a rolling
 * upgrade, a replica with newer settings may have made them. That does not hold for those in `seenToGo`.
 */
export async function pruneQuorums(
  quorums: KubeQuorumStore,
  isKept: (quorum: string) => boolean,
  seenToGo: ReadonlySet<string>,
  now: number,
): Promise<void> {
  for (const { name, resourceVersion, heartbeat, claims } of (await quorums.list()).valid) {
    if (!heartbeat || isKept(name)) continue;
    const isOrphaned = now - heartbeat.at > ORPHANED_AFTER_HEARTBEATS * 1000 * heartbeat.intervalSeconds;
    if (claims.length === 0 || isOrphaned || seenToGo.has(name)) await quorums.resource.delete(name, resourceVersion);
  }
}
