import * as z from 'zod';
import type { DeletionHolds } from '../core/findings/deletion-holds.js';
import type { NodeFacts } from '../core/model.js';
import { machineOf, MACHINES } from '../core/profiles/machines.js';
import { describeError } from '../core/runtime.js';
import { unlessMissing } from './api-error.js';
import type { KubeApi } from './api.js';
import { metadataSchema, parseObject } from './objects.js';

type Unread = DeletionHolds['unread'][number];

async function terminatingPods(api: KubeApi, node: NodeFacts): Promise<string[]> {
  const { items } = await api.core.listPodForAllNamespaces({ fieldSelector: `spec.nodeName=${node.name}` });
  return items.flatMap(({ metadata }) =>
    metadata?.deletionTimestamp ? `${metadata.namespace ?? ''}/${metadata.name ?? ''}` : [],
  );
}

async function volumeAttachments(api: KubeApi, node: NodeFacts): Promise<string[]> {
  const { items } = await api.storage.listVolumeAttachment();
  return items.flatMap(({ metadata, spec }) => (spec.nodeName === node.name ? (metadata?.name ?? []) : []));
}

/** Undefined where the Machine lives in another cluster, as it usually does. */
async function machine(api: KubeApi, node: NodeFacts): Promise<DeletionHolds['machine']> {
  const named = machineOf(node);
  if (!named) return undefined;
  for (const version of MACHINES.versions) {
    const object: unknown = await unlessMissing(
      api.custom.getNamespacedCustomObject({ group: MACHINES.group, version, plural: 'machines', ...named }),
    );
    if (object === undefined) continue;
    const { metadata, status } = parseObject(
      z.object({ metadata: metadataSchema, status: z.object({ phase: z.string().optional() }).nullish() }),
      object,
      'a Machine',
    );
    const phase = metadata.deletionTimestamp ? 'Deleting' : status?.phase;
    return { ...named, phase, hooks: Object.keys(metadata.annotations).filter((key) => MACHINES.hook.test(key)) };
  }
  return undefined;
}

/** Never rejects: what cannot be read is named in `unread`. */
export async function readDeletionHolds(api: KubeApi, node: NodeFacts): Promise<DeletionHolds> {
  const unread: Unread[] = [];
  const attempt = <T>(what: Unread['what'], read: Promise<T>, fallback: T): Promise<T> =>
    read.catch((error: unknown) => {
      unread.push({ what, why: describeError(error) });
      return fallback;
    });
  const [pods, attachments, ownMachine] = await Promise.all([
    attempt('Pods', terminatingPods(api, node), []),
    attempt('VolumeAttachments', volumeAttachments(api, node), []),
    attempt('its Machine', machine(api, node), undefined),
  ]);
  // In a fixed order, whichever failed first, so that the report does not change.
  unread.sort((a, b) => (a.what < b.what ? -1 : 1));
  return { terminatingPods: pods, volumeAttachments: attachments, machine: ownMachine, unread };
}
