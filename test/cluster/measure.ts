// npm run test:cluster -- --measure [RUNS]: what a user sees while a host leaves. docs/performance.md has the method.
import { cluster } from './lab/cluster.js';
import { cutPowerAndTry, type Departure, drainAndDeleteWhileWriting, type Writes } from './lab/departure.js';
import { guarded, moveLease, untilGuarding } from './lab/guard.js';

const runs = Number(process.argv[2] ?? 10);
const RETURNS_WITHIN_SECONDS = 5;
const misses: string[] = [];

/** The hosts take turns, and the one that leaves has both leaderships. */
async function departures(throughOwn: (run: number) => boolean): Promise<(Departure & Writes)[]> {
  const results: (Departure & Writes)[] = [];
  for (let run = 0; run < runs; run++) {
    const host = cluster.hosts[run % 3]!;
    await guarded();
    await cluster.moveEtcdLeader(host);
    await moveLease(host);
    const result = await drainAndDeleteWhileWriting(host, throughOwn(run) ? host : undefined);
    const { deletion, seconds, writes, failedWrites, leaseLeftFirst } = result;
    console.log(
      `${host.name} through ${throughOwn(run) ? 'its own API server' : 'the load balancer'}: ${seconds.toFixed(1)} s, ${failedWrites.length} of ${writes} writes failed, the Lease left ${leaseLeftFirst ? 'first' : 'late'}`,
    );
    if (deletion.exitCode !== 0 || seconds > RETURNS_WITHIN_SECONDS)
      misses.push(`kubectl took ${seconds.toFixed(1)} s: ${deletion.stderr}`);
    if (!leaseLeftFirst) misses.push('the Lease left late');
    results.push(result);
  }
  return results;
}

async function powerCut(title: string, forMs: number): Promise<void> {
  const host = cluster.host('cp3');
  await cluster.moveEtcdLeader(host);
  await moveLease(host);
  const { lastFailureSeconds, failures } = await cutPowerAndTry(host, forMs);
  const causes = new Set(
    failures.map((message) => /failed calling webhook|denied the request: \w+/.exec(message)?.[0] ?? message),
  );
  console.log(
    `${title}: ${failures.length} deletes failed, the last ${lastFailureSeconds.toFixed(1)} s after it (${[...causes].join('; ')})`,
  );
}

const results = await departures((run) => run % 2 === 1);
misses.push(...results.flatMap(({ failedWrites }) => failedWrites).map((why) => `a write failed: ${why}`));

await guarded();
await powerCut('A power cut', 30_000);
await guarded();
await cluster.api().patch('/api/v1/namespaces/etcd-guard/services/etcd-guard', { spec: { trafficDistribution: null } });
// An API server keeps its connection to a Pod. New Pods make each pick one again.
await cluster.must('kubectl rollout restart daemonset/etcd-guard --namespace etcd-guard');
await untilGuarding();
await powerCut('A power cut, with the Service as it is before Kubernetes 1.34', 75_000);

console.log(misses.length === 0 ? 'Every target was met.' : `Missed: ${misses.join('\n')}`);
process.exitCode = misses.length === 0 ? 0 : 1;
