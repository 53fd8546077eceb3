import { takesPart } from './etcd.js';
import { obstruct } from './machine-actions.js';
import type { Action } from './node-actions.js';
import { createPod, putPod } from './pod-actions.js';

/** Faults that last until someone mends them. They come once the others are over, for the advice to deal with. */

/** The machine has a new address. It still reaches its peers, but they look for it at the old one. */
const moveHost: Action = (world, _, member) => {
  const node = world.api.node(member.host);
  if (!node || !takesPart(member) || member.learner || !world.etcd.survivesStopOf(member)) return;
  world.fault('moved host', member.id);
  const address = member.address.replace('192.0.2.', '198.51.100.');
  Object.assign(member, { address, clientURLs: [`https://${address}:2379`] });
  if (world.random.chance(0.7)) world.api.updateNode(node.name, { addresses: [address] });
  else world.api.updateNode(node.name, { ready: false });
  world.etcd.setPartition(member, 'deaf');
};

const crashLoop =
  (losesData: boolean): Action =>
  (world, _, member) => {
    if (world.kind !== 'StatefulSet' || member.lost) return;
    world.fault(losesData ? 'lost volume' : 'crash loop', member.id);
    world.etcd.setUp(member, false);
    Object.assign(member, { lost: losesData, refuses: true });
    const createdAt = Math.floor(world.scheduler.now);
    const claimCreatedAt = losesData && world.random.chance(0.6) ? createdAt : undefined;
    const failing = { ready: false, restarted: true, crashLooping: true, createdAt, claimCreatedAt };
    putPod(world, member.host, { ...createPod(world, member), ...failing });
  };

const fillDatabase: Action = (world, _, { id }) => {
  if (world.etcd.alarms.length > 0) return;
  world.fault('full database');
  world.etcd.alarms = [{ memberId: id, type: 'NOSPACE' }];
  world.etcd.full = world.etcd.members.map((member) => member.id);
};

const corrupt: Action = (world, _, member) => {
  const { etcd } = world;
  if (etcd.alarms.length > 0 || !etcd.members.every(takesPart) || !etcd.survivesStopOf(member)) return;
  world.fault('corrupt member', member.id);
  etcd.alarms = [{ memberId: member.id, type: 'CORRUPT' }];
};

export const AILMENTS: Action[] = [
  obstruct('expired certificate', 'expired certificate'),
  obstruct('no name', 'name that does not resolve'),
  obstruct('no login', 'login that is refused'),
  moveHost,
  crashLoop(true),
  crashLoop(false),
  fillDatabase,
  corrupt,
];
