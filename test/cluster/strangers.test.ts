import { nodePath, nodeReview, QUORUMS } from '../lab/index.js';
import { cluster } from './lab/cluster.js';
import { gatePods, guarded } from './lab/guard.js';
import { GUARD_IMAGE } from './lab/layout.js';

/** It sends its reviews over and over, and prints each answer that it has not had before. */
const STRANGER = `
const [url, reviews] = JSON.parse(process.env.TARGET);
const seen = new Set();
for (const review of reviews)
  for (const path of ['/validate', '/validate/' + '0'.repeat(48)])
    setInterval(async () => {
      const reply = await fetch(url + path, { method: 'POST', body: JSON.stringify(review), headers: { 'content-type': 'application/json' } });
      const answer = JSON.stringify((await reply.json()).response);
      if (!seen.has(answer)) console.log(answer);
      seen.add(answer);
    }, 100);`;

const user = { name: 'mallory' };

function evictionOf({ metadata: { name, namespace } }: any): object {
  const [kind, resource] = [
    { group: 'policy', version: 'v1', kind: 'Eviction' },
    { group: '', version: 'v1', resource: 'pods' },
  ];
  const review: any = nodeReview({ operation: 'CREATE', object: { metadata: { name, namespace } }, user });
  const changes = { kind, requestKind: kind, resource, requestResource: resource, subResource: 'eviction', namespace };
  return { ...review, request: { ...review.request, ...changes } };
}

/** What would take cp3's turn, remove its member, and put an override on record. */
async function forgedReviews(): Promise<object[]> {
  const node = await cluster.api().get(nodePath('cp3'));
  const overridden = { ...node, metadata: { ...node.metadata, annotations: { 'etcdguard.dev/override': 'forged' } } };
  return [
    evictionOf((await gatePods()).find(({ spec }) => spec.nodeName === 'cp3')),
    nodeReview({ operation: 'DELETE', oldObject: { ...node, spec: { unschedulable: true } }, user }),
    nodeReview({ operation: 'UPDATE', oldObject: node, object: overridden, user }),
  ];
}

async function startStranger(reviews: object[]): Promise<void> {
  const { spec } = await cluster.api().get('/api/v1/namespaces/etcd-guard/services/etcd-guard');
  const env = [
    { name: 'TARGET', value: JSON.stringify([`https://${spec.clusterIP}`, reviews]) },
    { name: 'NODE_TLS_REJECT_UNAUTHORIZED', value: '0' },
  ];
  await cluster.api().create('/api/v1/namespaces/default/pods', {
    metadata: { name: 'stranger' },
    spec: {
      nodeName: 'cp1',
      terminationGracePeriodSeconds: 0,
      containers: [{ name: 'stranger', image: GUARD_IMAGE, command: ['node', '--no-warnings', '-e', STRANGER], env }],
    },
  });
}

async function answers(): Promise<any[]> {
  const lines = (await cluster.must('kubectl logs stranger')).split('\n').filter(Boolean);
  return lines.map((line) => JSON.parse(line));
}

afterAll(() => cluster.must('kubectl delete pod stranger --ignore-not-found'));

test('a Pod that sends reviews learns, claims and records nothing, and real requests are answered meanwhile', async () => {
  await guarded();
  await startStranger(await forgedReviews());
  await cluster.until(async () => (await answers()).length === 3, 'an answer to each review');

  const kubectl = `kubectl --server=https://${cluster.host('cp1').address}:6443`;
  const { status } = await cluster.api().get(`${QUORUMS}/control-plane`);
  expect(status.reservations ?? []).toEqual([]);
  expect((await cluster.run(`${kubectl} delete node cp2`)).stderr).toContain('NodeNotCordoned');
  await cluster.must(`${kubectl} drain cp2 --ignore-daemonsets --timeout=1m; ${kubectl} uncordon cp2`);

  const history = await cluster.until(async () => {
    const printed = await cluster.must('etcd-guard history -o json');
    return printed.includes('NodeNotCordoned') && printed.includes('drain') && printed;
  }, 'the real requests to be on record');
  expect(history).not.toMatch(/mallory|forged/);
  const learned = await answers();
  expect(learned.map(({ allowed }) => allowed).sort()).toEqual([false, false, true]);
  for (const answer of learned.map((each) => JSON.stringify(each))) {
    expect(answer).toContain('CallerUnproven');
    for (const { id, name } of status.members) expect(answer).not.toMatch(new RegExp(`${id}|${name}`));
  }
  expect(await cluster.members(cluster.host('cp1'))).toEqual(['cp1', 'cp2', 'cp3']);
});
