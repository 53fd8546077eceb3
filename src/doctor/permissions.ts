import type { Settings } from '../config/settings.js';
import { GATE_TEMPLATE } from '../core/gates.js';
import { GROUP } from '../core/names.js';
import { SECTIONS } from '../core/trail/entry.js';
import type { KubeApi } from '../kube/api.js';
import { configMapOf } from '../kube/trail-store.js';
import { type CheckResult, failed, passed } from './check-result.js';

interface Permission {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  name?: string;
  namespace?: string;
}

const ACCOUNT = 'etcd-guard';

function neededPermissions(
  namespace: string,
  { webhook, certificates, policy, guardControlPlane, discovery, statefulSets }: Settings,
): Permission[] {
  const each = (verbs: string, group: string, resource: string, more: Partial<Permission> = {}): Permission[] =>
    verbs.split(' ').map((verb) => ({ verb, group, resource, ...more }));
  const issues = certificates.source === 'self';
  return [
    ...each('get list watch patch', '', 'nodes'),
    ...each('get list watch create', GROUP, 'etcdquorums'),
    ...each('list watch create patch delete', GROUP, 'etcdmemberremovals'),
    ...each('update', GROUP, 'etcdquorums', { subresource: 'status' }),
    ...each('update', GROUP, 'etcdmemberremovals', { subresource: 'status' }),
    ...each('get watch patch', 'admissionregistration.k8s.io', 'validatingwebhookconfigurations', {
      name: webhook.configurationName,
    }),
    ...each('get watch update', 'coordination.k8s.io', 'leases', { namespace, name: 'etcd-guard' }),
    ...each('create', 'coordination.k8s.io', 'leases', { namespace }),
    ...each(issues ? 'get watch update' : 'get watch', '', 'secrets', { namespace, name: certificates.secretName }),
    ...(issues ? each('create', '', 'secrets', { namespace }) : []),
    ...SECTIONS.flatMap((section) => each('get update', '', 'configmaps', { namespace, name: configMapOf(section) })),
    ...each('create', '', 'configmaps', { namespace }),
    ...(policy.gateDrains && guardControlPlane
      ? [
          ...each('get', '', 'podtemplates', { namespace, name: GATE_TEMPLATE }),
          ...each('list watch create delete', '', 'pods', { namespace }),
        ]
      : []),
    ...each('get create patch', '', 'events', { namespace: 'default' }),
    ...(discovery.enabled
      ? [
          ...each('get list watch', 'apps', 'statefulsets'),
          ...each('list', '', 'pods'),
          ...each('list', '', 'persistentvolumeclaims'),
        ]
      : statefulSets.flatMap((set) => [
          ...each('get', 'apps', 'statefulsets', { namespace: set.namespace, name: set.name }),
          ...each('list', '', 'pods', { namespace: set.namespace }),
        ])),
    ...(discovery.enabled || statefulSets.length > 0 ? each('get', '', 'namespaces') : []),
  ];
}

function describePermission({ verb, resource, subresource, namespace }: Permission): string {
  return `${verb} ${resource}${subresource ? `/${subresource}` : ''}${namespace ? ` in ${namespace}` : ''}`;
}

/** Asks the API server what the guard's ServiceAccount may do. */
export async function checkPermissions(api: KubeApi, namespace: string, settings: Settings): Promise<CheckResult> {
  const user = `system:serviceaccount:${namespace}:${ACCOUNT}`;
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'];
  const lacking: string[] = [];
  for (const permission of neededPermissions(namespace, settings)) {
    const body = { spec: { user, groups, resourceAttributes: permission } };
    const { status } = await api.authorization.createSubjectAccessReview({ body });
    if (!status?.allowed) lacking.push(describePermission(permission));
  }
  const account = `The ServiceAccount ${namespace}/${ACCOUNT}`;
  if (lacking.length === 0) return passed('permissions', `${account} has what it needs.`);
  return failed('permissions', 'MissingRBAC', `${account} may not: ${[...new Set(lacking)].join(', ')}.`, {
    text: 'Apply the chart again, which restores its roles and bindings; or, if the guard is in another namespace, name that with --namespace',
  });
}
