/**
 * Leaves out of the bundle the parts of client-node that we never call.
 *
 * Its generated clients have a method for every call of the Kubernetes API, and a table of some 700 models. A bundler
 * can drop neither, and they are 2 MB that each command would parse. So a method is kept only if its name is a word
 * somewhere in `src`, and a model only if a kept method can send or receive it. The code that stays is unchanged.
 */
import type { Plugin } from 'esbuild';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The generator indents a method by four spaces, and everything in it by more. */
const METHOD = /^ {4}(?:async )?(\w+?)(?:WithHttpInfo)?\(.*\) \{\n(?: {5}.*\n|\n)* {4}\}\n/gm;
const TABLE_ROW = /^ {4}"(\w+)": \1,\n/gm;
const MODEL_IMPORT = /^(?:export \*|import \{.*\}) from '\.\.\/models\/(\w+)\.js';\n/gm;

const wordsIn = (text: string): string[] => text.match(/\w+/g) ?? [];

function filesIn(folder: string, extension: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith(extension))
    .map((name) => join(folder, name));
}

function withMethods(path: string, wanted: Set<string>): string {
  const text = readFileSync(path, 'utf8');
  return text.replace(METHOD, (method, name: string) => (name === 'constructor' || wanted.has(name) ? method : ''));
}

/** The models that this code names, and those that their fields have. */
function modelsBehind(code: string, folder: string): Set<string> {
  const files = new Set(readdirSync(folder));
  const namedIn = (text: string): string[] =>
    wordsIn(text.match(/"[^"\n]*"/g)?.join() ?? '').filter((word) => files.has(`${word}.js`));
  const models = new Set(namedIn(code));
  // A loop over a Set also visits what is added meanwhile.
  for (const model of models)
    for (const field of namedIn(readFileSync(join(folder, `${model}.js`), 'utf8'))) models.add(field);
  return models;
}

export function pruneClient(root: string): Plugin {
  return {
    name: 'prune-client',
    setup: (bundler) => {
      const generated = join(root, 'node_modules/@kubernetes/client-node/dist/gen');
      const source = filesIn(join(root, 'src'), '.ts').map((path) => readFileSync(path, 'utf8'));
      // Each call has two methods, which need each other.
      const words = new Set(wordsIn(source.join().replaceAll('WithHttpInfo', '')));
      const calls = filesIn(join(generated, 'apis'), 'Api.js').map((path) => withMethods(path, words));
      const models = modelsBehind(calls.join(), join(generated, 'models'));
      const ifUsed = (line: string, model: string): string => (models.has(model) ? line : '');

      bundler.onLoad({ filter: /client-node.dist.gen.(apis.\w+Api|types.\w+API)\.js$/ }, ({ path }) => ({
        contents: withMethods(path, words),
      }));
      bundler.onLoad({ filter: /client-node.dist.gen.models.(ObjectSerializer|all)\.js$/ }, ({ path }) => ({
        contents: readFileSync(path, 'utf8').replace(TABLE_ROW, ifUsed).replace(MODEL_IMPORT, ifUsed),
      }));
    },
  };
}
