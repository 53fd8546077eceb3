import { transformSync } from '@swc/core';
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/**
 * Compiles the simulation into an empty folder. tsx is not used because it names every closure as it is made, which
 * slows a history by a third.
 */
export function compile(folder: string): void {
  for (const path of ['test/simulation', 'test/promises', 'package.json', 'src'])
    cpSync(join(ROOT, path), join(folder, path), { recursive: true });
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((n) => n.endsWith('.ts'))) {
    const path = join(folder, name);
    const { code } = transformSync(readFileSync(path, 'utf8'), {
      jsc: { target: 'es2022', parser: { syntax: 'typescript' } },
    });
    writeFileSync(path.replace(/ts$/, 'js'), code);
  }
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
}
