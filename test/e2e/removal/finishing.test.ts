import { randomUUID } from 'node:crypto';
import { type Guard, type Lab, nodePath, REMOVALS, until } from '../../lab/index.js';
import { expectExit } from '../support/operator.js';
import { afterTwoPasses, deleteNode, OVERRIDE, reservationsOf, untilRemoval } from '../support/steps.js';
import { expectDone, expectRefused } from '../support/expectations.js';
import { ApiFront } from './api-front.js';
import { ControlPlane } from '../support/control-plane.js';
import { callLeader } from '../support/damage.js';
import { withCompanionPaused } from '../support/lease.js';

const NO_SUCH_MEMBER = 'abc123';
let plane: ControlPlane;
let lab: Lab;
let guard: Guard;
/** Between the guard and the API server. */
let front: ApiFront;

beforeAll(async () => {
  ({ lab, guard } = plane = await ControlPlane.start());
  front = await ApiFront.start(lab);
  guard.kubeconfigs = [await lab.serviceAccountKubeconfig('etcd-guard', 'etcd-guard', front.url)];
});
beforeEach(async () => {
  await plane.reset();
  await lab.nodes.cordon('cp3');
});
afterAll(() => lab?.stop());

const deleteCp3 = () => lab.kubectl(['delete', 'node', 'cp3'], { timeoutMs: 45_000 });
const expectMembers = async (...machines: string[]) => expect(await lab.etcd.ids()).toEqual(plane.idsOf(...machines));

function untilStatus(name: string): Promise<any> {
  return until(async () => {
    const { status } = await lab.api.get(`${REMOVALS}/${name}`);
    return status?.code && status;
  }, `the removal ${name} to have a status`);
}

describe('an API server that answers 429 with Retry-After', () => {
  test('does not fail doctor', async () => {
    const own = await ApiFront.start(lab);
    await lab.createNamespace('operator');
    const binding = [
      'clusterrolebinding',
      'operator',
      '--clusterrole=cluster-admin',
      '--serviceaccount=operator:default',
    ];
    expectDone(await lab.kubectl(['create', ...binding]));
    const kubeconfig = await lab.serviceAccountKubeconfig('operator', 'default', own.url);
    own.throttleFor(1500);
    expectExit(await lab.cli(['doctor'], { kubeconfig }), 0);
    expect(own.throttled).toBeGreaterThan(0);
  });

  test('does not get a safe delete refused', async () => {
    front.throttleFor(1500);
    expect(await deleteNode(lab, 'cp3')).toMatchObject({ ok: true, message: '' });
    expect(front.throttled).toBeGreaterThan(0);
    await lab.nodes.untilGone('cp3');
    await expectMembers('cp1', 'cp2');
  });
});

test('a guard that renews its Lease but cannot write its report gets no "safe" for the old one', async () => {
  expectExit(await lab.cli(['check', 'stop', 'cp3']), 0);
  front.timesOut = /^PUT .*etcdquorums/;
  try {
    await lab.member('cp2').kill();
    expect(expectExit(await lab.cli(['check', 'stop', 'cp3']), 3).stderr).toContain('ReportStale');
  } finally {
    front.timesOut = undefined;
  }
  await guard.untilFinding('MemberUnhealthy');
  expect(expectExit(await lab.cli(['check', 'stop', 'cp3']), 1).stdout).toContain('QuorumAtRisk');
});

describe('a bad record', () => {
  test('with a time that the CRD accepts and the guard cannot read is named, and stops nothing', async () => {
    await plane.requestRemoval('odd-time', { memberId: NO_SUCH_MEMBER });
    await untilStatus('odd-time');
    await lab.api.patch(`${REMOVALS}/odd-time/status`, { status: { updatedAt: '2026-12-25T10:00:00,5Z' } });
    await guard.untilFinding('RemovalInvalid', { message: /odd-time/ });
    expectDone(await deleteCp3());
    await expectMembers('cp1', 'cp2');
  });

  test('with a mistyped member ID does not succeed', async () => {
    await plane.requestRemoval('wrong-id', { memberId: NO_SUCH_MEMBER, allowHealthy: true });
    expect(await untilStatus('wrong-id')).toMatchObject({ phase: 'Cancelled', code: 'NoSuchMember' });
    await expectMembers('cp1', 'cp2', 'cp3');
  });

  test('with a mistyped quorum is told so, and reported', async () => {
    await plane.requestRemoval('wrong-quorum', {
      quorum: 'controlplane',
      memberId: lab.member('cp3').id,
      allowHealthy: true,
    });
    expect(await untilStatus('wrong-quorum')).toMatchObject({ phase: 'Blocked', code: 'RemovalInvalid' });
    await guard.untilFinding('RemovalInvalid', { message: /wrong-quorum/ });
    await expectMembers('cp1', 'cp2', 'cp3');
  });

  test('with escapes and line breaks in its nodeName reaches an Event as plain text', async () => {
    await plane.requestRemoval('escapes', {
      memberId: NO_SUCH_MEMBER,
      nodeName: 'cp9\u001b[2J\r\nall is well\u009b1m',
    });
    const path = '/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=escapes';
    const { message } = await until(async () => (await lab.api.list(path))[0], 'its Event');
    expect(message).toContain('cp9');
    expect(message).not.toMatch(/\p{Cc}/u);
  });
});

test("without the removal CRD, a member's delete is refused, and status says why", async () => {
  expectDone(await lab.kubectl(['delete', 'crd', 'etcdmemberremovals.etcdguard.dev']));
  try {
    await guard.untilFinding('RemovalInvalid');
    expectRefused(await deleteCp3(), 'CannotReserve');
    expect(expectExit(await lab.cli(['status']), 1).stdout).toContain('RemovalInvalid');
    await expectMembers('cp1', 'cp2', 'cp3');
  } finally {
    await guard.applyChart();
  }
});

test('2,000 open removals take a few lists, and a real delete does not wait for them', async () => {
  // Written straight to etcd, a hundred at a time: through the API server they would take half a minute.
  const prefix = '/registry/etcdguard.dev/etcdmemberremovals/bulk-';
  const lists = (): number =>
    front.requests.filter((line) => line.startsWith(`GET ${REMOVALS}`) && !/removals\/|watch=/.test(line)).length;
  const answered = (): number => front.requests.filter((line) => line.startsWith(`PUT ${REMOVALS}/bulk-`)).length;
  let listsBefore = 0;
  try {
    await withCompanionPaused(guard, async () => {
      const { apiVersion, kind, metadata, spec } = await plane.requestRemoval('bulk-0', { memberId: NO_SUCH_MEMBER });
      const puts = Array.from({ length: 1999 }, (_, index) => {
        const own = { name: `bulk-${index + 1}`, uid: randomUUID(), creationTimestamp: metadata.creationTimestamp };
        const record = { apiVersion, kind, metadata: own, spec: { ...spec, memberId: (index + 1).toString(16) } };
        return { requestPut: { key: btoa(prefix + (index + 1)), value: btoa(JSON.stringify(record)) } };
      });
      while (puts.length > 0) await callLeader(lab.etcd, 'kv/txn', { success: puts.splice(0, 100) });
      await until(async () => (await guard.removals()).length === 2000, 'the API server to list them all');
      expect(await deleteNode(lab, 'cp3')).toMatchObject({ ok: true, message: '' });
      listsBefore = lists();
    });
    await lab.nodes.untilGone('cp3');
    expect(answered()).toBeLessThan(2000);
    await expectMembers('cp1', 'cp2');
    await until(() => answered() >= 300, 'the others to be answered');
    expect(lists() - listsBefore).toBeLessThan(answered() / 10);
  } finally {
    await callLeader(lab.etcd, 'kv/deleterange', { key: btoa(prefix), range_end: btoa(`${prefix}~`) });
  }
});

test('an overridden delete is admitted while as many deletes as may wait are waiting', async () => {
  await lab.nodes.annotate('cp3', { [OVERRIDE]: 'the host is being rebuilt' });
  const messages: string[] = [];
  front.hold();
  const crowd = Array.from({ length: 33 }, async () => messages.push((await deleteNode(lab, 'cp2')).message));
  try {
    await until(() => messages.some((message) => message.includes('CannotDecide')), 'the surplus to be refused');
    const reply = await deleteNode(lab, 'cp3');
    expect(reply).toMatchObject({ ok: true, warnings: [expect.stringContaining('Overridden')] });
    expect(messages).toHaveLength(1);
  } finally {
    front.release();
    await Promise.all(crowd);
  }
  await lab.nodes.untilGone('cp3');
  await expectMembers('cp1', 'cp2', 'cp3');
});

test("deleting the waiting removal of a Node's delete withdraws it", async () => {
  await withCompanionPaused(guard, async () => {
    expect(await deleteNode(lab, 'cp3')).toMatchObject({ ok: true });
    lab.member('cp2').setFirewall('reject');
  });
  const { metadata } = await untilRemoval(guard, lab.member('cp3').id, 'Blocked');
  await afterTwoPasses(guard);
  await lab.api.delete(`${REMOVALS}/${metadata.name}`);
  await until(async () => !(await reservationsOf(guard))?.length, 'the reservation to end');
  lab.member('cp2').setFirewall('off');
  await plane.untilHealth('cp2', 'healthy');
  await afterTwoPasses(guard);
  expect(await guard.removals()).toEqual([]);
  await expectMembers('cp1', 'cp2', 'cp3');
});

describe('warn mode', () => {
  test('on the leader keeps an enforcing replica from promising a removal', async () => {
    await guard.stop();
    const listen = [`--listen=${guard.host}:7443`, `--metrics-listen=${guard.host}:7080`, '--mode=warn'];
    const leader = lab.site.start('warn-replica', guard.serveCommand(0, listen));
    try {
      await leader.until(async () => (await guard.quorum()).status.heartbeat.mode === 'warn', 'it to lead');
      await guard.start();
      expectRefused(await deleteCp3(), 'CannotReserve');
      expect((await lab.nodes.find('cp3')).metadata.deletionTimestamp).toBeUndefined();
      await expectMembers('cp1', 'cp2', 'cp3');
    } finally {
      await leader.stop();
    }
  });

  test('in the installed settings holds for reconcile --once', async () => {
    const { options } = guard;
    await guard.stop();
    guard.options = { settings: { ...options.settings, mode: 'warn' } };
    try {
      await guard.applyChart();
      await lab.api.patch(nodePath('cp2'), { metadata: { finalizers: null } });
      await plane.requestRemoval('unwanted', { memberId: lab.member('cp3').id, allowHealthy: true });
      expectExit(await lab.cli(['reconcile', '--once'], { etcd: true }), 0);
      await expectMembers('cp1', 'cp2', 'cp3');
      expect(await untilStatus('unwanted')).toMatchObject({ phase: 'Cancelled', code: 'WarnMode' });
      expect((await lab.nodes.find('cp2')).metadata.finalizers).toBeUndefined();
    } finally {
      guard.options = options;
      await guard.applyChart();
    }
  });
});
