import type { StatefulSetFacts } from '../model.js';
import type { System } from './profile.js';

export const statefulSet: System = {
  name: 'statefulset',
  title: 'the StatefulSet',
  joinStep: { text: 'Add a member: raise the number of replicas in the way that its chart documents' },
};

export const PRESTOP_FIX = "Set the chart's value removeMemberOnContainerTermination=false, or upgrade to chart 11";

/** Where the root password is, in the Pods of Bitnami's chart. */
export const PASSWORD_VARIABLE = 'ETCD_ROOT_PASSWORD';

export function isEtcdImage(image: string): boolean {
  return /(^|\/)etcd(-amd64|-arm64)?([:@]|$)/.test(image);
}

/** What a StatefulSet says of the chart and the scripts that it came with. */
export interface Template {
  image: string;
  labels: Partial<Record<string, string>>;
  annotations: Partial<Record<string, string>>;
  env: (name: string) => string | undefined;
}

export const RESTORE_VARIABLE = 'ETCD_DISASTER_RECOVERY';
/** While it exists, every Pod that starts with that variable restores the snapshot, however healthy its peers are. */
export const RESTORE_MARKER = '/snapshots/.disaster_recovery';

const isYes = (value: string | undefined): boolean => /^(yes|true|1)$/i.test(value ?? '');

/** Bitnami's scripts ask the cluster from 3.5.17-r4 on. Undefined for a tag that does not tell, such as `latest`. */
function hasNewScripts(image: string): boolean | undefined {
  const tag = /:v?(\d+)\.(\d+)(?:\.(\d+))?(?:-.*-r(\d+))?[^/]*$/.exec(image.replace(/@.*/, ''));
  if (!tag) return undefined;
  for (const [index, first] of [3, 5, 17, 4].entries()) {
    const own = Number(tag[index + 1]);
    if (Number.isNaN(own)) return undefined;
    if (own !== first) return own > first;
  }
  return true;
}

/** The image may come from a mirror under any name, so the chart's own variable counts too. */
export function scriptsOf({
  image,
  labels,
  annotations,
  env,
}: Template): Pick<StatefulSetFacts, 'rejoins' | 'shrinksByUpgrade' | 'restoresWithoutPeers'> {
  if (!/bitnami[^/]*\/etcd/.test(image) && !isYes(env('ETCD_ON_K8S'))) return {};
  const chartVersion = /^etcd-(\d+\.\d+\.\d+)$/.exec(labels['helm.sh/chart'] ?? '')?.[1];
  // Before chart 11, a template that lists the members also has their state.
  const hasNoState = isYes(env('ETCD_ON_K8S')) && env('ETCD_INITIAL_CLUSTER_STATE') === undefined;
  const isChart11 =
    chartVersion === undefined
      ? hasNoState && (hasNewScripts(image) ?? env('ETCD_INITIAL_CLUSTER') !== undefined)
      : parseInt(chartVersion) >= 11;
  const release = annotations['meta.helm.sh/release-name'] ?? labels['app.kubernetes.io/instance'];
  return {
    rejoins: (hasNewScripts(image) ?? isChart11) ? 'by-itself' : 'by-state',
    shrinksByUpgrade: isChart11 ? { release, chartVersion } : undefined,
    restoresWithoutPeers: isYes(env(RESTORE_VARIABLE)),
  };
}

/** Bitnami's hook before chart 11, or any hook that plainly removes a member. */
export function removesMemberOnStop(preStop: string, env: (name: string) => string | undefined): boolean {
  const disabled = isYes(env('ETCD_DISABLE_PRESTOP'));
  return /\bmember remove\b/.test(preStop) || (preStop.includes('/etcd/prestop.sh') && !disabled);
}
