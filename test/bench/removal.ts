import { setTimeout as pause } from 'node:timers/promises';
import { type Guard, type Lab, succeed } from '../lab/index.js';
import { check, interleaved, ratioRow, type Row, timed } from './measure.js';
import { UNGUARDED, untilHeld } from './real-node.js';

const ROUNDS = 5;
/** etcd refuses removals until every member has been connected for 5 s. That wait belongs to neither arm. */
const SETTLE_MS = 5500;

/** Runs one way of taking cp3 out, on a freshly joined and drained cp3, and checks that its member is gone. */
function arm(
  lab: Lab,
  leader: string,
  labels: Record<string, string>,
  work: () => Promise<number>,
): () => Promise<number> {
  return async () => {
    await lab.replace('cp3');
    await untilHeld(lab, 'cp3');
    await lab.nodes.label('cp3', labels);
    await lab.nodes.cordon('cp3');
    await lab.etcd.moveLeader(leader);
    await pause(SETTLE_MS);
    const result = await work();
    check((await lab.etcd.names()).join() === 'cp1,cp2', 'cp3 has left etcd');
    return result;
  };
}

/** By the guard's own log: from its answer to the delete until it has read a member list without the member. */
function admittedToGone(guard: Guard, id: string): number {
  const lines = guard.replicas[0]
    .daemon!.output()
    .split('\n')
    .filter((line) => line.includes(id));
  const timeOf = (code: string) =>
    lines.map((line) => JSON.parse(line)).find((line) => line.code === code && line.member === id).time;
  return timeOf('MemberRemoved') - timeOf('MemberWillBeRemoved');
}

export async function removal(guard: Guard): Promise<Row[]> {
  const { lab } = guard;
  const etcdctl = (...args: string[]) => succeed(lab.etcd.etcdctl(args, { through: ['cp1'] }), 'etcdctl');
  const deleteNode = (...flags: string[]) => succeed(lab.kubectl(['delete', 'node', 'cp3', ...flags]), 'kubectl');
  const byScript = async () => {
    const id = /^([0-9a-f]+), started, cp3,/m.exec(await etcdctl('member', 'list'))![1];
    await etcdctl('member', 'remove', id);
    await deleteNode('--wait=false');
  };
  const longestStall = (work: () => Promise<unknown>) => async () => {
    // A write that is lost with the old leader is given up soon, so that the stall is etcd's and not our timeout's.
    const writer = lab.etcd.startWriter({
      through: [lab.member('cp1'), lab.member('cp2')],
      intervalMs: 2,
      timeoutMs: 100,
    });
    await pause(300);
    await work();
    await pause(4000);
    return (await writer.stop()).longestStallMs;
  };
  const stall = await interleaved(ROUNDS, {
    ours: arm(
      lab,
      'cp3',
      {},
      longestStall(() => deleteNode()),
    ),
    etcdctl: arm(
      lab,
      'cp3',
      UNGUARDED,
      longestStall(() => etcdctl('member', 'remove', lab.member('cp3').id)),
    ),
  });
  const time = await interleaved(ROUNDS, {
    ours: arm(lab, 'cp1', {}, async () => {
      await deleteNode('--wait=false');
      const { id } = lab.member('cp3');
      await lab.nodes.untilGone('cp3');
      return admittedToGone(guard, id);
    }),
    script: arm(lab, 'cp1', UNGUARDED, () => timed(byScript)),
  });
  return [
    ratioRow(
      "The longest write stall when the leader's Node is deleted",
      'ms',
      stall.ours,
      ['etcdctl member remove', stall.etcdctl],
      { atMost: 1 / 3 },
    ),
    ratioRow(
      'From an admitted delete to the member gone',
      'ms',
      time.ours,
      ['etcdctl and kubectl by script', time.script],
      { atMost: 1 },
    ),
  ];
}
