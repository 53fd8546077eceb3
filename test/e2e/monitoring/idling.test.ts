import { setTimeout as pause } from 'node:timers/promises';
import {
  AUDIT_GUARD_CALLS,
  type Guard,
  guardCalls,
  type Lab,
  QUORUMS,
  startLab,
  succeed,
  until,
  WEBHOOK_CONFIGURATION,
} from '../../lab/index.js';
import { lookAlikeSets } from '../../lab/stand-ins/index.js';

const SETS = 6;
const INTERVAL_MS = 1000;
const RBAC = '/apis/rbac.authorization.k8s.io/v1';

let lab: Lab;
let guard: Guard;
let sets: Awaited<ReturnType<typeof lookAlikeSets>>;
let quorums: string[];

const untilAllHealthy = () => Promise.all(quorums.map((name) => guard.untilHealthy(3, name)));

beforeAll(async () => {
  lab = await startLab({ machines: ['cp1'], apiServerFlags: [AUDIT_GUARD_CALLS] });
  sets = await lookAlikeSets(lab, SETS, 'cp1');
  quorums = sets.statefulSets.map(({ namespace, name }) => `${namespace}.${name}`);
  const timing = { probeInterval: `${INTERVAL_MS}ms`, probeTimeout: '3s', leaseDuration: '8s' };
  guard = await lab.installGuard({
    settings: { statefulSets: sets.statefulSets, timing, certificates: { checkInterval: '1s' } },
  });
});
beforeEach(untilAllHealthy);
afterAll(() => lab?.stop());

/** What a watch saves the guard from reading must still be noticed when it changes. */
async function expectChangesNoticed(): Promise<void> {
  await lab.api.delete(`${QUORUMS}/${quorums[0]}`);
  await guard.untilHealthy(3, quorums[0]);
  const bundle = await guard.caBundle();
  const wipe = JSON.stringify([{ op: 'remove', path: '/webhooks/0/clientConfig/caBundle' }]);
  await succeed(
    lab.kubectl([
      'patch',
      'validatingwebhookconfiguration',
      WEBHOOK_CONFIGURATION.split('/').at(-1)!,
      '--type=json',
      '-p',
      wipe,
    ]),
    'patch',
  );
  expect(await until(() => guard.caBundle(), 'the caBundle to come back')).toBe(bundle);
}

test('StatefulSets take turns at being read, and the records are not read at all', async () => {
  await pause(2 * INTERVAL_MS);
  const from = Date.now();
  await pause(2 * SETS * INTERVAL_MS);
  const [to, reads] = [
    Date.now(),
    (resource: string) =>
      guardCalls(lab.audit(), from, to).filter(
        ({ verb, objectRef }) => /get|list/.test(verb) && objectRef?.resource === resource,
      ),
  ];
  const intervals = (to - from) / INTERVAL_MS;
  expect(new Set(reads('pods').map(({ objectRef }) => objectRef!.namespace)).size).toBe(SETS);
  // With no turns it would be six in each interval. A busy machine's slow probe brings a read forward.
  expect(reads('pods').length).toBeLessThan(2 * intervals);
  expect(reads('etcdmemberremovals').length).toBeLessThan(intervals / 2);
});

test("an eviction is judged on live Pods and a new probe, whoever's turn it is", async () => {
  const evict = (namespace: string) =>
    lab.api.request('POST', `/api/v1/namespaces/${namespace}/pods/etcd-0/eviction?dryRun=All`, {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name: 'etcd-0' },
    });
  const answers = async () =>
    (await Promise.all(sets.statefulSets.map(({ namespace }) => evict(namespace)))).map(({ status }) => status);
  expect(await answers()).toEqual(Array(SETS).fill(201));
  await sets.etcd.members[2]!.kill();
  try {
    expect(await answers()).toEqual(Array(SETS).fill(429));
    for (const quorum of quorums) await guard.untilFinding('MemberUnhealthy', { quorum });
  } finally {
    await sets.etcd.members[2]!.start();
  }
});

// eslint-disable-next-line jest/expect-expect -- expectChangesNoticed has it
test('a deleted EtcdQuorum and a wiped caBundle are put back', expectChangesNoticed);

test('a watch that is not open is reported once, and is not taken to mean that nothing has changed', async () => {
  for (const path of [`${RBAC}/clusterroles/etcd-guard`, `${RBAC}/namespaces/etcd-guard/roles/etcd-guard`]) {
    const { rules } = await lab.api.get(path);
    for (const rule of rules)
      if (!/nodes|removals/.test(rule.resources.join()))
        rule.verbs = rule.verbs.filter((verb: string) => verb !== 'watch');
    await lab.api.patch(path, { rules });
  }
  try {
    await guard.restart();
    await untilAllHealthy();
    await expectChangesNoticed();
    const lost = guard.logs().filter(({ code }) => code === 'WatchLost');
    // The webhook configuration has two watches: for its CA, and for its secret path.
    expect(lost.map(({ path }) => path.split('/').at(-1)).sort()).toEqual([
      ...['etcdquorums', 'leases', 'pods', 'secrets', 'statefulsets'],
      ...['validatingwebhookconfigurations', 'validatingwebhookconfigurations'],
    ]);
  } finally {
    await guard.reconfigure({});
  }
});
