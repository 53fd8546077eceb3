import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { decodeText } from '../core/saved-text.js';
import { listOf } from './objects.js';

/** A key with no value counts as left out, and so does a whole section. */
function section<Shape extends z.ZodRawShape>(
  shape: Shape,
  unused: string[] = [],
): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const tidy = (value: unknown): unknown =>
    typeof value === 'object' && value !== null && !Array.isArray(value)
      ? Object.fromEntries(
          Object.entries(value).filter(([key, entry]) => entry !== null && entry !== '' && !unused.includes(key)),
        )
      : (value ?? {});
  return z.preprocess(tidy, z.strictObject(shape));
}

const text = z.string('expected text');
const flag = z.union([z.boolean(), z.stringbool()], 'expected true or false').default(false);

export const clusterSchema = section(
  {
    server: text
      .trim()
      .refine((url) => /^https?:\/\//.test(url) && URL.canParse(url), 'expected a URL such as https://10.0.0.1:6443'),
    'certificate-authority': text.optional(),
    'certificate-authority-data': text.optional(),
    'insecure-skip-tls-verify': flag,
    'tls-server-name': text.optional(),
    'proxy-url': text.optional(),
  },
  ['api-version', 'disable-compression', 'extensions'],
);

const execSchema = section({
  apiVersion: text.default('client.authentication.k8s.io/v1beta1'),
  command: text,
  args: listOf(text),
  env: listOf(section({ name: text, value: text.default('') })),
  installHint: text.optional(),
  provideClusterInfo: flag,
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always']).default('IfAvailable'),
});

export const userSchema = section(
  {
    'client-certificate': text.optional(),
    'client-certificate-data': text.optional(),
    'client-key': text.optional(),
    'client-key-data': text.optional(),
    token: text.trim().optional(),
    tokenFile: text.optional(),
    username: text.optional(),
    password: text.optional(),
    as: text.optional(),
    'as-uid': text.optional(),
    'as-groups': listOf(text),
    'as-user-extra': z.record(text, z.array(text)).default({}),
    'auth-provider': z.looseObject({ name: text }).optional(),
    exec: execSchema.optional(),
  },
  ['extensions'],
);

export const contextSchema = section({ cluster: text, user: text.optional() }, ['namespace', 'extensions']);

/** Entries are checked only when they are used, so that one broken cluster does not lock out the others. */
const entries = listOf(z.looseObject({ name: text.nullish() }));

const fileSchema = section(
  { clusters: entries, users: entries, contexts: entries, 'current-context': text.optional() },
  ['apiVersion', 'kind', 'preferences', 'extensions'],
);

export type ClusterEntry = z.output<typeof clusterSchema>;
export type UserEntry = z.output<typeof userSchema>;
export type ExecEntry = z.output<typeof execSchema>;
export type KubeconfigFile = z.output<typeof fileSchema> & { path: string };

/** The error names the key, and never a value: values are credentials. */
export function checked<T>(schema: z.ZodType<T>, value: unknown, path: string, at: PropertyKey[] = []): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.map((issue) => {
    const where = (...more: string[]): string => z.core.toDotPath([...at, ...issue.path, ...more]);
    return issue.code === 'unrecognized_keys'
      ? issue.keys
          .slice(0, 5)
          .map((key) => `unknown key ${where(key.slice(0, 40))}`)
          .join('; ')
      : `${where() || 'the top level'}: ${issue.message.replace(/^Invalid input: /, '')}`;
  });
  throw new Error(`the kubeconfig ${path}: ${faults.slice(0, 5).join('; ')}`);
}

function readYaml(path: string): unknown {
  // Only nulls are typed, so that a context named 007 or a numeric password stays as it was written.
  const documents = parseAllDocuments(decodeText(readFileSync(path)), {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    logLevel: 'silent',
  });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) throw new Error(`it is not valid YAML (${error.code} at line ${error.linePos?.[0].line ?? 1})`);
  const values = documents
    .map((document) => document.toJS() as unknown)
    .filter((value) => value !== null && value !== '');
  if (values.length > 1)
    throw new Error('it holds more than one YAML document; list several files in KUBECONFIG instead');
  return values[0];
}

export function readKubeconfigFile(path: string): KubeconfigFile {
  let value: unknown;
  try {
    value = readYaml(path);
  } catch (cause) {
    throw new Error(`cannot read the kubeconfig ${path}`, { cause });
  }
  return { ...checked(fileSchema, value, path), path };
}
