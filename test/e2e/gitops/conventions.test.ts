import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { HELM_3 } from '../../deploy/support/matrix.js';
import { CHART, findFlux } from '../../deploy/support/tools.js';
import { TIMING } from '../support/operator.js';
import { LEASE, microTime } from '../support/lease.js';
import {
  findProgram,
  type Guard,
  type Lab,
  NO_RECONFIG_CHECK,
  REMOVALS,
  restoreGuarded,
  startLab,
  succeed,
  until,
} from '../../lab/index.js';
import { render } from '../../deploy/support/chart.js';
import { argoHealth, documentsOf, example, fluxHealth, readExample } from './gitops.js';

const OPTIONS = { settings: { timing: { ...TIMING, heartbeat: '2s' } } };
const QUORUM = 'etcdquorum/control-plane';

let lab: Lab;
let guard: Guard;

const kubectl = (...args: string[]) => succeed(lab.kubectl(args), `kubectl ${args[0]}`);
const waitFor = (object: string, condition: string) =>
  kubectl('wait', object, `--for=condition=${condition}`, '--timeout=40s');
const stated = ({ status }: any) =>
  status.conditions.map(({ type, status, reason }: any) => `${type}=${status} ${reason}`);

async function seen(): Promise<string[]> {
  const quorum = await guard.quorum();
  return [...stated(quorum), `Argo CD: ${(await argoHealth(quorum)).split(':')[0]}`, `Flux: ${fluxHealth(quorum)}`];
}

beforeAll(async () => {
  lab = await startLab({ etcd: { flags: NO_RECONFIG_CHECK } });
  guard = await lab.installGuard(OPTIONS);
});
afterAll(() => lab?.stop());

describe('conditions', () => {
  beforeEach(async () => {
    await restoreGuarded(guard, OPTIONS);
    await waitFor(QUORUM, 'Ready');
  });

  test('follow a member that fails and comes back, and keep the time of their last change', async () => {
    expect(await seen()).toEqual([
      'Ready=True Healthy',
      'Quorate=True ServesReads',
      'Argo CD: Healthy Healthy',
      'Flux: Current',
    ]);
    const [ready, quorate] = (await guard.quorum()).status.conditions;
    await lab.powerOff('cp3');
    await waitFor(QUORUM, 'Ready=False');
    expect(await seen()).toEqual([
      'Ready=False MemberUnhealthy',
      'Quorate=True ServesReads',
      'Argo CD: Degraded MemberUnhealthy',
      'Flux: InProgress',
    ]);
    await lab.powerOn('cp3');
    await waitFor(QUORUM, 'Ready');
    const after = (await guard.quorum()).status.conditions;
    expect([after[0].lastTransitionTime > ready.lastTransitionTime, after[1]]).toEqual([true, quorate]);
  });

  test('are Unknown once the guard has been stopped', async () => {
    await guard.stop();
    expect(await seen()).toEqual([
      'Ready=Unknown GuardStopped',
      'Quorate=Unknown GuardStopped',
      'Argo CD: Progressing GuardStopped',
      'Flux: InProgress',
    ]);
  });

  test('keep commands from trusting the report of a replica that is back under the same name', async () => {
    const { spec } = await lab.api.get(LEASE);
    await guard.stop();
    await lab.api.patch(LEASE, { spec: { ...spec, renewTime: microTime(Date.now()), leaseDurationSeconds: 15 } });
    expect(await lab.cli(['status'])).toMatchObject({
      exitCode: 3,
      stderr: expect.stringMatching(/ReportStale: \S+ has stopped since it last reported/),
    });
  });

  test('are Unknown where the control plane is not guarded', async () => {
    await guard.reconfigure({ settings: { ...OPTIONS.settings, guardControlPlane: false }, etcd: false });
    await until(async () => (await guard.quorum()).status.state === 'NotGuarded', 'the report');
    expect(await seen()).toEqual([
      'Ready=Unknown NotGuarded',
      'Quorate=Unknown NotGuarded',
      'Argo CD: Unknown NotGuarded',
      'Flux: InProgress',
    ]);
  });

  test("of a guard that was killed are known for stale by the report's own time", async () => {
    await guard.kill();
    const { staleAfter, heartbeat } = (await guard.quorum()).status;
    expect(Date.parse(staleAfter) - Date.parse(heartbeat.at)).toBe(7000);
    expect(await kubectl('get', QUORUM, '-o', 'wide')).toContain(staleAfter);
    await until(async () => (await seen()).includes('Argo CD: Degraded ReportStale'), 'Argo CD to see it');
    expect(Date.now()).toBeGreaterThan(Date.parse(staleAfter));
  });

  test('say when a removal is complete, and when it has failed', async () => {
    const { clusterId } = (await guard.quorum()).status;
    const request = (name: string, member: string) =>
      lab.api.create(REMOVALS, {
        apiVersion: 'etcdguard.dev/v1alpha1',
        kind: 'EtcdMemberRemoval',
        metadata: { name },
        spec: { clusterId, memberId: member },
      });
    await lab.powerOff('cp3');
    await guard.untilFinding('MemberUnhealthy', { message: /unreachable/ });
    await request('dead', lab.member('cp3').id);
    await waitFor('etcdmemberremoval/dead', 'Complete');
    expect(await lab.etcd.ids()).not.toContain(lab.member('cp3').id);
    await guard.stop();
    await lab.replace('cp3');
    await until(() => request('typo', 'abc'), 'a request that the webhook does not see');
    await guard.start();
    await waitFor('etcdmemberremoval/typo', 'Failed');
    expect((await guard.removals()).map(stated)).toEqual([
      ['Complete=True MemberRemoved', 'Failed=False MemberRemoved'],
      ['Complete=False NoSuchMember', 'Failed=True NoSuchMember'],
    ]);
    expect((await kubectl('get', 'etcd-guard', '-o', 'name')).trim().split('\n').sort()).toEqual([
      'etcdmemberremoval.etcdguard.dev/dead',
      'etcdmemberremoval.etcdguard.dev/typo',
      'etcdquorum.etcdguard.dev/control-plane',
    ]);
  });

  test('are filled in on an EtcdQuorum that came from Git, and outlast its next sync', async () => {
    await guard.stop();
    await kubectl('delete', QUORUM);
    await kubectl('apply', '-f', example('argocd-quorum.yaml'));
    expect(await argoHealth(await guard.quorum())).toBe('Progressing The guard has not reported yet.');
    await guard.start();
    await waitFor(QUORUM, 'Ready');
    await kubectl('apply', '--server-side', '-f', example('argocd-quorum.yaml'));
    expect(await seen()).toContain('Argo CD: Healthy Healthy');
  });
});

test('kubectl explain has a sentence for every field', async () => {
  const undescribed = ({ properties = {}, items }: any, path: string): string[] => [
    ...(items ? undescribed(items, path) : []),
    ...Object.entries<any>(properties).flatMap(([name, field]) => [
      ...(/\.$/.test(field.description) ? [] : [`${path}.${name}`]),
      ...undescribed(field, `${path}.${name}`),
    ]),
  ];
  const crds = readdirSync(join(CHART, 'crds')).map((file) => parse(readFileSync(join(CHART, 'crds', file), 'utf8')));
  expect(crds.flatMap(({ spec }) => undescribed(spec.versions[0].schema.openAPIV3Schema, spec.names.kind))).toEqual([]);
  expect(await kubectl('explain', 'etcdquorum.status.staleAfter')).toContain('missed two heartbeats');
});

test.each([
  ['4', undefined],
  ['3', HELM_3],
])('Helm %s renders the uninstall Job for an install, and not for kubectl apply', async (_, version) => {
  const helm = async (...args: string[]) => {
    const run = lab.site.run(await findProgram('helm', version), [...args, 'other', CHART, '--namespace=elsewhere'], {
      env: { KUBECONFIG: lab.kubeconfig },
    });
    return succeed(run, `helm ${args[0]}`);
  };
  const plain = await helm('template');
  expect([plain.includes('kind: DaemonSet'), /helm\.sh\/hook|etcd-guard-cleanup/.test(plain)]).toEqual([true, false]);
  expect(await helm('install', '--dry-run=server', '--take-ownership')).toMatch(/kind: Job\n/);
});

test("the settings for Flux fit Flux's own CRDs, and the chart", async () => {
  const exported = await succeed(
    lab.site.run(await findFlux(), ['install', '--export'], { env: { KUBECONFIG: lab.kubeconfig } }),
    'flux',
  );
  for (const crd of documentsOf(exported).filter(({ spec }) =>
    ['HelmRelease', 'Kustomization'].includes(spec?.names?.kind),
  ))
    await lab.api.create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', crd);
  await lab.createNamespace('flux-system');
  await kubectl('wait', 'crd', '--all', '--for=condition=Established');
  const applied = await kubectl('apply', '--validate=strict', '--dry-run=server', '-f', example('flux.yaml'));
  expect(applied.match(/created/g)).toHaveLength(2);
  expect(await render(readExample('flux.yaml')[0].spec.values)).toContainEqual(
    expect.objectContaining({ kind: 'DaemonSet' }),
  );
});
