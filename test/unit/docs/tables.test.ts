import { parse, parseAllDocuments } from 'yaml';
import { parseSettings } from '../../../src/config/config-file.js';
import type { DisruptionKind } from '../../../src/core/decide/disruption.js';
import { KINDS } from '../../../src/core/decide/kinds.js';
import { FINDING_CODES } from '../../../src/core/findings/finding.js';
import { DIAGNOSES } from '../../../src/core/model.js';
import { Metrics } from '../../../src/metrics/metrics.js';
import { captured, filesIn, namesIn, read, sectionOf, tablesIn } from './pages.js';

const REFERENCE = 'docs/reference.md';

/** The objects of a default install. Another test keeps this file in step with the chart. */
const INSTALLED: any[] = parseAllDocuments(read('deploy/manifests/kubeadm.yaml')).flatMap((each) => each.toJS() ?? []);

const rowsOf = (page: string, heading: string): string[][] => tablesIn(sectionOf(page, heading)).flat();
const columnOf = (rows: string[][], column = 0): string[] => rows.flatMap((row) => namesIn(row[column]));
const sorted = (names: string[]): string[] => [...new Set(names)].sort();

describe('the codes in the reference', () => {
  /** The members of a union of strings, which does not exist at run time. */
  function unionIn(file: string, type: string): string[] {
    const [union = ''] = captured(read(file), new RegExp(`export type ${type} =([^;]*);`, 'g'));
    return captured(union, /'(\w+)'/g);
  }

  test('are all the reasons, each once', () => {
    expect(columnOf(rowsOf(REFERENCE, 'Reasons')).sort()).toEqual(sorted(unionIn('src/core/verdict.ts', 'ReasonCode')));
  });

  test('are all the findings, the gravest first', () => {
    expect(columnOf(rowsOf(REFERENCE, 'Findings'))).toEqual(FINDING_CODES);
  });

  test('are all the diagnoses', () => {
    expect(columnOf(rowsOf(REFERENCE, 'Diagnoses'))).toEqual(DIAGNOSES);
  });

  test("are all of doctor's codes, each once", () => {
    const codes = unionIn('src/doctor/check-result.ts', 'CheckCode');
    expect(columnOf(rowsOf(REFERENCE, 'doctor')).sort()).toEqual(sorted(codes));
  });

  // These have no list in the source. cli-program.test.ts checks the other direction.
  test('are still in the source, for removals, commands and logs', () => {
    const source = filesIn('src', '.ts').map(read).join('\n');
    const codes = [
      ...columnOf(rowsOf(REFERENCE, 'Removals'), 1),
      ...columnOf(rowsOf(REFERENCE, "Commands' own")),
      ...columnOf(rowsOf(REFERENCE, 'Logs and Events'), 1),
    ];
    expect(codes.length).toBeGreaterThan(50);
    expect(codes.filter((code) => !new RegExp(`['\`]${code}[':]`).test(source))).toEqual([]);
  });
});

describe('the settings in the reference', () => {
  const REQUIRED = { 'statefulSets[].namespace': 'shop', 'statefulSets[].name': 'db' };
  const stepsOf = (key: string): string[] => key.replace('[]', '.0').split('.');

  /** What the program makes of one key, when it is given this value or none. */
  function parsed(key: string, value?: unknown): unknown {
    const values: any = { statefulSets: [{}] };
    for (const [name, given] of Object.entries({ ...REQUIRED, ...(value === undefined ? {} : { [key]: value }) })) {
      const steps = stepsOf(name);
      const last = steps.pop()!;
      steps.reduce((parent, step) => (parent[step] ??= {}), values)[last] = given;
    }
    return stepsOf(key).reduce((parent: any, step) => parent[step], parseSettings(values, REFERENCE));
  }

  function keysOf(value: unknown, path: string): string[] {
    if (Array.isArray(value)) return value.length > 0 ? keysOf(value[0], `${path}[]`) : [path];
    if (typeof value !== 'object' || path === 'policy.rules') return [path];
    return Object.entries(value!).flatMap(([key, entry]) => keysOf(entry, path ? `${path}.${key}` : key));
  }

  /** A default that starts with a backtick is a value. One in words says what happens when the key is not set. */
  const settings = rowsOf(REFERENCE, 'Settings').flatMap(([keys, defaults = '']) =>
    namesIn(keys).map((key, index) => ({
      key,
      literal: defaults.startsWith('`') ? namesIn(defaults)[index] : undefined,
    })),
  );

  test('are all that the program takes, each once', () => {
    const secrets = { auth: { secretName: 'a' }, tls: { secretName: 'b', caSecretName: 'c' } };
    const everything = {
      ...parse(read('deploy/chart/values.yaml')),
      statefulSets: [{ namespace: 'a', name: 'b', ...secrets }],
    };
    const keys = keysOf(parseSettings(everything, REFERENCE), '').filter((key) => key !== 'policy.takesSnapshots');
    expect(settings.map(({ key }) => key).sort()).toEqual(sorted(keys));
  });

  test.each(settings.filter(({ literal }) => literal !== undefined))(
    'give $key its default, $literal',
    ({ key, literal }) => {
      expect(parsed(key, parse(literal!))).toEqual(parsed(key));
    },
  );

  test('have a default in words only where the program has none', () => {
    const isUnset = (key: string): boolean => {
      const value: any = parsed(key);
      return key === 'policy.rules' ? !value.covers('remove') : !value || value.length === 0;
    };
    const inWords = settings.filter(({ key, literal }) => literal === undefined && !(key in REQUIRED));
    expect(inWords.filter(({ key }) => !isUnset(key))).toEqual([]);
  });
});

test('the security page has exactly the permissions of a default install, each where it is granted', () => {
  const granted = INSTALLED.filter(({ kind }) => kind.endsWith('Role')).flatMap(({ metadata, rules }) =>
    rules.flatMap(({ resources, verbs, resourceNames }: any) =>
      resources.flatMap((resource: string) =>
        verbs.map(
          (verb: string) =>
            `${verb} ${resource} in ${metadata.namespace ?? 'the cluster'}${resourceNames ? ' by name' : ''}`,
        ),
      ),
    ),
  );
  const [rows = []] = tablesIn(sectionOf('docs/security.md', 'Permissions'));
  const documented = rows.flatMap(([resources, verbs = '', where = '']) => {
    const [scope = ''] = where.split(',');
    const place = { Cluster: 'the cluster', 'Its namespace': 'etcd-guard' }[scope] ?? namesIn(scope)[0];
    const limit = /\bonly\b/.test(where) ? ' by name' : '';
    return namesIn(resources).flatMap((resource) =>
      verbs.split(', ').map((verb) => `${verb} ${resource} in ${place}${limit}`),
    );
  });
  expect(sorted(documented)).toEqual(sorted(granted));
});

describe('the kinds of disruption', () => {
  test('are all in the design, with their operation and what the policy takes them for', () => {
    const documented = rowsOf('docs/design.md', 'One decision').map(([kind, , operation, policy]) => [
      namesIn(kind)[0],
      { operation: namesIn(operation)[0], policy: namesIn(policy)[0] },
    ]);
    const real = Object.entries(KINDS).map(([kind, { operation, policy }]) => [
      kind,
      { operation, policy: policy?.operation },
    ]);
    expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(real));
  });

  /** How each kind's row begins, in the table of ways to hurt an etcd. A kind that only answers a question has none. */
  const ROWS: Record<DisruptionKind, string | undefined> = {
    'delete-node': 'Deletes a Node that etcd cannot spare',
    'remove-annotation': 'Sets the `remove` annotation',
    retire: 'Runs `etcd-guard retire`',
    'remove-member': 'Runs `etcd-guard retire` or `remove-member`',
    'request-removal': undefined,
    stop: undefined,
    lock: 'Locks a host',
    drain: 'Drains a host',
    cordon: 'Cordons a host',
    'cordon-to-retire': 'Cordons a host',
    'delete-node-of-pods': 'Deletes a Node that runs more of its Pods',
    'cordon-node-of-pods': 'Cordons a Node that runs more of its Pods',
    'evict-pod': 'Evicts a Pod',
    'delete-pod': 'Deletes a Pod',
    scale: 'Scales down so far',
    rollout: 'Starts a rollout',
    'delete-claim': 'Deletes the volume claim',
    'drop-role-label': 'Takes the role label',
    'alter-identity': 'Changes the annotations',
    'drop-role-taint': 'Takes the control-plane taint',
    'strip-finalizers': 'Strips the finalizers',
    relabel: undefined,
    'register-node': 'Registers a Node',
  };

  /** An eviction's refusal is one that its sender repeats. */
  function answerByDefault(kind: DisruptionKind): string {
    const { operation, quorum, whenUnsafe, otherwise } = KINDS[kind];
    const { policy } = parseSettings({}, 'the defaults');
    const { outcome } = otherwise({ operation });
    if ((quorum || outcome === 'allow' ? (whenUnsafe?.(policy) ?? 'refuse') : outcome) === 'warn') return 'Warns';
    return operation === 'drain' || operation === 'evict-pod' ? 'Makes it wait' : 'Refuses';
  }

  const withRows = Object.entries(ROWS).filter(([, row]) => row !== undefined) as [DisruptionKind, string][];

  test('have each been given a row above, or none', () => {
    expect(Object.keys(ROWS).sort()).toEqual(Object.keys(KINDS).sort());
  });

  test.each(withRows)('%s is in the table of ways to hurt an etcd, with its default answer', (kind, beginning) => {
    const rows = rowsOf('docs/protection.md', 'Every way to hurt an etcd').filter(([way]) =>
      way?.startsWith(beginning),
    );
    expect(rows.map(([, answer]) => answer)).toEqual([answerByDefault(kind)]);
  });
});

test('the design has each webhook, with its timeout and what happens when the guard does not answer', () => {
  const { webhooks } = INSTALLED.find(({ kind }) => kind === 'ValidatingWebhookConfiguration');
  const real = webhooks.map(({ name, failurePolicy, timeoutSeconds }: any) => {
    return `${name} ${failurePolicy === 'Fail' ? 'Refuses' : 'Admits'} ${timeoutSeconds}`;
  });
  let above = '';
  const documented = rowsOf('docs/design.md', 'The webhooks').flatMap(([names, , effect = '']) => {
    if (effect !== 'The same') above = /^(\w+).*?(\d+) s/.exec(effect)!.slice(1).join(' ');
    return namesIn(names).map((name) => `${name}.etcdguard.dev ${above}`);
  });
  expect(sorted(documented)).toEqual(sorted(real));
});

describe('the monitoring page', () => {
  test('has exactly the metrics that are served', () => {
    const served = new Metrics().registry.getMetricsAsArray().map(({ name }) => name);
    const documented = columnOf(rowsOf('docs/monitoring.md', 'Metrics')).map((name) => `etcd_guard_${name}`);
    expect(documented.sort()).toEqual(sorted(served));
  });

  test('has exactly the alerts of the chart, and calls the critical ones so', () => {
    const { rules } = parse(read('deploy/chart/files/alerts.yaml')).groups[0];
    const real = rules.map(({ alert, labels }: any) => [alert, labels.severity === 'critical']);
    const documented = captured(read('docs/monitoring.md'), /^### (\w+)$/gm).map((alert) => [
      alert,
      sectionOf('docs/monitoring.md', alert).includes('\nCritical.'),
    ]);
    expect(documented).toEqual(real);
  });
});
