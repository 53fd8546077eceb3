import { spawnSync } from 'node:child_process';
import { clusterFindings } from '../../src/core/findings/etcd.js';
import { scaleDownSteps } from '../../src/core/wording/stateful-set.js';
import { stepLine } from '../../src/core/wording/text.js';
import { readStatefulSet } from '../../src/kube/stateful-sets.js';
import { viewOf } from '../scenarios/scenario.js';
import { fakeApi } from './fake-api.js';

interface Release {
  image?: string;
  chart?: string;
  release?: string;
  replicas?: number;
  env?: Record<string, string>;
}

const CHART_10 = {
  image: 'bitnami/etcd:3.5.17-debian-12-r1',
  chart: 'etcd-10.7.3',
  env: { ETCD_INITIAL_CLUSTER_STATE: 'new' },
};
const CHART_11 = { image: 'bitnami/etcd:3.5.21-debian-12-r1', chart: 'etcd-11.3.3' };
const RESTORING = { ETCD_DISASTER_RECOVERY: 'yes' };

/** The view of a StatefulSet as the chart makes it. */
async function viewWith({ image, chart, release = 'shop', replicas = 3, env }: Release, given = {}) {
  const variables = Object.entries({ ETCD_ON_K8S: 'yes', ETCD_INITIAL_CLUSTER: 'etcd-0=http://etcd-0:2380', ...env });
  const container = { name: 'etcd', image, env: variables.map(([name, value]) => ({ name, value })) };
  const statefulSet = {
    metadata: { labels: { 'helm.sh/chart': chart }, annotations: { 'meta.helm.sh/release-name': release } },
    spec: { replicas, selector: {}, template: { spec: { containers: [container] } } },
  };
  const api = fakeApi(({ url }) => (url.pathname.endsWith('/pods') ? { items: [] } : statefulSet));
  const { set } = (await readStatefulSet(api, 'shop', 'etcd', false))!;
  return viewOf({ system: 'statefulset', set, ...given });
}

async function shrinkToOne(release: Release) {
  const view = await viewWith(release);
  return scaleDownSteps(view, view.members.slice(1), ({ name }) => `remove-member ${name}`);
}

const commandsOf = (steps: { command?: string }[]) => steps.flatMap(({ command }) => command ?? []);

test.each([
  ['by its label', CHART_11, '11.3.3'],
  ['with a mirrored image', { ...CHART_11, image: 'mirror.example:5000/kv@sha256:0123' }, '11.3.3'],
  ['by its template alone', { image: 'bitnami/etcd:latest' }, '"${VERSION:?}"'],
  ['by the first image with its scripts', { image: 'bitnamilegacy/etcd:3.5.17-debian-12-r4' }, '"${VERSION:?}"'],
])('Bitnami from chart 11, known %s, shrinks by helm upgrade', async (_, release, version) => {
  expect(commandsOf(await shrinkToOne(release))).toEqual([
    `helm upgrade shop "\${CHART:?}" --version ${version} --namespace shop --reuse-values --set replicaCount=1`,
    'kubectl get etcdquorum shop.etcd',
  ]);
});

test("that command passes the release's name as text, and does not run until the chart is named", async () => {
  const [command] = commandsOf(await shrinkToOne({ ...CHART_11, release: "it's $(here)" }));
  const run = (env: NodeJS.ProcessEnv) =>
    spawnSync('/bin/sh', ['-c', `helm() { echo "$2|$3"; }; ${command}`], { env, encoding: 'utf8' }).stdout;
  expect([run({}), run({ CHART: './etcd' })]).toEqual(['', "it's $(here)|./etcd\n"]);
});

test('before chart 11 each member is removed before its Pod, unless a newer image would join again', async () => {
  expect(commandsOf(await shrinkToOne(CHART_10))).toEqual([
    'remove-member etcd-2',
    expect.stringMatching(/--replicas=2$/),
    'remove-member etcd-1',
    expect.stringMatching(/--replicas=1$/),
  ]);
  const steps = await shrinkToOne({ ...CHART_10, image: CHART_11.image });
  expect([commandsOf(steps), steps[0].text]).toEqual([[], expect.stringContaining('move to chart 11')]);
});

describe.each([CHART_10, CHART_11])('$chart', (chart: Release) => {
  const restoring = { ...chart, env: { ...chart.env, ...RESTORING } };
  const lost = {
    etcd: { quorate: false },
    members: { 'etcd-0': 'leaderless', 'etcd-1': 'silent', 'etcd-2': 'silent' },
  };
  const advice = async (release: Release) =>
    clusterFindings(await viewWith(release, lost))[0]
      .fix.map(stepLine)
      .join('\n');

  test('with ETCD_DISASTER_RECOVERY, after a scale-down, it says that a snapshot is restored, and turns that off first', async () => {
    const said = await advice({ ...restoring, replicas: 1 });
    expect(said).toMatch(
      /^With ETCD_DISASTER_RECOVERY.*restores the last scheduled snapshot[^]*OnDelete[^]*RECOVERY=no\n.*--replicas=3/,
    );
    expect(said).not.toContain('loses nothing');
    expect(await advice({ ...chart, replicas: 1 })).toContain('scale back to 3; that loses nothing');
  });

  test('it says so too when Pods are merely down, and before a shrink', async () => {
    expect(await advice(restoring)).toMatch(/^With ETCD_DISASTER_RECOVERY(?![^]*loses nothing)/);
    expect((await shrinkToOne(restoring))[0].text).toContain('disasterRecovery.enabled=false');
  });
});

test('a StatefulSet whose namespace has no volume claims yet can be read', async () => {
  const template = { spec: { containers: [{ name: 'etcd' }] } };
  const spec = { selector: {}, template, volumeClaimTemplates: [{ metadata: { name: 'data' } }] };
  const api = fakeApi(({ url }) => {
    if (url.pathname.endsWith('/persistentvolumeclaims')) return { items: null };
    return url.pathname.endsWith('/pods') ? { items: [] } : { spec };
  });
  expect(await readStatefulSet(api, 'shop', 'etcd', false)).toMatchObject({ set: { claims: ['data'] }, pods: [] });
});
