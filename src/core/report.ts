import { diagnoseEtcd, diagnoseMember } from './diagnosis.js';
import type { Finding } from './findings/finding.js';
import { type Maintenance, maintenanceOf } from './maintenance.js';
import { hostOf, isOverridden } from './members.js';
import type {
  Alarm,
  Contact,
  DiagnosisCode,
  EtcdCertificate,
  Evidence,
  Health,
  KnownSnapshot,
  ListedMember,
  Match,
  Member,
  MemberTimes,
  OtherCluster,
  ProbedMember,
  Topology,
  Vitals,
} from './model.js';
import { isPod } from './nodes.js';
import { countVoters, failuresToSpare } from './quorum.js';
import { newestSnapshot } from './snapshots.js';
import type { View } from './view.js';
import { labelOf } from './wording/members.js';
import { zoneOf, zoneTolerance, type ZoneTolerance } from './zones.js';

export interface MemberReport extends ListedMember, Partial<Vitals> {
  leader: boolean;
  health: Health;
  /** Why it is not a healthy voter. */
  diagnosis?: DiagnosisCode;
  contact: Contact;
  detail?: string;
  /** It did not answer, and the leader is receiving from it. */
  heardByLeader?: boolean;
  /** It did not answer, and its peer port finished a handshake. */
  peerPortAnswers?: boolean;
  /** RFC 3339, like every time in a report. */
  since?: string;
  healthySince?: string;
  joiningSince?: string;
  joinedAt?: string;
  match: Match['kind'];
  /** The Node or Pod, when the match is certain. */
  host?: string;
  /** The Node that its Pod is on. */
  node?: string;
  /** Its Node's. */
  zone?: string;
  evidence?: Evidence;
  leaving?: string;
  /** Its Node or Pod has the override annotation, and so is not guarded. */
  overridden?: true;
  /** It has had a Node or Pod, and has none now. That is a witness to its death, for whoever reads this report. */
  lostHost?: true;
}

/** What is known about one etcd. It is both the EtcdQuorum's status and the output of `status`. */
export interface Report extends ZoneTolerance {
  system: string;
  topology: Topology;
  /** `Healthy`, `NoStackedEtcd`, `NotGuarded`, or the code of the worst finding. */
  state: string;
  reachable: boolean;
  /** Why etcd cannot be read. */
  cause?: string;
  /** Why etcd cannot be read, or takes no writes. */
  diagnosis?: DiagnosisCode;
  quorate: boolean;
  clusterId?: string;
  voters: number;
  healthyVoters: number;
  /** It leaves out the members that have been given away: drained, locked, evicted or being removed. */
  failuresToSpare: number;
  leader?: string;
  members: MemberReport[];
  /** Absent while no member's host is cordoned, drained or locked. */
  maintenance?: Maintenance[];
  alarms: Alarm[];
  otherClusters?: OtherCluster[];
  /** Those that could be read. */
  certificates?: EtcdCertificate[];
  /** The newest that is known. */
  lastSnapshot?: KnownSnapshot;
  findings: Finding[];
}

export const toText = (time: number | undefined): string | undefined =>
  time === undefined ? undefined : new Date(time).toISOString();

/** The same times in another form, or on another clock. */
export function mapTimes<From, To>(
  { since, healthySince, joiningSince, joinedAt }: Partial<Record<keyof MemberTimes, From>>,
  convert: (time: From | undefined) => To,
): Record<keyof MemberTimes, To> {
  return {
    since: convert(since),
    healthySince: convert(healthySince),
    joiningSince: convert(joiningSince),
    joinedAt: convert(joinedAt),
  };
}

/** What a probe and a report both say of a member. */
export function probedPart(member: Member | MemberReport): Omit<ProbedMember, keyof MemberTimes> {
  const { id, name, peerURLs, clientURLs, learner, leader, contact, detail, heardByLeader, peerPortAnswers } = member;
  return { id, name, peerURLs, clientURLs, learner, leader, contact, detail, heardByLeader, peerPortAnswers };
}

export function memberReport(member: Member): MemberReport {
  const { health, leaving, match } = member;
  const state = {
    health,
    match: match.kind,
    host: hostOf(member)?.name,
    node: match.hosts.find(isPod)?.nodeName,
    zone: zoneOf(member),
    evidence: match.evidence,
    overridden: isOverridden(member) || undefined,
    leaving,
  };
  // V8 is slow at adding to a spread object, and this runs for every member in every pass.
  return Object.assign(probedPart(member), state, mapTimes(member, toText), member.vitals);
}

export function vitalsIn(member: MemberReport): Vitals | undefined {
  const { version, quotaBytes, dbSizeBytes = 0, dbSizeInUseBytes = 0 } = member;
  const { revision = 0, raftIndex = 0, raftLag = 0, latencyMs = 0 } = member;
  return version === undefined
    ? undefined
    : { version, dbSizeBytes, dbSizeInUseBytes, quotaBytes, revision, raftIndex, raftLag, latencyMs };
}

/** They move with every probe, so a report that differs only in them has nothing new to say. */
export const VITALS = [
  'version',
  'dbSizeBytes',
  'dbSizeInUseBytes',
  'quotaBytes',
  'revision',
  'raftIndex',
  'raftLag',
  'latencyMs',
] as const satisfies (keyof Vitals)[];

/** For `JSON.stringify`. */
export function omitVitals(key: string, value: unknown): unknown {
  return (VITALS as readonly string[]).includes(key) ? undefined : value;
}

export function reportOf(view: View, findings: Finding[]): Report {
  const { members, etcd, topology } = view;
  const { voters, healthy } = countVoters(members);
  const maintenance = members.flatMap((member) => maintenanceOf(view, member));
  const leader = members.find((member) => member.leader);
  return {
    system: view.profile.name,
    topology,
    state: {
      Stacked: findings[0]?.code ?? 'Healthy',
      External: 'NoStackedEtcd',
      Absent: 'NoStackedEtcd',
      Unguarded: 'NotGuarded',
    }[topology],
    reachable: etcd.reachable,
    ...(etcd.reachable
      ? { quorate: etcd.quorate, clusterId: etcd.clusterId, alarms: etcd.alarms, otherClusters: etcd.otherClusters }
      : { quorate: false, cause: etcd.cause, alarms: [] }),
    diagnosis: diagnoseEtcd(view),
    voters,
    healthyVoters: healthy,
    failuresToSpare: failuresToSpare(members),
    ...zoneTolerance(members),
    leader: leader && labelOf(leader),
    members: members.map((member) =>
      Object.assign(memberReport(member), {
        diagnosis: diagnoseMember(view, member),
        lostHost: (member.hadHost && member.match.kind === 'none') || undefined,
      }),
    ),
    maintenance: maintenance.length > 0 ? maintenance : undefined,
    certificates: etcd.certificates,
    lastSnapshot: newestSnapshot(view),
    findings,
  };
}
