import type { PastMember } from './history.js';
import type { EtcdProbe, PodFacts } from './model.js';
import { podNamed } from './nodes.js';
import { mapTimes, probedPart, type Report, toText, vitalsIn } from './report.js';

const toTime = (text: string | undefined): number | undefined => (text === undefined ? undefined : Date.parse(text));

export function pastIn(report: Report): PastMember[] {
  return report.members.map((member) => {
    const { id, name, learner, health, match, lostHost = false } = member;
    return { id, name, learner, health, ...mapTimes(member, toTime), hadHost: match === 'one' || lostHost };
  });
}

/** The probe behind a published report, so that someone with no way to etcd can apply the same rules. */
export function probeIn(report: Report): EtcdProbe {
  const { reachable, clusterId, quorate, alarms, otherClusters, certificates, findings } = report;
  if (!reachable || clusterId === undefined)
    return {
      reachable: false,
      cause: report.cause ?? 'the guard has not read it yet',
      reportedDiagnosis: report.diagnosis,
      certificates,
    };
  // A CRD from an older chart drops the field, and keeps the finding.
  const split = otherClusters ? undefined : findings.find(({ code }) => code === 'EtcdClusterSplit');
  if (split) return { reachable: false, cause: split.message };
  const members = report.members.map((each) => ({
    ...probedPart(each),
    ...mapTimes(each, toTime),
    reportedHealth: each.health,
    reportedDiagnosis: each.diagnosis,
    vitals: vitalsIn(each),
  }));
  return { reachable, clusterId, quorate, alarms, otherClusters, certificates, members };
}

/** A StatefulSet's Pods as a report shows them. */
export function podsIn(report: Report, namespace: string): PodFacts[] {
  return report.members.flatMap(({ host, node: nodeName, zone, health }) =>
    host === undefined ? [] : [{ ...podNamed(namespace, host, health !== 'silent'), nodeName, zone }],
  );
}

/** The same report, with its times on a clock that is this far ahead of its author's. */
export function shifted(report: Report, ms: number): Report {
  const shift = (text: string | undefined): string | undefined => text && toText(Date.parse(text) + ms);
  return { ...report, members: report.members.map((member) => ({ ...member, ...mapTimes(member, shift) })) };
}
