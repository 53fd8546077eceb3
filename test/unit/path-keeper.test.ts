import { EXPOSED_LIFETIME_MS, GRACE_MS, PathKeeper, SECRET_LIFETIME_MS } from '../../src/certs/path-keeper.js';
import { secretIn, withoutSecrets, withSecret } from '../../src/core/secret-path.js';
import { ChangeWatch } from '../../src/kube/change-watch.js';

const FIRST = 'a'.repeat(48);

function stage() {
  const state = { now: 0, path: `/validate/${FIRST}`, reads: 0, writable: true, errors: [] as string[] };
  const configuration = () => ({ webhooks: [{ clientConfig: { url: state.path } }] }) as any;
  const ignore = () => undefined;
  const replica = () =>
    new PathKeeper({
      paths: {
        name: 'etcd-guard',
        changes: new ChangeWatch(''),
        read: async () => (state.reads++, configuration()),
        write: async (_, secret) => {
          if (!state.writable) throw new Error('etcd is full');
          state.path = withSecret(state.path, secret);
          return configuration();
        },
        disown: async () => true,
      },
      clock: { now: () => state.now, monotonic: () => state.now, sleep: async () => undefined },
      log: { debug: ignore, info: ignore, warn: ignore, error: (_, message) => state.errors.push(message) },
    });
  return { state, replica, inForce: () => secretIn(state.path)! };
}

test('a secret is replaced at a start, each hour, and soon after it may have been shown; the old one has a grace', async () => {
  const { state, replica, inForce } = stage();
  const keeper = replica();
  const isReplacedAfter = async (ms: number): Promise<boolean> => {
    const before = inForce();
    state.now += ms;
    await keeper.sync();
    return inForce() !== before;
  };
  expect(await isReplacedAfter(0)).toBe(true);
  expect([FIRST, inForce(), 'b'.repeat(48), ''].map((each) => keeper.accepts(each))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  state.now += GRACE_MS;
  expect([keeper.accepts(FIRST), keeper.accepts(inForce())]).toEqual([false, true]);
  expect(await isReplacedAfter(SECRET_LIFETIME_MS - GRACE_MS - 1)).toBe(false);
  expect(await isReplacedAfter(1)).toBe(true);
  keeper.noteExposure();
  expect(await isReplacedAfter(EXPOSED_LIFETIME_MS - 1)).toBe(false);
  expect(await isReplacedAfter(1)).toBe(true);
  expect(await isReplacedAfter(EXPOSED_LIFETIME_MS)).toBe(false);
});

test("replicas do not go on replacing each other's secret, and many callers share one read", async () => {
  const { state, replica, inForce } = stage();
  const keepers = [replica(), replica()];
  for (const keeper of keepers) await keeper.sync();
  const settled = inForce();
  state.reads = 0;
  await Promise.all(keepers.flatMap((keeper) => Array.from({ length: 100 }, () => keeper.sync())));
  expect([inForce(), state.reads, keepers.map((keeper) => keeper.accepts(settled))]).toEqual([
    settled,
    2,
    [true, true],
  ]);
});

test('while etcd takes no writes, the secret in force is still believed, and that is said once', async () => {
  const { state, replica } = stage();
  state.writable = false;
  const keeper = replica();
  await keeper.sync();
  state.now += 2 * SECRET_LIFETIME_MS;
  await keeper.sync();
  expect([keeper.accepts(FIRST), state.errors]).toEqual([true, [expect.stringContaining('etcd is full')]]);
});

test.each([
  ['', ''],
  ['/', ''],
  ['/validate', ''],
  ['https://10.0.0.1:8443/validate/', 'https://10.0.0.1:8443'],
  [`https://proxy.example/guard/validate/${'b'.repeat(48)}`, 'https://proxy.example/guard'],
])('the secret goes at the end of %j, and is left out of what is printed', (address, base) => {
  expect(withSecret(address, FIRST)).toBe(`${base}/validate/${FIRST}`);
  expect(withoutSecrets(`Post "${withSecret(address, FIRST)}?timeout=10s"`)).toBe(
    `Post "${base}/validate?timeout=10s"`,
  );
});
