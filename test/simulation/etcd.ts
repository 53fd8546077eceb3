import type { Contact, EtcdProbe } from '../../src/core/model.js';
import type { History } from '../promises/history.js';

export interface Member {
  id: string;
  /** The Node or Pod that it really runs on. */
  host: string;
  address: string;
  learner: boolean;
  started: boolean;
  up: boolean;
  /** It runs, but turns the guard's certificate away. */
  rejectsUs: boolean;
  /** Its disk is gone, so it never comes back. */
  lost: boolean;
}

/** etcd at its least helpful: with a quorum it removes whatever it is told to, and makes no check of its own. */
export class SimulatedEtcd {
  members: Member[] = [];
  clusterId = 'c1';
  leader = '';
  private made = 0;

  constructor(private readonly history: History) {}

  get quorate(): boolean {
    const voters = this.members.filter(({ learner }) => !learner);
    return 2 * voters.filter(({ up }) => up).length > voters.length;
  }

  on(host: string): Member[] {
    return this.members.filter((member) => member.host === host && member.started);
  }

  /** An unstarted learner, as a join begins. */
  add(host: string): Member {
    const serial = ++this.made;
    const state = { learner: true, started: false, up: false, rejectsUs: false, lost: false };
    const member = { id: `a${serial}`, host, address: `192.0.2.${serial}`, ...state };
    this.members.push(member);
    this.history.flag('down', member.id, true);
    return member;
  }

  setUp(member: Member, up: boolean): void {
    if (member.up === up || member.lost || !this.members.includes(member)) return;
    [member.up, member.started] = [up, true];
    this.history.flag('down', member.id, !up);
  }

  promote(member: Member): void {
    if (!member.up || !this.members.includes(member)) return;
    member.learner = false;
    this.history.flag('voter', member.id, true);
  }

  probe(): EtcdProbe {
    if (!this.members.some(({ up, rejectsUs }) => up && !rejectsUs)) return { reachable: false, cause: 'no answer' };
    const { quorate, clusterId } = this;
    const electable = this.members.filter(({ up, learner }) => up && !learner);
    if (!electable.some(({ id }) => id === this.leader)) this.leader = electable[0]?.id ?? '';
    const contactOf = ({ up, rejectsUs, learner }: Member): Contact =>
      !up ? 'none' : rejectsUs ? 'fault' : quorate || learner ? 'full' : 'partial';
    const members = this.members.map((member) => ({
      id: member.id,
      name: member.started ? member.host : '',
      peerURLs: [`https://${member.address}:2380`],
      clientURLs: [],
      learner: member.learner,
      leader: quorate && member.id === this.leader,
      contact: contactOf(member),
      everReached: member.up && !member.rejectsUs,
    }));
    return { reachable: true, clusterId, quorate, members, alarms: [] };
  }

  moveLeader(fromId: string, toId: string): void {
    this.expectService(fromId);
    if (this.leader !== fromId) throw new Error('not leader');
    this.leader = toId;
  }

  remove(id: string, viaId: string): void {
    this.expectService(viaId);
    if (!this.members.some((member) => member.id === id)) throw new Error('member not found');
    this.members = this.members.filter((member) => member.id !== id);
    this.history.flag('voter', id, false);
    this.history.flag('down', id, true);
    this.history.add({ type: 'removed', member: id });
  }

  /** A restore brings the members back healthy. With the same peer URLs and token, they keep their IDs. */
  restore(members: Member[]): void {
    for (const { id } of this.members) this.history.flag('voter', id, false);
    this.members = members.filter(({ learner }) => !learner).map((member) => ({ ...member, up: true, lost: false }));
    for (const { id } of this.members) {
      this.history.flag('voter', id, true);
      this.history.flag('down', id, false);
    }
  }

  private expectService(id: string): void {
    if (!this.quorate || !this.members.some((member) => member.id === id && member.up)) throw new Error('timed out');
  }
}
