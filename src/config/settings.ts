import * as z from 'zod';
import { parseDuration } from '../core/duration.js';
import { SYSTEM_NAMES } from '../core/profiles/detection.js';
import { POLICY_OPERATIONS } from '../core/decide/policy.js';
import { compileRule, MAX_RULES, RuleSet } from './rules.js';

/** A section that was left out or left empty takes its defaults. So does a key with no value. */
function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const error = ({ code }: { code?: string }): string | undefined =>
    code === 'unrecognized_keys' ? `expected one of ${Object.keys(shape).join(', ')}` : undefined;
  return z.preprocess(withoutEmptyKeys, z.strictObject(shape, { error }));
}

function withoutEmptyKeys(value: unknown): unknown {
  if (value === null || value === undefined) return {};
  if (typeof value !== 'object' || Array.isArray(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, entry]) => [key, entry === null || entry === '' ? undefined : entry]),
  );
}

const DURATION_HINT = 'expected a duration with a unit, such as 30s or 15m';

function duration(fallback: string): z.ZodType<number> {
  return z
    .string(DURATION_HINT)
    .default(fallback)
    .transform(parseDuration)
    .pipe(z.number(DURATION_HINT).positive(DURATION_HINT));
}

/** Zero switches it off. */
const optionalDuration = z
  .preprocess((value) => (value === 0 || value === '0' ? '0s' : value), z.string(DURATION_HINT).default('0s'))
  .transform(parseDuration)
  .pipe(z.number(DURATION_HINT));

const boolean = z.union([z.boolean(), z.stringbool()], 'expected true or false');
const wholeNumber = z.union([z.int().min(0), z.string().regex(/^\d+$/).transform(Number)], 'expected a whole number');
const flag = boolean.default(false);
const text = z.string('expected text');
const objectName = text.pipe(z.string().regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, 'expected a Kubernetes name'));

/** As etcdctl takes them: a URL, or HOST:PORT. */
const endpoint = z
  .string()
  .trim()
  .refine(
    (value) =>
      /^(https?:\/\/)?[^/\s]+:\d+\/?$/.test(value) && URL.canParse(value.includes('://') ? value : `http://${value}`),
    {
      error: (issue) => `expected an etcd endpoint such as https://10.0.0.1:2379, got ${JSON.stringify(issue.input)}`,
    },
  );

const credentials = {
  auth: section({
    username: text.default('root'),
    /** Unset: the Secret named after the StatefulSet, if there is one. */
    secretName: objectName.optional(),
    passwordKey: text.default('etcd-root-password'),
  }),
  tls: section({
    secretName: objectName.optional(),
    /** Unset: the CA is in `secretName` too. */
    caSecretName: objectName.optional(),
    caKey: text.default('ca.crt'),
    certKey: text.default('tls.crt'),
    keyKey: text.default('tls.key'),
  }),
};

/** The annotation in which a StatefulSet's owner names its Secrets. */
export const credentialsSchema = section(credentials);

const statefulSetEntry = section({
  namespace: objectName,
  name: objectName,
  endpoints: z.array(endpoint).default([]),
  ...credentials,
});

const rule = section({
  name: text.pipe(z.string().regex(/^\w[\w.-]{0,62}$/, 'expected up to 63 letters, digits, dots and dashes')),
  operations: z
    .array(z.enum(POLICY_OPERATIONS))
    .min(1)
    .default([...POLICY_OPERATIONS]),
  expression: z.preprocess((value) => (typeof value === 'boolean' ? String(value) : value), text),
  message: text.max(500).optional(),
  action: z.enum(['deny', 'warn']).default('deny'),
}).transform((settings, context) => {
  const compiled = compileRule(settings);
  if (typeof compiled !== 'string') return compiled;
  context.addIssue({ code: 'custom', message: compiled, path: ['expression'] });
  return z.NEVER;
});

const rules = z
  .array(rule)
  .max(MAX_RULES, `expected at most ${MAX_RULES} rules`)
  .superRefine((all, context) => {
    for (const [index, { name }] of all.entries())
      if (all.findIndex((other) => other.name === name) < index)
        context.addIssue({ code: 'custom', message: `two rules have the same name, ${name}`, path: [index, 'name'] });
  })
  .default([])
  .transform((compiled) => new RuleSet(compiled));

/** The config file. Its keys are the chart's values of the same names. */
export const settingsSchema = section({
  mode: z.enum(['enforce', 'warn']).default('enforce'),
  system: z.enum(SYSTEM_NAMES).default('auto'),
  logLevel: z.enum(['debug', 'info', 'warn', 'error']).default('info'),
  guardControlPlane: boolean.default(true),
  stopDepartingApiServer: flag,
  etcd: section({
    endpoints: z.array(endpoint).default([]),
    cacert: text.optional(),
    cert: text.optional(),
    key: text.optional(),
  }),
  statefulSets: z.array(statefulSetEntry).default([]),
  discovery: section({ enabled: boolean.default(true) }),
  snapshots: section({
    dir: text.pipe(z.string().startsWith('/', 'expected an absolute path')).optional(),
    keep: wholeNumber.pipe(z.number().min(1, 'expected 1 or more')).default(3),
    /** Read by the chart. */
    existingClaim: objectName.optional(),
  }),
  policy: section({
    gateDrains: boolean.default(true),
    refuseUnsafeCordon: flag,
    refuseUnsafeScale: boolean.default(true),
    refuseUnsafePodDelete: boolean.default(true),
    refuseEvictionWithPreStop: flag,
    repairRoleDrift: flag,
    allowRke2TwoToOne: flag,
    minVoters: wholeNumber.default(0),
    minHealthyFor: optionalDuration,
    maxSnapshotAge: optionalDuration,
    backupCronJob: text
      .pipe(z.string().regex(/^[a-z0-9][-a-z0-9]*\/[a-z0-9][-a-z0-9.]*$/, 'expected NAMESPACE/NAME'))
      .optional(),
    /** Read by the chart, which has the API server enforce it. */
    override: section({ requireReason: flag, restricted: flag }),
    rules,
    automatedDeleteAfter: duration('15m'),
    infrastructureControllers: z.array(z.string()).default([]),
  }),
  timing: section({
    probeTimeout: duration('1s').refine(
      (ms) => ms <= 3000,
      "expected 3s or less, or a probe would outlast the webhook's timeout",
    ),
    probeInterval: duration('3s'),
    heartbeat: duration('1m'),
    leaseDuration: duration('15s'),
    /** The API server ends a watch after this long. One that stays open much longer has silently stopped. */
    watchTimeout: duration('20s'),
    /** Twice the API server's request timeout, so that an admitted request can no longer commit. */
    reservationLapse: duration('2m'),
    intentLifetime: duration('10m'),
    distributionGrace: duration('30s'),
    overrideLifetime: duration('15m'),
    stuckLearnerAfter: duration('5m'),
    stuckDeletionAfter: duration('5m'),
  }),
  webhook: section({
    /** Read by the chart. `serve` takes its host from the webhook configuration. */
    url: text.optional(),
    configurationName: objectName.default('etcd-guard'),
    /** A CA file. When set, only callers with a client certificate from that CA get a connection. */
    clientCAFile: text.optional(),
  }),
  certificates: section({
    /** `self`: the guard issues and renews. Otherwise it only reads the Secret. */
    source: z.enum(['self', 'cert-manager', 'secret']).default('self'),
    secretName: objectName.default('etcd-guard-tls'),
    lifetime: duration('365d'),
    caLifetime: duration('3650d'),
    checkInterval: duration('10s'),
  }),
}).transform((settings) => ({
  ...settings,
  policy: { ...settings.policy, takesSnapshots: settings.snapshots.dir !== undefined },
}));

export type Settings = z.output<typeof settingsSchema>;
export type StatefulSetSettings = Settings['statefulSets'][number];
