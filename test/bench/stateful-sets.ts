import { setTimeout as pause } from 'node:timers/promises';
import { AUDIT_GUARD_CALLS, type Guard, guardCalls, type Lab, QUORUMS, startLab, until } from '../lab/index.js';
import { lookAlikeSets } from '../lab/stand-ins/index.js';
import { check, interleaved, median, ratioRow, residentMiB, type Row, timed } from './measure.js';

const CHART_LIMIT_MIB = 384;
const IDLE_MS = 60_000;

function dryEviction(lab: Lab, namespace: string, name: string): () => Promise<number> {
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
  const path = `/api/v1/namespaces/${namespace}/pods/${name}/eviction?dryRun=All`;
  return () => timed(async () => check((await lab.api.request('POST', path, eviction)).status === 201, 'an eviction'));
}

/** They are listed, so that the chart has to carry them all too. */
async function guardOver(lab: Lab, count: number): Promise<Guard> {
  const { statefulSets } = await lookAlikeSets(lab, count, 'cp1');
  const guard = await lab.installGuard({ settings: { statefulSets } });
  const healthy = async () => (await lab.api.list(QUORUMS)).filter(({ status }) => status?.state === 'Healthy').length;
  await until(async () => (await pause(2000), (await healthy()) >= count), `${count} reports`, 300_000);
  return guard;
}

async function inLabs<T>(count: number, work: (labs: Lab[]) => Promise<T>): Promise<T> {
  const options = { machines: ['cp1'], apiServerFlags: [AUDIT_GUARD_CALLS] };
  const labs = await Promise.all(Array.from({ length: count }, () => startLab(options)));
  try {
    return await work(labs);
  } finally {
    await Promise.all(labs.map((lab) => lab.stop()));
  }
}

export function manySets(): Promise<Row[]> {
  return inLabs(2, async ([small, large]) => {
    const [, guard] = await Promise.all([guardOver(small, 50), guardOver(large, 500)]);
    const arms = { few: dryEviction(small, 'shop-7', 'etcd-1'), many: dryEviction(large, 'shop-7', 'etcd-1') };
    await interleaved(50, arms);
    const { few, many } = await interleaved(300, arms);
    const peak = residentMiB(guard.replicas[0].daemon!.pid!, 'VmHWM');
    return [
      ratioRow("An eviction's verdict with 500 guarded StatefulSets", 'ms', many, ['50', few], { atMost: 1.5 }),
      ratioRow('Peak memory with 500', 'MiB', peak, ["the chart's limit", CHART_LIMIT_MIB], { atMost: 1 }),
    ];
  });
}

/** Another Pod in a guarded StatefulSet's namespace, beside the same Pod in a lab that has no guard. */
export function hungGuard(): Promise<Row[]> {
  return inLabs(2, async (labs) => {
    const guard = await guardOver(labs[0], 1);
    await labs[1].createNamespace('shop-0');
    const pod = { metadata: { name: 'web-0' }, spec: { containers: [{ name: 'app', image: 'app' }] } };
    for (const lab of labs) await lab.api.create('/api/v1/namespaces/shop-0/pods', pod);
    guard.replicas[0].daemon!.freeze();
    const [hung, none] = labs.map((lab) => dryEviction(lab, 'shop-0', 'web-0'));
    const times = await interleaved(300, { hung, none });
    guard.replicas[0].daemon!.thaw();
    return [
      ratioRow("Another Pod's eviction while the guard hangs", 'ms', times.hung, ['no guard', times.none], {
        atMost: 1.2,
      }),
    ];
  });
}

async function createOtherSets(lab: Lab, count: number): Promise<void> {
  await lab.createNamespace('apps');
  let made = 0;
  const create = async (): Promise<void> => {
    while (made < count) {
      const name = `app-${made++}`;
      const env = Array.from({ length: 20 }, (_, index) => ({ name: `SETTING_${index}`, value: `${name}-${index}` }));
      const template = { metadata: { labels: { name } }, spec: { containers: [{ name: 'app', image: 'app', env }] } };
      const spec = { selector: { matchLabels: { name } }, serviceName: name, template };
      await lab.api.create('/apis/apps/v1/namespaces/apps/statefulsets', { metadata: { name }, spec });
    }
  };
  await Promise.all(Array.from({ length: 8 }, create));
}

export function otherSets(): Promise<Row[]> {
  return inLabs(2, async (labs) => {
    await createOtherSets(labs[1], 5000);
    const guards = await Promise.all(labs.map((lab) => lab.installGuard()));
    await pause(IDLE_MS);
    const from = Date.now();
    const samples: number[][] = [[], []];
    for (; Date.now() < from + IDLE_MS + 1000; await pause(1000))
      guards.forEach(({ replicas }, index) => samples[index].push(residentMiB(replicas[0].daemon!.pid!)));
    const [noCalls, calls] = labs.map((lab) => guardCalls(lab.audit(), from, from + IDLE_MS).length);
    const [noMemory, memory] = samples.map(median);
    return [
      ratioRow('Idle API calls with 5,000 StatefulSets that are not etcd', '/min', calls, ['none', noCalls], {
        atMost: 1.2,
      }),
      ratioRow('Idle memory with those', 'MiB', memory, ['none', noMemory], { atMost: 1.2 }),
    ];
  });
}
