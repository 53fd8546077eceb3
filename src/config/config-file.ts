import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { type Settings, settingsSchema } from './settings.js';

export class SettingsError extends Error {}

/** Text as editors and shells save it. Windows PowerShell redirects output as UTF-16. */
export function decodeText(bytes: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.subarray(0, 2).toString('hex')];
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
}

export function parseConfigText(text: string, source: string): unknown {
  const documents = parseAllDocuments(text, { merge: true });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error)
    throw new SettingsError(`${source} is not valid YAML: ${error.message.split('\n')[0]?.replace(/:$/, '') ?? ''}`);
  try {
    const values = documents.map((document) => document.toJS() as unknown).filter((value) => value !== null);
    if (values.length > 1) throw new Error('it holds more than one YAML document');
    return values[0];
  } catch (cause) {
    throw new SettingsError(`${source} cannot be used`, { cause });
  }
}

export function readConfigFile(path: string): unknown {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (cause) {
    throw new SettingsError(`cannot read the config file ${path}`, { cause });
  }
  return parseConfigText(decodeText(bytes), path);
}

function describeIssue(issue: z.core.$ZodIssue): string {
  const where = (...more: string[]): string => z.core.toDotPath([...issue.path, ...more]);
  if (issue.code === 'unrecognized_keys') return issue.keys.map((key) => `unknown key ${where(key)}`).join('; ');
  return `${where() || 'the top level'}: ${issue.message.replace(/^Invalid input: /, '')}`;
}

export function parseSettings(value: unknown, source: string): Settings {
  const result = settingsSchema.safeParse(value);
  if (!result.success)
    throw new SettingsError(`${source}: ${result.error.issues.slice(0, 10).map(describeIssue).join('; ')}`);
  return result.data;
}
