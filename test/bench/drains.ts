import { untilGates } from '../e2e/support/drains.js';
import { type Guard, type Lab, startLab, succeed } from '../lab/index.js';
import { interleaved, type Row, timed } from './measure.js';

const ALLOWED_MS = 2000;

/** Real kubectl, on two labs that differ only in the guard. */
export async function drainCost(guard: Guard): Promise<Row[]> {
  const plain = await startLab();
  const drain = (lab: Lab) => async () => {
    if (lab === guard.lab) await untilGates(lab, ['cp1', 'cp2', 'cp3']);
    const ms = await timed(() => succeed(lab.kubectl(['drain', 'cp2', '--ignore-daemonsets']), 'kubectl drain'));
    await lab.nodes.uncordon('cp2');
    return ms;
  };
  try {
    const { ours, none } = await interleaved(9, { ours: drain(guard.lab), none: drain(plain) });
    return [
      {
        measure: 'A drain that etcd can spare',
        ours: `${ours.toFixed(0)} ms`,
        beside: `no guard: ${none.toFixed(0)} ms`,
        result: `${(ours - none).toFixed(0)} ms more`,
        target: `${ALLOWED_MS} ms more, or less`,
        met: ours - none <= ALLOWED_MS,
      },
    ];
  } finally {
    await plain.stop();
  }
}
