import { RELEASE_FOLDER } from '../compatibility/builds.js';
import { NODES, nodePath, WEBHOOK_CONFIGURATION } from '../lab/index.js';
import { cluster, isReady } from './lab/cluster.js';
import {
  FINALIZER,
  gatePods,
  guarded,
  guardPods,
  install,
  INSTALL,
  RELEASE,
  uninstall,
  untilArmed,
  untilGated,
  untilGuarding,
} from './lab/guard.js';
import type { Host } from './lab/host.js';
import { RELEASED_TAG } from './lab/layout.js';

const [cp1, , cp3] = cluster.hosts as [Host, Host, Host];
const UPGRADE = `kubectl apply --server-side --force-conflicts -f deploy/chart/crds; helm upgrade ${RELEASE} deploy/chart --reset-then-reuse-values`;
const dryDelete = (name: string) => cluster.api().request('DELETE', `${nodePath(name)}?dryRun=All`);

async function untilNoGuardPod(): Promise<void> {
  await cluster.until(async () => (await guardPods()).length === 0, "the guard's Pods to go");
}

async function expectToFailClosed(name: string): Promise<void> {
  expect((await dryDelete(name)).message).toContain('failed calling webhook');
}

test("doctor fails every time while one host's webhook port is closed to the others", async () => {
  await guarded();
  await cluster.must('etcd-guard doctor');
  const rule = 'INPUT --in-interface eth0 --protocol tcp --destination-port 9751 --jump DROP';
  await cp3.must(`iptables --append ${rule}`);
  try {
    for (let run = 0; run < 3; run++)
      expect(await cluster.run('etcd-guard doctor')).toMatchObject({
        exitCode: 1,
        stdout: expect.stringMatching(/Firewall: .*port 9751 on cp3/),
      });
  } finally {
    await cp3.must(`iptables --delete ${rule}`);
  }
});

test("the guard's own Pod has the CLI, and kubectl can wait for its report", async () => {
  await guarded();
  await cluster.must('kubectl wait etcdquorum/control-plane --for=condition=Ready --timeout=1m');
  const status = 'kubectl exec --namespace etcd-guard daemonset/etcd-guard -- etcd-guard status -o json';
  expect(JSON.parse(await cluster.must(status))).toMatchObject({ state: 'Healthy', healthyVoters: 3 });
});

test('helm uninstall finishes while a host is dead, and leaves no mark on any Node and no gate', async () => {
  await guarded();
  await cp3.cutPower();
  await cluster.until(async () => !isReady(await cluster.api(cp1).get(nodePath('cp3'))), 'cp3 to be not Ready');
  await cluster.must(`helm uninstall ${RELEASE}`);
  const marks = JSON.stringify(
    (await cluster.api().list(NODES)).map(({ metadata }) => [metadata.labels, metadata.finalizers]),
  );
  await cluster.until(async () => (await gatePods()).length === 0, 'the gates to go');
  expect(marks).not.toContain(FINALIZER);
  expect(marks).not.toContain('etcdguard.dev/');
  expect(await dryDelete('cp3')).toMatchObject({ ok: true });
  expect(await cluster.members(cp1)).toEqual(['cp1', 'cp2', 'cp3']);
});

test('with preset=none, the control plane is neither held up nor called safe', async () => {
  await cluster.setUp(() =>
    install(`--set preset=none --set-json 'tolerations=[{"key":"node-role.kubernetes.io/control-plane"}]'`),
  );
  await cluster.must('kubectl rollout status deployment/etcd-guard --namespace etcd-guard --timeout=3m');
  await cluster.until(() => cluster.must('etcd-guard doctor'), 'doctor to pass');
  expect(await cluster.run('etcd-guard check stop cp3')).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining('NotGuarded'),
  });
  const reply = await dryDelete('cp3');
  expect(reply).toMatchObject({ ok: true, warnings: expect.arrayContaining([expect.stringContaining('NotGuarded')]) });
});

test('the wrong preset blocks nothing, and doctor names the missing file', async () => {
  await cluster.setUp(() => install('--set preset=k3s'));
  expect(await dryDelete('cp2')).toMatchObject({ ok: true });
  await cluster.until(async () => {
    const doctor = await cluster.run('etcd-guard doctor');
    expect(doctor).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('/var/lib/rancher/k3s/server/tls/etcd/client.key'),
    });
    return true;
  }, 'the kubelet to report the mount');
});

test('the released chart and image are upgraded, and gain the gates. While no Pod runs, deletes fail and drains pass', async () => {
  await cluster.setUp(uninstall);
  await cluster.must(`${INSTALL} --set image.tag=${RELEASED_TAG}`, { cwd: RELEASE_FOLDER });
  await untilGuarding();
  const bundle = async (): Promise<string> =>
    (await cluster.api().get(WEBHOOK_CONFIGURATION)).webhooks[0].clientConfig.caBundle;
  const before = await bundle();
  expect(await gatePods()).toEqual([]);

  await cluster.must(`${UPGRADE} --set image.tag=0.1.0 --set nodeSelector.no=where`);
  await untilNoGuardPod();
  await expectToFailClosed('cp2');

  await cluster.must(`${UPGRADE} --set nodeSelector=null`);
  await untilGuarding();
  await untilArmed();
  await untilGated();
  expect(await bundle()).toBe(before);
  await cluster.until(() => cluster.must('etcd-guard doctor'), 'doctor to pass');

  await cluster.must(`${UPGRADE} --set nodeSelector.no=where`);
  await untilNoGuardPod();
  expect(await cluster.must('kubectl drain cp2 --ignore-daemonsets --timeout=1m')).toContain('etcd-guard-gate-cp2');
  await cluster
    .api()
    .create(NODES, { metadata: { name: 'joined-since', labels: { 'node-role.kubernetes.io/control-plane': '' } } });
  await expectToFailClosed('joined-since');
  await cluster.must(
    'kubectl annotate node joined-since etcdguard.dev/override=test; kubectl delete node joined-since',
  );
});

test("preset=kubespray reads each host's own files, which belong to another user, and sees no others", async () => {
  await cluster.setUp();
  for (const host of cluster.hosts)
    await host.must(`mkdir -p /etc/ssl/etcd/ssl; cd /etc/ssl/etcd/ssl; from=/etc/kubernetes/pki/etcd
      cp $from/ca.crt ca.pem; cp $from/ca.key ca-key.pem
      cp $from/healthcheck-client.crt node-${host.name}.pem; cp $from/healthcheck-client.key node-${host.name}-key.pem
      chown -R 998:998 .; chmod 700 .; chmod 600 *`);
  await guarded('--set preset=kubespray');
  const list = `node -p 'fs.readdirSync("/etc/ssl/etcd/ssl").join()'`;
  const seen = await cluster.must(`kubectl exec daemonset/etcd-guard --namespace etcd-guard -- ${list}`);
  expect(seen.trim()).toBe('ca.pem,node-self-key.pem,node-self.pem');
});
