import type { Finding } from './findings/finding.js';
import type {
  Alarm,
  Contact,
  EtcdProbe,
  Evidence,
  Health,
  ListedMember,
  Match,
  Seat,
  Topology,
  View,
} from './model.js';
import { hostOf, isOverridden } from './seats.js';
import { tally } from './sums.js';
import { labelOf } from './wording/members.js';

export interface MemberReport extends ListedMember {
  leader: boolean;
  health: Health;
  contact: Contact;
  detail?: string;
  /** RFC 3339, like every time in a report. */
  since?: string;
  joiningSince?: string;
  match: Match['kind'];
  /** The Node or Pod, when the match is certain. */
  host?: string;
  evidence?: Evidence;
  leaving?: string;
  /** Its Node or Pod has the override annotation, and so is not guarded. */
  overridden?: true;
}

/** What is known about one etcd. It is both the EtcdQuorum's status and the output of `status`. */
export interface Report {
  system: string;
  topology: Topology;
  /** `Healthy`, `NoStackedEtcd`, or the code of the gravest finding. */
  state: string;
  reachable: boolean;
  /** Why etcd cannot be read. */
  cause?: string;
  quorate: boolean;
  clusterId?: string;
  voters: number;
  healthyVoters: number;
  failuresToSpare: number;
  leader?: string;
  members: MemberReport[];
  alarms: Alarm[];
  findings: Finding[];
}

const toText = (time: number | undefined): string | undefined =>
  time === undefined ? undefined : new Date(time).toISOString();
const toTime = (text: string | undefined): number | undefined => (text === undefined ? undefined : Date.parse(text));

function memberReport(seat: Seat): MemberReport {
  const { id, name, peerURLs, clientURLs, learner, leader, health, contact, detail, leaving, match } = seat;
  const times = { since: toText(seat.since), joiningSince: toText(seat.joiningSince) };
  return {
    id,
    name,
    peerURLs,
    clientURLs,
    learner,
    leader,
    health,
    contact,
    detail,
    ...times,
    match: match.kind,
    host: hostOf(seat)?.name,
    evidence: match.evidence,
    overridden: isOverridden(seat) || undefined,
    leaving,
  };
}

export function reportOf(view: View, findings: Finding[]): Report {
  const seats: Seat[] = view.seats;
  const { etcd } = view;
  const { voters, healthy, spare } = tally(seats);
  const topology = view.kind === 'ControlPlane' ? view.topology : 'Stacked';
  const leader = seats.find((seat) => seat.leader);
  return {
    system: view.kind === 'ControlPlane' ? view.profile.name : 'statefulset',
    topology,
    state: topology === 'Stacked' ? (findings[0]?.code ?? 'Healthy') : 'NoStackedEtcd',
    reachable: etcd.reachable,
    ...(etcd.reachable
      ? { quorate: etcd.quorate, clusterId: etcd.clusterId, alarms: etcd.alarms }
      : { quorate: false, cause: etcd.cause, alarms: [] }),
    voters,
    healthyVoters: healthy,
    failuresToSpare: spare,
    leader: leader && labelOf(leader),
    members: seats.map(memberReport),
    findings,
  };
}

/** The probe behind a published report, so that someone with no way to etcd can apply the same rules. */
export function probeIn(report: Report): EtcdProbe {
  const { reachable, clusterId, quorate, alarms } = report;
  if (!reachable || clusterId === undefined)
    return { reachable: false, cause: report.cause ?? 'the guard has not read it yet' };
  const members = report.members.map(
    ({ id, name, peerURLs, clientURLs, learner, leader, contact, detail, health, since, joiningSince }) => ({
      ...{ id, name, peerURLs, clientURLs, learner, leader, contact, detail },
      everReached: health !== 'unknown',
      since: toTime(since),
      joiningSince: toTime(joiningSince),
    }),
  );
  return { reachable, clusterId, quorate, alarms, members };
}
