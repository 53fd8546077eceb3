import { createReadStream } from 'node:fs';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { sh } from '../core/wording/text.js';

export interface Archive {
  format: string;
  /** The command that unpacks the file at this path, and keeps it. */
  unpack(path: string): string;
}

/** By their first bytes, in hex. A distribution that compresses its snapshots writes zip files. */
const ARCHIVES: [string, Archive][] = [
  ['504b0304', { format: 'zip', unpack: (path) => sh`unzip -j -n ${path} -d ${dirname(path)}` }],
  ['1f8b', { format: 'gzip', unpack: (path) => sh`gzip -dc ${path} > ${`${path}.unpacked`}` }],
  ['28b52ffd', { format: 'zstd', unpack: (path) => sh`zstd -dc ${path} > ${`${path}.unpacked`}` }],
];

/** Undefined for a file that is not compressed. */
export async function archiveAt(path: string): Promise<Archive | undefined> {
  const start = (await buffer(createReadStream(path, { end: 3 }))).toString('hex');
  return ARCHIVES.find(([signature]) => start.startsWith(signature))?.[1];
}
