import * as z from 'zod';
import { CREDENTIALS_ANNOTATION } from '../core/names.js';
import { describeError, UsageError } from '../core/runtime.js';
import { readText } from '../runtime/text.js';
import { parseYaml } from '../runtime/yaml.js';
import { credentialsSchema, type Settings, settingsSchema } from './settings.js';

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
  'seLinuxOptions',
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

function describeIssue(issue: z.core.$ZodIssue): string {
  const where = (...more: string[]): string => z.core.toDotPath([...issue.path, ...more]);
  if (issue.code === 'unrecognized_keys')
    return `${issue.keys.map((key) => `unknown key ${where(key)}`).join(', ')}: ${issue.message}`;
  return `${where() || 'the top level'}: ${issue.message.replace(/^Invalid input: /, '')}`;
}

export function parseSettings(value: unknown, source: string): Settings {
  const result = settingsSchema.safeParse(withoutChartKeys(value));
  if (!result.success)
    throw new UsageError(`${source}: ${result.error.issues.slice(0, 10).map(describeIssue).join('; ')}`);
  return result.data;
}

const MAX_CREDENTIALS_LENGTH = 4096;

/** The text of a StatefulSet's credentials annotation. */
export function parseCredentials(text: string): z.output<typeof credentialsSchema> {
  try {
    if (text.length > MAX_CREDENTIALS_LENGTH) throw new Error(`it is longer than ${MAX_CREDENTIALS_LENGTH} characters`);
    const { data, error } = credentialsSchema.safeParse(parseYaml(text));
    if (!data) throw new Error(error.issues.slice(0, 3).map(describeIssue).join('; '));
    return data;
  } catch (cause) {
    throw new Error(`its annotation ${CREDENTIALS_ANNOTATION} is not valid`, { cause });
  }
}

function readConfigFile(path: string): unknown {
  try {
    return parseYaml(readText(path));
  } catch (cause) {
    throw new UsageError(`cannot read the config file ${path}: ${describeError(cause)}`);
  }
}

/** The flags that stand for settings. */
export type SettingFlags = Partial<
  Record<'config' | 'mode' | 'system' | 'endpoints' | 'cacert' | 'cert' | 'key', string>
>;

/** A flag, or its variable, wins over the file. */
export function loadSettings({ config, mode, system, endpoints, cacert, cert, key }: SettingFlags): Settings {
  const file = parseSettings(config ? readConfigFile(config) : {}, config ?? '');
  const listed = endpoints?.split(',').filter((endpoint) => endpoint.trim() !== '');
  const given = parseSettings({ mode, system, etcd: { endpoints: listed, cacert, cert, key } }, 'the flags');
  const etcd = {
    endpoints: given.etcd.endpoints.length > 0 ? given.etcd.endpoints : file.etcd.endpoints,
    cacert: given.etcd.cacert ?? file.etcd.cacert,
    cert: given.etcd.cert ?? file.etcd.cert,
    key: given.etcd.key ?? file.etcd.key,
  };
  return { ...file, mode: mode ? given.mode : file.mode, system: system ? given.system : file.system, etcd };
}
