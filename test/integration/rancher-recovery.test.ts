import { k3s, rke2 } from '../../src/core/profiles/rancher.js';
import { planRecovery, type Recovery } from '../../src/core/recovery.js';
import { stepsOfRecovery } from '../../src/core/wording/recovery.js';
import { Site, succeed, until } from '../lab/index.js';
import { SystemdHost } from '../lab/stand-ins/systemd-host.js';
import { viewOf } from '../scenarios/scenario.js';

let site: Site;

beforeEach(async () => void (site = await Site.open()));
afterEach(() => site.close());

/** What a server decides when it starts, by its data and its settings. It writes that to /var/lib/starts. */
function server(name: string): string {
  const db = `/var/lib/rancher/${name}/server/db`;
  const setting = (key: string) =>
    `$(cat /etc/rancher/${name}/config.yaml /etc/rancher/${name}/config.yaml.d/* | sed -n 's/^${key}: //p' | tail -n 1)`;
  return `case "$*" in *--cluster-reset*)
      [ ! -e ${db}/reset-flag ] && [ -z "${setting('server')}" ] && touch ${db}/reset-flag; exit ;;
    esac
    if [ -d ${db}/etcd/member/wal ]; then echo resumes
    elif [ -z "${setting('server')}" ]; then echo founds an empty cluster
    else echo "joins ${setting('server')} with ${setting('token')}"
    fi >> /var/lib/starts
    mkdir -p ${db}/etcd/member/wal
    exec sleep 600`;
}

describe.each([
  ['k3s', k3s, 'k3s', 6443],
  ['rke2', rke2, 'rke2-server', 9345],
])('%s', (name, profile, unit, port) => {
  test.each([undefined, '/var/lib/a.db'])(
    'the first server is one of those that rejoin, with the snapshot %s: it is disabled until it has server:',
    async (snapshot) => {
      const hosts = ['cp1', 'cp2', 'cp3'].map((hostName) => {
        const host = new SystemdHost(site, hostName, unit, `exec ${name} server`);
        host.install(name, server(name));
        host.install('rke2-killall.sh', '');
        host.write(`/var/lib/rancher/${name}/server/token`, 'K10abc::server:secret\n');
        host.write(`/var/lib/rancher/${name}/server/db/etcd/member/wal/0.wal`, hostName);
        host.write(`/etc/rancher/${name}/config.yaml`, hostName === 'cp3' ? `server: https://cp1:${port}\n` : '');
        return host;
      });
      const members = { cp1: 'silent', cp2: { is: 'leaderless', vitals: { raftIndex: 5 } }, cp3: 'silent' };
      const view = { ...viewOf({ members, etcd: { quorate: false } }), profile };
      const recovery = planRecovery({ view, elsewhere: [] }, { snapshot }) as Recovery;
      const steps = stepsOfRecovery(view, recovery, 'cp2');

      const [first] = hosts;
      const join = steps.findLast(({ host }) => host === 'cp1')!.command!;
      expect([(await first.run(join)).exitCode, first.isActive]).toEqual([2, false]);

      for (const { host: hostName, command } of steps) {
        const host = hosts.find((each) => each.name === hostName);
        if (!host || command === undefined) continue;
        await succeed(host.run(command), command);
        await host.boot();
        expect([command, host.isActive]).toEqual([command, command.includes('enable --now')]);
        await succeed(host.run(command), `once more, ${command}`);
      }
      const joins = `joins https://10.0.0.2:${port} with K10abc::server:secret`;
      await until(() => hosts.every((host) => host.read('/var/lib/starts') !== ''), 'every server to start');
      expect(hosts.map((host) => host.read('/var/lib/starts').split('\n')[0])).toEqual([joins, 'resumes', joins]);
      for (const host of hosts)
        expect(
          host.read(`/var/lib/rancher/${name}/server/db-before-recovery-${recovery.plan.stamp}/etcd/member/wal/0.wal`),
        ).toBe(host.name);
    },
  );
});
