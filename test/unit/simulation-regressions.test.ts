import { violationsIn } from '../promises/index.js';
import type { Member } from '../simulation/etcd.js';
import { Deployment } from '../simulation/deployment.js';
import { drainAndDelete, override, register, registerAgain } from '../simulation/node-actions.js';
import type { Mutation } from '../simulation/replica.js';
import { simulate } from '../simulation/scenario.js';
import { World } from '../simulation/world.js';

interface Cluster {
  world: World;
  guard: Deployment;
  target: Member;
}

function fiveVoters(mutation?: Mutation): Cluster {
  const world = new World(1, { system: 'kubeadm', mode: 'enforce' });
  for (const name of ['cp1', 'cp2', 'cp3', 'cp4', 'cp5']) {
    const member = world.etcd.add(name);
    world.etcd.setUp(member, true);
    world.etcd.promote(member);
    register(world, member);
  }
  const [guard, target] = [new Deployment(world, 1, mutation), world.etcd.members.at(-1)!];
  world.onWatchEvent = () => undefined;
  return { world, guard, target };
}

/** Just after the target's delete was admitted and its Node went. */
async function afterDelete(mutation?: Mutation): Promise<Cluster> {
  const { world, guard, target } = fiveVoters(mutation);
  // It has been running, as a follower, so the Node has no finalizer yet.
  const replica = guard.replicas[0]!;
  replica.leads = false;
  await play(world, () => replica.wake());
  replica.leads = true;
  for (let tries = 0; tries < 10 && world.api.node(target.host); tries++)
    await play(world, () => drainAndDelete(world, guard, target));
  return { world, guard, target };
}

function play(world: World, task: () => unknown): Promise<void> {
  world.scheduler.spawn(0, task);
  return world.scheduler.run();
}

it('keeps a silent member whose Node has registered again and has the override', async () => {
  const { world, guard, target } = await afterDelete();
  registerAgain(world, guard, target);
  override(world, guard, target);
  world.etcd.setUp(target, false);
  await play(world, () => guard.replicas[0]!.wake());
  expect(world.history.all('sent')).toEqual([]);
  expect(world.history.all('cancelled')).toMatchObject([{ member: target.id, code: 'Overridden' }]);
});

it('sends no removal on a probe from before the process was paused', async () => {
  let pauseAfterNextProbe = false;
  const { world, guard } = await afterDelete(({ prober }, { etcd, scheduler }) => ({
    prober: {
      probe: async (seeds) => {
        const probe = await prober.probe(seeds);
        if (!pauseAfterNextProbe) return probe;
        pauseAfterNextProbe = false;
        for (const member of etcd.members.slice(0, 2)) etcd.setUp(member, false);
        await scheduler.sleep(120_000);
        return probe;
      },
    },
  }));
  pauseAfterNextProbe = true;
  await play(world, () => guard.replicas[0]!.wake());
  expect(world.history.all('sent')).toEqual([]);
  expect(world.api.objects.records).toMatchObject([{ status: { code: 'QuorumAtRisk' } }]);
});

it('reserves nothing for a review whose time has run out', async () => {
  const { world, guard, target } = fiveVoters(({ prober }, { scheduler }) => ({
    prober: { probe: (seeds) => scheduler.sleep(200_000).then(() => prober.probe(seeds)) },
  }));
  world.api.ensureQuorum('control-plane');
  await play(world, () => drainAndDelete(world, guard, target));
  expect(world.api.objects.quorum?.claims).toEqual([]);
});

it.each([
  ['the remove annotation on a k3s Node that is newer than the last view', 206900],
  ['a stop of a rebuilt machine, after the advice to pin its Node', 307211],
  ['a stop of a machine on which two members joined', 99741],
  ['an override on the new Node of a renamed host', 448877],
  ["a Machine's final delete, sent to a replica that has seen nothing yet", 413859],
  ['a lock that was granted on its second review, while the first was still paused', 26108],
  ["a lock on a renamed host's new Node, while the watch shows the old one as Ready", 138352],
  ['the same, beside a delete', 477940],
  ['a renamed k3s host behind a firewall that rejects', 425553],
  ['a pinned k3s Node that lacks the etcd role', 853133],
  ["the advice about a running Machine's Node that is not Ready", 907762],
])('keeps every promise about %s', async (_, seed) => {
  expect(violationsIn(await simulate(seed, { plain: true }))).toEqual([]);
});

it.each([
  ['a finalizer that was added just as its Node was deleted, and then dropped under the override', 34068],
  ['a stripped finalizer that was admitted and lost, and stripped again under the override', 58036],
  ['a pass that read the records before a restore, and probed after it', 46251],
  ['a restore to an etcd with no voter left', 23366],
  ["a Pod's delete that looked like a repair, while a hidden majority served", 21653],
  ['an override that was on a terminating Node for less than one pass', 197101],
  ['an eviction from a scaled-down etcd that could not be read', 2202],
  ["a drain's turn on a Node that turned out to host no member", 23915],
  ['a dead member that only the leader remembered a Node of', 27739],
  ['a dead member with no Node and no second witness', 85679],
])('keeps every promise about %s', async (_, seed) => {
  expect(violationsIn(await simulate(seed))).toEqual([]);
});
