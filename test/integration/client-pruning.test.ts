import * as generated from '@kubernetes/client-node/dist/gen/index.js';
import { ObjectSerializer } from '@kubernetes/client-node/dist/gen/models/ObjectSerializer.js';
import { build } from 'esbuild';
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pruneClient } from '../../deploy/package/client-pruning.js';
import { ROOT } from '../deploy/support/tools.js';

const source = readdirSync(join(ROOT, 'src'), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.ts'))
  .map((name) => readFileSync(join(ROOT, 'src', name), 'utf8'))
  .join('\n');
const clients = [...source.matchAll(/new (\w+Api)\(this\.clients\)/g)].map(([, name]) => name!);

let pruned: any;

beforeAll(async () => {
  const contents = `
    export * from '@kubernetes/client-node/dist/gen/index.js';
    export { ObjectSerializer } from '@kubernetes/client-node/dist/gen/models/ObjectSerializer.js';`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: ROOT },
    bundle: true,
    platform: 'node',
    external: ['node-fetch'],
    write: false,
    plugins: [pruneClient(ROOT)],
  });
  const module = { exports: {} };
  new Function('module', 'require', outputFiles[0]!.text)(module, createRequire(import.meta.url));
  pruned = module.exports;
});

/** The request that a method sends, and what it makes of the answer. */
async function exchange(library: any, client: string, method: string): Promise<string> {
  const metadata = { name: 'a', creationTimestamp: '2030-01-01T00:00:00Z', continue: 'next', unknown: true };
  const answer = JSON.stringify({ metadata, items: [{ metadata }], unknown: true });
  let sent: unknown;
  const send = async (request: any) => {
    sent = [request.getHttpMethod(), request.getUrl(), request.getBody()];
    return new library.ResponseContext(200, { 'content-type': 'application/json' }, { text: async () => answer });
  };
  const baseServer = new library.ServerConfiguration('http://unused.invalid', {});
  const api = new library[client](
    library.createConfiguration({ baseServer, httpApi: library.wrapHttpLibrary({ send }) }),
  );
  const result = await api[method]({
    name: 'a',
    namespace: 'b',
    group: 'c',
    version: 'd',
    plural: 'e',
    body: { metadata },
  });
  return JSON.stringify({ sent, result });
}

test('each method that the source calls sends and returns what it does in the whole library', async () => {
  const calls = clients.flatMap((client) =>
    Object.getOwnPropertyNames((generated as any)[client].prototype)
      .filter((method) => new RegExp(`\\.\\s*${method}\\b`).test(source) && method !== 'constructor')
      .map((method) => [client, method] as const),
  );
  expect(calls).toContainEqual(['CoreV1Api', 'createNodeWithHttpInfo']);
  for (const [client, method] of calls)
    expect(await exchange(pruned, client, method)).toBe(await exchange(generated, client, method));
});

test('a model is kept however deep it lies', () => {
  const pod = { spec: { containers: [{ readinessProbe: { exec: { command: ['true'], unknown: true } } }] } };
  const read = (serializer: any): string => JSON.stringify(serializer.deserialize(pod, 'V1Pod', ''));
  expect(read(pruned.ObjectSerializer)).toBe(read(ObjectSerializer));
  expect(read(ObjectSerializer)).not.toContain('unknown');
});

test('methods and models that we never use are left out', () => {
  expect(pruned.CoreV1Api.prototype).not.toHaveProperty('listNamespacedReplicationController');
  expect(pruned).not.toHaveProperty('V1ReplicationController');
});
