import type { History } from '../promises/history.js';
import type { Alarm } from './source.js';

/** The way from the guard to a member's client port. None of these affects its peers. */
export type Path = 'open' | 'slow' | 'dropped' | 'rejected' | keyof typeof TURNED_AWAY;

/** The ways on which the guard gets an error that says nothing about the member, each with that error's symptom. */
export const TURNED_AWAY = {
  'bad certificate': 'certificate',
  'expired certificate': 'certificate',
  'no name': 'no-name',
  'no login': 'login',
} as const;

export interface Member {
  id: string;
  /** Its name in etcd, which stays when its host is renamed. */
  name: string;
  /** The Node or Pod that it really runs on. */
  host: string;
  address: string;
  peerURLs: string[];
  clientURLs: string[];
  learner: boolean;
  started: boolean;
  /** Its process runs. */
  up: boolean;
  /** While it is down, connections to it fail at once, and do not time out. */
  refuses: boolean;
  path: Path;
  /** Whatever is in the way to its client port is in the way to its peer port too, for the guard. */
  hidesPeerPort?: boolean;
  /** A one-way partition from its peers: they do not hear it, or it does not hear them. */
  partition?: 'mute' | 'deaf';
  /** Its disk is gone, so it never comes back. */
  lost: boolean;
  /** It has had a Node or Pod. */
  registered: boolean;
  /** Its Node or Pod has been not Ready, or gone, while it ran. */
  outlivedHost: boolean;
}

export function takesPart({ up, partition }: Member): boolean {
  return up && partition === undefined;
}

/** etcd at its least helpful: with a quorum it removes whatever it is told to, and makes no check of its own. */
export class SimulatedEtcd {
  members: Member[] = [];
  clusterId = 'c1';
  leader = '';
  alarms: Alarm[] = [];
  /** The members whose databases are at their quota. */
  full: string[] = [];
  position = { raftIndex: 300, revision: 200 };
  private made = 0;

  constructor(private readonly history: History) {}

  get quorate(): boolean {
    return this.survivesWithout(undefined);
  }

  /** Whether the others would have a quorum once this member is removed. */
  survivesWithout(removed: Member | undefined): boolean {
    let margin = 0;
    for (const member of this.members) if (!member.learner && member !== removed) margin += takesPart(member) ? 1 : -1;
    return margin > 0;
  }

  /** Whether there would be a quorum with this member stopped, and still listed. */
  survivesStopOf(stopped: Member): boolean {
    const voters = this.members.filter(({ learner }) => !learner);
    return 2 * voters.filter((member) => member !== stopped && takesPart(member)).length > voters.length;
  }

  /** Each write takes a raft entry and a revision. */
  write(count = 1): void {
    this.position = { raftIndex: this.position.raftIndex + count, revision: this.position.revision + count };
  }

  on(host: string): Member[] {
    return this.members.filter((member) => member.host === host && member.started);
  }

  /** An unstarted learner, as a join begins. */
  add(host: string, nameSuffix = ''): Member {
    const serial = ++this.made;
    const address = `192.0.2.${serial}`;
    const member: Member = {
      id: `a${serial}`,
      name: host + nameSuffix,
      host,
      address,
      peerURLs: [`https://${address}:2380`],
      clientURLs: [`https://${address}:2379`],
      learner: true,
      started: false,
      up: false,
      refuses: true,
      path: 'open',
      partition: undefined,
      lost: false,
      registered: false,
      outlivedHost: false,
    };
    this.members.push(member);
    this.history.flag('down', member.id, true);
    return member;
  }

  setUp(member: Member, up: boolean): void {
    if (member.up !== up && !member.lost) this.change(member, { up, started: true });
  }

  setPartition(member: Member, partition: Member['partition']): void {
    this.change(member, { partition });
  }

  promote(member: Member): void {
    if (!takesPart(member) || !this.members.includes(member)) return;
    member.learner = false;
    this.history.flag('voter', member.id, true);
  }

  /** The leader, after an election if one is due. */
  elect(): Member | undefined {
    if (!this.quorate) return undefined;
    const electable = this.members.filter((member) => takesPart(member) && !member.learner);
    const leader = electable.find(({ id }) => id === this.leader) ?? electable[0]!;
    this.leader = leader.id;
    return leader;
  }

  moveLeader(fromId: string, toId: string): void {
    this.expectService(fromId);
    if (this.leader !== fromId) throw new Error('not leader');
    this.leader = toId;
  }

  remove(id: string, viaId: string): void {
    this.expectService(viaId);
    if (!this.members.some((member) => member.id === id)) throw new Error('member not found');
    this.drop(id);
  }

  drop(id: string, by?: 'distribution' | 'machine controller' | 'operator', host?: string): void {
    this.members = this.members.filter((member) => member.id !== id);
    this.history.flag('voter', id, false);
    this.history.flag('down', id, true);
    this.history.add({ type: 'removed', member: id, by, host });
  }

  /** A restore brings the members back healthy. With the same peer URLs and token, they keep their IDs. */
  restore(members: Member[], revision: number, writesSince: number): void {
    this.position = { raftIndex: 8, revision };
    this.write(writesSince);
    for (const { id } of this.members) this.history.flag('voter', id, false);
    this.members = members
      .filter(({ learner }) => !learner)
      .map((member) => ({ ...member, up: true, lost: false, partition: undefined, outlivedHost: true }));
    for (const { id } of this.members) {
      this.history.flag('voter', id, true);
      this.history.flag('down', id, false);
    }
  }

  private change(member: Member, changes: Partial<Member>): void {
    if (!this.members.includes(member)) return;
    const before = takesPart(member);
    Object.assign(member, changes);
    if (takesPart(member) !== before) this.history.flag('down', member.id, before);
  }

  private expectService(id: string): void {
    if (!this.quorate || !this.members.some((member) => member.id === id && takesPart(member)))
      throw new Error('timed out');
  }
}
