import { parse } from 'yaml';
import { configMapOf } from '../../../src/kube/trail-store.js';
import {
  CONTROL_PLANE,
  type Guard,
  type Lab,
  NO_RECONFIG_CHECK,
  nodePath,
  REMOVALS,
  SKEWED_CLOCK,
  startLab,
  succeed,
  until,
} from '../../lab/index.js';
import { TIMING } from '../support/operator.js';
import { auditEvents, json, OVERRIDE, untilHistory } from '../support/policy.js';
import { untilRemoval } from '../support/steps.js';

const DAY_MS = 86_400_000;
const REASON = 'Störung: می\u200cخواهم \u009b2J \u202e"x"\nline two';
const CONFIG_MAPS = '/api/v1/namespaces/etcd-guard/configmaps';

let lab: Lab;
let guard: Guard;

const person = (name: string) => ({ name, groups: ['system:masters'] });
const as = (name: string) => lab.apiAs(person(name));
const override = (reason: string | null) => ({ metadata: { annotations: { [OVERRIDE]: reason } } });
const told = ({ entries }: any) => entries.map(({ user, node, code }: any) => `${user} ${node} ${code}`);

async function daysAgo(days: number): Promise<void> {
  const env = { LAB_CLOCK_SKEW_MS: String(-days * DAY_MS) };
  guard.options = { ...guard.options, nodeArgs: ['--import', SKEWED_CLOCK], env };
  await guard.restart();
}

beforeAll(async () => {
  lab = await startLab({
    machines: ['cp1', 'cp2', 'cp3', 'cp4'],
    etcd: { flags: NO_RECONFIG_CHECK },
    apiServerFlags: ['--event-ttl=2s'],
  });
  guard = await lab.installGuard({ replicas: 2, settings: { timing: TIMING } });
  await guard.untilHealthy(4);
});
afterAll(() => lab?.stop());

test("with Events that last seconds, and every replica restarted, history has a week of an operator's work", async () => {
  await daysAgo(7);
  await as('ana').request('DELETE', nodePath('cp4'));
  await as('ana').patch(nodePath('cp4'), { spec: { unschedulable: true } });
  await as('ana').delete(nodePath('cp4'));
  await lab.nodes.untilGone('cp4');

  await daysAgo(4);
  await as('ben').patch(nodePath('cp2'), override(REASON));
  await as('ben').patch(nodePath('cp2'), { metadata: { labels: { [CONTROL_PLANE]: 'x' } } });
  await as('ben').patch(nodePath('cp2'), { metadata: { labels: { [CONTROL_PLANE]: '' } } });
  await as('ben').patch(nodePath('cp2'), override(null));

  await daysAgo(0);
  await guard.untilHealthy(3);
  const kubeconfig = lab.kubeconfigFor(person('cleo'));
  expect(await succeed(lab.cli(['lock', 'cp3', '--reason', 'Störung: fan'], { kubeconfig }), 'lock')).toContain(
    'Störung: fan',
  );
  await as('dev').patch(nodePath('cp2'), { spec: { unschedulable: true } });
  await succeed(lab.cli(['unlock', 'cp3'], { kubeconfig }), 'unlock');
  await as('dev').patch(nodePath('cp2'), { spec: { unschedulable: null } });

  await guard.restart();
  await until(async () => (await auditEvents(lab)).length === 0, 'the Events to expire');
  await lab.api.delete(REMOVALS);
  const history = await json(lab, ['history']);
  expect(told(history).filter((line: string) => !line.startsWith('etcd-guard'))).toEqual([
    'ana cp4 NodeNotCordoned',
    'ana cp4 MemberWillBeRemoved',
    'ana cp4 MemberRemoved',
    'ben cp2 OverrideSet',
    'ben cp2 Overridden',
    'cleo cp3 Locked',
    'dev cp2 OperationInProgress',
    'cleo cp3 Unlocked',
  ]);
  expect(history.entries.filter(({ etcd }: any) => !etcd?.voters)).toEqual([]);
  expect(Math.round((Date.now() - Date.parse(history.eventsSince)) / DAY_MS)).toBe(7);
  expect(told(await json(lab, ['history', 'cp2', '--since', '5d', '--user', 'ben']))).toHaveLength(2);
  expect(told(await json(lab, ['history', '--since', '3d', '--user', 'ben']))).toEqual([]);
});

test('a reason comes back as it was typed, and is only text in every output', async () => {
  const print = (output: string) => succeed(lab.cli(['history', '--user', 'ben', '-o', output]), 'history');
  const [text, asJson, asYaml] = await Promise.all([print('text'), print('json'), print('yaml')]);
  expect([JSON.parse(asJson), parse(asYaml)].map(({ entries }) => entries[0].reason)).toEqual([REASON, REASON]);
  expect(text).toContain('Störung: می\u200cخواهم \\u009b2J \\u202e"x"\\u000aline two');
  expect(text + asJson + asYaml).not.toMatch(/[\u009b\u202e]/);
});

test('a removal has the user who created it, and one that no guard saw has only a claimed name', async () => {
  const { clusterId } = (await guard.quorum()).status;
  const request = (name: string, memberId: string) => ({
    apiVersion: 'etcdguard.dev/v1alpha1',
    kind: 'EtcdMemberRemoval',
    metadata: { name },
    spec: { clusterId, memberId, allowHealthy: true, requestedBy: 'scapegoat', reason: 'disk: bad' },
  });
  await guard.stop();
  await as('eve').create(REMOVALS, request('unseen', 'abc'));
  await guard.start();
  await guard.untilHealthy(3);
  await as('eve').create(REMOVALS, request('seen', lab.member('cp3').id));
  await untilRemoval(guard, lab.member('cp3').id, 'Succeeded');
  await untilHistory(lab, 'MemberRemoved', ['cp3']);
  await guard.stop();
  await lab.api.delete(REMOVALS);
  expect((await json(lab, ['history', '--user', 'eve'])).entries).toMatchObject([
    { node: 'cp3', decision: 'Succeeded', reason: 'disk: bad', claimedUser: 'scapegoat' },
  ]);
  expect((await json(lab, ['history', '--user', 'scapegoat'])).entries).toMatchObject([{ member: 'abc', user: '' }]);
  expect((await lab.cli(['history'])).stdout).toMatch(/scapegoat \(claimed\) +removal[^]*cp3 +eve +removal/);
});

test('a section that is damaged, or closed to the user, is named and not taken for empty', async () => {
  await lab.api.patch(`${CONFIG_MAPS}/${configMapOf('admitted')}`, { binaryData: { 'entries.json.gz': 'AAAA' } });
  const damaged = await json(lab, ['history']);
  expect(damaged).toMatchObject({ exitCode: 3, stderr: expect.stringContaining('history-admitted is damaged') });
  expect(told(damaged)).toContain('ben cp2 OverrideSet');
  const closed = await json(lab, ['history'], { kubeconfig: lab.kubeconfigFor({ name: 'nobody' }) });
  expect([closed.exitCode, closed.unknown.length]).toEqual([3, 5]);
});
