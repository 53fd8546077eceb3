// Which webhook the API server calls for each request, if any. A recorder stands where the guard would, and refuses all.
import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { aimsAt } from '../../src/kube/set-webhooks.js';
import {
  ADMIN,
  Authority,
  CONTROL_PLANE,
  ETCD_ROLE,
  MASTER,
  NODES,
  nodePath,
  startLab,
  succeed,
  until,
  type ApiReply,
  type Lab,
  type NodeSpec,
} from '../lab/index.js';
import { render } from './support/chart.js';

const OVERRIDE = { 'etcdguard.dev/override': '' };
const REMOVE = 'etcd.k3s.cattle.io/remove';
const MEMBER = { 'etcdguard.dev/member': 'true' };
const SERVER = { labels: { [CONTROL_PLANE]: '' } };
const CLUSTER_API = { ...SERVER, annotations: { 'cluster.x-k8s.io/owner-kind': 'KubeadmControlPlane' } };
const HELD = { ...SERVER, finalizers: ['example.com/a', 'example.com/b'] };
const GUARD = 'system:serviceaccount:etcd-guard:etcd-guard';

const labels = (changes: object | null): object => ({ metadata: { labels: changes } });
const annotations = (changes: object | null): object => ({ metadata: { annotations: changes } });
const CORDON = { spec: { unschedulable: true } };
const UNLABEL = labels({ [CONTROL_PLANE]: null });

type Route = 'strict' | 'unlabelled' | 'advisory' | 'none';
/** The advisory webhook cannot know whether the guard has armed the one for Nodes without the member label. */
const CALLED = { strict: ['strict'], unlabelled: ['advisory', 'unlabelled.strict'], advisory: ['advisory'], none: [] };
interface Extra {
  status?: boolean;
  user?: string;
  terminating?: boolean;
}

/** The Node, and a patch or a delete. `{}` is a Node with no labels and no annotations at all. */
const NODE_CASES: [string, Route, Omit<NodeSpec, 'name'>, object | 'delete', Extra?][] = [
  ['delete a control-plane Node', 'unlabelled', SERVER, 'delete'],
  ['delete a master', 'unlabelled', { labels: { [MASTER]: '' } }, 'delete'],
  ['delete an etcd-only Node', 'unlabelled', { labels: { [ETCD_ROLE]: 'true' } }, 'delete'],
  ['delete a member with no role label', 'strict', { labels: MEMBER }, 'delete'],
  ['delete a member', 'strict', { labels: { ...SERVER.labels, ...MEMBER } }, 'delete'],
  ["remove a member's role label", 'strict', { labels: { ...SERVER.labels, ...MEMBER } }, UNLABEL],
  ['delete a worker', 'advisory', {}, 'delete'],
  ['delete with the override', 'advisory', { ...SERVER, annotations: OVERRIDE }, 'delete'],
  ['delete again', 'advisory', HELD, 'delete', { terminating: true }],
  ["delete Cluster API's Node", 'advisory', CLUSTER_API, 'delete'],
  ['remove a role label', 'unlabelled', SERVER, UNLABEL],
  ['remove all labels', 'unlabelled', SERVER, labels(null)],
  ['remove a role label through the status', 'unlabelled', SERVER, UNLABEL, { status: true }],
  ["remove a role label from Cluster API's Node", 'unlabelled', CLUSTER_API, UNLABEL],
  ['remove master alone', 'unlabelled', { labels: { [MASTER]: '' } }, labels({ [MASTER]: null })],
  [
    'remove master while control-plane stays',
    'advisory',
    { labels: { [MASTER]: '', [CONTROL_PLANE]: '' } },
    labels({ [MASTER]: null }),
  ],
  ['remove a role label as k3s', 'advisory', SERVER, UNLABEL, { user: 'system:k3s-supervisor' }],
  [
    'remove a role label and add the override',
    'advisory',
    SERVER,
    { metadata: { labels: null, annotations: OVERRIDE } },
  ],
  [
    'remove a role label and the override',
    'advisory',
    { ...SERVER, annotations: OVERRIDE },
    { metadata: { labels: null, annotations: null } },
  ],
  ["change a role label's value", 'advisory', SERVER, labels({ [CONTROL_PLANE]: 'true' })],
  ['ask k3s for a removal', 'unlabelled', SERVER, annotations({ [REMOVE]: 'TRUE' })],
  ['ask RKE2 for a removal', 'unlabelled', SERVER, annotations({ 'etcd.rke2.cattle.io/remove': 'true' })],
  [
    'ask for a removal with the override',
    'advisory',
    { ...SERVER, annotations: OVERRIDE },
    annotations({ [REMOVE]: 'true' }),
  ],
  ['withdraw a removal', 'none', { ...SERVER, annotations: { [REMOVE]: 'true' } }, annotations({ [REMOVE]: 'false' })],
  [
    'update a Node whose removal was asked for',
    'none',
    { ...SERVER, annotations: { [REMOVE]: 'true' } },
    labels({ a: 'b' }),
  ],
  [
    'drop an identity annotation',
    'advisory',
    { ...SERVER, annotations: { 'etcd.rke2.cattle.io/node-name': 'x' } },
    annotations(null),
  ],
  ['cordon', 'advisory', SERVER, CORDON],
  ['uncordon', 'none', { ...SERVER, cordoned: true }, { spec: { unschedulable: null } }],
  [
    'remove the role taint',
    'advisory',
    { ...SERVER, taints: [{ key: CONTROL_PLANE, effect: 'NoSchedule' }] },
    { spec: { taints: null } },
  ],
  [
    'remove another taint',
    'none',
    { ...SERVER, taints: [{ key: 'a', effect: 'NoSchedule' }] },
    { spec: { taints: null } },
  ],
  [
    "strip a terminating Node's finalizers",
    'advisory',
    HELD,
    { metadata: { finalizers: null } },
    { terminating: true },
  ],
  ['strip one of them', 'advisory', HELD, { metadata: { finalizers: ['example.com/a'] } }, { terminating: true }],
  ["strip a live Node's finalizers", 'none', HELD, { metadata: { finalizers: null } }],
  ['strip them as the guard', 'none', HELD, { metadata: { finalizers: null } }, { terminating: true, user: GUARD }],
  ['add the override', 'advisory', SERVER, annotations(OVERRIDE)],
  ['take the override off', 'none', { ...SERVER, annotations: OVERRIDE }, annotations(null)],
  ['lock', 'advisory', SERVER, annotations({ 'etcdguard.dev/lock': 'abcdef01 1s' })],
  ['add a role label', 'none', {}, labels({ [CONTROL_PLANE]: '' })],
  ['a heartbeat', 'none', SERVER, { status: { conditions: [{ type: 'Ready', status: 'True' }] } }, { status: true }],
  ['cordon a worker, which may hold the Pods of a guarded StatefulSet', 'advisory', {}, CORDON],
];

const POD_CASES: [string, string, Route][] = [
  ['shop', 'etcd-0', 'advisory'],
  ['shop', 'etcd-12', 'advisory'],
  ['shop', 'etcd-backup-0', 'none'],
  ['shop', 'my-etcd-0', 'none'],
  ['other', 'etcd-0', 'none'],
];

const pods = (namespace: string): string => `/api/v1/namespaces/${namespace}/pods`;

describe.each(['1.34.3', '1.30.3', '1.20.3'])('Kubernetes %s', (kubernetesVersion) => {
  const sorts = !kubernetesVersion.startsWith('1.20.');
  let lab: Lab;
  let calls: string[] = [];

  beforeAll(async () => {
    lab = await startLab({ kubernetesVersion, machines: ['cp1'] });
    for (const [index, [, , { cordoned, taints, ...metadata }, , extra]] of NODE_CASES.entries()) {
      await lab.api.create(NODES, {
        metadata: { name: `n${index}`, ...metadata },
        spec: { taints, unschedulable: cordoned },
      });
      if (extra?.terminating) await lab.api.delete(nodePath(`n${index}`));
    }
    for (const namespace of ['shop', 'other']) await lab.createNamespace(namespace);
    for (const [namespace, name] of POD_CASES) {
      const metadata = { name, labels: { 'statefulset.kubernetes.io/pod-name': name } };
      const spec = { automountServiceAccountToken: false, containers: [{ name: 'c', image: 'none' }] };
      await until(() => lab.api.create(pods(namespace), { metadata, spec }), `the Pod ${name}`);
    }
    await installRecorder();
    await until(async () => !(await lab.api.request('DELETE', `${nodePath('cp1')}?dryRun=All`)).ok, 'the recorder');
  });
  afterAll(() => expectNoConditionToHaveFailed().finally(() => lab?.stop()));

  async function expectNoConditionToHaveFailed(): Promise<void> {
    const { text } = await lab.api.request('GET', '/metrics');
    expect(text).toContain('apiserver_admission_webhook_rejection_count');
    expect(text).not.toMatch(/^apiserver_admission_match_condition_evaluation_errors_total/m);
  }

  async function installRecorder(): Promise<void> {
    const host = lab.site.nextAddress();
    const authority = new Authority('recorder');
    const server = https.createServer(
      authority.issue({ commonName: 'recorder', hosts: [host] }),
      async (request, response) => {
        const { request: review, ...envelope }: any = await json(request);
        calls.push(request.url!.split(/[/?]/)[1]!);
        response.setHeader('content-type', 'application/json');
        response.end(JSON.stringify({ ...envelope, response: { uid: review.uid, allowed: false } }));
      },
    );
    await once(server.listen(8443, host), 'listening');
    lab.site.onClose(() => server.close().closeAllConnections());
    const values = { webhook: { url: `https://${host}:8443` }, statefulSets: [{ namespace: 'shop', name: 'etcd' }] };
    const objects = await render(values, [`--kube-version=${kubernetesVersion}`]);
    const configuration = objects.find(({ kind }) => kind === 'ValidatingWebhookConfiguration');
    const aims = aimsAt(values.statefulSets, Number(kubernetesVersion.split('.')[1]));
    for (const hook of configuration.webhooks) {
      const name = hook.name.replace('.etcdguard.dev', '').replace(/.*\.advisory/, 'advisory');
      hook.clientConfig = { url: `https://${host}:8443/${name}`, caBundle: btoa(authority.cert) };
      // As the guard does once it works.
      Object.assign(hook, aims.get(hook.name));
      hook.rules ??= configuration.webhooks[0].rules;
    }
    await succeed(lab.kubectl(['create', '-f', '-'], { input: JSON.stringify(configuration) }), 'kubectl create');
  }

  async function routeOf(send: () => Promise<ApiReply>): Promise<string[]> {
    calls = [];
    const reply = await send();
    expect(reply.ok ? 'allowed' : reply.message).toMatch(calls.length === 0 ? 'allowed' : 'etcdguard.dev" denied');
    return calls.toSorted();
  }

  test.each(
    NODE_CASES.map(([title, route, node, change, extra], index) => ({ title, route, node, change, extra, index })),
  )('$title', async ({ route, node, change, extra, index }) => {
    const api = lab.apiAs({ ...ADMIN, name: extra?.user ?? ADMIN.name });
    const path = `${nodePath(`n${index}`)}${extra?.status ? '/status' : ''}?dryRun=All`;
    const seen = await routeOf(() =>
      change === 'delete' ? api.request('DELETE', path) : api.request('PATCH', path, change),
    );
    // Selectors can only keep the updates of unlabelled Nodes away. 1.20.3 tries them on the new labels alone.
    const patch = change === 'delete' ? undefined : (change as any).metadata?.labels;
    const labelled = patch !== null && Object.values({ ...node.labels, ...patch }).some((value) => value !== null);
    if (sorts) expect(seen).toEqual(CALLED[route]);
    else expect([...new Set(seen)]).toEqual(change === 'delete' || labelled ? CALLED.advisory : []);
  });

  test('register a Node', async () => {
    const seen = await routeOf(() => lab.api.request('POST', `${NODES}?dryRun=All`, { metadata: { name: 'new' } }));
    expect(seen).toEqual(CALLED.advisory);
  });

  test.each(POD_CASES)('evict or delete %s/%s', async (namespace, name, route) => {
    const path = `${pods(namespace)}/${name}`;
    const eviction = { apiVersion: sorts ? 'policy/v1' : 'policy/v1beta1', kind: 'Eviction', metadata: { name } };
    const expected = CALLED[sorts ? route : 'advisory'];
    // Before 1.21 no selector can keep an eviction from the webhook for drains.
    const evicted = await routeOf(() => lab.api.request('POST', `${path}/eviction?dryRun=All`, eviction));
    expect(sorts ? evicted : [...new Set(evicted)]).toEqual(expected);
    expect(await routeOf(() => lab.api.request('DELETE', `${path}?dryRun=All`))).toEqual(expected);
    const collection = `${pods(namespace)}?dryRun=All&fieldSelector=metadata.name=${name}`;
    expect(await routeOf(() => lab.api.request('DELETE', collection))).toEqual(expected);
  });
});
