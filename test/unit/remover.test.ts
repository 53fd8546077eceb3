import { MemoryQuorumStore, MemoryRemovalStore } from '../../src/companion/memory-stores.js';
import { Remover } from '../../src/companion/remover.js';
import { NOW, viewOf } from '../scenarios/scenario.js';

const MINUTE = 60_000;

/** Five voters, and a request to remove each of these members. */
async function requesting(memberIds: string[], onlyMember?: string) {
  const world = { now: NOW, members: { cp4: {}, cp5: {} } as Record<string, unknown>, onStarted: (): unknown => null };
  const clock = { now: () => world.now, monotonic: () => world.now, sleep: () => Promise.resolve() };
  const [quorums, removals] = [new MemoryQuorumStore(), new MemoryRemovalStore(clock)];
  const request = { quorum: 'control-plane', clusterId: 'c1', memberName: '', requestedBy: 'admin', reason: '' };
  for (const memberId of memberIds)
    await removals.create(`r-${memberId}`, { ...request, memberId, intent: 'Requested', allowHealthy: true });
  const sent: string[] = [];
  const ignore = () => undefined;
  const observe = async (stored) => ({ ...viewOf(world), claims: stored.claims });
  const remover = new Remover({
    observer: {
      quorum: 'control-plane',
      observeLive: observe,
      observeCached: observe,
    },
    membership: {
      moveLeader: () => Promise.resolve(),
      remove: async (id) => {
        sent.push(id);
        world.members[id.replace('a', 'cp')] = null;
      },
    },
    timing: { reservationLapse: 2 * MINUTE, intentLifetime: 10 * MINUTE, distributionGrace: MINUTE },
    log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
    onStatus: ({ status }) => void (status.code === 'RemovalStarted' && world.onStarted()),
    ...{ quorums, removals, clock, onlyMember, mode: 'enforce' },
  });
  return { world, remover, sent };
}

test.each([
  [undefined, ['a4', 'a5']],
  ['a5', ['a5']],
])('of two requests, a remover limited to %s removes %j', async (onlyMember, removed) => {
  const { remover, sent } = await requesting(['a4', 'a5'], onlyMember);
  await remover.run();
  expect(sent).toEqual(removed);
});

test('a pause of seconds between the probe and the call makes it probe again', async () => {
  const { world, remover, sent } = await requesting(['a5']);
  world.onStarted = () => {
    world.now += 3000;
    Object.assign(world.members, { cp1: 'silent', cp2: 'silent' });
  };
  const { records } = await remover.run();
  expect(sent).toEqual([]);
  expect(records).toMatchObject([{ status: { code: 'QuorumAtRisk' } }]);
});
