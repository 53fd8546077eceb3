import { expiredCertificates, expiringCertificates, WARNING_DAYS } from '../certificates.js';
import type { View } from '../view.js';
import { listCertificates, renewalSteps } from '../wording/certificates.js';
import { type Finding, finding } from './finding.js';

export function certificateFindings(view: View): Finding[] {
  const expired = expiredCertificates(view.etcd, view.now);
  const expiring = expiringCertificates(view.etcd, view.now);
  const findings: Finding[] = [];
  if (expired.length > 0) {
    const message = `Expired: ${listCertificates(expired)}. No new connection can be made with an expired certificate. That harms no data.`;
    findings.push(finding('EtcdCertificateExpired', view.quorum, message, renewalSteps(view, expired)));
  }
  if (expiring.length > 0) {
    const message = `Under ${WARNING_DAYS} days are left for ${listCertificates(expiring)}.`;
    findings.push(finding('EtcdCertificateExpiring', view.quorum, message, renewalSteps(view, expiring)));
  }
  return findings;
}
