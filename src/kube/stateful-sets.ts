import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import { urlFor } from '../core/addresses.js';
import { ordinalIn } from '../core/matching.js';
import type { PodFacts, StatefulSetFacts } from '../core/model.js';
import { isEtcdImage, PASSWORD_VARIABLE, removesMemberOnStop, scriptsOf } from '../core/profiles/stateful-set.js';
import { unlessMissing } from './api-error.js';
import type { KubeApi } from './api.js';
import { listOf, parseObject, podSchema } from './objects.js';

const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';

function envOf(container: V1Container | undefined, name: string): string | undefined {
  return container?.env?.findLast((variable) => variable.name === name)?.value;
}

function advertisesTls(container: V1Container | undefined): boolean {
  return (envOf(container, 'ETCD_ADVERTISE_CLIENT_URLS') ?? '').startsWith('https:');
}

function hasRemovingHook(spec: V1PodSpec | undefined): boolean {
  return (spec?.containers ?? []).some((container) =>
    removesMemberOnStop(container.lifecycle?.preStop?.exec?.command?.join(' ') ?? '', (name) => envOf(container, name)),
  );
}

export interface StatefulSetState {
  set: StatefulSetFacts;
  pods: PodFacts[];
  /** The addresses behind its headless Service. */
  endpoints: string[];
}

/** Undefined when the StatefulSet does not exist. */
export async function readStatefulSet(
  api: KubeApi,
  namespace: string,
  name: string,
  tls: boolean,
): Promise<StatefulSetState | undefined> {
  const { spec, metadata } = (await unlessMissing(api.apps.readNamespacedStatefulSet({ namespace, name }))) ?? {};
  if (!spec) return undefined;
  const labelSelector = Object.entries(spec.selector.matchLabels ?? {})
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
  const { items } = await api.core.listNamespacedPod({ namespace, labelSelector });
  const listed = parseObject(listOf(podSchema), items, 'a Pod').map((pod, index) => ({
    ...pod,
    preStopRemovesMember: hasRemovingHook(items[index]?.spec),
  }));
  // Any kubelet can make a mirror Pod, with any name, labels and address. It would be sent the password.
  const pods = listed.filter(
    (pod) => ordinalIn(name, pod.name) !== undefined && !(MIRROR_ANNOTATION in pod.annotations),
  );
  const containers = spec.template.spec?.containers ?? [];
  const etcd = containers.find((container) => container.name === 'etcd') ?? containers[0];
  const port = etcd?.ports?.find((candidate) => candidate.name?.includes('client'))?.containerPort ?? 2379;
  const secure = tls || advertisesTls(etcd);
  // A certificate usually names the Pods' DNS names, and not their addresses.
  const hosts = pods.flatMap((pod) =>
    [pod.ip ?? [], secure ? `${pod.name}.${spec.serviceName ?? ''}.${namespace}.svc.cluster.local` : []].flat(),
  );
  return {
    set: {
      replicas: spec.replicas ?? 1,
      claims: spec.volumeClaimTemplates?.flatMap(({ metadata }) => metadata?.name ?? []) ?? [],
      firstOrdinal: spec.ordinals?.start,
      ...scriptsOf({
        image: etcd?.image ?? '',
        labels: { ...spec.template.metadata?.labels, ...metadata?.labels },
        annotations: metadata?.annotations ?? {},
        env: (variable) => envOf(etcd, variable),
      }),
      preStopRemovesMember: hasRemovingHook(spec.template.spec),
      initialClusterState: envOf(etcd, 'ETCD_INITIAL_CLUSTER_STATE'),
    },
    pods,
    endpoints: hosts.map((host) => urlFor(secure ? 'https' : 'http', host, port)),
  };
}

export interface EtcdStatefulSet {
  namespace: string;
  name: string;
  /** Where its Pods get the root password from. */
  password?: { name?: string; key: string };
  usesTls: boolean;
}

/** Every StatefulSet in the cluster that runs an etcd image, or has a container of that name. */
export async function findEtcdStatefulSets(api: KubeApi): Promise<EtcdStatefulSet[]> {
  const { items } = await api.apps.listStatefulSetForAllNamespaces();
  return items.flatMap(({ metadata: { namespace = '', name = '' } = {}, spec }) => {
    const etcd = spec?.template.spec?.containers.find((each) => each.name === 'etcd' || isEtcdImage(each.image ?? ''));
    if (!etcd) return [];
    const password = etcd.env?.find((variable) => variable.name === PASSWORD_VARIABLE)?.valueFrom?.secretKeyRef;
    return { namespace, name, password, usesTls: advertisesTls(etcd) };
  });
}

/** A Secret's values as text. Undefined when it does not exist. */
export async function readSecretText(
  api: KubeApi,
  namespace: string,
  name: string,
): Promise<Map<string, string> | undefined> {
  const secret = await unlessMissing(api.core.readNamespacedSecret({ namespace, name }));
  return (
    secret &&
    new Map(Object.entries(secret.data ?? {}).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]))
  );
}
