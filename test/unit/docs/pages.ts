import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../../../', import.meta.url));

export function read(path: string): string {
  return readFileSync(join(ROOT, path), 'utf8');
}

export function filesIn(folder: string, extension: string): string[] {
  const paths = readdirSync(join(ROOT, folder), { recursive: true }) as string[];
  return paths.filter((path) => path.endsWith(extension)).map((path) => `${folder}/${path}`);
}

export const PAGES = ['README.md', 'CHANGELOG.md', 'certs/README.md', ...filesIn('docs', '.md')];

/** The first group of each match. */
export function captured(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, group]) => group!);
}

/** A page without its code blocks, in which a `#` starts no heading. */
export function proseOf(page: string): string {
  return read(page).replace(/^ *```[^]*?^ *```/gm, '');
}

/** What stands between this heading and the next one, of any level. */
export function sectionOf(page: string, heading: string): string {
  const section = proseOf(page)
    .split(/^#+ /m)
    .find((text) => text.startsWith(`${heading}\n`));
  if (section === undefined) throw new Error(`${page} has no heading "${heading}"`);
  return section;
}

/** Each table as its rows of cells, without the header. */
export function tablesIn(text: string): string[][][] {
  const cellsOf = (line: string): string[] =>
    line
      .split(/(?<!\\)\|/)
      .slice(1, -1)
      .map((cell) => cell.trim());
  return captured(text, /^((?:\|.*\n)+)/gm).map((table) => table.trimEnd().split('\n').slice(2).map(cellsOf));
}

/** What a cell has in backticks. */
export function namesIn(cell = ''): string[] {
  return captured(cell, /`([^`]+)`/g);
}
