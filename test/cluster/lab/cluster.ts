import { cpSync, readFileSync } from 'node:fs';
import https from 'node:https';
import { parse } from 'yaml';
import { ROOT } from '../../deploy/support/tools.js';
import {
  CACHE_DIR,
  type CommandOptions,
  type CommandResult,
  httpRequest,
  nodePath,
  Rest,
  runCommand,
  succeed,
  until,
} from '../../lab/index.js';
import { Host } from './host.js';
import { init, joinControlPlane } from './kubeadm.js';
import { BALANCER, HOST_NAMES, inLab } from './layout.js';
import { traced } from './trace.js';

export const PATIENCE_MS = 180_000;

export const isReady = (object: any): boolean =>
  !object?.metadata.deletionTimestamp &&
  object?.status?.conditions?.some(({ type, status }: any) => type === 'Ready' && status === 'True');

/** The running cluster. This process is the laptop: on the hosts' network, and on none of them. */
class Cluster {
  readonly hosts = HOST_NAMES.map((name) => new Host(name));

  host(name: string): Host {
    return this.hosts.find((host) => host.name === name)!;
  }

  others(host: Host): Host[] {
    return this.hosts.filter((other) => other !== host);
  }

  get environment(): NodeJS.ProcessEnv {
    return {
      PATH: `${inLab('bin')}:/usr/sbin:/usr/bin:/bin`,
      HOME: inLab(),
      LAB_CACHE_DIR: CACHE_DIR,
      KUBECONFIG: inLab('admin.conf'),
    };
  }

  /** Through the load balancer, or on one host. Every call opens a connection, as kubectl does. */
  api(host?: Host): Rest {
    const { clusters, users } = parse(readFileSync(inLab('admin.conf'), 'utf8'));
    const [ca, cert, key] = [
      clusters[0].cluster['certificate-authority-data'],
      users[0].user['client-certificate-data'],
      users[0].user['client-key-data'],
    ].map((data) => Buffer.from(data, 'base64'));
    return new Rest(() => `https://${host?.address ?? BALANCER}:6443`, new https.Agent({ ca, cert, key }));
  }

  /** A shell command, in the checkout. */
  run(command: string, options: CommandOptions = {}): Promise<CommandResult> {
    const usual = { env: this.environment, cwd: ROOT, timeoutMs: 300_000 };
    return traced(command, runCommand('sh', ['-ec', command], { ...usual, ...options }));
  }

  must(command: string, options: CommandOptions = {}): Promise<string> {
    return succeed(this.run(command, options), command);
  }

  until<T>(condition: Parameters<typeof until<T>>[0], what: string): Promise<T> {
    return traced(`waiting for ${what}`, until(condition, what, PATIENCE_MS));
  }

  /** One call of etcd's JSON gateway on that host. */
  async etcd(host: Host, call: string, body: object = {}): Promise<any> {
    const [ca, cert, key] = ['ca.crt', 'peer.crt', 'peer.key'].map((file) =>
      readFileSync(host.path(`etc/kubernetes/pki/etcd/${file}`)),
    );
    const reply = await httpRequest(`https://${host.address}:2379/v3/${call}`, {
      body,
      ca,
      cert,
      key,
      timeoutMs: 5000,
    });
    if (reply.status !== 200) throw new Error(`${call} on ${host.name}: ${reply.text}`);
    return reply.json;
  }

  /** The members' names, as that host's etcd has them. */
  async members(witness: Host): Promise<string[]> {
    const { members } = await this.etcd(witness, 'cluster/member/list', { linearizable: true });
    return members.map(({ name }: any) => name).sort();
  }

  async etcdLeader(): Promise<Host> {
    const statuses = await Promise.all(this.hosts.map((host) => this.etcd(host, 'maintenance/status')));
    return this.hosts[statuses.findIndex(({ header, leader }) => header.member_id === leader)]!;
  }

  async moveEtcdLeader(to: Host): Promise<void> {
    const { header } = await this.etcd(to, 'maintenance/status');
    await this.until(async () => {
      const leader = await this.etcdLeader();
      if (leader !== to) await this.etcd(leader, 'maintenance/transfer-leadership', { targetID: header.member_id });
      return leader === to;
    }, `${to.name} to lead etcd`);
  }

  /** A new cluster on new machines. */
  async create(): Promise<void> {
    await Promise.all(this.hosts.map((host) => host.destroy()));
    await Promise.all(this.hosts.map((host) => host.powerOn()));
    await init(this.host('cp1'));
    cpSync(this.host('cp1').path('etc/kubernetes/admin.conf'), inLab('admin.conf'));
    await this.restore();
  }

  /**
   * A test's start: three hosts in service, and then these steps. If that fails, it is done once more on a new cluster,
   * so that what one test has broken does not fail all that follow.
   */
  async setUp(steps?: () => Promise<void>): Promise<void> {
    try {
      await this.restore();
      await steps?.();
    } catch (error) {
      process.stderr.write(`Making a new cluster, since this one could not be set up: ${(error as Error).message}\n`);
      await this.create();
      await steps?.();
    }
  }

  /** A join needs a controller manager, and the others would wait 15 s for the one that has left. */
  private async freeLeasesOf(gone: Host, witness: Host): Promise<void> {
    const [api, leases] = [this.api(witness), '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases'];
    for (const { metadata, spec } of await api.list(leases))
      if (spec.holderIdentity?.startsWith(`${gone.name}_`))
        await api.request('PATCH', `${leases}/${metadata.name}`, { metadata, spec: { holderIdentity: '' } });
  }

  /** Three hosts in service, whatever an earlier test left: each is switched on, and joins again if it has left. */
  async restore(): Promise<void> {
    for (const host of this.hosts.filter(({ isOn }) => !isOn)) await host.powerOn();
    const [witness, members] = await this.until(
      () => Promise.any(this.hosts.map(async (host) => [host, await this.members(host)] as const)),
      'etcd to have quorum',
    );
    for (const host of this.hosts.filter(({ name }) => !members.includes(name))) {
      if (host.hasJoined) await host.reset();
      await this.must(`kubectl --server=https://${witness.address}:6443 delete node ${host.name} --ignore-not-found`);
      await this.freeLeasesOf(host, witness);
      await joinControlPlane(host, witness);
    }
    for (const host of this.hosts) {
      const api = this.api(host);
      await this.until(
        async () => (await api.request('GET', '/readyz', undefined, 3000)).ok,
        `the API server on ${host.name}`,
      );
      let isRestarted = false;
      await this.until(async () => {
        const node = await api.patch(nodePath(host.name), { spec: { unschedulable: null } });
        // A kubelet that started long before its API server tries this again only after 20 s, or two minutes.
        if (!isRestarted && JSON.stringify(node.status.conditions).includes('CSINode')) {
          isRestarted = true;
          await host.must('systemctl restart kubelet');
        }
        return isReady(node);
      }, `${host.name} to be Ready`);
    }
  }
}

export const cluster = new Cluster();
