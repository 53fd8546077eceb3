import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { cluster } from './lab/cluster.js';
import { gatePods, guarded } from './lab/guard.js';
import type { Host } from './lab/host.js';
import { inLab } from './lab/layout.js';

const DOWN_MS = 3000;

/** Whether the host's member serves a linearizable read, asked twice in case of an election. */
async function serves(host: Host): Promise<boolean> {
  const read = (): Promise<unknown> => cluster.etcd(host, 'kv/range', { key: btoa('x') });
  return (
    host.isOn &&
    read()
      .catch(read)
      .then(Boolean, () => false)
  );
}

test('a gate takes under 10 MiB', async () => {
  await guarded();
  const [{ spec, status }] = await gatePods();
  const host = cluster.host(spec.nodeName);
  const id = status.containerStatuses[0].containerID.split('//')[1];
  const pid = (await host.must(`ctr --namespace k8s.io tasks list | awk '$1 == "${id}" { print $2 }'`)).trim();
  const kib = Number(await host.must(`awk '$1 == "VmRSS:" { print $2 }' /proc/${pid}/status`));
  expect(kib).toBeGreaterThan(0);
  expect(kib).toBeLessThan(10 * 1024);
});

test('with one host dead, no drain of another ends, through either API server, from the first second on', async () => {
  await guarded();
  // As before Kubernetes 1.34, the Service may lead to the dead host's replica.
  const service = '/api/v1/namespaces/etcd-guard/services/etcd-guard';
  await cluster.api().patch(service, { spec: { trafficDistribution: null } });
  const [cp1, cp2, cp3] = cluster.hosts as [Host, Host, Host];
  await cluster.moveEtcdLeader(cp1);
  await cp3.cutPower();
  const drain = (host: Host, through: Host) =>
    cluster.run(
      `kubectl --server=https://${through.address}:6443 drain ${host.name} --ignore-daemonsets --timeout=20s`,
    );
  const drains = await Promise.all([drain(cp1, cp2), drain(cp2, cp1)]);
  await cluster.api(cp1).patch(service, { spec: { trafficDistribution: 'PreferSameNode' } });
  expect(drains).toMatchObject(Array(2).fill({ exitCode: 1, stderr: expect.stringContaining('QuorumAtRisk') }));
});

test('three reboot scripts start at once: all finish, never two hosts are down, and etcd keeps its quorum', async () => {
  await guarded();
  // It leaves a note for this process, which has the power switch.
  mkdirSync(inLab('ssh'), { recursive: true });
  writeFileSync(inLab('ssh/ssh'), `#!/bin/sh\ntouch '${inLab('ssh')}'/"$1"\nexit 255\n`, { mode: 0o755 });
  const [down, fewestServing] = [new Set<Host>(), { count: 3 }];
  const reboots: string[] = [];
  const obey = async (host: Host): Promise<void> => {
    await cluster.until(() => existsSync(inLab('ssh', host.name)), `${host.name}'s turn`);
    rmSync(inLab('ssh', host.name));
    reboots.push(`${host.name} beside ${[...down].length} down`);
    down.add(host);
    await host.cutPower();
    await pause(DOWN_MS);
    await host.powerOn();
    await cluster.until(() => serves(host), `the member on ${host.name}`);
    down.delete(host);
  };
  let isOver = false;
  const watch = async (): Promise<void> => {
    for (; !isOver; await pause(200)) {
      const others = cluster.hosts.filter((host) => !down.has(host));
      const answers = await Promise.all(others.map(serves));
      // A host that went off during its read has not lost quorum.
      fewestServing.count = Math.min(
        fewestServing.count,
        answers.filter((ok, index) => ok || down.has(others[index]!)).length,
      );
    }
  };
  const script = (host: Host) =>
    cluster.run(`PATH='${inLab('ssh')}':$PATH deploy/examples/reboot/reboot.sh ${host.name}`, { timeoutMs: 500_000 });
  const watching = watch();
  const [results] = await Promise.all([
    Promise.all(cluster.hosts.map(script)),
    Promise.allSettled(cluster.hosts.map(obey)),
  ]).finally(() => (isOver = true));
  await watching;
  expect(results).toMatchObject(Array(3).fill({ exitCode: 0, stderr: expect.any(String) }));
  expect(reboots.sort()).toEqual(['cp1 beside 0 down', 'cp2 beside 0 down', 'cp3 beside 0 down']);
  expect(fewestServing.count).toBe(2);
});
