import type { Metafile } from 'esbuild';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Library {
  name: string;
  version: string;
  license?: string;
  /** Its licence files. */
  notice: string;
}

/** The npm packages of which these bundles hold code. */
export function librariesIn(bundles: Metafile[], root: string): Library[] {
  const folders = bundles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.entries(inputs).filter(([, { bytesInOutput }]) => bytesInOutput > 0))
    .flatMap(([path]) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  const libraries = [...new Set(folders)].sort().map((folder): [string, Library] => {
    const read = (file: string): string => readFileSync(join(root, folder, file), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json')) as Omit<Library, 'notice'>;
    const files = readdirSync(join(root, folder)).filter((file) => /^(licen[sc]e|notice)/i.test(file));
    return [`${name}@${version}`, { name, version, license, notice: files.map(read).join('\n') }];
  });
  return [...new Map(libraries).values()];
}

export function noticesOf(libraries: Library[]): string {
  return libraries
    .map(
      ({ name, version, license = 'see below', notice }) => `== ${name} ${version} (${license})\n\n${notice.trim()}\n`,
    )
    .join('\n');
}
