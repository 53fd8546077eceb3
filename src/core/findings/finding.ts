import { plain, type Step } from '../wording/text.js';

export const FINDING_CODES = [
  'EtcdClusterSplit',
  'QuorumLost',
  'EtcdUnreachable',
  'EtcdCertificateExpired',
  'EtcdAlarm',
  'StaleMember',
  'MemberMissing',
  'MemberUnhealthy',
  'MemberAmbiguous',
  'MemberWithoutNode',
  'NodeWithoutMember',
  'MemberAddressChanged',
  'StuckLearner',
  'DatabaseNearQuota',
  'MemberLagging',
  'EtcdCertificateExpiring',
  'ClaimTerminating',
  'RemovalBlocked',
  'RemovalInvalid',
  'CrdOutdated',
  'NodeDeletionStuck',
  'RoleDrift',
  'PreStopRemovesMember',
  'NoFaultTolerance',
  'NotGuarded',
] as const;

export type FindingCode = (typeof FINDING_CODES)[number];

/** Something that needs an operator. Its text holds no ages, so that it changes only when the facts do. */
export interface Finding {
  code: FindingCode;
  /** The member ID, Node, Pod or quorum that it is about. With the code, it identifies the finding. */
  subject: string;
  message: string;
  /** In the order in which to take them. */
  fix: Step[];
}

export function finding(code: FindingCode, subject: string, message: string, fix: Step[]): Finding {
  return { code, subject, message: plain(message), fix };
}

/** The findings that are not among the others. */
export function lacking(findings: Finding[], others: Finding[]): Finding[] {
  return findings.filter(
    ({ code, subject }) => !others.some((other) => other.code === code && other.subject === subject),
  );
}

export function bySeverity(a: Finding, b: Finding): number {
  return FINDING_CODES.indexOf(a.code) - FINDING_CODES.indexOf(b.code);
}
