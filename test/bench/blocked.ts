import { readFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { type Guard, type Lab, nodePath, nodeReview, startLab, until, withoutGuard } from '../lab/index.js';
import { guardAmong } from './dry-run.js';
import { check, ratioRow, type Row } from './measure.js';

/** As long as the guard keeps a list of 5,000 Nodes, so that the time holds one list of them. */
const MINUTES = 5;
const MS_PER_TICK = 10;

const codeOf = async (guard: Guard): Promise<string | undefined> => (await guard.removals())[0]?.status?.code;

function cpuMs({ replicas }: Guard): number {
  const [user, system] = readFileSync(`/proc/${replicas[0].daemon!.pid}/stat`, 'utf8')
    .split(') ')[1]
    .split(' ')
    .slice(11);
  return (Number(user) + Number(system)) * MS_PER_TICK;
}

/** cp2's delete is admitted. Then cp3 goes out of reach and its Node is not Ready, so its machine could be any Node. */
async function blockRemoval(lab: Lab, nodes: number): Promise<Guard> {
  const guard = await guardAmong(lab, nodes);
  await until(async () => (await lab.nodes.find('cp2')).metadata.finalizers, 'the finalizer');
  await guard.replicas[0].post(nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp2') }));
  await withoutGuard(guard);
  await lab.api.delete(nodePath('cp2'));
  lab.member('cp3').setFirewall('reject');
  await lab.nodes.setReady('cp3', false);
  await guard.applyChart();
  await guard.start();
  await until(async () => (await codeOf(guard)) === 'QuorumAtRisk', 'the removal to be blocked');
  return guard;
}

export async function blockedRemoval(): Promise<Row[]> {
  const layout = { machines: ['cp1', 'cp2', { name: 'cp3', member: { relayed: true } }] };
  const labs = [await startLab(layout), await startLab(layout)];
  try {
    const guards = [await blockRemoval(labs[1], 5000), await blockRemoval(labs[0], 500)];
    const before = guards.map(cpuMs);
    await pause(MINUTES * 60_000);
    const [large, small] = guards.map((guard, index) => (cpuMs(guard) - before[index]) / MINUTES);
    for (const guard of guards) check((await codeOf(guard)) === 'QuorumAtRisk', 'the removal is still blocked');
    return [
      ratioRow("A blocked removal's processor time at 5,000 Nodes", 'ms/min', large, ['500 Nodes', small], {
        atMost: 1.2,
      }),
    ];
  } finally {
    await Promise.all(labs.map((lab) => lab.stop()));
  }
}
