import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { isAscii } from 'node:buffer';
import { readFileSync } from 'node:fs';

/** UTF-8, or what a byte-order mark says: PowerShell redirects output as UTF-16. */
export function readText(path: string): string {
  const bytes = readFileSync(path);
  // Plain ASCII has no such mark, and does not need the library to be loaded.
  return isAscii(bytes) ? bytes.toString() : legacyHookDecode(bytes, 'utf-8');
}
