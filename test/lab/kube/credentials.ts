import { createPublicKey } from 'node:crypto';
import { Authority, generateKey } from '../authority.js';
import type { Site } from '../site.js';

export interface User {
  name: string;
  groups?: string[];
}

export const ADMIN: User = { name: 'kubernetes-admin', groups: ['system:masters'] };

/** The cluster's CA and signing key, and the kubeconfigs made from them. */
export class Credentials {
  readonly authority = new Authority('kubernetes');
  readonly files: { ca: string; signingKey: string; verifyingKey: string };
  private written = 0;

  constructor(private readonly site: Site) {
    const key = generateKey('ecdsa');
    this.files = {
      ca: site.write('pki/ca.crt', this.authority.cert),
      signingKey: site.write('pki/sa.key', key.export({ format: 'pem', type: 'sec1' }).toString()),
      verifyingKey: site.write('pki/sa.pub', createPublicKey(key).export({ format: 'pem', type: 'spki' }).toString()),
    };
  }

  tlsFor(user: User): { ca: string; cert: string; key: string } {
    return { ca: this.authority.cert, ...this.authority.issue({ commonName: user.name, organizations: user.groups }) };
  }

  /** Writes a kubeconfig, and returns its path. */
  kubeconfig(server: string, identity: User | { token: string }): string {
    const tls = 'token' in identity ? undefined : this.tlsFor(identity);
    const user = tls ? { 'client-certificate-data': btoa(tls.cert), 'client-key-data': btoa(tls.key) } : identity;
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'lab', cluster: { server, 'certificate-authority-data': btoa(this.authority.cert) } }],
      users: [{ name: 'lab', user }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab' } }],
      'current-context': 'lab',
    };
    return this.site.write(`kubeconfig-${++this.written}`, JSON.stringify(config, null, 2));
  }
}
