import { once } from 'node:events';
import http from 'node:http';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { KubeApi } from '../../src/kube/api.js';
import { ChangeWatch } from '../../src/kube/change-watch.js';
import { Connection } from '../../src/kube/connection.js';
import { NodeDirectory } from '../../src/kube/nodes.js';
import { watchMetadata } from '../../src/kube/watch.js';
import { systemClock } from '../../src/runtime/clock.js';
import { until } from '../lab/until.js';

const servers: http.Server[] = [];
afterEach(() => servers.splice(0).forEach((server) => server.close().closeAllConnections()));

async function serving(listener: http.RequestListener): Promise<KubeConfig> {
  const server = http.createServer(listener);
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: 'c', server: `http://127.0.0.1:${(server.address() as any).port}`, skipTLSVerify: true },
    { name: 'u' },
  );
  return config;
}

/** An API server that sends one event to each watch, and keeps it open. */
function sending(event: object, onRequest: (url: string) => void): Promise<KubeConfig> {
  return serving((request, response) => {
    response.write(`${JSON.stringify(event)}\n`);
    onRequest(request.url!);
  });
}

const clock = { ...systemClock, sleep: () => systemClock.sleep(10) };
const watch = (api: KubeApi, watcher: any, signal: AbortSignal) =>
  watchMetadata({ api, clock, log: { warn: () => undefined } as any, timeoutMs: 60_000 }, '/nodes', watcher, signal);

test('a watch that reports an error and stays open is started again from a new list', async () => {
  const end = new AbortController();
  let lists = 0;
  const api = new KubeApi(
    await sending({ type: 'ERROR', object: { metadata: {}, message: 'too old' } }, () => lists > 1 && end.abort()),
  );
  await watch(api, { list: async () => String(++lists) }, end.signal);
  expect(lists).toBe(2);
});

test('a watch follows a switch to another API server, from the version that it had reached', async () => {
  const [end, event] = [
    new AbortController(),
    { type: 'MODIFIED', object: { metadata: { name: 'cp1', resourceVersion: '7' } } },
  ];
  const api = new KubeApi(await sending(event, () => undefined));
  const other = new Connection(await sending(event, (url) => end.abort(url)), {});
  await watch(api, { list: async () => '1', changed: () => api.failover.use([other]) }, end.signal);
  expect(end.signal.reason).toContain('resourceVersion=7');
});

test('a Node that goes with the override on it is remembered, and no other', async () => {
  const labels = { 'node-role.kubernetes.io/control-plane': '' };
  const node = (uid: string, annotations = {}) => ({ metadata: { name: uid, uid, labels, annotations } });
  const override = { 'etcdguard.dev/override': 'keep it' };
  const events = [
    { type: 'MODIFIED', object: node('stays', override) },
    { type: 'DELETED', object: node('overridden', override) },
    { type: 'DELETED', object: node('plain') },
  ];
  const config = await serving((request, response) => {
    response.setHeader('content-type', 'application/json');
    if (request.url!.includes('watch=')) response.write(events.map((event) => `${JSON.stringify(event)}\n`).join(''));
    else
      response.end(JSON.stringify({ metadata: { resourceVersion: '1' }, items: [node('overridden'), node('plain')] }));
  });
  const [api, end] = [new KubeApi(config), new AbortController()];
  const nodes = new NodeDirectory(api);
  const endAfterLast = (): unknown => nodes.names().join() === 'stays' && end.abort();
  await nodes.watch({ api, clock, log: { warn: () => undefined } as any, timeoutMs: 60_000 }, endAfterLast, end.signal);
  expect(['stays', 'overridden', 'plain'].filter((uid) => nodes.wentWithOverride(uid))).toEqual(['overridden']);
});

describe('a ChangeWatch that the API server ends', () => {
  const added = { type: 'ADDED', object: { metadata: { name: 'a', resourceVersion: '3' } } };
  const bookmark = { type: 'BOOKMARK', object: { metadata: { resourceVersion: '9' } } };

  /** What it asks for the second time, and what it then knows. */
  async function afterEnding(events: object[]) {
    const end = new AbortController();
    const versions: (string | null)[] = [];
    const changes = new ChangeWatch('/things');
    let whileClosed: number | undefined;
    const config = await serving((request, response) => {
      versions.push(new URL(request.url!, 'http://unused').searchParams.get('resourceVersion'));
      if (versions.length === 1) return void response.end(events.map((each) => `${JSON.stringify(each)}\n`).join(''));
      whileClosed = changes.generation;
      response.flushHeaders();
    });
    let before: number | undefined;
    const options = { api: new KubeApi(config), clock, log: { warn: () => undefined } as any, timeoutMs: 60_000 };
    const running = changes.run(options, end.signal, () => (before = changes.generation));
    await until(() => versions.length > 1 && changes.generation !== undefined, 'the second watch');
    const result = { from: versions[1], whileClosed, isSame: changes.generation === before, names: changes.names };
    end.abort();
    await running;
    return result;
  }

  test('goes on from its bookmark, so nothing has to be read again', async () => {
    expect(await afterEnding([added, bookmark])).toEqual({
      from: '9',
      whileClosed: undefined,
      isSame: true,
      names: ['a'],
    });
  });

  test('starts over if it got no bookmark, and counts that as a change', async () => {
    expect(await afterEnding([added])).toEqual({ from: '', whileClosed: undefined, isSame: false, names: [] });
  });
});
