import { z } from 'zod';
import type { DeletionHolds } from '../core/findings/deletion-holds.js';
import type { NodeFacts } from '../core/model.js';
import { machineOf } from '../core/profiles/profile.js';
import { describeError } from '../core/runtime.js';
import type { KubeApi } from './api.js';
import { metadataSchema, parseItems, parseObject } from './objects.js';

const MACHINE_VERSIONS = ['v1beta2', 'v1beta1'];
const HOOK = /^pre-(drain|terminate)\.delete\.hook\.machine\.cluster\.x-k8s\.io\//;

async function terminatingPods(api: KubeApi, node: NodeFacts): Promise<string[]> {
  const list = await api.request('GET', '/api/v1/pods', { query: { fieldSelector: `spec.nodeName=${node.name}` } });
  return parseItems(z.object({ metadata: metadataSchema }), list, 'a Pod')
    .filter(({ metadata }) => typeof metadata.deletionTimestamp === 'number')
    .map(({ metadata }) => `${metadata.namespace ?? ''}/${metadata.name}`);
}

async function volumeAttachments(api: KubeApi, node: NodeFacts): Promise<string[]> {
  const list = await api.find('/apis/storage.k8s.io/v1/volumeattachments');
  return parseItems(
    z.object({ metadata: metadataSchema, spec: z.object({ nodeName: z.string() }) }),
    list ?? {},
    'a VolumeAttachment',
  )
    .filter(({ spec }) => spec.nodeName === node.name)
    .map(({ metadata }) => metadata.name);
}

/** Undefined where the Machine lives in another cluster, as it usually does. */
async function machine(api: KubeApi, node: NodeFacts): Promise<DeletionHolds['machine']> {
  const named = machineOf(node);
  if (!named) return undefined;
  for (const version of MACHINE_VERSIONS) {
    const object = await api.find(
      `/apis/cluster.x-k8s.io/${version}/namespaces/${encodeURIComponent(named.namespace)}/machines/${encodeURIComponent(named.name)}`,
    );
    if (object === undefined) continue;
    const { metadata, status } = parseObject(
      z.object({ metadata: metadataSchema, status: z.object({ phase: z.string().optional() }).nullish() }),
      object,
      'a Machine',
    );
    const phase = metadata.deletionTimestamp ? 'Deleting' : status?.phase;
    return { ...named, phase, hooks: Object.keys(metadata.annotations).filter((key) => HOOK.test(key)) };
  }
  return undefined;
}

/** Never rejects: what cannot be read is named in `unread`. */
export async function readDeletionHolds(api: KubeApi, node: NodeFacts): Promise<DeletionHolds> {
  const unread: string[] = [];
  const attempt = <T>(what: string, read: Promise<T>, fallback: T): Promise<T> =>
    read.catch((error: unknown) => {
      unread.push(`${what} (${describeError(error)})`);
      return fallback;
    });
  const [pods, attachments, ownMachine] = await Promise.all([
    attempt('Pods', terminatingPods(api, node), []),
    attempt('VolumeAttachments', volumeAttachments(api, node), []),
    attempt('its Machine', machine(api, node), undefined),
  ]);
  return { terminatingPods: pods, volumeAttachments: attachments, machine: ownMachine, unread: unread.sort() };
}
