import { X509Certificate, createPrivateKey } from 'node:crypto';
import { isIP } from 'node:net';

/** Both in PEM. */
export interface Pair {
  cert: string;
  key: string;
}

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The readable certificates in a PEM text, in order. node:crypto reads them, because node-forge cannot read ECDSA. */
export function readCertificates(pem: string): X509Certificate[] {
  return (pem.match(PEM_CERTIFICATE) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}

export function writeCertificates(certificates: readonly X509Certificate[]): string {
  return certificates.map((certificate) => certificate.toString()).join('');
}

export function expiryOf(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}

export function includesCertificate(list: readonly X509Certificate[], wanted: X509Certificate): boolean {
  return list.some((certificate) => certificate.raw.equals(wanted.raw));
}

export function keyMatches(certificate: X509Certificate, key: string): boolean {
  try {
    return certificate.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

/** The unexpired authority that signed a chain, whose first certificate is the server's own. */
export function anchorOf(
  chain: readonly X509Certificate[],
  authorities: readonly X509Certificate[],
  now: number,
): X509Certificate | undefined {
  return authorities.find(
    (authority) =>
      expiryOf(authority) > now &&
      chain.some((link) => link.raw.equals(authority.raw) || link.verify(authority.publicKey)),
  );
}

/** Why the API server would not accept this pair from those hosts, whoever signed it. Undefined when it would. */
export function faultOf(pair: Pair, hosts: readonly string[], now: number): string | undefined {
  const [leaf] = readCertificates(pair.cert);
  if (!leaf) return 'tls.crt holds no PEM certificate';
  if (!keyMatches(leaf, pair.key)) return 'tls.key does not match tls.crt';
  if (expiryOf(leaf) <= now) return `tls.crt expired at ${new Date(expiryOf(leaf)).toISOString()}`;
  // Go ignores the common name, so only subject alternative names count.
  const missing = hosts.filter(
    (host) => !(isIP(host) ? leaf.checkIP(host) : leaf.checkHost(host, { subject: 'never' })),
  );
  return missing.length > 0 ? `tls.crt is not valid for ${missing.join(', ')}` : undefined;
}
