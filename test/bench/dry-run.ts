import { type Guard, type Lab, nodePath, NODES, startLab, until } from '../lab/index.js';
import { check, interleaved, ratioRow, type Row, timed } from './measure.js';
import { fillIn, kubeletStatus, UNGUARDED } from './real-node.js';
import { vitalsOf, WITH_VITALS } from './vitals.js';

const WARM_UP = 300;
const ROUNDS = 1000;

export function dryRun(lab: Lab, name: string, warning?: string): () => Promise<number> {
  return () =>
    timed(async () => {
      const { status, warnings, message } = await lab.api.request('DELETE', `${nodePath(name)}?dryRun=All`);
      check(status === 200 && warnings[0]?.split(':')[0] === warning, `${status} ${message} ${warnings.join()}`);
    });
}

export async function warmedUp<Name extends string>(arms: Record<Name, () => Promise<number>>) {
  await interleaved(WARM_UP, arms);
  return interleaved(ROUNDS, arms);
}

export async function dryRunCost({ lab }: Guard): Promise<Row[]> {
  await lab.nodes.create({ name: 'twin', labels: UNGUARDED, finalizers: ['bench.example/hold'], cordoned: true });
  await fillIn(lab, 'twin');
  await lab.nodes.cordon('cp2');
  const { guarded, plain } = await warmedUp({
    guarded: dryRun(lab, 'cp2', 'MemberWillBeRemoved'),
    plain: dryRun(lab, 'twin'),
  });
  await lab.nodes.uncordon('cp2');
  return [
    ratioRow('A guarded dry-run delete through the API server', 'ms', guarded, ['no webhook', plain], { atMost: 4 }),
  ];
}

export async function frozenVerdict(guard: Guard): Promise<Row[]> {
  const { lab } = guard;
  await lab.etcd.moveLeader('cp1');
  await lab.nodes.cordon('cp2');
  const { ms } = await interleaved(5, {
    ms: async () => {
      lab.member('cp3').freeze();
      const time = await timed(async () =>
        check((await lab.api.request('DELETE', nodePath('cp2'))).message.includes('QuorumAtRisk'), 'QuorumAtRisk'),
      );
      await lab.etcd.heal();
      return time;
    },
  });
  await lab.nodes.uncordon('cp2');
  return [ratioRow('The verdict with one member frozen', 'ms', ms, ["the webhook's timeout", 10_000], { atMost: 0.5 })];
}

export async function guardAmong(lab: Lab, nodes: number): Promise<Guard> {
  let made = 3;
  const addWorkers = async () => {
    while (made < nodes) {
      const name = `worker-${++made}`;
      await lab.api.create(NODES, { ...lab.nodes.manifest({ name, addresses: [] }), status: kubeletStatus(name) });
    }
  };
  await Promise.all(Array.from({ length: 8 }, addWorkers));
  await fillIn(lab, 'cp2');
  await lab.nodes.cordon('cp2');
  const guard = await lab.installGuard({ nodeArgs: WITH_VITALS });
  await until(async () => (await guard.quorum())?.status?.state === 'Healthy', 'a report');
  return guard;
}

export async function scale(): Promise<Row[]> {
  const labs = [await startLab(), await startLab()];
  try {
    const guards = [await guardAmong(labs[0], 500), await guardAmong(labs[1], 5000)];
    const { small, large } = await warmedUp({
      small: dryRun(labs[0], 'cp2', 'MemberWillBeRemoved'),
      large: dryRun(labs[1], 'cp2', 'MemberWillBeRemoved'),
    });
    const [few, many] = await Promise.all(guards.map(({ replicas }) => vitalsOf(replicas[0])));
    return [
      ratioRow('That dry-run delete at 5,000 Nodes', 'ms', large, ['500 Nodes', small], { atMost: 1.5 }),
      ratioRow('The live heap at 5,000 Nodes', 'MiB', many.heap, ['500 Nodes', few.heap], { atMost: 1.5 }),
    ];
  } finally {
    await Promise.all(labs.map((lab) => lab.stop()));
  }
}
