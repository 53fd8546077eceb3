// Every kind of etcd-guard command that a refusal or a finding prints, typed at a terminal on a cluster that needs it.
import {
  CONTROL_PLANE,
  nodePath,
  startLab,
  until,
  type Guard,
  type Lab,
  NO_RECONFIG_CHECK,
  restoreGuarded,
  type GuardOptions,
} from '../../lab/index.js';
import { Bitnami } from '../../lab/stand-ins/index.js';
import { atTerminal, expectExit, TIMING } from '../support/operator.js';
import { PRINTED } from './printed-commands.js';

let lab: Lab;
let guard: Guard;
let bitnami: Bitnami;
let options: GuardOptions;

beforeAll(async () => {
  lab = await startLab({ workers: ['w1'], etcd: { flags: NO_RECONFIG_CHECK } });
  bitnami = await Bitnami.install(lab, { placement: ['w1', 'w1', 'w1'] });
  options = { settings: { timing: { ...TIMING, stuckLearnerAfter: '2s' }, statefulSets: [bitnami.settings] } };
  guard = await lab.installGuard(options);
});
afterAll(() => lab?.stop());
beforeEach(async () => {
  await restoreGuarded(guard, options, { workers: ['w1'] });
  await guard.untilHealthy();
});

const kindOf = (command: string): string => command.replace(/\bcp\d\b/, 'NODE').replace(/\ba\d\b/, 'ID');

/** Types the command for the Node cp3, or for this member, and answers yes. Gives what it printed. */
async function typed(kind: string, exitCode: number, id = ''): Promise<string> {
  const line = kind.replace(/\bNODE\b/, 'cp3').replace(/\bID\b/, id);
  return expectExit(await atTerminal(lab, `KUBECONFIG=${lab.kubeconfig} ${line}`), exitCode).stdout;
}

async function expectToRemoveCp3(kind: string): Promise<void> {
  const { id } = lab.member('cp3');
  await typed(kind, 0, id);
  expect(await lab.etcd.ids()).not.toContain(id);
}

/** At the lab's own endpoints. test/e2e/snapshots/recover.test.ts has the clusters that need it. */
async function expectNothingToRecover(kind: string): Promise<void> {
  const line = [kind.replace(/ --endpoints .*/, ''), ...lab.etcd.clientFlags()].join(' ');
  expect(await typed(line, 1)).toContain('QuorumWorks');
}

const TRIALS: Record<string, (kind: string) => Promise<void>> = {
  'etcd-guard doctor': async (kind) => {
    expect(await typed(kind, 0)).toContain('API server');
  },
  'etcd-guard status --quorum shop.etcd': async (kind) => {
    await guard.untilHealthy(3, bitnami.quorum);
    expect(await typed(kind, 0)).toContain(bitnami.etcd.member('etcd-0').id);
  },
  'etcd-guard explain NODE': async (kind) => {
    expect(await typed(kind, 1)).toContain('NodeNotCordoned');
  },
  'etcd-guard repair NODE': async (kind) => {
    await lab.api.patch(nodePath('cp3'), { spec: { taints: null } });
    await guard.untilFinding('RoleDrift');
    await typed(kind, 0);
    expect((await lab.nodes.find('cp3')).spec.taints).toMatchObject([{ key: CONTROL_PLANE }]);
  },
  'etcd-guard recover': expectNothingToRecover,
  'etcd-guard recover --endpoints https://10.0.0.2:2379,https://10.0.0.3:2379': expectNothingToRecover,
  'etcd-guard retire NODE': expectToRemoveCp3,
  'etcd-guard remove-member ID --healthy': expectToRemoveCp3,
  'etcd-guard remove-member ID': async (kind) => {
    await lab.powerOff('cp3');
    await guard.untilFinding('MemberUnhealthy', { message: /unreachable/ });
    await expectToRemoveCp3(kind);
  },
  'etcd-guard remove-member ID --quorum shop.etcd': async (kind) => {
    const { id } = await bitnami.etcd.add('etcd-3', { learner: true, start: false });
    await until(async () => (await guard.quorum(bitnami.quorum)).status.members.length === 4, 'the learner');
    await typed(kind, 0, id);
    expect((await bitnami.etcd.list()).map((member) => member.id)).not.toContain(id);
  },
};

test('each kind that is printed has a trial', () => {
  const kinds = PRINTED.filter((command) => command.startsWith('etcd-guard')).map(kindOf);
  expect(new Set(kinds)).toEqual(new Set(Object.keys(TRIALS)));
});

// eslint-disable-next-line jest/expect-expect -- each trial has its own expectations
test.each(Object.entries(TRIALS))('%s', (kind, trial) => trial(kind));
