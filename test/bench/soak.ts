import { setTimeout as pause } from 'node:timers/promises';
import { nodePath, startLab } from '../lab/index.js';
import { check, median, ratioRow, type Row } from './measure.js';
import { vitalsOf, WITH_VITALS } from './vitals.js';

const MINUTES = 20;
/** Flat: the last quarter is within this of the second. The first is warm-up. */
const FLAT = 1.1;

/** Members are killed and frozen in turn, under a trickle of dry-run deletes. Samples are taken while one is down. */
export async function soak(): Promise<Row[]> {
  const lab = await startLab();
  try {
    const guard = await lab.installGuard({ nodeArgs: WITH_VITALS });
    const samples: Awaited<ReturnType<typeof vitalsOf>>[] = [];
    let asked = 0;
    const ask = async (name: string, times: number, expected: RegExp) => {
      for (let time = 0; time < times; time++, asked++, await pause(200)) {
        const { message, warnings } = await lab.api.request('DELETE', `${nodePath(name)}?dryRun=All`);
        check(expected.test(`${message} ${warnings.join()}`), `${message} ${warnings.join()}`);
      }
    };
    for (const name of ['cp2', 'cp3']) await lab.nodes.cordon(name);
    for (const end = Date.now() + MINUTES * 60_000; Date.now() < end;) {
      const [victim, other] = samples.length % 2 === 0 ? ['cp2', 'cp3'] : ['cp3', 'cp2'];
      await lab.etcd.moveLeader('cp1');
      if (samples.length % 4 < 2) await lab.member(victim).kill();
      else lab.member(victim).freeze();
      await ask(other, 8, /QuorumAtRisk/);
      samples.push(await vitalsOf(guard.replicas[0]));
      await lab.etcd.heal();
      await pause(2000);
      await ask(other, 30, /MemberWillBeRemoved/);
    }
    console.error(`soak: ${samples.length} restarts and freezes, ${asked} verdicts checked`);
    const quarter = (index: number, key: string) =>
      median(
        samples.slice((index * samples.length) / 4, ((index + 1) * samples.length) / 4).map((sample) => sample[key]),
      );
    const measures = {
      heap: ['Live heap', 'MiB'],
      resident: ['Resident memory', 'MiB'],
      sockets: ['Sockets', 'open'],
      handles: ['Handles', 'open'],
    };
    return Object.entries(measures).map(([key, [name, unit]]) =>
      ratioRow(`${name}, minutes 15 to 20 of a soak`, unit, quarter(3, key), ['minutes 5 to 10', quarter(1, key)], {
        atMost: FLAT,
      }),
    );
  } finally {
    await lab.stop();
  }
}
