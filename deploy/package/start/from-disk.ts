// Becomes dist/loader.js, beside the files that it loads.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadProgram } from './loader.js';

const pathOf = (name: string): string => join(__dirname, name);

export const program = loadProgram({
  has: (name) => existsSync(pathOf(name)),
  read: (name) => readFileSync(pathOf(name)),
});
