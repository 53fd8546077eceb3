import {
  CONTROL_PLANE,
  type Guard,
  type Lab,
  MASTER,
  nodePath,
  nodeReview,
  startLab,
  until,
  restoreGuarded,
} from '../../lab/index.js';
import {
  afterTwoPasses,
  auditOf,
  deleteNode,
  FINALIZER,
  OVERRIDE,
  patchNode,
  QUICK,
  reservationsOf,
  untilGuarded,
} from '../support/steps.js';

const ALL = ['cp1', 'cp2', 'cp3'];
const LAYOUT = { workers: ['w1'] };
const OPTIONS = { settings: { timing: QUICK } };
let lab: Lab;
let guard: Guard;
let founders: string[];

beforeAll(async () => {
  lab = await startLab(LAYOUT);
  founders = await lab.etcd.ids();
  guard = await lab.installGuard(OPTIONS);
});
afterAll(() => lab?.stop());

// No test in this file may cost a member.
beforeEach(async () => {
  await restoreGuarded(guard, OPTIONS, LAYOUT);
  await untilGuarded(guard, ALL);
});
afterEach(async () => expect(await lab.etcd.ids()).toEqual(founders));

describe('a Node delete', () => {
  test('is refused until the Node is drained, with the members, the commands and an audit trail', async () => {
    const earlier = guard.logs().length;
    const reply = await deleteNode(lab, 'cp2');
    expect(reply.status).toBe(403);
    expect(reply.message).toMatch(/NodeNotCordoned: cp2 is still in service/);
    expect(reply.message).toContain(`  cp1  ${lab.member('cp1').id}`);
    expect(reply.message).toContain('kubectl drain cp2 --ignore-daemonsets');
    expect(await auditOf(lab, reply)).toEqual({
      decision: 'denied',
      reason: 'NodeNotCordoned',
      member: lab.member('cp2').id,
      voters: '3',
      'healthy-voters': '3',
    });
    const lines = () =>
      guard
        .logs()
        .slice(earlier)
        .filter(({ code, dryRun }) => code === 'NodeNotCordoned' && !dryRun);
    await until(() => lines().length > 0, 'the log line');
    expect(lines()).toEqual([expect.objectContaining({ decision: 'denied', name: 'cp2', user: 'kubernetes-admin' })]);
  });

  test('Quorum holds: it is refused the instant another member freezes', async () => {
    await lab.nodes.cordon('cp2');
    lab.member('cp3').freeze();
    const reply = await deleteNode(lab, 'cp2');
    expect(reply.message).toContain('QuorumAtRisk: without cp2, 1 of 3 etcd voters would be healthy; 2 are needed.');
    expect(reply.message).toMatch(/cp3 +[0-9a-f]+ +unreachable/);
    expect(await reservationsOf(guard)).toEqual([]);
  });

  test('by a cloud controller is refused while the member has not been unreachable for long', async () => {
    await lab.powerOff('cp3');
    const controller = lab.apiAs({
      name: 'system:serviceaccount:kube-system:node-controller',
      groups: ['system:masters'],
    });
    expect((await controller.request('DELETE', nodePath('cp3'))).message).toContain('AutomatedDelete');
  });

  test('Looking is free: a dry run is judged, and reserves nothing', async () => {
    await lab.nodes.cordon('cp2');
    const result = await lab.kubectl(['delete', 'node', 'cp2', '--dry-run=server']);
    expect(result.exitCode).toBe(0);
    expect(result.stderr).toMatch(/Warning: MemberWillBeRemoved: .* 2 voters will remain, with no failure to spare/);
    expect(await reservationsOf(guard)).toEqual([]);
    expect(await guard.removals()).toEqual([]);
  });

  test('of all Nodes, one by one or as a collection, costs no member', async () => {
    const result = await lab.kubectl(['delete', 'nodes', '--all']);
    expect(result.exitCode).toBe(1);
    expect(result.stderr.match(/NodeNotCordoned/g)).toHaveLength(3);
    expect((await lab.api.request('DELETE', '/api/v1/nodes')).message).toMatch(/NodeNotCordoned: cp\d/);
    await afterTwoPasses(guard);
    expect(await lab.nodes.names()).toEqual(ALL);
  });

  test('with the override keeps the member, and the reason is audited', async () => {
    await lab.nodes.annotate('cp3', { [OVERRIDE]: 'moving\nracks' });
    const reply = await deleteNode(lab, 'cp3');
    expect(reply.warnings.join()).toMatch(/Overridden: .*moving.*will not remove its member/);
    expect(await auditOf(lab, reply)).toMatchObject({
      decision: 'allowed',
      reason: 'Overridden',
      override: 'moving racks',
    });
    await lab.nodes.untilGone('cp3');
    await until(
      async () =>
        (await lab.api.list('/api/v1/namespaces/default/events')).some(({ reason }) => reason === 'MemberRemains'),
      'the Event',
    );
  });
});

describe('a Node update', () => {
  test.each([
    ['removed', null, ''],
    ['given another value', 'true', ''],
    ['removed through nodes/status', null, '/status'],
  ])('is refused if the role label is %s', async (_, value, subresource) => {
    const reply = await patchNode(lab, 'cp2', { metadata: { labels: { [CONTROL_PLANE]: value } } }, subresource);
    expect([reply.status, reply.message]).toEqual([403, expect.stringContaining('RoleLabelProtected')]);
  });

  test('may drop master while control-plane stays', async () => {
    await lab.nodes.label('cp2', { [MASTER]: '' });
    const reply = await patchNode(lab, 'cp2', { metadata: { labels: { [MASTER]: null } } });
    expect([reply.status, reply.warnings]).toEqual([200, []]);
  });

  test('gets a warning for removing the taint', async () => {
    const result = await lab.kubectl(['taint', 'node', 'cp2', `${CONTROL_PLANE}-`]);
    expect([result.exitCode, result.stderr]).toEqual([0, expect.stringContaining('Warning: RoleTaintRemoved')]);
  });

  test('gets a warning for a cordon while another member is cordoned and off', async () => {
    expect((await patchNode(lab, 'cp2', { spec: { unschedulable: true } })).warnings).toEqual([]);
    await lab.powerOff('cp2');
    const result = await lab.kubectl(['cordon', 'cp3']);
    expect([result.exitCode, result.stderr]).toEqual([
      0,
      expect.stringContaining('Warning: QuorumAtRisk: without cp3, 1 of 3'),
    ]);
  });
});

describe('a bad review', () => {
  const review = (request: object) => ({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
  test.each([
    ['empty', '', 400, /EmptyReview/],
    ['not JSON', '{"apiVersion":', 400, /not JSON/],
    ['v1beta1', { ...review({}), apiVersion: 'admission.k8s.io/v1beta1' }, 400, /apiVersion/],
    ['another kind', { apiVersion: 'admission.k8s.io/v1', kind: 'Pod' }, 400, /kind/],
    ['without a UID', review({}), 400, /request\.uid/],
    [
      'a delete with no Node',
      review({ uid: 'u', operation: 'DELETE', resource: { resource: 'nodes' } }),
      400,
      /request\.oldObject/,
    ],
    ['over 7 MiB', `"${'x'.repeat(7 * 1024 * 1024)}"`, 413, /7 MiB/],
  ])('that is %s gets an error that names the cause', async (_, body, status, cause) => {
    const reply = await guard.replicas[0].post(body);
    expect([reply.status, reply.text]).toEqual([status, expect.stringMatching(cause)]);
    expect(reply.text).not.toMatch(/allowed|\bat .*\.js/);
  });

  test('Right member: that claims a cordon which the live Node lacks reserves nothing', async () => {
    const node = await lab.nodes.find('cp2');
    const reply = await guard.replicas[0].post(
      nodeReview({ operation: 'DELETE', oldObject: { ...node, spec: { unschedulable: true } } }),
    );
    expect(JSON.parse(reply.text).response.status.message).toContain('NodeNotCordoned');
    expect(await reservationsOf(guard)).toEqual([]);
  });
});

test('kubectl get etcdquorums shows the voters, and how many can be spared', async () => {
  const { stdout } = await lab.kubectl(['get', 'etcdquorums']);
  expect(stdout).toMatch(
    /NAME +SYSTEM +VOTERS +HEALTHY +SPARE +LEADER +STATE +HEARTBEAT +READY\ncontrol-plane +kubeadm +3 +3 +1 +cp\d /,
  );
});

describe('with other settings', () => {
  test('a reservation lapses when nothing happened, an override expires, and an unsafe cordon is refused', async () => {
    await guard.reconfigure({
      settings: {
        policy: { refuseUnsafeCordon: true },
        timing: { ...QUICK, reservationLapse: '4s', overrideLifetime: '1s' },
      },
    });
    await lab.nodes.cordon('cp2');
    expect((await patchNode(lab, 'cp3', { spec: { unschedulable: true } })).message).toContain('QuorumAtRisk');
    // The leader drops the hold on its next pass, which the cordon does not wait for.
    await until(async () => (await reservationsOf(guard)).length === 0, "the hold of cp2's cordon to end");

    // As when another webhook refuses the delete that we admitted.
    const reply = await guard.replicas[0].post(
      nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find('cp2') }),
    );
    expect(JSON.parse(reply.text).response.allowed).toBe(true);
    expect(await reservationsOf(guard)).toEqual([
      expect.objectContaining({ memberId: lab.member('cp2').id, user: 'kubernetes-admin' }),
    ]);
    await until(async () => (await reservationsOf(guard)).length === 0, 'the reservation to lapse');
    expect(await guard.removals()).toEqual([]);

    await lab.nodes.annotate('cp3', { [OVERRIDE]: 'forgotten' });
    await until(
      async () => !(OVERRIDE in (await lab.nodes.find('cp3')).metadata.annotations),
      'the override to be cleared',
    );
  });

  test('Looking is free: warn mode refuses nothing, holds nothing and removes nothing', async () => {
    await guard.reconfigure({ settings: { mode: 'warn', timing: QUICK } });
    await until(async () => !(await lab.nodes.find('cp3')).metadata.finalizers, 'the finalizer to go');
    const refusable = await deleteNode(lab, 'cp3');
    expect([refusable.status, refusable.warnings.join()]).toEqual([
      200,
      expect.stringMatching(/^NodeNotCordoned.*warn mode/),
    ]);
    expect(await auditOf(lab, refusable)).toMatchObject({ decision: 'would-deny', reason: 'NodeNotCordoned' });
    await lab.register('cp3');
    await lab.nodes.cordon('cp3');
    expect((await deleteNode(lab, 'cp3')).warnings.join()).toContain('removes nothing');
    await afterTwoPasses(guard);
    expect([await reservationsOf(guard), await guard.removals()]).toEqual([[], []]);
  });
});

describe('a guard that is set up wrongly', () => {
  const files = () => lab.etcd.files!;
  test.each([
    ['an unknown flag', () => ['--lisen', 'x'], /unknown option '--lisen'/],
    ['a wrong mode', () => ['--mode', 'strict'], /--mode.*enforce, warn/],
    ['a wrong address', () => ['--listen', '8443'], /--listen must be HOST:PORT/],
    ['a missing certificate', () => ['--cert', '/no/such.crt', '--key', files().key], /\/no\/such\.crt: no such file/],
    ['a mismatched key', () => ['--cert', files().cacert, '--key', files().key], /does not match the certificate/],
    ['a key for a CA', () => ['--cacert', files().key], /is not a PEM certificate/],
  ])('exits 2 for %s', async (_, flags, cause) => {
    const { exitCode, stderr } = await lab.cli(['serve', ...flags()]);
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(cause)]);
    expect(stderr).not.toMatch(/\bat .*\.js/);
  });

  test('refuses, and names the cause, when it cannot read etcd', async () => {
    const [replica] = guard.replicas;
    await lab.nodes.cordon('cp2');
    await guard.stop();
    guard.options = { ...OPTIONS, args: ['--cacert', lab.credentials.files.ca] };
    replica.launch();
    const reply = await until(async () => {
      const attempt = await deleteNode(lab, 'cp2');
      return attempt.status !== 500 && attempt;
    }, 'an answer from the guard');
    expect([reply.status, reply.message]).toEqual([
      403,
      expect.stringMatching(/EtcdUnreachable: .*certificate is not trusted/),
    ]);
    expect(await replica.ready()).toBe(false);
    await lab.nodes.create({ name: 'w2' });
    expect((await deleteNode(lab, 'w2')).status).toBe(200);
  });
});

test('Never in the way: with the guard killed, only what could cost a member is refused', async () => {
  await guard.kill();
  const works = async (...args: string[]) => expect(await lab.kubectl(args)).toMatchObject({ exitCode: 0 });
  await lab.nodes.create({ name: 'w3' });
  await lab.nodes.create({ name: 'cp4', labels: { [CONTROL_PLANE]: '' } });
  await lab.nodes.setReady('cp2', false);
  await lab.nodes.setReady('cp2', true);
  await lab.createNamespace('apps');
  await lab.api.create('/api/v1/namespaces/apps/pods', {
    metadata: { name: 'web' },
    spec: { nodeName: 'cp2', terminationGracePeriodSeconds: 0, containers: [{ name: 'web', image: 'web' }] },
  });
  await works('label', 'node', 'cp2', 'rack=7', `${MASTER}=`);
  await works('drain', 'cp2', '--force');
  await works('cordon', ...ALL, 'w3');
  await works('uncordon', ...ALL, 'w3');
  await works('delete', 'node', 'w3');

  expect((await deleteNode(lab, 'cp3')).message).toContain('failed calling webhook "strict.etcdguard.dev"');
  expect((await patchNode(lab, 'cp3', { metadata: { labels: { [CONTROL_PLANE]: null } } })).status).toBe(500);

  await works('annotate', 'node', 'cp3', `${OVERRIDE}=the guard is down`);
  await works('delete', 'node', 'cp3', '--wait=false');
  await works(
    'patch',
    'node',
    'cp3',
    '--patch',
    JSON.stringify({ metadata: { '$deleteFromPrimitiveList/finalizers': [FINALIZER] } }),
  );
  await lab.nodes.untilGone('cp3');
  await works('delete', 'validatingwebhookconfiguration', 'etcd-guard');
  await works('delete', 'node', 'cp4');
});
