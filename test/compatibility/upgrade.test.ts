import { join } from 'node:path';
import { type Guard, type Lab, startLab, succeed, until } from '../lab/index.js';
import { BUILD_TIMEOUT_MS, buildRelease, RELEASE, TODAY } from './builds.js';
import {
  admitWithoutRemoving,
  blockRemoval,
  deleteNode,
  expectMembers,
  FINALIZER,
  freeLease,
  install,
  leads,
  MACHINES,
  untilRemoval,
} from './steps.js';

const SECRET = '/api/v1/namespaces/etcd-guard/secrets/etcd-guard-tls';
let lab: Lab;
let guard: Guard;

beforeAll(buildRelease, BUILD_TIMEOUT_MS);
beforeEach(async () => {
  lab = await startLab();
  guard = await install(lab, RELEASE);
});
afterEach(() => lab?.stop());

/** Kills the release, so that it tidies nothing up, and starts today's build on today's chart. */
async function upgrade({ keepCrds = false } = {}): Promise<void> {
  await guard.kill();
  await freeLease(lab);
  guard.options = { ...guard.options, ...TODAY };
  await guard.applyChart();
  if (keepCrds) await succeed(lab.kubectl(['apply', '-f', join(RELEASE.chart, 'crds')]), 'kubectl apply');
  await guard.start();
  await until(() => leads(guard.replicas[0]), "today's build to lead");
}

/** Waits for three more observations of etcd, so that the guard has had its chance to act. */
async function untilObserved(): Promise<void> {
  const lookedAt = async () => /^etcd_guard_last_observation\S+ (\S+)/m.exec(await guard.replicas[0].metrics())?.[1];
  const seen = new Set<string | undefined>();
  await until(async () => seen.add(await lookedAt()).size > 3, "today's build to observe etcd");
}

async function expectCp3Removed(): Promise<any> {
  await lab.nodes.untilGone('cp3');
  await expectMembers(lab, ['cp1', 'cp2']);
  await until(async () => !(await guard.quorum()).status.reservations?.length, 'the reservation to end');
  return untilRemoval(guard, 'cp3', 'Succeeded');
}

test("an upgrade keeps the certificate, the EtcdQuorum and the Nodes' labels and finalizers, and a delete then works", async () => {
  const stored = async () => ({
    secret: await lab.api.get(SECRET).then(({ metadata, data }) => ({ uid: metadata.uid, data })),
    caBundle: await guard.caBundle(),
    quorum: await guard.quorum().then(({ metadata, status }) => [metadata.uid, status.clusterId]),
    nodes: await Promise.all(
      ['cp1', 'cp2'].map(async (name) => {
        const { labels, finalizers } = (await lab.nodes.find(name)).metadata;
        return { labels, finalizers };
      }),
    ),
  });
  const before = await stored();
  await upgrade();
  await lab.nodes.cordon('cp3');
  expect(await deleteNode(lab, 'cp3')).toMatchObject({ ok: true });
  await expectCp3Removed();
  expect(await stored()).toEqual(before);
});

test('a lock that was taken with the release still keeps a second host out, until unlock ends it', async () => {
  await succeed(guard.cli(['lock', 'cp2', '--ttl', '1h', '--reason', 'kernel']), "the release's lock");
  const locks = async () => JSON.parse((await guard.cli(['status', '-o', 'json'])).stdout).locks ?? [];
  const taken = await locks();
  expect(taken).toMatchObject([{ node: 'cp2', user: 'kubernetes-admin', until: expect.any(String) }]);

  await upgrade();
  await untilObserved();
  expect(await locks()).toMatchObject(taken);
  expect(await guard.cli(['lock', 'cp3'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('OperationInProgress'),
  });
  expect((await guard.cli(['check', 'stop', 'cp3'])).exitCode).toBe(1);
  await expectMembers(lab, MACHINES);

  expect(await guard.cli(['unlock', 'cp2'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('Unlocked'),
  });
  expect(await guard.cli(['lock', 'cp3', '--wait', '30s'])).toMatchObject({ exitCode: 0 });
  expect(await locks()).toMatchObject([{ node: 'cp3' }]);
});

test('a delete that the release admitted just before it was killed is finished', async () => {
  await admitWithoutRemoving(guard, 'cp3');
  await guard.kill();
  await expectMembers(lab, MACHINES);
  expect((await lab.nodes.find('cp3')).metadata).toMatchObject({
    deletionTimestamp: expect.any(String),
    finalizers: [FINALIZER],
  });
  await upgrade();
  await expectCp3Removed();
});

test.each([
  ["today's CRDs", false],
  ["the release's CRDs, which Helm does not upgrade", true],
])('a removal that the release left blocked waits for the dead member, then finishes, with %s', async (_, keepCrds) => {
  const blocked = await blockRemoval(guard);
  await upgrade({ keepCrds });
  await untilObserved();
  await expectMembers(lab, MACHINES);
  expect((await lab.nodes.find('cp3')).metadata.finalizers).toEqual([FINALIZER]);

  await lab.powerOn('cp2');
  const finished = await expectCp3Removed();
  expect(finished).toMatchObject({ metadata: { uid: blocked.metadata.uid }, spec: blocked.spec });
  expect(await guard.removals()).toHaveLength(1);
});
