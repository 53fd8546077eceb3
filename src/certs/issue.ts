import { generateKeyPair, randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import type { Pair } from './certificate.js';

/** An API server whose clock is behind ours must still accept a new certificate. */
const BACKDATE_MS = 3_600_000;
/** GeneralName tags, from RFC 5280. */
const DNS_NAME = 2;
const IP_ADDRESS = 7;

export interface Validity {
  now: number;
  notAfter: number;
}

export function issueAuthority(validity: Validity): Promise<Pair> {
  // Two CAs are trusted side by side during a rotation. Distinct names let every TLS client tell them apart.
  return issue(`etcd-guard CA ${randomBytes(4).toString('hex')}`, validity, [
    { name: 'basicConstraints', critical: true, cA: true, pathLenConstraint: 0 },
    { name: 'keyUsage', critical: true, keyCertSign: true },
    { name: 'subjectKeyIdentifier' },
  ]);
}

export function issueServing(authority: Pair, hosts: readonly string[], validity: Validity): Promise<Pair> {
  const altNames = hosts.map((host) => (isIP(host) ? { type: IP_ADDRESS, ip: host } : { type: DNS_NAME, value: host }));
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true },
    { name: 'extKeyUsage', serverAuth: true },
    { name: 'subjectAltName', altNames },
  ];
  return issue('etcd-guard', validity, extensions, authority);
}

async function issue(commonName: string, validity: Validity, extensions: object[], signer?: Pair): Promise<Pair> {
  // Most processes never issue, and so never pay for loading node-forge.
  const { pki, md } = (await import('node-forge')).default;
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const subject = [{ name: 'commonName', value: commonName }];
  const certificate = pki.createCertificate();
  certificate.publicKey = pki.publicKeyFromPem(publicKey);
  // The fixed first byte keeps the number positive and minimally encoded. Go rejects anything else.
  certificate.serialNumber = `01${randomBytes(16).toString('hex')}`;
  certificate.validity.notBefore = new Date(validity.now - BACKDATE_MS);
  certificate.validity.notAfter = new Date(validity.notAfter);
  certificate.setSubject(subject);
  certificate.setIssuer(signer ? pki.certificateFromPem(signer.cert).subject.attributes : subject);
  certificate.setExtensions(extensions);
  certificate.sign(pki.privateKeyFromPem(signer?.key ?? privateKey), md.sha256.create());
  return { cert: pki.certificateToPem(certificate).replaceAll('\r\n', '\n'), key: privateKey };
}
