import type { CoreV1Event, V1Pod } from '@kubernetes/client-node';
import { count, sh, type Step } from '../core/wording/text.js';
import { ApiError, unlessStatus } from '../kube/api-error.js';
import type { KubeApi } from '../kube/api.js';
import { isReady } from '../kube/guard-pods.js';
import { type CheckResult, failed, passed, warned } from './check-result.js';

const NAME = 'etcd-guard';
const MAX_CAUSES = 3;
const DIAL_MS = 5000;

export interface Diagnosis {
  causes: string[];
  fix: Step[];
}

function containerFault({ status }: V1Pod): string[] {
  const { state, lastState } = status?.containerStatuses?.[0] ?? {};
  const exit = (state?.terminated ?? lastState?.terminated)?.message?.trim().split('\n').at(-1);
  return [exit ?? state?.waiting?.message ?? []].flat();
}

function readWarnings(api: KubeApi, namespace: string): Promise<{ items: CoreV1Event[] } | undefined> {
  return unlessStatus([403], api.core.listNamespacedEvent({ namespace, fieldSelector: 'type=Warning' }));
}

/** What keeps a Pod from starting, or from staying up. */
function faultsOf(pod: V1Pod, warnings: CoreV1Event[]): string[] {
  const own = warnings.filter(
    ({ involvedObject: { uid }, reason = '' }) =>
      uid === pod.metadata?.uid && ['FailedMount', 'FailedScheduling'].includes(reason),
  );
  return [...containerFault(pod), ...own.flatMap(({ message }) => message ?? [])];
}

function stateOf({ status }: V1Pod): string {
  const { state } = status?.containerStatuses?.[0] ?? {};
  if (state?.running)
    return 'it runs, and is not ready; it may have only just started, its Node may be down, or it cannot read etcd';
  return state?.waiting?.reason ?? state?.terminated?.reason ?? status?.phase ?? 'no status yet';
}

/** One working replica answers for all, so the others' faults would otherwise stay hidden until it goes too. */
export async function checkPods(api: KubeApi, namespace: string, pods: V1Pod[]): Promise<CheckResult | undefined> {
  if (pods.length === 0) return undefined;
  const failing = pods.filter((pod) => !isReady(pod));
  const readiness = `${pods.length - failing.length} of the guard's ${count(pods.length, 'Pod')}`;
  if (failing.length === 0) return passed('pods', `${readiness} ${pods.length === 1 ? 'is' : 'are'} ready.`);
  const warnings = (await readWarnings(api, namespace))?.items ?? [];
  const lines = failing.map(
    (pod) =>
      `${pod.metadata?.name ?? ''} on ${pod.spec?.nodeName ?? 'no Node'}: ${faultsOf(pod, warnings)[0] ?? stateOf(pod)}`,
  );
  const isBroken = (pod: V1Pod): boolean =>
    !pod.status?.containerStatuses?.[0]?.state?.running && faultsOf(pod, warnings).length > 0;
  const command = sh`kubectl logs ${failing[0]?.metadata?.name ?? ''} --namespace ${namespace}`;
  const message = `Only ${readiness} ${pods.length - failing.length === 1 ? 'is' : 'are'} ready. ${lines.join('; ')}.`;
  return (failing.some(isBroken) ? failed : warned)('pods', 'PodNotReady', message, { text: 'Read its log', command });
}

/** Why no Pod of the guard works, in the words of the kubelet and the controllers. */
export async function diagnoseWorkload(api: KubeApi, namespace: string, pods: V1Pod[]): Promise<Diagnosis> {
  const [events, daemonSet] = await Promise.all([
    readWarnings(api, namespace),
    unlessStatus([403, 404], api.apps.readNamespacedDaemonSet({ namespace, name: NAME })),
  ]);
  if (daemonSet?.status?.desiredNumberScheduled === 0 && daemonSet.status.observedGeneration)
    return {
      causes: ['no Node has a control-plane role, or fits the nodeSelector'],
      fix: [{ text: 'On a managed cluster, set preset=none' }],
    };
  const warnings = events?.items ?? [];
  const notCreated = warnings.filter(
    ({ involvedObject: { name }, reason }) => pods.length === 0 && reason === 'FailedCreate' && name?.startsWith(NAME),
  );
  const messages = [
    ...pods.filter((pod) => !isReady(pod)).flatMap((pod) => faultsOf(pod, warnings)),
    ...notCreated.flatMap(({ message }) => message ?? []),
  ];
  const missing = messages.flatMap((message) => /hostPath type check failed: (\S+)/.exec(message)?.[1] ?? []);
  if (missing.length === 0) return { causes: [...new Set(messages)].slice(0, MAX_CAUSES), fix: [] };
  return {
    causes: [`the hosts lack ${[...new Set(missing)].sort().join(', ')}`],
    fix: [
      {
        text: "Set the chart's preset to this cluster's system, or name its files in etcd.cacert, etcd.cert and etcd.key",
      },
    ],
  };
}

/** What the API server said when it could not open a connection to the Pod. Any answer from the Pod will do. */
async function dialFault(api: KubeApi, { metadata, spec }: V1Pod): Promise<string | undefined> {
  const port = spec?.containers[0]?.ports?.find(({ name }) => name === 'webhook')?.containerPort ?? 0;
  const target = { namespace: metadata?.namespace ?? '', name: `https:${metadata?.name ?? ''}:${port}` };
  const error = await api.core.connectGetNamespacedPodProxy(target, api.with({ timeoutMs: DIAL_MS })).then(
    () => undefined,
    (thrown: unknown) => thrown,
  );
  if (!(error instanceof ApiError)) return undefined;
  const where = `port ${port} on ${spec?.nodeName ?? ''}`;
  if (error.status === 0) return `${where} (no answer)`;
  return error.failure.kind === 'dial-failed' ? `${where} (${error.failure.cause})` : undefined;
}

/**
 * A dry run reaches one Pod, often the one on the API server's own host. So the API server is made to dial each Pod, on
 * as many connections as there are Pods, which a load balancer spreads over the API servers.
 */
export async function checkEveryPod(api: KubeApi, pods: V1Pod[]): Promise<CheckResult | undefined> {
  const ready = pods.filter(isReady);
  const faults: string[] = [];
  await Promise.all(ready.flatMap((pod) => ready.map(async () => faults.push((await dialFault(api, pod)) ?? ''))));
  const closed = [...new Set(faults)].filter(Boolean).sort();
  if (closed.length === 0) return undefined;
  return failed('called', 'Firewall', `An API server cannot reach the guard's Pod at ${closed.join(', ')}.`, {
    text: 'Unless that host has just gone off, open the port to every API server: look at host firewalls, security groups and NetworkPolicies',
  });
}
