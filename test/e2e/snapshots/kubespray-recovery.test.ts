import { readdirSync } from 'node:fs';
import { Authority, DEFAULT_PROGRAM, findProgram, programVersion, Site, succeed, until } from '../../lab/index.js';
import { SystemdHost } from '../../lab/stand-ins/systemd-host.js';
import { expectExit } from '../support/operator.js';

const SSL = '/etc/ssl/etcd/ssl';
const API_SERVER = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const SNAPSHOT = "/var/lib/last night's.db";
const NAMES = ['etcd1', 'etcd2', 'etcd3'];

let site: Site;
let hosts: SystemdHost[];
let addresses: string[];

afterEach(() => site?.close());

/** The settings of Kubespray's etcd.env, but that hosts which share a loopback interface cannot all have 127.0.0.1. */
function etcdEnv(index: number, version: string): string {
  const node = `node${index + 1}`;
  const clientUrl = `https://${addresses[index]}:2379`;
  const peerUrl = (at: number): string => `https://${addresses[at]}:2380`;
  const tls = {
    TRUSTED_CA_FILE: `${SSL}/ca.pem`,
    CERT_FILE: `${SSL}/member-${node}.pem`,
    KEY_FILE: `${SSL}/member-${node}-key.pem`,
    CLIENT_CERT_AUTH: 'true',
  };
  return [
    `# Environment file for etcd ${version}`,
    `ETCD_NAME=${NAMES[index]}`,
    'ETCD_DATA_DIR=/var/lib/etcd',
    ...['LISTEN', 'ADVERTISE'].map((kind) => `ETCD_${kind}_CLIENT_URLS=${clientUrl}`),
    ...['LISTEN', 'INITIAL_ADVERTISE'].map((kind) => `ETCD_${kind}_PEER_URLS=${peerUrl(index)}`),
    'ETCD_INITIAL_CLUSTER_STATE=new',
    'ETCD_INITIAL_CLUSTER_TOKEN=k8s_etcd',
    `ETCD_INITIAL_CLUSTER=${NAMES.map((name, at) => `${name}=${peerUrl(at)}`).join()}`,
    'ETCD_HEARTBEAT_INTERVAL=50',
    'ETCD_ELECTION_TIMEOUT=500',
    ...Object.entries(tls).flatMap(([name, value]) => [`ETCD_${name}=${value}`, `ETCD_PEER_${name}=${value}`]),
    `ETCDCTL_ENDPOINTS=${clientUrl}`,
    `ETCDCTL_CACERT=${SSL}/ca.pem`,
    `ETCDCTL_CERT=${SSL}/admin-${node}.pem`,
    `ETCDCTL_KEY=${SSL}/admin-${node}-key.pem`,
    '',
  ].join('\n');
}

const etcdctl = (host: SystemdHost, args: string) =>
  until(
    () => succeed(host.run(`set -a; . /etc/etcd.env; etcdctl ${args}`), 'etcdctl').then((text) => text || ' '),
    `etcdctl ${args} on ${host.name}`,
  );

/** `tools: 3.6` has etcdutl, and an etcdctl that cannot restore. */
async function install(tools: '3.5' | '3.6'): Promise<void> {
  site = await Site.open();
  addresses = NAMES.map(() => site.nextAddress());
  const authority = new Authority('etcd-ca');
  const etcd = await findProgram('etcd');
  const realEtcdctl = await findProgram('etcdctl');
  const version = programVersion('etcd');
  hosts = NAMES.map((name, index) => {
    const host = new SystemdHost(site, name, 'etcd', `set -a; . /etc/etcd.env; exec '${etcd}'`);
    host.write('/etc/etcd.env', etcdEnv(index, version));
    host.write(`${SSL}/ca.pem`, authority.cert);
    for (const role of ['member', 'admin', 'node']) {
      const { cert, key } = authority.issue({ commonName: `etcd-${role}`, hosts: [...addresses, '127.0.0.1'] });
      host.write(`${SSL}/${role}-node${index + 1}.pem`, cert);
      host.write(`${SSL}/${role}-node${index + 1}-key.pem`, key);
    }
    host.write(API_SERVER, 'kind: Pod');
    // No container runs here, and this machine's own runtime must not be asked.
    host.install('crictl', '');
    const refuseRestore = tools === '3.6' ? '[ "$1 $2" != "snapshot restore" ] || exit 1' : '';
    host.install('etcdctl', `${refuseRestore}\nexec '${realEtcdctl}' "$@"`);
    if (tools === '3.6') host.install('etcdutl', `exec '${realEtcdctl}' "$@"`);
    return host;
  });
  for (const host of hosts) await host.boot();
  await etcdctl(hosts[1], 'put /registry/namespaces/kube-system before');
  await etcdctl(hosts[1], `snapshot save "${SNAPSHOT}"`);
  await etcdctl(hosts[1], 'put later after');
  for (const host of [hosts[0], hosts[2]]) await succeed(host.run('systemctl stop etcd'), 'systemctl');
}

async function recover(args: string[]): Promise<string> {
  const flags = ['--host-root', hosts[1].root, '--endpoints', `https://${addresses[1]}:2379`];
  return expectExit(await site.run(DEFAULT_PROGRAM.node, [DEFAULT_PROGRAM.entryPoint, 'recover', ...args, ...flags]), 0)
    .stdout;
}

/** Copies each command to the host that its step names. With `reboots`, that host then reboots, and the step is repeated. */
async function follow(printed: string, reboots: boolean): Promise<void> {
  for (const [, name, command] of printed.matchAll(/^ ?\d+\. On (etcd\d), .*\n {6}(.*)/gm)) {
    const host = hosts[NAMES.indexOf(name)];
    await succeed(host.run(command), command);
    if (!reboots) continue;
    await host.boot();
    // The unpacking comes before the survivor is touched.
    const mayRun = /enable --now|snapshot restore/.test(command);
    expect([command, host.isActive]).toEqual([command, mayRun]);
    await succeed(host.run(command), `once more, ${command}`);
  }
}

/** After a reboot of every host, which brings back whatever the steps have left enabled. */
async function expectOneCluster(values: string[]): Promise<void> {
  for (const host of hosts) await host.boot();
  for (const host of hosts) await etcdctl(host, `put through-${host.name} ${host.name}`);
  for (const host of hosts) {
    expect((await etcdctl(host, 'get --prefix "" --print-value-only')).trim().split('\n')).toEqual([
      ...values,
      ...NAMES,
    ]);
    const rows = (await etcdctl(host, 'member list')).trim().split('\n');
    expect(rows.map((row) => row.replace(/^\w+, started, (\w+), .*, false$/, '$1')).sort()).toEqual(NAMES);
    expect(host.read('/etc/etcd.env')).not.toMatch(/FORCE|STATE=new/);
    const backup = readdirSync(host.path('/var/lib')).find((name) => name.startsWith('etcd-before-recovery-'));
    expect([host.has(`/var/lib/${backup}/snap/db`), host.has(API_SERVER)]).toEqual([true, true]);
  }
}

test("Kubespray, with two old members stopped: a snapshot's printed steps end in one cluster, with etcd 3.5's tools", async () => {
  await install('3.5');
  const printed = await recover(['--snapshot', SNAPSHOT]);
  expect(printed).not.toContain('recover-control-plane');
  await follow(printed, false);
  await expectOneCluster(['before']);
});

test("Kubespray with etcd 3.6's tools: they do so too, though each step is followed by a reboot and repeated", async () => {
  await install('3.6');
  await succeed(hosts[1].run('systemctl stop etcd'), 'systemctl');
  // No member answers now, so the steps name no host but the survivor.
  const printed = await recover(['--snapshot', SNAPSHOT]);
  const forEachOther = /(?:^ ?\d+\. On each other .*\n.*\n)+/gm;
  const onHost = (steps: string, name: string) => steps.replaceAll('each other control-plane host', name);
  await follow(
    printed.replace(forEachOther, (steps) => onHost(steps, 'etcd1') + onHost(steps, 'etcd3')),
    true,
  );
  await expectOneCluster(['before']);
});

test("Kubespray: the steps from a survivor's data keep its last write, with a reboot after each", async () => {
  await install('3.5');
  await follow(await recover([]), true);
  await expectOneCluster(['before', 'after']);
});
