import { once } from 'node:events';
import https from 'node:https';
import tls from 'node:tls';
import {
  type Guard,
  type Lab,
  nodeReview,
  startLab,
  until,
  NO_RECONFIG_CHECK,
  restoreGuarded,
} from '../../lab/index.js';
import { deleteNode, QUICK, untilGuarded } from '../support/steps.js';

const MIB = 1024 * 1024;
const LAYOUT = { workers: ['w1'] };
// The guard aborts if its heap outgrows this.
const OPTIONS = { settings: { timing: QUICK }, nodeArgs: ['--max-old-space-size=128'] };
let lab: Lab;
let guard: Guard;
let ca: string;
let path: string;

beforeAll(async () => {
  lab = await startLab({ ...LAYOUT, etcd: { flags: NO_RECONFIG_CHECK } });
  guard = await lab.installGuard(OPTIONS);
  ca = await guard.caBundle();
});
beforeEach(async () => {
  await restoreGuarded(guard, OPTIONS, LAYOUT);
  await untilGuarded(guard, ['cp1', 'cp2', 'cp3']);
  path = await guard.path();
});
afterAll(() => lab?.stop());
afterEach(() => expect(guard.replicas[0].daemon!.running).toBe(true));

const post = (body: unknown, agent?: https.Agent) => guard.replicas[0].post(body, { ca, path, agent });
const deleteReview = async (name: string) =>
  nodeReview({ operation: 'DELETE', oldObject: await lab.nodes.find(name), dryRun: true });
const reasonIn = ({ text }) => JSON.parse(text).response.auditAnnotations.reason;

test('bodies built to exhaust memory are refused by name, many at once', async () => {
  const bodies = {
    ReviewTooDeep: '['.repeat(6 * MIB),
    ReviewTooLarge: `[${'{},'.repeat(2 * MIB)}{}]`,
    MalformedReview: `[${'{},'.repeat(120_000)}{}]`,
  };
  for (const [code, body] of Object.entries(bodies)) {
    const replies = await Promise.all(Array.from({ length: 4 }, () => post(body)));
    expect(replies.map(({ text }) => JSON.parse(text).reason)).toEqual(Array(4).fill(code));
  }
});

test('a review with two Nodes of 3 MiB is judged', async () => {
  const oldObject = await lab.nodes.find('cp2');
  oldObject.metadata.annotations.large = 'x'.repeat(3 * MIB);
  const object = { ...oldObject, metadata: { ...oldObject.metadata, labels: {} } };
  expect(reasonIn(await post(nodeReview({ operation: 'UPDATE', oldObject, object })))).toBe('RoleLabelProtected');
});

test('senders that never finish are shed past the budget, and an ordinary review still gets in', async () => {
  const { hostname, port } = new URL(guard.replicas[0].url);
  const answers: string[] = [];
  const sockets = Array.from({ length: 12 }, () => tls.connect({ host: hostname, port: Number(port), ca }));
  try {
    await Promise.all(sockets.map((socket) => once(socket, 'secureConnect')));
    for (const socket of sockets) {
      socket.on('data', (data) => answers.push(String(data))).on('error', () => undefined);
      socket.write(`POST ${path} HTTP/1.1\r\nhost: x\r\ncontent-length: ${7 * MIB}\r\n\r\n${' '.repeat(6 * MIB)}`);
    }
    // Five of 6 MiB fit into 32.
    await until(
      () => answers.filter((answer) => answer.includes('TooManyReviews')).length >= 7,
      'the surplus to be refused',
    );
    expect((await deleteNode(lab, 'cp2')).message).toContain('NodeNotCordoned');
  } finally {
    for (const socket of sockets) socket.destroy();
  }
});

test('past the limit of waiting reviews, a delete is refused at once and says why', async () => {
  const review = await deleteReview('cp2');
  const agent = new https.Agent({ keepAlive: true });
  const burst = () => Promise.all(Array.from({ length: 60 }, () => post(review, agent)));
  await burst();
  lab.member('cp3').freeze();
  const replies = await burst();
  agent.destroy();
  expect(new Set(replies.map(reasonIn))).toEqual(new Set(['QuorumAtRisk', 'CannotDecide']));
  expect(replies.find((reply) => reasonIn(reply) === 'CannotDecide')!.text).toContain(
    '32 requests of this kind are already being judged',
  );
});

test('a flood of worker requests does not starve a control-plane delete', async () => {
  await lab.nodes.cordon('cp3');
  const review = await deleteReview('w1');
  const agent = new https.Agent({ keepAlive: true });
  const reasons: string[] = [];
  let flooding = true;
  const flood = Array.from({ length: 64 }, async () => {
    while (flooding && reasons.length < 500_000) reasons.push(reasonIn(await post(review, agent)));
  });
  try {
    await until(() => reasons.length > 500, 'the flood to be under way');
    expect((await lab.kubectl(['delete', 'node', 'cp3'])).exitCode).toBe(0);
  } finally {
    flooding = false;
    await Promise.all(flood);
    agent.destroy();
  }
  expect(await lab.etcd.ids()).not.toContain(lab.member('cp3').id);
  expect(new Set(reasons)).toEqual(new Set(['NotAMember']));
});
