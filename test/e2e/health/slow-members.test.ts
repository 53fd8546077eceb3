import type { Guard, Lab } from '../../lab/index.js';
import { expectExit } from '../support/operator.js';
import { afterTwoPasses, deleteNode } from '../support/steps.js';
import { expectDone, expectRefused } from '../support/expectations.js';
import { ControlPlane, SLOW_MS } from '../support/control-plane.js';
import { withCompanionPaused } from '../support/lease.js';

let plane: ControlPlane;
let lab: Lab;
let guard: Guard;

beforeAll(async () => ({ lab, guard } = plane = await ControlPlane.start()));
beforeEach(() => plane.reset());
afterAll(() => lab?.stop());

describe('a member that runs, and does not answer the guard in time', () => {
  test("cannot be deleted while another member's delete is under way", async () => {
    for (const name of ['cp2', 'cp3']) await lab.nodes.cordon(name);
    await withCompanionPaused(guard, async () => {
      expect(await deleteNode(lab, 'cp2')).toMatchObject({ ok: true });
      lab.member('cp3').setLatency(SLOW_MS);
      expect((await deleteNode(lab, 'cp3')).message).toMatch(/denied the request: (OperationInProgress|QuorumAtRisk)/);
    });
    lab.member('cp3').setLatency(0);
    await lab.nodes.untilGone('cp2');
    expect(await lab.etcd.ids()).toEqual(plane.idsOf('cp1', 'cp3'));
  });

  test.each([
    ['a slow leader', 'cp3', 'off'],
    ['a slow follower', 'cp1', 'off'],
    ['a follower behind a firewall that drops', 'cp1', 'drop'],
    ['a follower behind a firewall that rejects', 'cp1', 'reject'],
  ] as const)('is not removed as dead when it is %s', async (_, leader, firewall) => {
    await lab.etcd.moveLeader(leader);
    if (firewall === 'off') lab.member('cp3').setLatency(SLOW_MS);
    else lab.member('cp3').setFirewall(firewall);
    const results = await Promise.all(
      [true, false].map((etcd) => lab.cli(['remove-member', 'cp3', '--yes'], { etcd })),
    );
    expect(await lab.etcd.ids()).toEqual(plane.idsOf('cp1', 'cp2', 'cp3'));
    for (const result of results) expect(expectExit(result, 1).stdout + result.stderr).toContain('MemberIsLive');
    await plane.untilHealth('cp3', 'unknown');
  });

  test('is healthy again once a slow spell has passed, though a handshake still takes longer than a probe', async () => {
    lab.member('cp3').setLatency(600);
    await afterTwoPasses(guard);
    await plane.untilHealth('cp3', 'healthy');
    lab.member('cp3').setLatency(1500);
    await guard.untilFinding('MemberUnhealthy');
    lab.member('cp3').setLatency(600);
    expect(await plane.untilHealth('cp3', 'healthy')).toMatchObject({ host: 'cp3' });
  });
});

describe('a machine that is really dead', () => {
  test.each([
    ['refuses connections', 'kill'],
    ['answers nothing', 'freeze'],
  ] as const)('and %s goes with one plain delete of its Node', async (_, death) => {
    await lab.member('cp3')[death]();
    await lab.nodes.setReady('cp3', false);
    expectDone(await lab.kubectl(['delete', 'node', 'cp3'], { timeoutMs: 45_000 }));
    expect(await lab.etcd.ids()).toEqual(plane.idsOf('cp1', 'cp2'));
  });

  test('and whose Node is still Ready is said to be down, and the printed commands take it out', async () => {
    lab.member('cp3').freeze();
    const refusal = expectRefused(await lab.kubectl(['delete', 'node', 'cp3']), 'NodeNotCordoned');
    expect(refusal).toContain('Ready');
    expect(refusal).not.toMatch(/still in service|kubectl drain/i);
    expect(await lab.etcd.ids()).toEqual(plane.idsOf('cp1', 'cp2', 'cp3'));

    const printed = refusal.match(/kubectl (cordon|delete node) .*/g) ?? [];
    expect(printed.join('\n')).toMatch(/cordon cp3[^]*delete node cp3/);
    for (const command of printed) expectDone(await lab.shell(command));
    expect(await lab.nodes.find('cp3')).toBeUndefined();
    expect(await lab.etcd.ids()).toEqual(plane.idsOf('cp1', 'cp2'));
  });
});
