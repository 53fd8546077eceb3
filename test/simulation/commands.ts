import { deleteMachine } from './cluster-api.js';
import { joinAs } from './chores.js';
import { allows, type Deployment } from './deployment.js';
import { unlessCallFails } from './link.js';
import { createRemoval, deleteNode, updateNode } from './node-actions.js';
import type { Alarm, NodeFacts } from './source.js';
import { unlockNode } from './turn-actions.js';
import { STATEFUL_SET, type World } from './world.js';

/** Resolves to false when the command fails, which ends a chain of `&&`. `words` are what the pattern captured. */
type Command = (world: World, guard: Deployment, words: string[]) => Promise<boolean> | boolean;

const setCordon =
  (cordoned: boolean): Command =>
  (world, guard, [name]) =>
    updateNode(world, guard, name!, () => ({ cordoned }));

/** `KEY=VALUE` sets, and `KEY-` deletes. */
const setMetadata =
  (field: 'labels' | 'annotations'): Command =>
  (world, guard, [name, rest]) =>
    updateNode(world, guard, name!, (node): Partial<NodeFacts> => {
      const entries = { ...node[field] };
      for (const word of rest!.split(' ').filter((argument) => !argument.startsWith('--'))) {
        const [key, value] = word.replaceAll(/['"]/g, '').split('=') as [string, string?];
        if (value === undefined) delete entries[key.slice(0, -1)];
        else entries[key] = value;
      }
      return { [field]: entries };
    });

const removeMember: Command = async (world, guard, [id, flags]) => {
  const allowHealthy = flags!.includes('--healthy');
  const verdict = await unlessCallFails(guard.cli().judgeRemoval(id!, allowHealthy));
  const member = world.etcd.members.find((candidate) => candidate.id === id);
  // A removal that was under way has got there first.
  if (!member) return true;
  if (!verdict || verdict.outcome === 'refuse') return false;
  createRemoval(world, member, allowHealthy);
  return true;
};

const retire: Command = async (world, guard, [name]) => {
  const judgement = await unlessCallFails(guard.cli().judgeRetirement(name!));
  if (!judgement || judgement.verdict.outcome === 'refuse') return false;
  await setCordon(true)(world, guard, [name!]);
  const member = world.etcd.members.find(({ id }) => id === judgement.target?.id);
  if (member) {
    createRemoval(world, member, true);
    await guard.reconcile();
    if (world.etcd.members.includes(member)) return false;
  }
  await deleteNode(world, guard, name!);
  return true;
};

const repair: Command = async (world, guard, [name]) => {
  const drifts = (await unlessCallFails(guard.cli().roleDrifts())) ?? [];
  for (const { node, labels } of drifts.filter((drift) => drift.node.name === name))
    await updateNode(world, guard, node.name, (current) => ({ labels: { ...current.labels, ...labels } }));
  return true;
};

const deleteClaim: Command = async (_, guard, [name]) =>
  allows(await guard.review({ action: 'delete-claim', namespace: STATEFUL_SET.namespace, name: name! })) !== false;

/** Its successor has an empty volume, and joins if it has no member. */
const deletePod: Command = async (world, guard, [name]) => {
  const pod = world.api.objects.pods.find((each) => each.name === name);
  if (pod && allows(await guard.review({ action: 'delete-pod', pod })) === false) return false;
  if (world.etcd.on(name!).length === 0) joinAs(world, name!);
  return true;
};

const etcdctl: Command = ({ etcd }, _, [url, words]) => {
  const [verb, noun, id, flag = ''] = words!.split(' ');
  const member = etcd.members.find((each) => each.id === id);
  if (verb === 'defrag')
    etcd.full = etcd.full.filter((each) => !etcd.members.some((m) => m.id === each && m.clientURLs.includes(url!)));
  if (!etcd.quorate) return true;
  if (noun === 'remove' && member) etcd.drop(member.id, 'operator');
  if (noun === 'update' && member) {
    member.peerURLs = [flag.replace('--peer-urls=', '')];
    etcd.setPartition(member, undefined);
  }
  // An alarm whose cause remains is raised again.
  const remains = ({ memberId, type }: Alarm): boolean =>
    etcd.members.some((each) =>
      type === 'CORRUPT'
        ? each.id === memberId
        : each.up && etcd.full.includes(each.id) && each.path === 'open' && !each.learner,
    );
  if (noun === 'disarm') etcd.alarms = etcd.alarms.filter(remains);
  return true;
};

const LOOKS = /^kubectl (get|describe|logs) |^etcd-guard (status|doctor|explain|check)\b|^(journalctl|getent|openssl) /;

export const onlyLooks = (line: string): boolean => LOOKS.test(line);

const COMMANDS: [RegExp, Command][] = [
  [LOOKS, () => true],
  [/^etcdctl --endpoints (\S+) .*--command-timeout \S+ (.*)/, etcdctl],
  [/^kubectl delete pvc (\S+)/, deleteClaim],
  [/^kubectl delete pod (\S+)/, deletePod],
  [/^kubectl (?:cordon|drain) (\S+)/, setCordon(true)],
  [/^kubectl uncordon (\S+)$/, setCordon(false)],
  [/^kubectl annotate node (\S+) (.*)/, setMetadata('annotations')],
  [/^kubectl label node (\S+) (.*)/, setMetadata('labels')],
  [
    /^kubectl delete node (\S+)$/,
    (world, guard, [name]) => deleteNode(world, guard, name!).then((refusal) => !refusal),
  ],
  [
    /^kubectl delete etcdmemberremoval (\S+)$/,
    ({ api, apiIsUp }, _, [name]) => {
      if (apiIsUp) api.deleteRecord(name!);
      return apiIsUp;
    },
  ],
  [
    /^kubectl delete machines\.cluster\.x-k8s\.io\/(\S+)/,
    async (world, guard, [name]) => {
      // A Machine keeps the name that its host had at first.
      for (const member of world.etcd.members.filter((m) => m.host === name || m.name === name))
        await deleteMachine(world, guard, member);
      return true;
    },
  ],
  [/^etcd-guard remove-member (\w+)(.*)/, removeMember],
  [/^etcd-guard unlock (\S+)$/, (world, _, [name]) => (unlockNode(world, name!), true)],
  [/^etcd-guard retire (\S+)$/, retire],
  [/^etcd-guard repair (\S+)$/, repair],
];

/** Does what a printed command line says. A command that is not known here fails the run. False if one is refused. */
export async function runCommandLine(world: World, guard: Deployment, line: string): Promise<boolean> {
  for (const command of line.split(' && ')) {
    const [pattern, run] = COMMANDS.find(([candidate]) => candidate.test(command)) ?? [];
    if (!pattern || !run) throw new Error(`The operator does not know this command: ${command}`);
    if (!(await run(world, guard, pattern.exec(command)!.slice(1)))) return false;
  }
  return true;
}
