import { withHistory } from '../core/history.js';
import type { EtcdProbe, ProbedMember, View } from '../core/model.js';
import type { Prober, QuorumContent } from '../core/ports.js';
import { probeIn } from '../core/report.js';
import type { Clock } from '../core/runtime.js';
import { membersOf } from '../core/seats.js';
import { majority } from '../core/sums.js';

export interface Look {
  /** The EtcdQuorum, read before this look began. Or a read still under way, where nothing will be reserved. */
  stored?: QuorumContent | Promise<QuorumContent | undefined>;
  /** Read the Nodes from the API server, not from the watch. */
  live?: boolean;
  /** Until when to keep probing while there is no healthy majority. By default, for one election. */
  until?: number;
}

/** Looks at one etcd and the objects that host it. Every look probes afresh. */
export interface Observer<V extends View = View> {
  readonly quorum: string;
  observe(look: Look): Promise<V>;
}

const RETRY_MS = 150;

function hasHealthyMajority(probe: EtcdProbe): boolean {
  const voters = membersOf(probe).filter(({ learner }) => !learner);
  return (
    probe.reachable &&
    probe.quorate &&
    voters.filter(({ contact }) => contact === 'full').length >= majority(voters.length)
  );
}

/** What another replica saw says how long a member has been gone. It cannot say that we ever reached it. */
function inherited(stored: QuorumContent | undefined, now: number): ProbedMember[] {
  const { report, heartbeat } = stored ?? {};
  if (!report || !heartbeat) return [];
  // While nobody was watching, a silent member may have been up.
  const watched = now - heartbeat.at < 2000 * heartbeat.intervalSeconds;
  return membersOf(probeIn(report)).map((member) => ({
    ...member,
    everReached: false,
    since: watched ? member.since : undefined,
  }));
}

/** A prober with a memory, and the patience to ride out an election. */
export class Watchman {
  private earlier?: ProbedMember[];

  constructor(
    private readonly prober: Prober,
    private readonly clock: Clock,
  ) {}

  /** The members as last seen, even if etcd cannot be read now. */
  get members(): ProbedMember[] {
    return this.earlier ?? [];
  }

  async probe(seeds: string[], until: number, stored: Look['stored']): Promise<EtcdProbe> {
    let probe = await this.prober.probe(seeds);
    while (!hasHealthyMajority(probe) && this.clock.now() + RETRY_MS < until) {
      await this.clock.sleep(RETRY_MS);
      probe = await this.prober.probe(seeds);
    }
    if (!probe.reachable) return probe;
    const earlier = this.earlier ?? inherited(await stored, this.clock.now());
    this.earlier = withHistory(probe.members, earlier, this.clock.now());
    return { ...probe, members: this.earlier };
  }
}
