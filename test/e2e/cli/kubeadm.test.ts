import { parse } from 'yaml';
import {
  EtcdCluster,
  NO_RECONFIG_CHECK,
  restoreGuarded,
  startLab,
  until,
  type Guard,
  type Lab,
} from '../../lab/index.js';
import { untilGuarded } from '../support/steps.js';
import { NODES, OLD_KUBEADM } from './old-kubeadm.js';
import { atTerminal, expectExit, jsonOf, printedCommand, startCli, TIMING } from '../support/operator.js';

const [ONE, TWO, THREE] = NODES;
const OPTIONS = { settings: { timing: { ...TIMING, stuckLearnerAfter: '1s' } } };

let lab: Lab;
let guard: Guard;

beforeAll(async () => {
  lab = await startLab({ ...OLD_KUBEADM, etcd: { flags: NO_RECONFIG_CHECK } });
  guard = await lab.installGuard(OPTIONS);
});
beforeEach(async () => {
  await restoreGuarded(guard, OPTIONS, OLD_KUBEADM);
  await untilGuarded(guard, NODES);
  await guard.untilHealthy();
});
afterAll(() => lab?.stop());

/** A Node goes with its member left in etcd, and its machine is switched off. Gives the member's ID. */
async function leaveStaleMember(): Promise<string> {
  await lab.nodes.purge(THREE);
  await lab.member(THREE).kill();
  return (await guard.untilFinding('StaleMember', { subject: lab.member(THREE).id })).subject;
}

describe('from a laptop, through the guard', () => {
  test('an etcd with another cluster ID than the guard reports is refused', async () => {
    const other = await EtcdCluster.start({ members: ['other1', 'other2'], tls: false }, lab.site);
    const removal = await lab.cli(['remove-member', 'other2', '--healthy', '--yes', ...other.clientFlags()]);
    expect(expectExit(removal, 1).stderr).toMatch(/^ClusterMismatch: .*its guard reports etcd cluster/);
    expect(await other.names()).toHaveLength(2);
    await other.stop();
  });

  test('a change needs a yes: a dry run, no terminal and a no all keep the member', async () => {
    const stale = await leaveStaleMember();
    const [dryRun, unattended, declined] = await Promise.all([
      lab.cli(['remove-member', `00${stale.toUpperCase()}`, '--dry-run']),
      lab.cli(['remove-member', 'masterNode3']),
      atTerminal(lab, `etcd-guard remove-member ${stale} --kubeconfig ${lab.kubeconfig}`, 'n'),
    ]);
    expect(expectExit(dryRun, 0).stdout).toMatch(new RegExp(`^Cluster: lab .*Remove member ${stale} .*Dry run`, 's'));
    expect(expectExit(unattended, 2).stderr).toContain('--yes');
    expect(expectExit(declined, 1).stdout).toContain('Declined');
    expect(await guard.removals()).toEqual([]);
    expect(await lab.etcd.ids()).toContain(stale);
  });

  test('status shows a stale member, and the command that it prints removes it', async () => {
    const stale = await leaveStaleMember();
    const status = expectExit(await lab.cli(['status']), 1);
    expect(status.stdout).toContain(`StaleMember: Voter ${stale} (masterNode3)`);
    expectExit(await atTerminal(lab, printedCommand(status, 'remove-member')), 0);
    expect(await lab.etcd.names()).toEqual(['masterNode1', 'masterNode2']);
    expect(await guard.removals()).toMatchObject([
      {
        spec: { memberId: stale, allowHealthy: false, requestedBy: 'kubernetes-admin' },
        status: { phase: 'Succeeded' },
      },
    ]);
    expect(expectExit(await lab.cli(['remove-member', stale, '--yes']), 0).stdout).toContain('already left');
  });

  test('a nameless learner is removed by its ID', async () => {
    const { id } = await lab.etcd.add('joiner', { learner: true, start: false });
    await guard.untilFinding('StuckLearner');
    const { findings, voters } = parse(expectExit(await lab.cli(['status', '-o', 'yaml']), 1).stdout);
    expect(voters).toBe(3);
    expect(findings[0]).toMatchObject({ code: 'StuckLearner', subject: id });
    expectExit(await atTerminal(lab, findings[0].fix.find(({ command }) => command).command), 0);
    expect(await lab.etcd.ids()).not.toContain(id);
  });

  test('of two live members with one name, only an ID selects one, and only with --healthy', async () => {
    const twin = await lab.etcd.add('masterNode2');
    await guard.untilFinding('MemberAmbiguous');
    await until(async () => (await guard.quorum()).status.healthyVoters === 4, 'the twin to be healthy');
    const byName = expectExit(await lab.cli(['remove-member', 'masterNode2', '--healthy', '--yes']), 1);
    expect(byName.stderr).toMatch(/^MemberAmbiguous: 2 members/);
    const byId = expectExit(await lab.cli(['remove-member', twin.id, '--yes']), 1);
    expect(byId.stderr).toMatch(/^MemberIsLive/);
    expect(printedCommand(byId, twin.id)).toBe(printedCommand(byName, twin.id));

    expectExit(await atTerminal(lab, printedCommand(byName, twin.id)), 0);
    expect(await lab.etcd.ids()).toEqual(NODES.map((name) => lab.member(name).id).sort());
  });

  test('explain leads from a refusal to the fix, and a mistyped name to the nearest', async () => {
    const [explained, mistyped] = await Promise.all([
      lab.cli(['explain', TWO]),
      lab.cli(['check', 'stop', 'mastrnode2']),
    ]);
    expect(expectExit(mistyped, 2)).toMatchObject({
      stdout: '',
      stderr: expect.stringContaining('did you mean masternode2?'),
    });
    expect(expectExit(explained, 1).stdout).toContain('Deleting it is not safe. NodeNotCordoned');
    expectExit(await atTerminal(lab, printedCommand(explained, 'kubectl drain')), 0);

    const check = jsonOf(await lab.cli(['check', 'delete', `node/${TWO}`, '-o', 'json']), 0);
    expect(check).toMatchObject({
      safe: true,
      code: 'MemberWillBeRemoved',
      source: 'guard',
      sum: { others: 2, needed: 2 },
    });
    expect((await guard.quorum()).status.reservations).toMatchObject([{ intent: 'Drain' }]);
  });

  test('with one Node cordoned and off the next may not stop, and --wait returns once it may', async () => {
    await lab.nodes.cordon(TWO);
    const watch = startCli(lab, ['status', '--watch', '-o', 'json']);
    await watch.untilPrinted(/"state":"Healthy"/);
    await lab.powerOff(TWO);
    await watch.untilPrinted(/"state":"MemberUnhealthy"/);
    const check = jsonOf(await lab.cli(['check', 'stop', THREE, '-o', 'json']), 1);
    expect(check).toMatchObject({ safe: false, code: 'QuorumAtRisk', sum: { others: 1, needed: 2 } });

    const gate = startCli(lab, ['check', 'stop', THREE, '--wait', '2m']);
    await gate.untilPrinted(/Waiting.*QuorumAtRisk/);
    await lab.powerOn(TWO);
    await lab.nodes.uncordon(TWO);
    expect(expectExit(await gate.result, 0).stdout).toContain(`Safe to stop ${THREE}.`);
    await watch.untilPrinted(/MemberUnhealthy.*"state":"Healthy"/s);
    const reports = (await watch.signal('SIGINT')).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(reports[0]).toMatchObject({ quorum: 'control-plane', voters: 3 });
  });

  test('status has colour on a terminal, unless NO_COLOR is set', async () => {
    const line = `etcd-guard status --kubeconfig ${lab.kubeconfig}`;
    const [coloured, plain] = await Promise.all([atTerminal(lab, line), atTerminal(lab, line, '', { NO_COLOR: '1' })]);
    expect(coloured.stdout).toContain('\u001b[32mhealthy');
    expect(plain.stdout).toContain('healthy');
    expect(plain.stdout).not.toContain('\u001b');
  });

  test('with the guard killed, no gate passes on its last report, and retire, explain and cleanup do without it', async () => {
    // Its Lease has yet to run out.
    await guard.kill();
    await lab.member(TWO).kill();
    expect((await guard.quorum()).status.state).toBe('Healthy');
    const check = await lab.cli(['check', 'stop', THREE]);
    expect(expectExit(check, 3)).toMatchObject({ stdout: '', stderr: expect.stringContaining('ReportStale') });
    const status = await lab.cli(['status', '-o', 'json']);
    expect(jsonOf(status, 3)).toEqual({ error: { code: 'ReportStale', message: expect.any(String) } });
    expect(status.stderr).toContain('ReportStale');

    // Given etcd, retire reserves, removes and deletes by itself.
    await lab.nodes.setReady(TWO, false);
    const { id } = lab.member(TWO);
    const { stdout } = expectExit(await lab.cli(['retire', TWO, '--yes'], { etcd: true }), 0);
    expect(stdout).toContain('reserves and removes the member itself');
    expect(await lab.etcd.ids()).not.toContain(id);
    expect(await lab.nodes.find(TWO)).toBeUndefined();
    expect((await guard.removals()).find(({ spec }) => spec.memberId === id).status.phase).toBe('Succeeded');
    expect((await guard.quorum()).status.reservations).toEqual([]);

    // Nobody is left to take the guard's finalizer off.
    await lab.nodes.annotate(THREE, { 'etcdguard.dev/override': 'the guard is dead' });
    await lab.api.delete(`/api/v1/nodes/${THREE}`);
    const explained = expectExit(await lab.cli(['explain', THREE], { etcd: true }), 1);
    expect(explained.stdout).toContain('finalizer etcdguard.dev/member-removal');
    expectExit(await atTerminal(lab, printedCommand(explained, 'kubectl patch')), 0);
    expect(await lab.nodes.find(THREE)).toBeUndefined();

    expectExit(await lab.cli(['cleanup', '--yes']), 0);
    expect((await lab.nodes.find(ONE)).metadata.finalizers).toBeUndefined();
    expect(await lab.etcd.names()).toEqual(['masterNode1', 'masterNode3']);
  });
});
