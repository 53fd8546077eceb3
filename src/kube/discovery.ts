import type { V1StatefulSet } from '@kubernetes/client-node';
import { GUARD_ANNOTATION } from '../core/names.js';
import { isForbidden } from './api-error.js';
import type { KubeApi } from './api.js';
import { etcdContainerOf } from './etcd-template.js';
import { watchMetadata, type WatchOptions } from './watch.js';

/** Small pages, so that thousands of other StatefulSets pass through memory without staying. */
const PAGE_SIZE = 50;
const STATEFUL_SETS = { group: 'apps', version: 'v1', plural: 'statefulsets' };
/** This watch only tells of changes that can wait a little, so it may last longer than the Nodes'. */
const LIFETIME_FACTOR = 6;

export interface SetName {
  namespace: string;
  name: string;
}

/** Whether its owner has opted it in or out. Undefined where they have not said. */
export function optionOf({ metadata }: V1StatefulSet): boolean | undefined {
  const value = metadata?.annotations?.[GUARD_ANNOTATION]?.trim().toLowerCase();
  return value === 'true' || (value === 'false' ? false : undefined);
}

export function looksLikeEtcd({ spec }: V1StatefulSet): boolean {
  return etcdContainerOf(spec?.template.spec) !== undefined;
}

export function isToBeGuarded(set: V1StatefulSet): boolean {
  return !set.metadata?.deletionTimestamp && (optionOf(set) ?? looksLikeEtcd(set));
}

export function nameOf({ metadata }: V1StatefulSet): SetName {
  return { namespace: metadata?.namespace ?? '', name: metadata?.name ?? '' };
}

/** Calls `each` with every StatefulSet in the cluster, and returns the version to watch from. */
export async function listStatefulSets(api: KubeApi, each: (set: V1StatefulSet) => void): Promise<string> {
  for (let next: string | undefined; ;) {
    // The untyped client leaves the JSON as it is. The typed one would copy every object, field by field.
    const page = (await api.custom.listClusterCustomObject({
      ...STATEFUL_SETS,
      limit: PAGE_SIZE,
      _continue: next,
    })) as {
      items: V1StatefulSet[];
      metadata: { continue?: string; resourceVersion: string };
    };
    page.items.forEach(each);
    next = page.metadata.continue;
    if (!next) return page.metadata.resourceVersion;
  }
}

export interface DiscoveryListener {
  /** All that there are now. */
  listed(sets: SetName[]): void;
  changed(set: SetName, isToBeGuarded: boolean): void;
  /** The guard may not list them, so waiting for the list would be waiting for ever. */
  forbidden(): void;
}

/** Follows which StatefulSets run etcd, until the signal aborts. It remembers nothing of the others. */
export function discover(options: WatchOptions, listener: DiscoveryListener, signal: AbortSignal): Promise<void> {
  const list = async (): Promise<string> => {
    const found: SetName[] = [];
    const version = await listStatefulSets(options.api, (set) => isToBeGuarded(set) && found.push(nameOf(set))).catch(
      (error: unknown) => {
        if (isForbidden(error)) listener.forbidden();
        throw error;
      },
    );
    listener.listed(found);
    return version;
  };
  return watchMetadata(
    { ...options, timeoutMs: LIFETIME_FACTOR * options.timeoutMs },
    '/apis/apps/v1/statefulsets',
    {
      whole: true,
      list,
      changed: (_, type, object) => {
        const set = object as V1StatefulSet;
        listener.changed(nameOf(set), type !== 'DELETED' && isToBeGuarded(set));
      },
    },
    signal,
  );
}
