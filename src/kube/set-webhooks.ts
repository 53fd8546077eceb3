import { isDeepStrictEqual } from 'node:util';
import type { V1ValidatingWebhook, V1ValidatingWebhookConfiguration } from '@kubernetes/client-node';
import { GROUP, OVERRIDE_ANNOTATION } from '../core/names.js';
import { commits } from './api-error.js';
import { JSON_PATCH, type KubeApi } from './api.js';
import type { SetName } from './discovery.js';

/**
 * The chart installs the webhooks for StatefulSets with no rules, and the guard aims them at the ones that it guards.
 * So a request about any other Pod never leaves the API server. The chart never sets these fields, so an upgrade or a
 * sync leaves them alone.
 */

/** The API server takes 100,000. Past this, the webhooks go by namespace alone. */
const MAX_EXPRESSION = 90_000;
/** Namespaces have their name as a label from this minor version on, and webhooks have conditions from that. */
const SINCE = { namespaceLabel: 21, matchConditions: 28 };

type Aim = Pick<V1ValidatingWebhook, 'rules' | 'namespaceSelector' | 'matchConditions'>;
type Rule = NonNullable<Aim['rules']>[number];

function rule(group: string, operation: string, ...resources: string[]): Rule {
  return { apiGroups: [group], apiVersions: ['v1'], operations: [operation], resources, scope: '*' };
}

const SETS_OVERRIDE = `(has(object.metadata.annotations) && '${OVERRIDE_ANNOTATION}' in object.metadata.annotations &&
  (!has(oldObject.metadata.annotations) || !('${OVERRIDE_ANNOTATION}' in oldObject.metadata.annotations) ||
    object.metadata.annotations['${OVERRIDE_ANNOTATION}'] != oldObject.metadata.annotations['${OVERRIDE_ANNOTATION}']))`;
const IS_NEW_DELETE = '!has(oldObject.metadata.deletionTimestamp)';

const replicasOf = (object: string): string => `(has(${object}.spec.replicas) ? ${object}.spec.replicas : 0)`;
/** `s` is a guarded StatefulSet's name. */
const isPodOfSet = (name: string): string =>
  `${name}.startsWith(s + '-') && ${name}.substring(size(s) + 1).matches('^[0-9]+$')`;

/** For each webhook: its rules, which of their requests matter, and how a request names a StatefulSet. */
function targetsFor(minor: number): Record<string, { rules: Rule[]; matters?: string; names: string }> {
  const podUpdates = minor >= SINCE.matchConditions ? ['pods', 'pods/status'] : ['pods'];
  return {
    'evictions.advisory': { rules: [rule('', 'CREATE', 'pods/eviction')], names: isPodOfSet('request.name') },
    'pods.advisory': {
      rules: [rule('', 'DELETE', 'pods'), rule('', 'UPDATE', ...podUpdates)],
      matters: `request.operation == 'DELETE' ? ${IS_NEW_DELETE} : ${SETS_OVERRIDE}`,
      names: isPodOfSet('oldObject.metadata.name'),
    },
    'statefulsets.advisory': {
      rules: [
        rule('apps', 'UPDATE', 'statefulsets', 'statefulsets/scale'),
        rule('', 'DELETE', 'persistentvolumeclaims'),
      ],
      matters: `request.operation == 'DELETE' ? ${IS_NEW_DELETE} :
  ${replicasOf('object')} < ${replicasOf('oldObject')} || ${SETS_OVERRIDE} ||
  (has(object.spec.template) && object.spec.template != oldObject.spec.template)`,
      names: `request.operation == 'DELETE' ? oldObject.metadata.name.contains('-' + s + '-') : oldObject.metadata.name == s`,
    },
  };
}

/** What each webhook should have, by its full name. `minor` is the API server's version. */
export function aimsAt(sets: SetName[], minor: number): Map<string, Aim> {
  const namespaces = [...new Set(sets.map(({ namespace }) => namespace))].sort();
  const byNamespace = new Map(namespaces.map((namespace) => [namespace, [] as string[]]));
  for (const { namespace, name } of sets) byNamespace.get(namespace)?.push(name);
  for (const names of byNamespace.values()) names.sort();
  const table = JSON.stringify(Object.fromEntries(byNamespace));
  const inNamespaces = {
    matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }],
  };
  const aims = Object.entries(targetsFor(minor)).map(([name, { rules, matters, names }]): [string, Aim] => {
    if (sets.length === 0)
      return [`${name}.${GROUP}`, { rules: undefined, namespaceSelector: {}, matchConditions: undefined }];
    const isGuarded = `${table}[request.namespace].exists(s, ${names})`;
    const conditions = [
      ...(matters === undefined ? [] : [{ name: 'can-cost-a-member', expression: matters }]),
      ...(isGuarded.length > MAX_EXPRESSION ? [] : [{ name: 'is-guarded', expression: isGuarded }]),
    ];
    const matchConditions = minor >= SINCE.matchConditions && conditions.length > 0 ? conditions : undefined;
    const namespaceSelector = minor >= SINCE.namespaceLabel ? inNamespaces : {};
    return [`${name}.${GROUP}`, { rules, namespaceSelector, matchConditions }];
  });
  // A worker's cordon concerns the guard only if some StatefulSet does.
  const cordons: Aim = { rules: sets.length === 0 ? undefined : [rule('', 'UPDATE', 'nodes')] };
  return new Map([...aims, [`cordons.advisory.${GROUP}`, cordons]]);
}

/** As the API server stores it: with no class, and no field that is undefined. */
export function asStored(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? null));
}

/** False when the configuration has changed since it was read. */
export async function aimWebhooks(
  api: KubeApi,
  { metadata, webhooks = [] }: V1ValidatingWebhookConfiguration,
  aims: Map<string, Aim>,
): Promise<boolean> {
  const changes = webhooks.flatMap((webhook, index) =>
    Object.entries<unknown>(aims.get(webhook.name) ?? {})
      .filter(([field, value]) => !isDeepStrictEqual(asStored(webhook[field as keyof Aim]), asStored(value)))
      .map(([field, value]) => ({ op: value ? 'add' : 'remove', path: `/webhooks/${index}/${field}`, value })),
  );
  if (changes.length === 0) return true;
  const body = [{ op: 'replace', path: '/metadata/resourceVersion', value: metadata?.resourceVersion }, ...changes];
  const request = { name: metadata?.name ?? '', body };
  return commits(api.admission.patchValidatingWebhookConfiguration(request, api.with({ headers: JSON_PATCH })));
}
