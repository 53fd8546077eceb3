// Usage: npm run build. It bundles the program and its libraries into dist/, which then needs no node_modules.
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { pruneClient } from './deploy/package/client-pruning.js';
import { writeCodeCache } from './deploy/package/code-cache.js';
import { defer, fileOf, SEPARATE_LIBRARIES } from './deploy/package/deferral.js';
import { librariesIn, type Library, noticesOf } from './deploy/package/libraries.js';
import { PROGRAM } from './deploy/package/start/loader.js';

/** A `*.embedded.ts` reads files that a bundle does not have. It runs now, and its default export goes in as JSON. */
const embed: Plugin = {
  name: 'embed',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.embedded\.ts$/ }, async ({ path }) => ({
      contents: JSON.stringify((await import(pathToFileURL(path).href)).default),
      loader: 'json',
    })),
};

/** What libraries load for features that we do not use. */
const UNUSED = [
  // node-fetch's, for a Node.js that has no URL class. It would print a deprecation warning from a bundle.
  /^whatwg-url$/,
  // node-fetch's, for other charsets than UTF-8. It is not installed, and would be looked for on the user's disk.
  /^encoding$/,
  // express's own parsers, with 500 KB of charsets. The webhook reads its bodies itself.
  /^body-parser$/,
  // zod's messages in other languages than English.
  /^\.\.\/locales\/index\.js$/,
];

const omitUnused: Plugin = {
  name: 'omit-unused',
  setup: (bundler) => {
    for (const filter of UNUSED) bundler.onResolve({ filter }, ({ path }) => ({ path, namespace: 'unused' }));
    bundler.onLoad({ filter: /^/, namespace: 'unused' }, () => ({ contents: '' }));
  },
};

export const ROOT = fileURLToPath(new URL('.', import.meta.url));

/** Names are kept, so that a stack trace can be read. */
export const BUNDLE = {
  absWorkingDir: ROOT,
  metafile: true,
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20.19',
  // The loader gives the bundle `require`, and no `import()`.
  supported: { 'dynamic-import': false },
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
} as const satisfies BuildOptions;

/** Writes the program, its deferred libraries, its loader and its code cache into a folder. Says what is in them. */
export async function buildInto(folder: string): Promise<Library[]> {
  const bundle = (entry: string, file: string, ...plugins: Plugin[]) =>
    build({ ...BUNDLE, entryPoints: [entry], outfile: join(folder, file), plugins });
  const results = await Promise.all([
    bundle('deploy/package/start/program.ts', PROGRAM, embed, omitUnused, pruneClient(ROOT), defer),
    bundle('deploy/package/start/from-disk.ts', 'loader.js'),
    ...SEPARATE_LIBRARIES.map((library) => bundle(library, fileOf(library), omitUnused)),
  ]);
  // Node.js starts sooner without its loader of ES modules.
  writeFileSync(join(folder, 'package.json'), '{ "type": "commonjs" }\n');
  mkdirSync(join(folder, 'cli'));
  writeFileSync(join(folder, 'cli/main.js'), "#!/usr/bin/env node\nrequire('../loader.js').program.start();\n", {
    mode: 0o755,
  });
  writeCodeCache(folder);
  return librariesIn(
    results.map(({ metafile }) => metafile),
    ROOT,
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const dist = join(ROOT, 'dist');
  rmSync(dist, { recursive: true, force: true });
  writeFileSync(join(dist, 'NOTICES.txt'), noticesOf(await buildInto(dist)));
}
