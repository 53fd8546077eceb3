/**
 * Runs the bundle with V8's code cache, which saves a command from compiling it at each start.
 *
 * Node.js 20 keeps no such cache by itself, and that of a single executable holds only the outermost function. Ours is
 * made at build time. Another Node.js finds none under its name, and compiles the source as usual.
 */
import { Script } from 'node:vm';

export const PROGRAM = 'program.cjs';
export const CODE_CACHE = `program-${process.version}-${process.platform}-${process.arch}.cache`;

/** The files of a build, on disk or inside the executable. */
export interface Files {
  has(name: string): boolean;
  read(name: string): Buffer;
}

type Program = typeof import('./program.js');

function run(script: Script, load: (id: string) => unknown): unknown {
  const module = { exports: {} };
  script.runInThisContext()(module, module.exports, load);
  return module.exports;
}

export function loadProgram(files: Files): Program & { script: Script } {
  const compile = (filename: string, cachedData?: Buffer): Script =>
    new Script(`(function (module, exports, require) {${files.read(filename).toString()}\n})`, {
      filename,
      cachedData,
    });
  const libraries = new Map<string, unknown>();
  const load = (id: string): unknown => {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- it is one of Node's own modules
    if (!id.startsWith('libraries/')) return require(id);
    if (!libraries.has(id)) libraries.set(id, run(compile(id), load));
    return libraries.get(id);
  };
  const script = compile(PROGRAM, files.has(CODE_CACHE) ? files.read(CODE_CACHE) : undefined);
  return { ...(run(script, load) as Program), script };
}
