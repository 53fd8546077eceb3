import type { EtcdCertificate, EtcdProbe } from './model.js';

export const WARNING_DAYS = 30;

/** The soonest first. */
function endingBy({ certificates = [] }: EtcdProbe, time: number): EtcdCertificate[] {
  return certificates
    .filter(({ notAfter }) => Date.parse(notAfter) < time)
    .sort((a, b) => Date.parse(a.notAfter) - Date.parse(b.notAfter));
}

export function expiredCertificates(etcd: EtcdProbe, now: number): EtcdCertificate[] {
  return endingBy(etcd, now);
}

export function isRunningOut(notAfter: number, now: number): boolean {
  return notAfter - now < WARNING_DAYS * 86_400_000;
}

/** Those that still work, but not for long. */
export function expiringCertificates(etcd: EtcdProbe, now: number): EtcdCertificate[] {
  return endingBy(etcd, Infinity).filter(
    ({ notAfter }) => Date.parse(notAfter) >= now && isRunningOut(Date.parse(notAfter), now),
  );
}
