import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import type { EtcdCertificate, ListedMember } from '../core/model.js';
import { TRUST_LIKE_GO } from '../core/runtime.js';
import { certificateIn } from './certificate-files.js';
import { type Credentials, Endpoint } from './endpoint.js';

/** A PEM text, and where it came from, for error messages. */
export interface Pem {
  source: string;
  text: string;
}

/** Where the members of an etcd that is not trusted really are. */
export interface Directory {
  /** With no URL if it is not running anywhere. Undefined for a member that is none of ours to dial. */
  locate(member: ListedMember): Pick<ListedMember, 'clientURLs' | 'peerURLs'> | undefined;
  mayDial(url: string): boolean;
  /** Members are dialled by address, and their certificates have names. */
  isOwnName(dnsName: string): boolean;
}

export interface EtcdAccess {
  directory?: Directory;
  isAnonymous?: boolean;
  isUnverified?: boolean;
  ca?: Pem;
  cert?: Pem;
  key?: Pem;
  login?: Credentials['login'];
  whyNoLogin?: string;
}

/** An endpoint that no probe has asked for in this long belongs to a member that has left. */
const IDLE_MS = 60_000;

function parsed<T>(pem: Pem, what: string, parse: (text: string) => T): T {
  try {
    return parse(pem.text);
  } catch {
    throw new Error(`${pem.source} is not a PEM ${what}`);
  }
}

function checkedCertificate({ ca, cert, key }: EtcdAccess): X509Certificate | undefined {
  if (ca) parsed(ca, 'certificate', (text) => new X509Certificate(text));
  if (!cert && !key) return undefined;
  if (!cert || !key) throw new Error(`${(cert ?? key)?.source ?? ''} needs its ${cert ? 'key' : 'certificate'} too`);
  const certificate = parsed(cert, 'certificate', (text) => new X509Certificate(text));
  if (!certificate.checkPrivateKey(parsed(key, 'private key', createPrivateKey))) {
    throw new Error(`the key in ${key.source} does not match the certificate in ${cert.source}`);
  }
  return certificate;
}

/** The open connections to one etcd cluster, and which of them leads to which member. */
export class Connections {
  /** By member ID: the URL that last answered as that member. */
  readonly routes = new Map<string, string>();
  /** When the client certificate expires, if there is one. */
  clientNotAfter?: number;
  /** The CA's and the client's. */
  certificates: EtcdCertificate[] = [];
  private readonly endpoints = new Map<string, { endpoint: Endpoint; usedAt: number }>();
  private directory?: Directory;
  private access: EtcdAccess = {};
  private credentials: Credentials = {};

  /** Reconnects if anything changed. Throws, and keeps what it had, if the files do not fit together. */
  use({ directory, ...access }: EtcdAccess): void {
    this.directory = directory;
    // A Pod's old address may be another's by now.
    for (const [id, url] of this.routes) if (directory && !directory.mayDial(url)) this.routes.delete(id);
    if (isDeepStrictEqual(access, this.access)) return;
    const certificate = checkedCertificate(access);
    const { ca, cert, key, login, whyNoLogin, isAnonymous, isUnverified } = access;
    this.credentials = {
      login,
      whyNoLogin,
      isAnonymous,
      isUnverified,
      isOwnName: (dnsName) => this.directory?.isOwnName(dnsName) ?? false,
      secureContext:
        ca || cert
          ? createSecureContext({ ...TRUST_LIKE_GO, ca: ca?.text, cert: cert?.text, key: key?.text })
          : undefined,
    };
    this.clientNotAfter = certificate && Date.parse(certificate.validTo);
    this.certificates = [
      ...(ca ? certificateIn('ca', ca.source, ca.text) : []),
      ...(cert ? certificateIn('client', cert.source, cert.text) : []),
    ];
    this.access = access;
    this.close();
  }

  /** The member, with the URLs at which it may be dialled. `isAbsent`: it has none, because it is not running anywhere. */
  located<M extends ListedMember>(member: M): M & { isAbsent?: boolean } {
    if (!this.directory) return member;
    const place = this.directory.locate(member);
    return { ...member, clientURLs: [], peerURLs: [], ...place, isAbsent: place?.clientURLs.length === 0 };
  }

  /** The full URL of an endpoint that may be written as HOST:PORT. Undefined if it is not an HTTP address at all. */
  normalise(endpoint: string): string | undefined {
    const url = endpoint.includes('://')
      ? endpoint
      : `${this.credentials.secureContext ? 'https' : 'http'}://${endpoint}`;
    return /^https?:/.test(url) && URL.canParse(url) ? new URL(url).origin : undefined;
  }

  to(url: string): Endpoint {
    const now = Date.now();
    for (const [other, { endpoint, usedAt }] of this.endpoints) {
      if (other === url || now - usedAt < IDLE_MS) continue;
      endpoint.close();
      this.endpoints.delete(other);
    }
    const endpoint = this.endpoints.get(url)?.endpoint ?? new Endpoint(new URL(url), this.credentials);
    this.endpoints.set(url, { endpoint, usedAt: now });
    return endpoint;
  }

  close(): void {
    for (const { endpoint } of this.endpoints.values()) endpoint.close();
    this.endpoints.clear();
  }
}
