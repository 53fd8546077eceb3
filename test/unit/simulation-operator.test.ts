import { runCommandLine } from '../simulation/commands.js';
import { applies } from '../simulation/conditions.js';
import { Deployment } from '../simulation/deployment.js';
import { register } from '../simulation/node-actions.js';
import { World } from '../simulation/world.js';

/** Members a1 to a3, on cp1 to cp3. */
function threeVoters(): World {
  const world = new World(1, { system: 'kubeadm', mode: 'enforce' });
  world.calm = true;
  for (const name of ['cp1', 'cp2', 'cp3']) {
    const member = world.etcd.add(name);
    world.etcd.setUp(member, true);
    world.etcd.promote(member);
    register(world, member);
  }
  return world;
}

async function after(line: string): Promise<World> {
  const world = threeVoters();
  const guard = new Deployment(world, 1);
  world.scheduler.spawn(0, async () => {
    await guard.reconcile();
    await runCommandLine(world, guard, line);
    await guard.reconcile();
  });
  await world.scheduler.run();
  return world;
}

describe('the simulated operator', () => {
  it.each([
    ['kubectl cordon cp3 && kubectl delete node cp3', 2],
    ['kubectl delete node cp3', 3],
    ['etcd-guard retire cp3', 2],
    ['etcd-guard remove-member a3 --healthy', 2],
    ['etcd-guard remove-member a3', 3],
  ])('runs "%s", which leaves %i members', async (line, members) => {
    expect((await after(line)).etcd.members).toHaveLength(members);
  });

  it('sets labels and annotations as they are printed', async () => {
    const { api } = await after("kubectl label node cp1 a= && kubectl annotate node cp1 --overwrite 'b=c'");
    expect(api.node('cp1')).toMatchObject({ labels: { a: '' }, annotations: { b: 'c' } });
  });

  it('judges a condition by the real world', () => {
    const world = threeVoters();
    const member = world.etcd.members[2]!;
    const step = { text: 'If cp3 is gone for good, remove it', command: 'kubectl delete node cp3' };
    world.etcd.setUp(member, false);
    expect(applies(world, step, [])).toBe(false);
    member.lost = true;
    expect(applies(world, step, [])).toBe(true);
  });

  it('fails the run on a command or a condition that it does not know', async () => {
    await expect(after('kubeadm reset')).rejects.toThrow('does not know this command');
    expect(() => applies(threeVoters(), { text: 'If it rains', command: 'kubectl get nodes' }, [])).toThrow(
      'cannot tell',
    );
  });
});
