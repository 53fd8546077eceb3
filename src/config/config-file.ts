import { readFileSync } from 'node:fs';
import { parseAllDocuments, visit } from 'yaml';
import { z } from 'zod';
import { decodeText } from '../core/saved-text.js';
import { type Settings, settingsSchema } from './settings.js';

export class SettingsError extends Error {}

/** The chart's values that mean nothing to the program. They are skipped, so that a whole values file can be given. */
export const CHART_ONLY_KEYS = [
  'preset',
  'image',
  'imagePullSecrets',
  'etcdClient',
  'clientCA',
  'certManager',
  'rbac',
  'ports',
  'listenAddress',
  'replicas',
  'resources',
  'priorityClassName',
  'affinity',
  'nodeSelector',
  'tolerations',
  'podLabels',
  'podAnnotations',
  'extraEnv',
  'cleanup',
  'monitoring',
  'global',
];

function withoutChartKeys(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([key]) => !CHART_ONLY_KEYS.includes(key)));
}

export function parseConfigText(text: string, source: string): unknown {
  const documents = parseAllDocuments(text, { merge: true });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error)
    throw new SettingsError(`${source} is not valid YAML: ${error.message.split('\n')[0]?.replace(/:$/, '') ?? ''}`);
  // No setting is a number, and a name such as 007 must not become 7.
  for (const document of documents)
    visit(document, {
      Scalar: (_, node) => {
        if (typeof node.value === 'number') node.value = node.source;
      },
    });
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
  if (issue.code === 'unrecognized_keys')
    return `${issue.keys.map((key) => `unknown key ${where(key)}`).join(', ')}: ${issue.message}`;
  return `${where() || 'the top level'}: ${issue.message.replace(/^Invalid input: /, '')}`;
}

export function parseSettings(value: unknown, source: string): Settings {
  const result = settingsSchema.safeParse(withoutChartKeys(value));
  if (!result.success)
    throw new SettingsError(`${source}: ${result.error.issues.slice(0, 10).map(describeIssue).join('; ')}`);
  return result.data;
}
