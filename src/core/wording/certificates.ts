import type { EtcdCertificate } from '../model.js';
import { isControlPlane, isListCurrent, type View } from '../view.js';
import type { Step } from './text.js';

const NAMED = 6;

/** Such as "the peer certificate of cp1 (2030-01-31T08:00:00Z)". */
export function listCertificates(certificates: EtcdCertificate[]): string {
  const named = certificates.slice(0, NAMED).map(({ kind, holder, notAfter }) => {
    const place = holder.includes('/') ? 'in' : 'of';
    return `the ${kind === 'ca' ? 'CA' : kind} certificate ${place} ${holder} (${notAfter.replace(/\.\d+Z$/, 'Z')})`;
  });
  return [...named, ...(certificates.length > NAMED ? [`and ${certificates.length - NAMED} more`] : [])].join(', ');
}

export function describeExpired(certificates: EtcdCertificate[]): string {
  return `${certificates.length === 1 ? 'a certificate has' : 'certificates have'} expired: ${listCertificates(certificates)}`;
}

export function renewalSteps(view: View, certificates: EtcdCertificate[]): Step[] {
  const has = (kind: EtcdCertificate['kind']): boolean => certificates.some((each) => each.kind === kind);
  const ca = {
    text: 'No renewal extends the CA. Issue its certificate anew with the same key, and copy it to every member and client',
  };
  const client = {
    text: 'If you issued the client certificate yourself, issue it again. If the guard still reports the old one, restart its Pods',
  };
  const renew = isControlPlane(view)
    ? view.profile.renewalSteps(isListCurrent(view))
    : [{ text: "Renew the certificates in the StatefulSet's Secrets. etcd reads the new files without a restart" }];
  return [...(has('ca') ? [ca] : []), ...renew, ...(has('client') ? [client] : [])];
}
