import { allows } from './deployment.js';
import { takesPart } from './etcd.js';
import { destroy } from './machine-actions.js';
import { type Action, cordon } from './node-actions.js';

/** The Machine controller's order: leadership, drain, the member, the machine, and one try at the Node. */
export const deleteMachine: Action = async (world, guard, member) => {
  const { api, etcd, history, random, scheduler, restores } = world;
  const aWhile = (): Promise<void> => scheduler.sleep(random.pick([5, 100, 4000]));
  const successor = etcd.members.find((other) => other !== member && takesPart(other) && !other.learner);
  if (etcd.leader === member.id && successor) etcd.leader = successor.id;
  cordon(world, guard, member);
  await aWhile();
  // KubeadmControlPlane makes a quorum check of its own.
  if (!etcd.quorate || !etcd.members.includes(member) || !etcd.survivesWithout(member)) return;
  etcd.drop(member.id, 'machine controller');
  await aWhile();
  destroy(world, guard, member);
  const node = api.node(member.host);
  if (!node || !world.apiIsUp || etcd.on(node.name).length > 0) return;
  const verdicts = await guard.review({ action: 'delete-node', node }, { user: 'kubernetes-admin' });
  if (world.restores !== restores) return;
  const passed = allows(verdicts) ?? true;
  history.add({ type: 'bystander', what: `the Machine controller's delete of ${node.name}`, passed });
  if (world.apiIsUp && api.node(node.name)?.uid === node.uid)
    api.updateNode(node.name, { deletedAt: Math.floor(scheduler.now) });
};
