import { X509Certificate } from 'node:crypto';
import type { EtcdCertificate } from '../core/model.js';
import type { CertificateFile } from '../core/profiles/profile.js';
import { readText } from '../runtime/text.js';

const PEM = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** A CA's file may keep the old certificate beside its successor. In any other, the whole chain must be valid. */
export function certificateIn(kind: EtcdCertificate['kind'], holder: string, text: string): EtcdCertificate[] {
  try {
    const ends = (text.match(PEM) ?? []).map((pem) => Date.parse(new X509Certificate(pem).validTo));
    const notAfter = new Date(kind === 'ca' ? Math.max(...ends) : Math.min(...ends));
    return [{ kind, holder, notAfter: notAfter.toISOString() }];
  } catch {
    return [];
  }
}

/** Those that can be read. `root` stands in for `/`. */
export function certificatesOnHost(files: CertificateFile[], root = ''): EtcdCertificate[] {
  return files.flatMap(({ kind, path }) => {
    try {
      return certificateIn(kind, path, readText(root + path));
    } catch {
      return [];
    }
  });
}
