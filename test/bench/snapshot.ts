import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { DEFAULT_PROGRAM, type EtcdCluster, type Guard, nodePath, REMOVALS, startLab, succeed } from '../lab/index.js';
import { check, interleaved, median, ratioRow, residentMiB, type Row, timed } from './measure.js';

const MIB = 2 ** 20;
/** etcd keeps its last 5,000 writes in memory, and its log files back to its last checkpoint. Both must stay small. */
const VALUE_BYTES = MIB / 4;
const ETCD_FLAGS = [`--quota-backend-bytes=${8192 * MIB}`, '--snapshot-count=1000'];

async function growTo(etcd: EtcdCluster, mib: number): Promise<void> {
  const { directUrl } = await etcd.leader();
  const value = randomBytes(VALUE_BYTES).toString('base64');
  while (Number((await etcd.gateway.call(directUrl, 'maintenance/status', {})).dbSize) < mib * MIB)
    await etcd.gateway.call(directUrl, 'kv/put', { key: randomBytes(8).toString('base64'), value }, 60_000);
}

/** The guard's own, before it removes a member that never started. Dry runs go through the API server meanwhile. */
async function beforeRemoval(guard: Guard, dir: string, waits: number[]): Promise<number> {
  const { lab } = guard;
  const { id } = await lab.etcd.add(`spare-${randomBytes(4).toString('hex')}`, { learner: true, start: false });
  const spec = { clusterId: (await guard.quorum()).status.clusterId, memberId: id, allowHealthy: true };
  await lab.api.create(REMOVALS, {
    apiVersion: 'etcdguard.dev/v1alpha1',
    kind: 'EtcdMemberRemoval',
    metadata: { name: id },
    spec,
  });
  for (;;) {
    const { status } = await lab.api.get(`${REMOVALS}/${id}`);
    if (status?.phase === 'Succeeded') {
      const { time } = guard.logs().findLast(({ code, bytes }) => code === 'SnapshotSaved' && bytes);
      check(readdirSync(dir).includes(`${id}.db`), 'the snapshot is there');
      rmSync(status.snapshot.path);
      return time - Date.parse(status.snapshot.takenAt);
    }
    const ask = async () => (await lab.api.request('DELETE', `${nodePath('cp1')}?dryRun=All`)).message;
    if (status?.code === 'TakingSnapshot')
      waits.push(await timed(async () => check(/LastMember/.test(await ask()), 'the verdict')));
    await pause(250);
  }
}

export async function snapshots(): Promise<Row[]> {
  const lab = await startLab({ machines: ['cp1'], etcd: { flags: ETCD_FLAGS } });
  try {
    const { etcd, site } = lab;
    const [dir, file] = [join(site.dir, 'snapshots'), join(site.dir, 'by-hand.db')];
    mkdirSync(dir);
    const guard = await lab.installGuard({ settings: { snapshots: { dir } } });
    const saved = async (work: () => Promise<unknown>, mib: number): Promise<number> => {
      const ms = await timed(work);
      check(statSync(file).size >= mib * MIB, 'the size of the snapshot');
      rmSync(file);
      return ms;
    };
    const peaks: number[] = [];
    const command = async (): Promise<void> => {
      const report = 'data:text/javascript,process.on("exit",()=>console.log("peak",process.resourceUsage().maxRSS))';
      const args = ['--import', report, DEFAULT_PROGRAM.entryPoint, 'snapshot', 'save', file, ...etcd.clientFlags()];
      peaks.push(
        Number(/peak (\d+)/.exec(await succeed(site.run(DEFAULT_PROGRAM.node, args), 'snapshot save'))![1]) / 1024,
      );
    };
    const waits: number[] = [];
    const measure = async (mib: number) => {
      await growTo(etcd, mib);
      await guard.restart();
      const times = await interleaved(3, {
        etcdctl: () => saved(() => succeed(etcd.etcdctl(['snapshot', 'save', file]), 'etcdctl'), mib),
        cli: () => saved(command, mib),
        guard: () => beforeRemoval(guard, dir, waits),
      });
      return {
        ...times,
        cliMiB: median(peaks.splice(0)),
        guardMiB: residentMiB(guard.replicas[0]!.daemon!.pid!, 'VmHWM'),
      };
    };
    const small = await measure(1024);
    const large = await measure(4096);
    check(waits.length > 0, 'reviews were sent during a snapshot');
    return [
      ratioRow("The guard's snapshot of 1 GiB", 'ms', small.guard, ['etcdctl', small.etcdctl], { atMost: 1.25 }),
      ratioRow('`snapshot save` of 1 GiB, start to exit', 'ms', small.cli, ['etcdctl', small.etcdctl], {
        atMost: 1.25,
      }),
      ratioRow("The guard's peak memory, with snapshots of 4 GiB", 'MiB', large.guardMiB, ['1 GiB', small.guardMiB], {
        atMost: 1,
      }),
      ratioRow('Peak memory of `snapshot save`, at 4 GiB', 'MiB', large.cliMiB, ['1 GiB', small.cliMiB], { atMost: 1 }),
      ratioRow(
        'The slowest dry-run delete during a snapshot',
        'ms',
        Math.max(...waits),
        ["the webhook's timeout", 10_000],
        { atMost: 0.1 },
      ),
    ];
  } finally {
    await lab.stop();
  }
}
