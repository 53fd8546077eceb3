/**
 * Loads a library when the program first uses it, not when it starts.
 *
 * Most runs have no policy rule, no SOCKS proxy and no kubeconfig in UTF-16, yet would pay for those libraries in time
 * and memory. `import()` is no way out, because their callers are synchronous, or are inside client-node. So the bundle
 * gets a stand-in for each, which loads the real one when one of its exports is read.
 */
import type { Plugin } from 'esbuild';

const DEFERRED_LIBRARIES = [
  '@exodus/bytes/encoding.js',
  '@marcbachmann/cel-js',
  'jsonpath-plus',
  'openid-client',
  'protobufjs/light.js',
  're2js',
  'socks-proxy-agent',
];

/** Only `serve` imports these, so they need no stand-in. In files of their own, they cost other commands nothing. */
const SERVER_LIBRARIES = ['express', 'node-forge', 'pino', 'prom-client'];

export const SEPARATE_LIBRARIES = [...DEFERRED_LIBRARIES, ...SERVER_LIBRARIES];

const DEFERRED_BUILTINS = ['child_process', 'http2', 'readline', 'readline/promises', 'vm', 'zlib'];

/** A bundler copies a module's own properties and keeps its prototype, so the Proxy is the prototype. */
const standIn = (path: string): string => `
  let real;
  const get = (_, name) => (name === '__esModule' ? undefined : (real ??= require(${JSON.stringify(path)}))[name]);
  module.exports = Object.create(new Proxy({}, { get }));`;

/** Its file in a build. */
export function fileOf(library: string): string {
  return `libraries/${library.replace(/^@|\.js$/g, '').replaceAll('/', '-')}.cjs`;
}

const namespace = 'deferred';

export const defer: Plugin = {
  name: 'defer',
  setup: (bundler) => {
    bundler.onResolve({ filter: /^[^.]/ }, ({ path, namespace: from }) => {
      if (from === namespace) return { path, external: true };
      if (SERVER_LIBRARIES.includes(path)) return { path: fileOf(path), external: true };
      if (DEFERRED_LIBRARIES.includes(path)) return { path: fileOf(path), namespace };
      return DEFERRED_BUILTINS.includes(path.replace(/^node:/, '')) ? { path, namespace } : undefined;
    });
    bundler.onLoad({ filter: /^/, namespace }, ({ path }) => ({ contents: standIn(path) }));
  },
};
