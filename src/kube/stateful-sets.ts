import type { V1Container, V1ObjectMeta, V1StatefulSet } from '@kubernetes/client-node';
import { MAX_MEMBERS } from '../core/limits.js';
import type { PodFacts, StatefulSetFacts } from '../core/model.js';
import { CREDENTIALS_ANNOTATION, OVERRIDE_ANNOTATION } from '../core/names.js';
import { ordinalIn } from '../core/ordinals.js';
import { scriptsOf } from '../core/profiles/stateful-set.js';
import { isForbidden, unlessMissing, unlessStatus } from './api-error.js';
import type { KubeApi } from './api.js';
import * as template from './etcd-template.js';
import { listOf, parseObject, podSchema } from './objects.js';
import { METADATA_LIST } from './watch.js';

const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';
/** Other Pods may have its labels, such as a backup Job's. */
const MAX_PODS = 8 * MAX_MEMBERS;
const MAX_CLAIMS = 1000;

export interface StatefulSetState {
  set: StatefulSetFacts;
  pods: PodFacts[];
  /** How its Pods serve etcd's clients. */
  serving: { schemes: string[]; port: number; serviceName: string; hasAutoTls: boolean };
  /** The text of its credentials annotation. */
  granted?: string;
}

/** False too where we may not ask. */
export async function isNamespaceGoing(api: KubeApi, name: string): Promise<boolean> {
  try {
    const namespace = await unlessMissing(api.core.readNamespace({ name }));
    return !namespace || namespace.metadata?.deletionTimestamp !== undefined;
  } catch (error) {
    if (isForbidden(error)) return false;
    throw error;
  }
}

/** Undefined when it does not exist, or is being deleted. A Role goes with its namespace, so a 403 may mean that too. */
export async function readLiveSet(api: KubeApi, namespace: string, name: string): Promise<V1StatefulSet | undefined> {
  try {
    const set = await unlessMissing(api.apps.readNamespacedStatefulSet({ namespace, name }));
    return set?.metadata?.deletionTimestamp ? undefined : set;
  } catch (error) {
    if (isForbidden(error) && (await isNamespaceGoing(api, namespace))) return undefined;
    throw error;
  }
}

function factsOf({ metadata, spec }: V1StatefulSet, etcd: V1Container): StatefulSetFacts {
  const pod = spec?.template.spec ?? { containers: [] };
  const claims = spec?.volumeClaimTemplates?.flatMap((claim) => claim.metadata?.name ?? []) ?? [];
  return {
    uid: metadata?.uid,
    generation: metadata?.generation,
    replicas: spec?.replicas ?? 1,
    claims,
    firstOrdinal: spec?.ordinals?.start,
    ...scriptsOf({
      image: etcd.image ?? '',
      labels: { ...spec?.template.metadata?.labels, ...metadata?.labels },
      annotations: metadata?.annotations ?? {},
      env: (variable) => template.envOf(etcd, variable),
    }),
    preStopRemovesMember: template.hasRemovingHook(pod),
    initialClusterState: template.envOf(etcd, 'ETCD_INITIAL_CLUSTER_STATE'),
    override: metadata?.annotations?.[OVERRIDE_ANNOTATION],
    scalingDeletesClaims: claims.length > 0 && spec?.persistentVolumeClaimRetentionPolicy?.whenScaled === 'Delete',
    losesDataWithPod: template.losesDataWithPod(pod, etcd, claims),
    isServerSideApplied: metadata?.managedFields?.some(({ operation }) => operation === 'Apply'),
    container: etcd.name,
    credentials: template.credentialsOf(pod, etcd),
  };
}

async function readPods(api: KubeApi, namespace: string, name: string, { spec }: V1StatefulSet): Promise<PodFacts[]> {
  const labelSelector = Object.entries(spec?.selector.matchLabels ?? {})
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
  const { items, metadata } = await api.core.listNamespacedPod({ namespace, labelSelector, limit: MAX_PODS });
  if (metadata?._continue) throw new Error(`more than ${MAX_PODS} Pods have its labels`);
  return (
    parseObject(listOf(podSchema), items, 'a Pod')
      .map((pod, index) => ({ ...pod, preStopRemovesMember: template.hasRemovingHook(items[index]?.spec) }))
      // Any kubelet can make a mirror Pod, with any name, labels and address. It would be sent the password.
      .filter((pod) => ordinalIn(name, pod.name) !== undefined && !(MIRROR_ANNOTATION in pod.annotations))
  );
}

async function readClaims(api: KubeApi, namespace: string): Promise<V1ObjectMeta[]> {
  const request = { namespace, limit: MAX_CLAIMS };
  const listing = api.core.listNamespacedPersistentVolumeClaim(request, api.with({ headers: METADATA_LIST }));
  // A list of metadata that is empty has null for its items.
  const items = (await unlessStatus([403], listing))?.items ?? [];
  return items.flatMap(({ metadata }) => metadata ?? []);
}

function withClaims(pod: PodFacts, templates: string[], claims: V1ObjectMeta[]): PodFacts {
  const own = claims.filter(({ name }) => templates.some((each) => name === `${each}-${pod.name}`));
  const times = own.flatMap(({ creationTimestamp: at }) => (at ? new Date(at).getTime() : []));
  return {
    ...pod,
    terminatingClaim: own.find(({ deletionTimestamp }) => deletionTimestamp)?.name,
    claimCreatedAt: times.length > 0 ? Math.max(...times) : undefined,
  };
}

/** Undefined when the StatefulSet does not exist. */
export async function readStatefulSet(
  api: KubeApi,
  namespace: string,
  name: string,
): Promise<StatefulSetState | undefined> {
  const object = await readLiveSet(api, namespace, name);
  const podSpec = object?.spec?.template.spec;
  const etcd = template.etcdContainerOf(podSpec) ?? podSpec?.containers[0];
  if (!object || !etcd) return undefined;
  const set = factsOf(object, etcd);
  const [pods, claims] = await Promise.all([
    readPods(api, namespace, name, object),
    set.claims.length > 0 ? readClaims(api, namespace) : [],
  ]);
  return {
    set,
    pods: pods.map((pod) => withClaims(pod, set.claims, claims)),
    serving: {
      schemes: template.schemesOf(etcd),
      port: template.clientPortOf(etcd),
      serviceName: object.spec?.serviceName ?? '',
      hasAutoTls: template.hasAutoTls(etcd),
    },
    granted: object.metadata?.annotations?.[CREDENTIALS_ANNOTATION],
  };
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
