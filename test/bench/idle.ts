import { setTimeout as pause } from 'node:timers/promises';
import { AUDIT_GUARD_CALLS, type AuditEvent, type Guard, guardCalls, type Lab, startLab } from '../lab/index.js';
import { lookAlikeSets } from '../lab/stand-ins/index.js';
import { check, ratioRow, residentMiB, type Row } from './measure.js';

const MINUTES = 2;
const SETTLE_MS = 60_000;
const CREDENTIAL = 'authentication.kubernetes.io/credential-id';

/** A leader and a follower. Each has a token of its own, by which the audit log tells them apart. */
async function guardOf(lab: Lab, count: number): Promise<Guard> {
  const statefulSets = count > 0 ? (await lookAlikeSets(lab, count, 'cp1')).statefulSets : [];
  const guard = await lab.installGuard({ replicas: 2, settings: { statefulSets }, start: false });
  guard.kubeconfigs.push(await lab.serviceAccountKubeconfig('etcd-guard', 'etcd-guard'));
  await guard.start();
  for (const { namespace, name } of statefulSets) await guard.untilHealthy(3, `${namespace}.${name}`);
  return guard;
}

/** The leader's, then the follower's. */
function callsAMinute(calls: AuditEvent[]): number[] {
  const tokenOf = ({ user }: AuditEvent) => user.extra?.[CREDENTIAL]?.[0];
  const leaders = new Set(calls.filter(({ verb }) => verb === 'update').map(tokenOf));
  check(leaders.size === 1 && new Set(calls.map(tokenOf)).size === 2, 'one leader and one follower');
  return [true, false].map((leads) => calls.filter((call) => leaders.has(tokenOf(call)) === leads).length / MINUTES);
}

async function idleWith(count: number): Promise<{ calls: AuditEvent[]; memory: number[] }> {
  const lab = await startLab({ apiServerFlags: [AUDIT_GUARD_CALLS] });
  try {
    const guard = await guardOf(lab, count);
    await pause(SETTLE_MS);
    const [from, memory] = [Date.now(), [] as number[]];
    while (Date.now() < from + MINUTES * 60_000 + 1000) {
      memory.push(...guard.replicas.map(({ daemon }) => residentMiB(daemon!.pid!)));
      await pause(1000);
    }
    return { calls: guardCalls(lab.audit(), from, from + MINUTES * 60_000), memory };
  } finally {
    await lab.stop();
  }
}

export async function idle(): Promise<Row[]> {
  const [none, few, many] = await Promise.all([0, 5, 50].map(idleWith));
  const [leader, follower] = callsAMinute(none.calls);
  const [least, most] = [Math.min(...none.memory), Math.max(...none.memory)];
  const [withFew, withMany] = [few, many].map(({ calls }) =>
    callsAMinute(calls.filter(({ objectRef }) => objectRef?.subresource !== 'status')),
  );
  const alone = { beside: '', result: '' };
  return [
    {
      measure: "An idle replica's API calls a minute",
      ours: `leader: ${leader}; follower: ${follower}`,
      ...alone,
      target: '30 or fewer',
      met: Math.max(leader, follower) <= 30,
    },
    {
      measure: "An idle replica's resident memory, after its first minute",
      ours: `${least.toFixed(0)} to ${most.toFixed(0)} MiB`,
      ...alone,
      target: '80 MiB or less',
      met: most <= 80,
    },
    ...['leader', 'follower'].map((role, index) =>
      ratioRow(
        `An idle ${role}'s calls with 50 StatefulSets, without status writes`,
        '/min',
        withMany[index],
        ['5 StatefulSets', withFew[index]],
        { atMost: 2 },
      ),
    ),
  ];
}
