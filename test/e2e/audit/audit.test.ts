import { join } from 'node:path';
import { SECTIONS } from '../../../src/core/trail/entry.js';
import { configMapOf } from '../../../src/kube/trail-store.js';
import { template } from '../../deploy/support/chart.js';
import { ROOT } from '../../deploy/support/tools.js';
import { expectDone } from '../support/expectations.js';
import { type Guard, type Lab, nodePath, restoreGuarded, startLab, succeed, until } from '../../lab/index.js';
import { auditEvents, INTERN, json, NO_INTERNS, OVERRIDE, TIMING, untilHistory } from '../support/policy.js';

const EXAMPLES = join(ROOT, 'deploy/examples');
const RBAC = '/apis/rbac.authorization.k8s.io/v1';

let lab: Lab;
let guard: Guard;

async function under(settings: object): Promise<void> {
  await lab.kubectl(['delete', 'validatingadmissionpolicybinding', '--all']);
  await until(
    async () =>
      (
        await lab.api.request('PATCH', `${nodePath('cp1')}?dryRun=All`, {
          metadata: { annotations: { [OVERRIDE]: '' } },
        })
      ).ok,
    'no policy',
  );
  await guard.stop();
  await lab.api.delete('/api/v1/namespaces/default/events');
  await lab.kubectl(['delete', 'configmap', '--namespace=etcd-guard', ...SECTIONS.map(configMapOf)]);
  await restoreGuarded(guard, { replicas: 2, settings: { timing: TIMING, ...settings } });
}

const untilEvent = (what: object): Promise<any> =>
  until(
    async () => {
      const events = await auditEvents(lab);
      expect(events).toContainEqual(expect.objectContaining(what));
      return events;
    },
    `an Event with ${JSON.stringify(what)}`,
  );

beforeAll(async () => {
  lab = await startLab({ apiServerFlags: [`--audit-policy-file=${EXAMPLES}/audit-policy.yaml`] });
  guard = await lab.installGuard({ replicas: 2, start: false });
});
afterAll(() => lab?.stop());

test("a controller's retries are one Event on the Node, whichever replica refuses them, and dry runs are none", async () => {
  await under({});
  const controller = lab.apiAs({
    name: 'system:serviceaccount:kube-system:node-controller',
    groups: ['system:masters'],
  });
  for (let tries = 0; tries < 20; tries++) {
    guard.balancer!.disconnect();
    expect((await controller.request('DELETE', nodePath('cp2'))).status).toBe(403);
  }
  await lab.api.request('DELETE', `${nodePath('cp3')}?dryRun=All`);
  const events = await untilEvent({ reason: 'AutomatedDelete', count: 20 });
  expect(events).toMatchObject([
    { involvedObject: { kind: 'Node', name: 'cp2' }, message: expect.stringContaining('node-controller was refused') },
  ]);
  expect((await lab.kubectl(['describe', 'node', 'cp2'])).stdout).toContain('AutomatedDelete');
});

test('history says who would have been refused in warn mode, and how far back it sees', async () => {
  await under({ mode: 'warn', policy: { rules: [NO_INTERNS] } });
  expectDone(
    await lab.kubectl(['cordon', 'cp2'], { kubeconfig: lab.kubeconfigFor({ ...INTERN, name: 'ivy\u001b[2J' }) }),
  );
  await untilEvent({ reason: 'PolicyDenied' });
  await untilHistory(lab, 'PolicyDenied');
  const entry = {
    node: 'cp2',
    operation: 'cordon',
    decision: 'would-deny',
    code: 'PolicyDenied',
    policy: 'no-interns',
    count: 1,
  };
  expect(await json(lab, ['history', 'cp2'])).toMatchObject({
    exitCode: 0,
    entries: [entry],
    eventsSince: expect.any(String),
  });
  expect(await json(lab, ['history', 'cp3'])).toMatchObject({ entries: [] });
  const { stdout } = await lab.cli(['history']);
  expect(stdout).toMatch(
    /cp2 +ivy\\u001b\[2J +cordon +would-deny +PolicyDenied +1 +3\/3 +the rule no-interns[^]*90 days/,
  );
});

test("history has overrides, locks, a command's own refusals and removals, in order", async () => {
  await under({});
  expect(
    expectDone(
      await lab.kubectl(['annotate', 'node', 'cp2', `${OVERRIDE}=`], { kubeconfig: lab.kubeconfigFor(INTERN) }),
    ),
  ).toBe('');
  await untilEvent({ reason: 'OverrideActive' });
  expect((await lab.cli(['status'])).stdout.split('\n')[3]).toBe('OVERRIDE: Node cp2 can be taken out unchecked ("").');
  for (const command of [
    'lock cp3 --reason firmware',
    'unlock cp3',
    'remove-member cp3 --yes',
    'retire cp3 --yes --reason old',
  ])
    await lab.cli(command.split(' '));
  const { entries } = await untilHistory(lab, 'MemberRemoved').then(() => untilHistory(lab, 'NotAMember'));
  expect(entries.map(({ code, user }) => `${code} ${user}`).sort()).toEqual(
    ['Locked', 'MemberIsLive', 'MemberRemoved', 'NotAMember', 'Unlocked']
      .map((code) => `${code} kubernetes-admin`)
      .concat('OverrideActive etcd-guard', 'OverrideSet ivy')
      .sort(),
  );
  expect(entries.at(-1)).toMatchObject({ node: 'cp3', operation: 'delete-node' });
  expect(entries.at(-2)).toMatchObject({
    node: 'cp3',
    operation: 'removal',
    message: expect.stringContaining('Reason: old'),
  });
  expect(entries.find(({ code }) => code === 'Locked').message).toContain('for 30m ("firmware")');
});

test("the docs' queries find refusals, overrides and rules in the real audit log, under the shipped audit Policy", async () => {
  await under({ policy: { rules: [{ ...NO_INTERNS, operations: ['stop'] }] } });
  const as = { kubeconfig: lab.kubeconfigFor({ ...INTERN, name: 'audited' }) };
  for (const command of [
    'delete node cp2',
    'delete node cp3 --dry-run=server',
    'cordon cp2',
    `annotate node cp2 ${OVERRIDE}=fire`,
    'cordon cp2 --dry-run=server',
    'cordon cp2',
  ])
    await lab.kubectl(command.split(' '), as);
  const queries = [
    ...(await succeed(lab.site.run('cat', [join(ROOT, 'docs/audit.md')]), 'cat')).matchAll(/^jq .*/gm),
  ].map(([line]) => line);
  const run = async (query: string): Promise<string[]> => {
    const output = await succeed(lab.shell(query.replace('audit.log', lab.apiServer.auditFile), { cwd: ROOT }), query);
    const rows = output
      .split('\n')
      .filter((line) => line.includes('"audited"'))
      .map((line) => JSON.parse(line));
    return rows.map(({ name, reason, policy, override }) => [name, reason, policy ?? override].join(' ').trim());
  };
  await until(async () => {
    expect(await Promise.all(queries.map(run))).toEqual([
      ['cp2 NodeNotCordoned', 'cp2 PolicyDenied no-interns'],
      ['cp2 OverrideSet fire', 'cp2 Allowed no-interns'],
      ['cp2 PolicyDenied no-interns', 'cp2 Allowed no-interns'],
    ]);
    return true;
  }, 'the audit events');
  await untilEvent({ reason: 'Overridden' });
});

test('with the guard dead, the API server still wants a real reason, and the role, for the override', async () => {
  await under({ policy: { override: { requireReason: true, restricted: true } } });
  await guard.stop();
  const subjects = [{ kind: 'User', name: 'oncall' }];
  const bind = (name: string) =>
    lab.api.create(`${RBAC}/clusterrolebindings`, {
      metadata: { name },
      roleRef: { kind: 'ClusterRole', name },
      subjects,
    });
  await lab.api.create(`${RBAC}/clusterroles`, {
    metadata: { name: 'nodes' },
    rules: [{ apiGroups: [''], resources: ['nodes', 'nodes/status'], verbs: ['patch'] }],
  });
  await bind('nodes');
  const api = lab.apiAs({ name: 'oncall' });
  const annotate = async (key: string, value: string | null, path = ''): Promise<string> =>
    (
      await api.request('PATCH', `${nodePath('cp2')}${path}?dryRun=All`, {
        metadata: { annotations: { [key]: value } },
      })
    ).message;

  await until(
    async () => (await annotate(OVERRIDE, 'disk failed')).includes('ClusterRole etcd-guard-override'),
    'the policy to apply',
  );
  for (const key of [OVERRIDE, 'etcdguard.dev/member-id', 'cluster.x-k8s.io/owner-kind'])
    expect(await annotate(key, 'x', '/status')).toContain('ClusterRole');
  expect(await annotate('example.com/note', '')).toBe('');
  await bind('etcd-guard-override');
  await until(async () => (await annotate(OVERRIDE, 'Störung 4711')) === '', 'the role to apply');
  for (const reason of ['', ' ', '<why>', ' "<why>" ', '...'])
    expect(await annotate(OVERRIDE, reason)).toContain('needs a real reason');
  expect(await annotate(OVERRIDE, null)).toBe('');
});

test('where the cluster is too old to govern the override, the chart says so', async () => {
  const { exitCode, stderr } = await template({ policy: { override: { restricted: true } } }, [
    '--kube-version=1.29.9',
  ]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('Kubernetes 1.30 or later')]);
});
