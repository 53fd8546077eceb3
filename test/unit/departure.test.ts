import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ApiServerStopper } from '../../src/companion/api-server-stopper.js';
import { OwnHost } from '../../src/companion/own-host.js';
import { nodeToReleaseFirst, stayingApiServers } from '../../src/core/departure.js';
import { withClaims } from '../../src/core/claims/grant.js';
import { verdictsOn } from '../scenarios/questions.js';
import { viewOf } from '../scenarios/scenario.js';

const LEAVING = {
  reserved: { cp2: {} },
  hosts: { cp2: { terminatingFor: '1s', finalizers: ['etcdguard.dev/member-removal'] } },
};
const callIn = (view: any): any => ({
  record: { name: 'r-cp2' },
  claim: view.claims[0],
  target: view.members[1],
});
const log: any = { info: () => undefined, error: () => undefined };

let now: number;
beforeEach(() => void (now = 0));

test.each([
  ['its own first', {}, [2, 1, 3]],
  ['never one that is leaving', LEAVING, [1, 3]],
  ['a cordoned one last', { hosts: { cp2: { cordoned: true } } }, [1, 3, 2]],
  [
    'one whose member is down last of all',
    { members: { cp2: 'silent' }, hosts: { cp1: { cordoned: true } } },
    [3, 1, 2],
  ],
])('the replica on cp2 uses, of the API servers, %s', (_, given, numbers) => {
  expect(stayingApiServers(viewOf(given), 'cp2')).toEqual(numbers.map((number) => `10.0.0.${number}`));
});

test.each([
  ["the Node's own address", '10.0.0.2', true],
  ["another host's", '10.0.0.1', false],
  ['loopback', '127.0.0.1', false],
  ['nowhere that is known', undefined, false],
])('a delete whose review came from %s is released before the removal: %s', (_, apiServer, early) => {
  const [verdict] = verdictsOn({
    hosts: { cp2: { cordoned: true, addresses: ['10.0.0.2', '127.0.0.1'] } },
    delete: 'cp2',
  });
  const request = { intent: 'NodeDeleted', subject: verdict.host, user: 'admin', apiServer } as const;
  const [{ callerOnHost }] = withClaims(verdict.view, verdict.members, request) as any;
  const view = viewOf({ ...LEAVING, reserved: { cp2: { callerOnHost } } });
  expect(nodeToReleaseFirst(view, callIn(view))?.name).toBe(early ? 'cp2' : undefined);
});

describe('the leader', () => {
  const servers: any = { hasStopped: async () => false };
  const on = (nodeName: string) =>
    new OwnHost({ nodeName, servers, stopDepartingApiServer: true, clock: { monotonic: () => now } as any });

  test("leaves its own host's removal to another replica, unless none takes over", () => {
    const [view, own] = [viewOf(LEAVING), on('cp2')];
    expect([on('cp1'), own].map((host) => host.awaitsHandover(view, callIn(view)))).toEqual([false, true]);
    now += 5000;
    expect(own.awaitsHandover(view, callIn(view))).toBe(false);
  });

  test('waits 20 s for an API server to stop, and not at all on a dead host', async () => {
    const [view, dead, own] = [viewOf(LEAVING), viewOf({ ...LEAVING, members: { cp2: 'silent' } }), on('cp1')];
    expect(await own.awaitsApiServer(dead, callIn(dead))).toBe(false);
    while (await own.awaitsApiServer(view, callIn(view))) now += 500;
    expect(now).toBe(20_000);
  });
});

describe("the departing host's replica", () => {
  const ASIDE = '.kube-apiserver.yaml.etcd-guard-a2';
  const STOPPING = { phase: 'Pending', code: 'StoppingApiServer' };
  let root: string;
  const folder = (): string => join(root, 'etc/kubernetes/manifests');

  beforeEach(() => {
    root = mkdtempSync(join(tmpdir(), 'etcd-guard-host-'));
    mkdirSync(folder(), { recursive: true });
    writeFileSync(join(folder(), 'kube-apiserver.yaml'), 'original');
  });
  afterEach(() => rmSync(root, { recursive: true }));

  /** Shows it one state after another, and then ends it. Gives the folder's files after each, and after its end. */
  async function play(states: any[], nodeName = 'cp2'): Promise<string[]> {
    const [seen, end] = [[] as string[], new AbortController()];
    let state: any;
    const next = (): void => {
      if (states.length === 0) return end.abort();
      state = states.shift();
      now += state.afterMs ?? 0;
      state.meanwhile?.();
      stopper.follow(viewOf({ ...LEAVING, ...state.view }), [
        {
          name: 'r-cp2',
          spec: { nodeName: 'cp1', intent: 'NodeDeleted', clusterId: 'c1', memberId: 'a2' },
          status: state.status ?? STOPPING,
        } as any,
      ]);
    };
    const sleep = async (): Promise<void> => {
      seen.push(readdirSync(folder()).join());
      next();
    };
    const stopper = new ApiServerStopper({
      ...{ nodeName, hostRoot: root, log, clock: { now: () => now, monotonic: () => now, sleep } },
      isAnyReady: async () => !state.alone,
      probeEtcd: async () => viewOf(state.view ?? {}).etcd,
    });
    const count = states.length;
    next();
    await stopper.run(end.signal);
    return [...seen.slice(0, count), readdirSync(folder()).join()];
  }

  const [STOPPED, RUNS] = [ASIDE, 'kube-apiserver.yaml'];
  test.each([
    [
      'leaves the manifest aside once the member is gone',
      [{}, { view: { members: { cp2: null } } }],
      [STOPPED, STOPPED, STOPPED],
    ],
    ['puts it back when it ends', [{}], [STOPPED, RUNS]],
    ['puts it back on a cancellation', [{}, { status: { phase: 'Cancelled' } }], [STOPPED, RUNS, RUNS]],
    [
      'puts it back while the removal is blocked',
      [{}, { status: { phase: 'Blocked' } }, {}],
      [STOPPED, RUNS, STOPPED, RUNS],
    ],
    ['puts it back after a minute, for good', [{}, { afterMs: 61_000 }, {}], [STOPPED, RUNS, RUNS, RUNS]],
    ['puts it back when etcd cannot be read', [{}, { view: { unreachable: 'timeout' } }], [STOPPED, RUNS, RUNS]],
    [
      'takes no list without quorum as proof',
      [{}, { view: { members: { cp2: null }, etcd: { quorate: false } } }],
      [STOPPED, RUNS, RUNS],
    ],
    ['stops nothing while no other API server answers', [{ alone: true }], [RUNS, RUNS]],
    ['stops nothing unasked', [{ status: { phase: 'Pending' } }], [RUNS, RUNS]],
  ])('%s', async (_, states, files) => {
    expect(await play(states)).toEqual(files);
  });

  test('ignores a record that only claims to be about its host', async () => {
    expect(await play([{}], 'cp1')).toEqual([RUNS, RUNS]);
  });

  test('puts back what an earlier process left aside', async () => {
    rmSync(join(folder(), RUNS));
    writeFileSync(join(folder(), ASIDE), 'original');
    expect(await play([{ view: { reserved: {} } }])).toEqual([RUNS, RUNS]);
  });

  test('never replaces a manifest that was written meanwhile', async () => {
    await play([{}, { status: { phase: 'Cancelled' }, meanwhile: () => writeFileSync(join(folder(), RUNS), 'newer') }]);
    expect(readFileSync(join(folder(), RUNS), 'utf8')).toBe('newer');
  });
});
