import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_PROGRAM, EtcdCluster, Site, succeed, until } from '../../lab/index.js';
import { expectExit } from '../support/operator.js';

const NAMES = ['cp1', 'cp2', 'cp3'];
const PKI = 'host/etc/kubernetes/pki';
const YESTERDAY = new Date(Math.floor(Date.now() / 1000 - 86_400) * 1000);
const DATE = YESTERDAY.toISOString().replace('.000', '');

let site: Site;
let etcd: EtcdCluster;

/** Rewrites a certificate in place, as a renewal does. Each member's are valid for all addresses. */
function issue(file: string, notAfter?: Date): void {
  const hosts = ['127.0.0.1', ...etcd.members.map(({ address }) => address)];
  const { cert, key } = etcd.authority!.issue({ commonName: 'etcd', hosts, notAfter });
  site.write(`${file}.crt`, cert);
  site.write(`${file}.key`, key);
}

function issueAll(notAfter?: Date): void {
  for (const file of ['etcd/server', 'etcd/peer', 'etcd/healthcheck-client', 'apiserver-etcd-client'])
    issue(`${PKI}/${file}`, notAfter);
}

/** The members all read the files of one kubeadm host. */
async function restartAll(): Promise<void> {
  await Promise.all(etcd.members.map((member) => member.kill()));
  const file = (name: string): string => join(site.dir, PKI, 'etcd', name);
  for (const member of etcd.members) {
    const before = member.daemon!.output().length;
    member.spec.flags = [
      ...[`--cert-file=${file('server.crt')}`, `--key-file=${file('server.key')}`],
      ...[`--peer-cert-file=${file('peer.crt')}`, `--peer-key-file=${file('peer.key')}`],
    ];
    const daemon = member.launch();
    await daemon.until(() => daemon.output().slice(before).includes('serving peer traffic'), 'its peer port');
  }
}

function run(args: string[], flags: string[]) {
  return site.run(DEFAULT_PROGRAM.node, [DEFAULT_PROGRAM.entryPoint, ...args, ...flags]);
}
const onHost = (...args: string[]) =>
  run(args, ['--host-root', join(site.dir, 'host'), '--endpoints', etcd.member('cp1').clientUrl]);
/** With a client certificate that is valid, and none of the host's files. */
const fromAfar = (...args: string[]) =>
  run(args, ['--host-root', join(site.dir, 'laptop'), ...etcd.clientFlags(NAMES)]);

beforeAll(async () => {
  site = await Site.open();
  etcd = await EtcdCluster.start({ members: NAMES, tls: 'ecdsa' }, site);
  await succeed(etcd.etcdctl(['put', 'canary', 'sings']), 'etcdctl put');
  mkdirSync(join(site.dir, 'laptop'));
  issueAll();
  copyFileSync(etcd.files!.cacert, join(site.dir, PKI, 'etcd/ca.crt'));
});
afterAll(() => site?.close());

test('every etcd certificate has expired, and the data is whole: status and recover name the expiry, and a renewal is enough', async () => {
  issueAll(YESTERDAY);
  await restartAll();
  const [recover, status, remote] = await Promise.all([
    onHost('recover'),
    onHost('status'),
    fromAfar('recover', '--system', 'rke2'),
  ]);
  for (const { stdout, stderr } of [expectExit(recover, 1), expectExit(status, 3), expectExit(remote, 1)]) {
    expect(stdout + stderr).toMatch(new RegExp(`EtcdCertificateExpired: .*peer certificate of \\S+ \\(${DATE}\\)`));
    expect(stdout + stderr).not.toMatch(/firewall|force-new-cluster|cluster-reset|etcd-guard recover/);
  }
  for (const printed of [recover.stderr, status.stdout]) expect(printed).toContain(':  kubeadm certs renew all');
  expect(remote.stderr).toContain(':  systemctl restart --no-block rke2-server');

  issueAll();
  await until(() => etcd.member('cp1').healthy(), 'quorum, with no restart');
  expect(await succeed(etcd.etcdctl(['get', 'canary', '--print-value-only']), 'etcdctl get')).toBe('sings\n');
  expect(expectExit(await onHost('recover'), 1).stderr).toMatch(/^QuorumWorks/);
});

test("status warns of the API server's certificate for etcd with 29 days left, and not with 31", async () => {
  const findingsWith = async (days: number): Promise<{ code: string; message: string }[]> => {
    issue(`${PKI}/apiserver-etcd-client`, new Date(Date.now() + days * 86_400_000));
    return JSON.parse((await onHost('status', '-o', 'json')).stdout).findings;
  };
  await etcd.heal();
  expect(await findingsWith(31)).toEqual([]);
  expect(await findingsWith(29)).toMatchObject([
    {
      code: 'EtcdCertificateExpiring',
      message: expect.stringContaining('/etc/kubernetes/pki/apiserver-etcd-client.crt'),
    },
  ]);
});
