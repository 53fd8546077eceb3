import { once } from 'node:events';
import https from 'node:https';
import net from 'node:net';
import { MAX_CONNECTIONS, MAX_UNPROVEN_CONNECTIONS } from '../../../src/webhook/http/limits.js';
import { CHART } from '../../deploy/support/tools.js';
import {
  CONTROL_PLANE,
  type Guard,
  type Lab,
  nodePath,
  nodeReview,
  startLab,
  succeed,
  until,
  WEBHOOK_CONFIGURATION,
} from '../../lab/index.js';
import { codesIn } from '../support/doctor.js';
import { TIMING } from '../support/operator.js';
import { auditEvents, json, OVERRIDE, untilHistory } from '../support/policy.js';

const SECRET_PATH = /^\/validate\/[0-9a-f]{48}$/;
const ROLE = '/apis/rbac.authorization.k8s.io/v1/clusterroles/etcd-guard';
const OPTIONS = { replicas: 2, settings: { timing: TIMING, policy: { refuseUnsafeCordon: true } } };

let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab({ workers: ['w1'] });
  guard = await lab.installGuard(OPTIONS);
  await guard.untilHealthy();
});
afterAll(() => lab?.stop());

const dryDelete = (name: string) => lab.api.request('DELETE', `${nodePath(name)}?dryRun=All`);
const untilMended = () => until(async () => SECRET_PATH.test(await guard.path()), 'a secret path');

test('a stranger learns nothing, claims nothing and records nothing, on any path', async () => {
  const live = await lab.nodes.find('cp2');
  const overridden = { ...live, metadata: { ...live.metadata, annotations: { [OVERRIDE]: 'forged' } } };
  const invented = { metadata: { name: 'nowhere', uid: '1', labels: { [CONTROL_PLANE]: '' } } };
  const user = { name: 'mallory' };
  for (const path of ['/', '/validate', '/validate/guess', `/validate/${'0'.repeat(48)}`]) {
    const ask = async (spec: Parameters<typeof nodeReview>[0]) => {
      const reply = await guard.replicas[0].post(nodeReview({ ...spec, user }), { path });
      return { ...reply.json.response, uid: undefined };
    };
    const refusal = await ask({ operation: 'DELETE', oldObject: live });
    expect(refusal).toMatchObject({ allowed: false, status: { code: 429 } });
    expect(await ask({ operation: 'DELETE', oldObject: invented })).toEqual(refusal);
    const cordoned = { ...live, spec: { unschedulable: true } };
    expect(await ask({ operation: 'UPDATE', oldObject: live, object: cordoned })).toEqual(refusal);

    const pass = { allowed: true, auditAnnotations: { reason: 'CallerUnproven' } };
    expect(await ask({ operation: 'UPDATE', oldObject: live, object: overridden })).toEqual(pass);
    expect(await ask({ operation: 'DELETE', oldObject: { metadata: { name: 'cp2', uid: '1' } } })).toEqual(pass);
    const annotations = { 'etcdguard.dev/probe': 'control-plane', 'etcdguard.dev/doctor': 'hello' };
    const object = { metadata: { name: 'probe', annotations } };
    expect(await ask({ operation: 'CREATE', object, dryRun: true })).toEqual(pass);
  }
  await lab.api.request('DELETE', nodePath('cp3'));
  const events = await until(async () => (await auditEvents(lab)).length > 0 && auditEvents(lab), 'a real refusal');
  expect(JSON.stringify([events, guard.logs(), await untilHistory(lab, 'NodeNotCordoned')])).not.toContain('mallory');
  expect((await guard.quorum()).status.reservations).toEqual([]);
  expect(guard.replicas[0].logs().filter(({ code }) => code === 'CallerUnproven')).toHaveLength(1);
});

test('strangers that hold connections and flood the guard keep no real review out', async () => {
  const [replica] = guard.replicas;
  const ca = await guard.caBundle();
  const review = nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp2'), dryRun: true });
  const sockets: net.Socket[] = [];
  const agent = new https.Agent({ keepAlive: true });
  let flooding = true;
  let flood: Promise<void>[] = [];
  try {
    while (sockets.length <= MAX_CONNECTIONS) {
      const batch = Array.from({ length: 128 }, () => net.connect(replica.port, guard.host));
      sockets.push(...batch.map((socket) => socket.on('error', () => undefined)));
      await Promise.all(batch.map((socket) => once(socket, 'connect')));
    }
    await until(() => sockets.filter(({ closed }) => !closed).length <= MAX_UNPROVEN_CONNECTIONS, 'the surplus to go');
    let answered = 0;
    flood = Array.from({ length: 64 }, async () => {
      for (; flooding; answered++) await replica.post(review, { ca, agent, path: '/validate' });
    });
    await until(() => answered > 200, 'the flood to be under way');
    expect((await replica.post(review)).json.response.auditAnnotations.reason).toBe('NodeNotCordoned');
  } finally {
    flooding = false;
    await Promise.all(flood);
    agent.destroy();
    for (const socket of sockets) socket.destroy();
  }
});

test('on a path that stays reset, overrides and harmless requests pass, the rest must try again, and doctor says why', async () => {
  const { rules } = await lab.api.get(ROLE);
  const { webhooks } = await lab.api.get(WEBHOOK_CONFIGURATION);
  const readOnly = (rule: any) =>
    rule.resources[0] === 'validatingwebhookconfigurations' ? { ...rule, verbs: ['get', 'watch'] } : rule;
  await lab.api.patch(ROLE, { rules: rules.map(readOnly) });
  try {
    const clientConfig = { ...webhooks[0].clientConfig, url: `${guard.url}/validate` };
    const refusal = await until(async () => {
      await lab.api.patch(WEBHOOK_CONFIGURATION, {
        webhooks: webhooks.map((each: any) => ({ ...each, clientConfig })),
      });
      const reply = await dryDelete('cp2');
      return reply.status === 429 && reply;
    }, 'the API server to call on the reset path');
    expect([refusal.message, refusal.headers['retry-after']]).toEqual([expect.stringContaining('CallerUnproven'), '1']);
    // A cordon goes to the webhook that fails open.
    const update = (name: string, change: object) => lab.api.request('PATCH', `${nodePath(name)}?dryRun=All`, change);
    expect((await update('cp2', { spec: { unschedulable: true } })).status).toBe(429);
    expect((await dryDelete('w1')).status).toBe(200);
    await lab.api.patch(nodePath('cp2'), { metadata: { annotations: { [OVERRIDE]: 'fire' } } });
    expect((await dryDelete('cp2')).status).toBe(200);
    await lab.api.patch(nodePath('cp2'), { metadata: { annotations: { [OVERRIDE]: null } } });
    expect(codesIn(await json(lab, ['doctor']), 'failed')).toEqual(['MissingRBAC', 'NoSecretPath']);
  } finally {
    await lab.api.patch(ROLE, { rules });
  }
  // kubectl tries again by itself, and its own call has the guard mend the path.
  expect((await lab.kubectl(['delete', 'node', 'cp2'])).stderr).toContain('NodeNotCordoned');
  const { stdout, exitCode } = await lab.cli(['doctor']);
  expect([exitCode, stdout.includes(await guard.path())]).toEqual([0, false]);
});

test('an apply and a Helm upgrade, server-side or not, meet no conflict, and admit nothing meanwhile', async () => {
  const helm = ['upgrade', '--install', 'etcd-guard', CHART, '--namespace=etcd-guard', '--no-hooks', '--skip-crds'];
  const values = [`--set=webhook.url=${guard.url}`, '--set=policy.refuseUnsafeCordon=true'];
  const statuses = new Set<number>();
  let syncing = true;
  const asking = (async () => {
    while (syncing) {
      statuses.add((await dryDelete('cp2')).status);
      const unlabel = { metadata: { labels: { [CONTROL_PLANE]: 'other' } } };
      statuses.add((await lab.api.request('PATCH', `${nodePath('cp2')}?dryRun=All`, unlabel)).status);
    }
  })();
  try {
    for (const sync of [
      () => lab.kubectl(['apply', '-f', '-'], { input: guard.manifests }),
      () => lab.helm([...helm, ...values, '--take-ownership', '--force-conflicts']),
      () => lab.helm([...helm, ...values]),
      () => lab.helm([...helm, ...values, '--server-side=false']),
    ]) {
      const before = await guard.path();
      await succeed(sync(), 'the sync');
      await untilMended();
      expect(await guard.path()).not.toBe(before);
    }
  } finally {
    syncing = false;
    await asking;
  }
  expect([...statuses].filter((status) => status !== 429)).toEqual([403]);
});

test('a replica that starts replaces the secret, and the other believes the new one at once', async () => {
  const before = await guard.path();
  await guard.replicas[1].restart();
  expect(await guard.path()).not.toBe(before);
  const review = nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp2'), dryRun: true });
  for (const path of [await guard.path(), before])
    for (const replica of guard.replicas)
      expect((await replica.post(review, { path })).json.response.auditAnnotations.reason).toBe('NodeNotCordoned');
  expect(JSON.stringify(guard.logs())).not.toMatch(/validate\/[0-9a-f]/);
});

test("a failed call shows the URL to whoever may delete a member's Node, and never to a worker's kubelet", async () => {
  await guard.stop();
  expect((await dryDelete('cp2')).message).toMatch(/failed calling webhook .*\/validate\/[0-9a-f]{48}/);
  const kubelet = lab.apiAs({ name: 'system:node:w1', groups: ['system:masters'] });
  await kubelet.patch(nodePath('w1'), { metadata: { labels: { 'etcdguard.dev/member': 'true' } } });
  const removal = { metadata: { annotations: { 'etcd.k3s.cattle.io/remove': 'true' } } };
  expect((await kubelet.request('PATCH', `${nodePath('w1')}?dryRun=All`, removal)).status).toBe(200);
  expect((await lab.api.request('PATCH', `${nodePath('w1')}?dryRun=All`, removal)).status).toBe(500);
});
