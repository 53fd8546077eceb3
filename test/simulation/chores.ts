import { type Member, type Path, takesPart } from './etcd.js';
import { powerOn, setReady } from './machine-actions.js';
import { register } from './node-actions.js';
import { createPod } from './pod-actions.js';
import type { World } from './world.js';

/**
 * What an operator does with their own hands for a printed step. A chore mends only the fault that its words name, so
 * the advice for the wrong cause changes nothing. It gives true if it has changed something.
 */
type Chore = (world: World, members: Member[]) => boolean;

const nothing: Chore = () => false;

function mendEach(members: Member[], isAiling: (member: Member) => boolean, mend: (member: Member) => void): boolean {
  const ailing = members.filter(isAiling);
  ailing.forEach(mend);
  return ailing.length > 0;
}

const open =
  (...paths: Path[]): Chore =>
  (_, members) =>
    mendEach(
      members,
      ({ path }) => paths.includes(path),
      (member) => (member.path = 'open'),
    );

const hasMoved = ({ peerURLs, address }: Member): boolean => !peerURLs.some((url) => url.includes(`/${address}:`));

/** Whoever goes to a machine that seems down finds what keeps it from the network, too. */
const bringBack: Chore = (world, members) =>
  mendEach(
    members,
    (member) => member.started && !member.lost && !takesPart(member) && !hasMoved(member),
    (member) => {
      const { path } = member;
      powerOn(world, member);
      member.path = path;
      if (world.kind === 'StatefulSet') createPod(world, member);
    },
  );

const reconnect: Chore = ({ etcd }, members) =>
  mendEach(
    members,
    (member) => member.partition !== undefined && !hasMoved(member),
    (member) => etcd.setPartition(member, undefined),
  );

const moveBack: Chore = (world, members) =>
  mendEach(members, hasMoved, (member) => {
    member.address = new URL(member.peerURLs[0]!).hostname;
    member.clientURLs = [`https://${member.address}:2379`];
    world.api.updateNode(member.host, { addresses: [member.address], ready: true });
    world.etcd.setPartition(member, undefined);
  });

export function joinAs(world: World, host: string): boolean {
  const { etcd } = world;
  if (!etcd.quorate || etcd.members.some((member) => member.learner)) return false;
  const member = etcd.add(host, world.system.nameSuffix);
  etcd.setUp(member, true);
  (world.kind === 'ControlPlane' ? register : createPod)(world, member);
  etcd.promote(member);
  return true;
}

const restartKubelet: Chore = (world, members) =>
  mendEach(
    members,
    (member) => member.up && world.apiIsUp && !world.api.node(member.host)?.ready,
    (member) => (world.api.node(member.host) ? setReady(world, member, true) : register(world, member)),
  );

const both =
  (...chores: Chore[]): Chore =>
  (world, members) =>
    chores.map((chore) => chore(world, members)).includes(true);

const CHORES: [RegExp, Chore][] = [
  [/^Bring the other members back/, both(bringBack, reconnect)],
  [/^Start (etcd at|the member that was added)/, nothing],
  [/^Recover Pod |^If it was scaled down|^See why Pod/, nothing],
  [/^Bring |^If its machine can be repaired|^Read the log of \S+$/, bringBack],
  [/^Leave \S+ in place, as it may be running/, both(bringBack, open('slow', 'dropped', 'rejected'))],
  [/firewall on port 2379|reach their client port/, open('slow', 'dropped', 'rejected')],
  [/on the peer port, 2380/, reconnect],
  [/the same CA as the other members|etcd's CA, and a client certificate/, open('bad certificate')],
  [/renew/i, open('expired certificate')],
  [/resolve for the guard/, open('no name')],
  [/password of etcd's root user|user with the root role/, open('no login')],
  [/its old address back/, moveBack],
  [/restart the kubelet/, restartKubelet],
  [/^Add a member/, (world) => world.kind === 'ControlPlane' && joinAs(world, `new-${world.api.newUid()}`)],
  [/^(Then )?(wait|stop nothing|restore quorum first|fix the other findings|mend the other members)/i, nothing],
  [/^(Then )?(run these|check that|make sure|on \S+, read|read the log|restart the API server)/i, nothing],
  [/^Leave \S+ running|^If the (database stays large|rollout was held)|^Then if the rollout was held/, nothing],
  [/^If they are gone for good|^Defragment .* once it can be reached|^Compact, defragment/, nothing],
];

/** Undefined where the words name no chore. A step that names no member is about all of them. */
export function doChore(world: World, text: string, subject: string): boolean | undefined {
  const { members } = world.etcd;
  const about = members.filter(({ id }) => id === subject);
  const isGeneral = about.length === 0 || /other members back/.test(text);
  return CHORES.find(([pattern]) => pattern.test(text))?.[1](world, isGeneral ? members : about);
}
