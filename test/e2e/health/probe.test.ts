import { readdirSync } from 'node:fs';
import { accessFromFiles } from '../../../src/etcd/client-files.js';
import { Connections } from '../../../src/etcd/connections.js';
import { EtcdProber } from '../../../src/etcd/probe.js';
import { EtcdCluster, until } from '../../lab/index.js';

let etcd: EtcdCluster;
let connections: Connections;
let prober: EtcdProber;

afterAll(() => etcd?.stop());
beforeEach(async () => {
  await etcd?.heal();
  if ((await etcd?.ids())?.length !== 3) {
    await etcd?.stop();
    etcd = await EtcdCluster.start({ members: ['a', 'b', 'c'] });
  }
  await etcd.moveLeader('a');
  connections = new Connections();
  prober = new EtcdProber(connections, accessFromFiles(etcd.files!), 1000);
});
afterEach(() => connections.close());

const probe = (seed = 'a'): Promise<any> => prober.probe([etcd.member(seed).clientUrl]);
const contacts = ({ members = [] }) => Object.fromEntries(members.map(({ name, contact }) => [name, contact]));
const untilContacts = (expected: object) =>
  until(async () => {
    const result = await probe();
    expect(contacts(result)).toEqual(expected);
    return result;
  }, 'the probe');

test('one endpoint leads to every member, with IDs as etcdctl prints them', async () => {
  const { members, quorate } = await untilContacts({ a: 'full', b: 'full', c: 'full' });
  expect(members.map(({ id }) => id).sort()).toEqual(etcd.members.map(({ id }) => id).sort());
  expect([quorate, members.filter(({ leader }) => leader).length]).toEqual([true, 1]);
});

test('once the members are known, the seed may die', async () => {
  await untilContacts({ a: 'full', b: 'full', c: 'full' });
  await etcd.member('b').kill();
  expect(contacts(await probe('b'))).toEqual({ a: 'full', b: 'none', c: 'full' });
});

test('probing a frozen member leaves no socket behind', async () => {
  await untilContacts({ a: 'full', b: 'full', c: 'full' });
  etcd.member('c').freeze();
  const open = () => readdirSync('/dev/fd').length;
  const before = open();
  for (let round = 0; round < 3; round++) expect(contacts(await probe()).c).not.toBe('full');
  await until(() => open() <= before, 'the sockets to be closed');
});

test('without quorum the members still answer, and the list is not taken for current', async () => {
  for (const name of ['b', 'c']) await etcd.member(name).kill();
  expect((await untilContacts({ a: 'partial', b: 'none', c: 'none' })).quorate).toBe(false);
});

test.each([
  ['no client certificate', () => ({ cacert: etcd.files!.cacert }), 'https', /client certificate/, ['certificate']],
  ['the wrong CA', () => ({ cert: etcd.files!.cert, key: etcd.files!.key }), 'https', /not trusted/, ['certificate']],
  ['http for https', () => ({}), 'http', /http against https/, []],
])('%s is named as the cause', async (_, files, scheme, cause, symptoms) => {
  const blind = new EtcdProber(connections, accessFromFiles(files()), 5000);
  expect(await blind.probe([etcd.member('a').clientUrl.replace('https', scheme)])).toEqual({
    reachable: false,
    cause: expect.stringMatching(cause),
    symptoms,
  });
});

// The reason for the fresh probe.
test("etcd's own check accepts the removal of a healthy member just after another froze, and quorum is lost", async () => {
  // etcd takes an addition only once it counts every member as connected.
  await etcd.remove(await etcd.add('d', { learner: true, start: false }));
  etcd.member('c').freeze();
  await etcd.removeOnce(etcd.member('b').id);
  expect((await untilContacts({ a: 'partial', c: 'none' })).quorate).toBe(false);
});
