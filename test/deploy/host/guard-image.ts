import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { CACHE_DIR } from '../../lab/index.js';
import { IMAGE_NODE } from '../support/matrix.js';
import { cached, findNode, findNpmCache, ROOT } from '../support/tools.js';
import { ImageBuilder } from './image.js';

const PREFIX = 'image-guard-';
/** Enough for a few checkouts that share the cache. */
const BUILDS_KEPT = 3;

export interface Archives {
  base: string;
  guard: string;
}

function filesAt(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path)
    .sort()
    .flatMap((name) => filesAt(join(path, name)));
}

/** Of all that a build can read. .dockerignore shuts out everything, and then lists what it lets in. */
function digestOfSources(node: string): string {
  const context = readFileSync(join(ROOT, '.dockerignore'), 'utf8').match(/(?<=^!).+/gm)!;
  const digest = createHash('sha256').update(node);
  for (const name of ['Dockerfile', '.dockerignore', 'test/deploy/host/image.ts', ...context])
    for (const file of filesAt(join(ROOT, name)))
      digest.update(`\0${relative(ROOT, file)}\0`).update(readFileSync(file));
  return digest.digest('hex').slice(0, 12);
}

function removeOldBuilds(): void {
  readdirSync(CACHE_DIR)
    .filter((name) => name.startsWith(PREFIX))
    .map((name) => join(CACHE_DIR, name))
    .sort((one, other) => statSync(other).mtimeMs - statSync(one).mtimeMs)
    .slice(BUILDS_KEPT)
    .forEach((folder) => rmSync(folder, { recursive: true, force: true }));
}

/** This checkout's image and its base. They are built again only when a source has changed. */
export async function findGuardImage(): Promise<Archives> {
  const node = await findNode(IMAGE_NODE);
  const folder = await cached(PREFIX + digestOfSources(node), async (target, scratch) => {
    const [builder, npmCache] = [new ImageBuilder(scratch), await findNpmCache()];
    mkdirSync(target);
    removeOldBuilds();
    renameSync(await builder.buildBase(node, npmCache.registry), join(target, 'base.tar'));
    renameSync(await builder.buildGuard(npmCache), join(target, 'guard.tar'));
  });
  return { base: join(folder, 'base.tar'), guard: join(folder, 'guard.tar') };
}
