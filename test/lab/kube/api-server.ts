import { join } from 'node:path';
import type { Daemon } from '../daemon.js';
import type { EtcdCluster } from '../etcd/cluster.js';
import { httpRequest } from '../http.js';
import type { Site } from '../site.js';
import { AUDIT_POLICY, readAuditLog, type AuditEvent } from './audit-log.js';
import { ADMIN, type Credentials } from './credentials.js';
import { THRIFTY_FLAGS } from './thrift.js';

export interface ApiServerSpec {
  program: string;
  address: string;
  etcd: EtcdCluster;
  etcdUrls: string[];
  flags: string[];
}

export const API_PORT = 6443;

export class ApiServer {
  readonly url: string;
  readonly address: string;
  readonly auditFile: string;
  /** The admin's, for this API server alone. */
  readonly kubeconfig: string;
  daemon?: Daemon;
  private etcdUrls: string[];

  constructor(
    private readonly site: Site,
    private readonly credentials: Credentials,
    private readonly spec: ApiServerSpec,
  ) {
    this.address = spec.address;
    this.url = `https://${spec.address}:${API_PORT}`;
    this.auditFile = join(site.dir, `audit-${spec.address}.log`);
    this.kubeconfig = credentials.kubeconfig(this.url, ADMIN);
    this.etcdUrls = spec.etcdUrls;
  }

  async start(): Promise<void> {
    const command = [this.spec.program, ...this.flags(), ...this.spec.flags];
    // Collecting garbage less often trades memory for start-up time.
    this.daemon = this.site.start(`kube-apiserver-${this.address}`, command, { GOGC: '400' });
    const tls = this.credentials.tlsFor(ADMIN);
    const answers = async (path: string): Promise<boolean> =>
      (await httpRequest(this.url + path, { ...tls, timeoutMs: 5000 })).status === 200;
    await this.daemon.until(
      async () => (await answers('/api/v1/namespaces/default')) && answers('/readyz'),
      'the API server to be ready',
    );
  }

  async kill(): Promise<void> {
    await this.daemon?.kill();
  }

  /** Optionally on other members, given by their client URLs. */
  async restart(etcdUrls = this.etcdUrls): Promise<void> {
    await this.kill();
    this.etcdUrls = etcdUrls;
    await this.start();
  }

  audit(): AuditEvent[] {
    return readAuditLog(this.auditFile);
  }

  private flags(): string[] {
    const { site, address } = this;
    const { authority, files } = this.credentials;
    const hosts = [address, this.spec.etcd.serviceAddress, '10.96.0.1', 'kubernetes.default.svc'];
    const serving = authority.issue({ commonName: 'kube-apiserver', hosts });
    const etcd = this.spec.etcd.files;
    return [
      `--etcd-servers=${this.etcdUrls.join(',')}`,
      ...(etcd ? [`--etcd-cafile=${etcd.cacert}`, `--etcd-certfile=${etcd.cert}`, `--etcd-keyfile=${etcd.key}`] : []),
      `--bind-address=${address}`,
      `--advertise-address=${address}`,
      `--secure-port=${API_PORT}`,
      // The default reconciler refuses to advertise a loopback address.
      '--endpoint-reconciler-type=none',
      `--tls-cert-file=${site.write(`pki/apiserver-${address}.crt`, serving.cert)}`,
      `--tls-private-key-file=${site.write(`pki/apiserver-${address}.key`, serving.key)}`,
      `--client-ca-file=${files.ca}`,
      '--service-account-issuer=https://kubernetes.default.svc',
      `--service-account-key-file=${files.verifyingKey}`,
      `--service-account-signing-key-file=${files.signingKey}`,
      '--service-cluster-ip-range=10.96.0.0/24',
      '--authorization-mode=Node,RBAC',
      // A webhook's Service is then resolved to its endpoints. Otherwise its cluster IP would be dialled, off loopback.
      '--enable-aggregator-routing',
      '--allow-privileged',
      '--enable-admission-plugins=NodeRestriction',
      // It taints every new Node as not ready, for a controller that most labs do not run to undo.
      '--disable-admission-plugins=TaintNodesByCondition',
      ...Object.entries(THRIFTY_FLAGS).map(([name, value]) => `--${name}=${value}`),
      `--audit-policy-file=${site.write(`audit-policy-${address}.json`, JSON.stringify(AUDIT_POLICY))}`,
      `--audit-log-path=${this.auditFile}`,
    ];
  }
}
