import type { Report } from '../report.js';
import { type Finding, finding } from './finding.js';

export const QUORUM_CRD = 'etcdquorums.etcdguard.dev';
export const REMOVAL_CRD = 'etcdmemberremovals.etcdguard.dev';

export const CRD_MISSING = 'the EtcdMemberRemoval CRD is not installed, so no member can be removed';
export const CRD_OUTDATED = 'the EtcdQuorum CRD is older than this guard, and cannot store what it admits';

export const APPLY_CRDS = {
  text: "Apply the CRDs of the guard's chart, which helm upgrade leaves alone",
  command: 'kubectl apply --server-side --force-conflicts --filename deploy/chart/crds',
};

export function missingCrdFinding(): Finding {
  return finding('RemovalInvalid', REMOVAL_CRD, `Removals cannot be recorded: ${CRD_MISSING}.`, [
    { text: "Apply the chart's CRDs; helm template needs --include-crds" },
  ]);
}

export function outdatedCrdFinding(): Finding {
  const message = `Deletes, evictions and locks of members are refused: ${CRD_OUTDATED}.`;
  return finding('CrdOutdated', QUORUM_CRD, message, [APPLY_CRDS]);
}

/** The leader finds this out, and everyone else learns it from its report. */
export function unusableCrdsIn(report: Report | undefined): string[] {
  return [QUORUM_CRD, REMOVAL_CRD].filter((name) => report?.findings.some(({ subject }) => subject === name));
}
