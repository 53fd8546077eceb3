import {
  CONTROL_PLANE,
  ETCD_ROLE,
  MASTER,
  nodePath,
  until,
  type Guard,
  type Lab,
  NO_RECONFIG_CHECK,
  restoreGuarded,
  runGuardWith,
} from '../../lab/index.js';
import {
  CONTROL_PLANE_ONLY,
  ETCD_FINALIZER,
  memberlessNode,
  startK3sLab,
  tokenForAwkwardIds,
  type Distribution,
} from '../../lab/stand-ins/index.js';
import { BRISK, commandsOf, expectDone, expectRefused, idsOf, untilRemoval } from '../support/expectations.js';

const withGrace = (distributionGrace: string) => ({ settings: { timing: { ...BRISK, distributionGrace } } });
const OPTIONS = withGrace('1h');

let lab: Lab;
let k3s: Distribution;
let guard: Guard;

async function drainAndDelete(name: string): Promise<string> {
  expectDone(await lab.kubectl(['drain', name]));
  return expectDone(await lab.kubectl(['delete', 'node', name]));
}

// Only founding members have chosen IDs, so one test alone may remove cp2's, and one cp3's.
describe('three servers', () => {
  beforeAll(async () => {
    const etcd = { clusterToken: tokenForAwkwardIds, flags: NO_RECONFIG_CHECK };
    ({ lab, k3s } = await startK3sLab({ wiring: 'failover', etcd }));
    guard = await lab.installGuard(OPTIONS);
  });
  beforeEach(async () => {
    await restoreGuarded(guard, OPTIONS);
    await guard.untilHealthy();
    k3s.skipsRemoval = false;
    k3s.removed.length = 0;
  });
  afterAll(() => lab?.stop());

  test('k3s is detected, suffixed members are matched, and no finalizer is added', async () => {
    expect((await guard.quorum()).status).toMatchObject({
      system: 'k3s',
      members: ['cp1', 'cp2', 'cp3'].map((host) => ({
        host,
        id: lab.member(host).id,
        evidence: 'distribution-annotation',
      })),
    });
    expect((await lab.nodes.find('cp1')).metadata).toMatchObject({
      labels: { 'etcdguard.dev/member': 'true' },
      finalizers: [ETCD_FINALIZER],
    });
  });

  test('only k3s may take away what it finds a member by', async () => {
    const { name, address } = k3s.annotations;
    for (const change of [`${name}-`, `${name}=cp2-00000000`, `${address}-`]) {
      expectRefused(await lab.kubectl(['annotate', '--overwrite', 'node', 'cp2', change]), 'IdentityProtected');
    }
    for (const change of [`${ETCD_ROLE}-`, `${ETCD_ROLE}=`]) {
      expectRefused(await lab.kubectl(['label', '--overwrite', 'node', 'cp2', change]), 'RoleLabelProtected');
    }
    const disableEtcd = { metadata: { labels: { [ETCD_ROLE]: null }, annotations: { [name]: null, [address]: null } } };
    expect(await k3s.api.request('PATCH', `${nodePath('cp2')}?dryRun=All`, disableEtcd)).toMatchObject({ ok: true });
  });

  test('the last Node with an API server stays while etcd-only Nodes would remain', async () => {
    const setLabels = (name: string, labels: object): Promise<unknown> =>
      k3s.api.patch(nodePath(name), { metadata: { labels } });
    for (const name of ['cp1', 'cp2']) await setLabels(name, { [CONTROL_PLANE]: null, [MASTER]: null });
    await lab.nodes.cordon('cp3');
    expectRefused(await lab.kubectl(['delete', 'node', 'cp3']), 'LastControlPlane');
    expectRefused(await lab.kubectl(['annotate', 'node', 'cp3', `${k3s.annotations.remove}=true`]), 'LastControlPlane');

    await lab.nodes.create(memberlessNode('k3s', 'api1', CONTROL_PLANE_ONLY));
    expectDone(await lab.kubectl(['delete', 'node', 'cp3', '--dry-run=server']));
    await setLabels('cp3', { [CONTROL_PLANE]: null, [MASTER]: null });
    expectRefused(await lab.kubectl(['delete', 'node', 'api1']), 'LastControlPlane');

    for (const name of ['cp1', 'cp2', 'cp3']) await setLabels(name, CONTROL_PLANE_ONLY);
    expectDone(await lab.kubectl(['delete', 'node', 'api1']));
    expect(await lab.etcd.ids()).toEqual(idsOf(lab, 'cp1', 'cp2', 'cp3'));
  });

  test('when k3s removes the member itself, the guard only verifies it', async () => {
    await k3s.join('cp4');
    const { id } = lab.member('cp1');
    await lab.etcd.moveLeader(lab.member('cp4'));
    expect(await drainAndDelete('cp1')).toContain('MemberWillBeRemoved');
    expect(await untilRemoval(guard, id, 'MemberRemoved')).toBe('Succeeded');
    expect(k3s.removed).toEqual([id]);
    await guard.untilHealthy();
  });

  test('when k3s fails to, it gets its grace period; then the guard removes the member, and a server joins', async () => {
    const leaving = lab.member('cp3');
    expect(leaving.id).toHaveLength(12);
    k3s.skipsRemoval = true;
    await lab.etcd.moveLeader(leaving);
    await drainAndDelete('cp3');
    expect(await untilRemoval(guard, leaving.id, 'AwaitingDistribution')).toBe('Pending');
    expect(await lab.etcd.ids()).toContain(leaving.id);

    await runGuardWith(guard, withGrace('1s'));
    expect(await untilRemoval(guard, leaving.id, 'MemberRemoved')).toBe('Succeeded');
    expect(await lab.etcd.ids()).toEqual(idsOf(lab, 'cp1', 'cp2'));
    expect(leaving.daemon?.output()).toContain('leadership transfer finished');

    await k3s.join('cp4');
    await guard.untilHealthy();
  });

  test('of a dead member and its rebuilt host, only the old ID is stale', async () => {
    const old = lab.member('cp1');
    const rebuilt = await lab.addMachine({ name: 'cp1', node: false });
    await lab.etcd.moveLeader(rebuilt);
    await old.kill();
    const { annotations } = lab.shape.node('cp1', rebuilt);
    await until(() => k3s.api.patch(nodePath('cp1'), { metadata: { annotations } }), 'the new identity');

    const { fix } = await guard.untilFinding('StaleMember', { subject: old.id });
    expect(commandsOf(fix)).toEqual([`etcd-guard remove-member ${old.id}`]);
    const { status } = await guard.quorum();
    expect(status.members).toContainEqual(expect.objectContaining({ id: rebuilt.id, host: 'cp1', health: 'healthy' }));
    expect(JSON.stringify(status.findings)).not.toContain(rebuilt.id);
    expect(await lab.etcd.ids()).toEqual(expect.arrayContaining([old.id, rebuilt.id]));

    await lab.etcd.remove(old);
    await guard.untilHealthy();
  });

  test('a dead server whose member has an ID above 2^63 is removed too', async () => {
    expect(BigInt(`0x${lab.member('cp2').id}`)).toBeGreaterThan(2n ** 63n);
    k3s.skipsRemoval = true;
    await runGuardWith(guard, withGrace('1s'));
    await lab.powerOff('cp2');
    await until(() => lab.nodes.label('cp1', { written: 'yes' }), 'the API server to settle on a live member');
    expectRefused(await lab.kubectl(['annotate', 'node', 'cp3', `${k3s.annotations.remove}=TRUE`]), 'QuorumAtRisk');
    expectDone(await lab.kubectl(['delete', 'node', 'cp2']));
    expect(await untilRemoval(guard, lab.member('cp2').id, 'MemberRemoved')).toBe('Succeeded');
    expect(await lab.etcd.ids()).toEqual(idsOf(lab, 'cp1', 'cp3'));
  });
});

describe('two servers', () => {
  beforeAll(async () => {
    ({ lab, k3s } = await startK3sLab({ machines: ['cp1', 'cp2'] }));
    guard = await lab.installGuard(OPTIONS);
  });
  afterAll(() => lab?.stop());

  test("the leader may leave by k3s's annotation, with a warning, and the last may not", async () => {
    const remove = `${k3s.annotations.remove}=true`;
    await lab.etcd.moveLeader(lab.member('cp2'));
    await lab.nodes.cordon('cp2');
    expectRefused(await lab.kubectl(['delete', 'node', 'cp2']), 'QuorumAtRisk');

    expect(expectDone(await lab.kubectl(['annotate', 'node', 'cp2', remove]))).toMatch(
      /Warning: .*1 voter will remain/,
    );
    await until(async () => (await lab.nodes.find('cp2')).metadata.annotations[k3s.annotations.receipt], 'the receipt');
    expect(await lab.etcd.ids()).toEqual(idsOf(lab, 'cp1'));
    expectDone(await lab.kubectl(['delete', 'node', 'cp2']));
    expectRefused(await lab.kubectl(['annotate', 'node', 'cp1', remove]), 'LastMember');
  });
});
