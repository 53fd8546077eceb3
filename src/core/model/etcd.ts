/** What a probe of etcd finds. */

export interface ListedMember {
  id: string;
  /** Empty until the member has started. */
  name: string;
  peerURLs: string[];
  clientURLs: string[];
  learner: boolean;
}

/**
 * How far a probe got. `full`: all that the member should serve. `partial`: it answered Status, but served no read or
 * is corrupt. `fault`: the failure may be ours, such as a rejected certificate. `none`: nothing answered as this member.
 */
export type Contact = 'full' | 'partial' | 'fault' | 'none';

/** Why a call failed, where the error itself tells. `closed`: the port refuses, or there is no route to it. */
export type Symptom = 'timeout' | 'closed' | 'no-name' | 'certificate' | 'login' | 'login-hangs' | 'no-credentials';

/** Why a member is not healthy, or an etcd cannot be used. `src/core/diagnosis.ts` derives one from all the evidence. */
export type DiagnosisCode = (typeof DIAGNOSES)[number];

export const DIAGNOSES = [
  'Restarting',
  'Joining',
  'Rejoining',
  'HostDown',
  'Stopped',
  'CrashLooping',
  'DataLost',
  'AddressChanged',
  'CertificateExpired',
  'CertificateWrong',
  'NameNotResolving',
  'LoginNeeded',
  'NoCredentials',
  'Firewalled',
  'CutOff',
  'NoQuorum',
  'Full',
  'Corrupt',
  'Unknown',
] as const;

/** What a member that answered says of itself. */
export interface Vitals {
  version: string;
  dbSizeBytes: number;
  dbSizeInUseBytes: number;
  /** Absent where its metrics cannot be read. */
  quotaBytes?: number;
  revision: number;
  /** The last entry that it knows to be committed. */
  raftIndex: number;
  /** How many committed entries it has yet to apply, going by the member that is furthest ahead. */
  raftLag: number;
  /** Of its Status call, with the handshake on a new connection. */
  latencyMs: number;
}

export interface ProbedMember extends ListedMember, MemberTimes {
  /** The members that answered name it as their leader. */
  leader: boolean;
  contact: Contact;
  /** Why the contact is not `full`. */
  detail?: string;
  symptom?: Symptom;
  /** Its port refuses, or there is no route to it. */
  portClosed?: boolean;
  /** Another member answers at its own address. */
  addressTaken?: boolean;
  /** Whether the leader is receiving from it. Asked only about a member that did not answer, and not always to be had. */
  heardByLeader?: boolean;
  /** Its peer port finished a handshake. Tried only for a member that did not answer. */
  peerPortAnswers?: boolean;
  /** The guard's judgement, when the member comes from its report. */
  reportedHealth?: Health;
  reportedDiagnosis?: DiagnosisCode;
  vitals?: Vitals;
}

/** What only earlier probes can tell. */
export interface MemberTimes {
  /** When its health last changed. Absent while it is healthy. */
  since?: number;
  /** Since when it has been seen healthy without a break. */
  healthySince?: number;
  /** When it was first seen as a learner, or unstarted. */
  joiningSince?: number;
  /** When its join last advanced. Absent once its Node has a role, or should have had one by now. */
  joinedAt?: number;
}

/** Something at an etcd host's address that answers for another cluster. */
export interface OtherCluster {
  clusterId: string;
  url: string;
}

export interface Alarm {
  memberId: string;
  type: string;
}

/** A certificate that etcd or one of its clients depends on. */
export interface EtcdCertificate {
  kind: 'ca' | 'server' | 'peer' | 'client';
  /** The member that presents it, or the file or Secret that has it. */
  holder: string;
  /** RFC 3339. */
  notAfter: string;
}

export interface EtcdState {
  reachable: true;
  clusterId: string;
  /** The member list was read after a linearizable read, so it is current. Otherwise it is one member's memory. */
  quorate: boolean;
  members: ProbedMember[];
  alarms: Alarm[];
  otherClusters?: OtherCluster[];
  certificates?: EtcdCertificate[];
}

export interface UnreadEtcd {
  reachable: false;
  /** What was seen, for people. */
  cause: string;
  /** Of all the endpoints that were tried. */
  symptoms?: Symptom[];
  /** Every endpoint was closed or mute, which is also how an etcd that restarted without quorum looks. */
  noAnswer?: boolean;
  /** The guard's judgement, when this comes from its report. */
  reportedDiagnosis?: DiagnosisCode;
  certificates?: EtcdCertificate[];
}

export type EtcdProbe = EtcdState | UnreadEtcd;

/** Only `healthy` counts toward quorum, and only `silent` is evidence of a dead machine. */
export type Health = 'healthy' | 'unknown' | 'silent';
