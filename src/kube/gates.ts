import { createHash } from 'node:crypto';
import type { V1Pod, V1PodTemplate } from '@kubernetes/client-node';
import { type Gate, GATE_TEMPLATE, nodeOfGate } from '../core/gates.js';
import { GATE_LABEL } from '../core/names.js';
import type { GateStore } from '../core/ports.js';
import { unlessConflict, unlessMissing, unlessStatus } from './api-error.js';
import type { KubeApi } from './api.js';
import { ChangeWatch } from './change-watch.js';

/** How long a missing template, or a failure to read, stands before the next try. */
const RETRY_MS = 10_000;
/** Nothing watches the template, so it is read again this often. */
const MAX_AGE_MS = 120_000;

function digestOf({ template }: V1PodTemplate): string {
  return createHash('sha256').update(JSON.stringify(template)).digest('hex').slice(0, 10);
}

/** The gate Pods that are not being deleted. */
export async function readGatePods(api: KubeApi, namespace: string): Promise<V1Pod[]> {
  const { items } = await api.core.listNamespacedPod({ namespace, labelSelector: GATE_LABEL });
  return items.filter(({ metadata }) => !metadata?.deletionTimestamp && nodeOfGate(metadata?.name ?? '') !== undefined);
}

export function readGateTemplate(api: KubeApi, namespace: string): Promise<V1PodTemplate | undefined> {
  return unlessMissing(api.core.readNamespacedPodTemplate({ namespace, name: GATE_TEMPLATE }));
}

interface Listing {
  template: V1PodTemplate;
  gates: Gate[];
}

/** The gate Pods. They are made from the chart's PodTemplate, and belong to it, so they go when the chart does. */
export class KubeGateStore implements GateStore {
  readonly changes: ChangeWatch;
  private last?: { generation?: number; readAt: number; failedAt?: number; listing: Promise<Listing | undefined> };

  constructor(
    private readonly api: KubeApi,
    private readonly namespace: string,
  ) {
    this.changes = new ChangeWatch(`/api/v1/namespaces/${namespace}/pods`, undefined, GATE_LABEL);
  }

  async list(): ReturnType<GateStore['list']> {
    const listing = await this.listing();
    return listing && { template: listing.template.metadata?.uid ?? '', gates: listing.gates };
  }

  async create(name: string, nodeName: string): Promise<void> {
    const { namespace } = this;
    const owner = (await this.listing())?.template;
    if (!owner) return;
    const { metadata, spec = { containers: [] } } = owner.template ?? {};
    const reference = { apiVersion: 'v1', kind: 'PodTemplate', name: GATE_TEMPLATE, uid: owner.metadata?.uid ?? '' };
    const body: V1Pod = {
      metadata: {
        name,
        labels: { ...metadata?.labels, [GATE_LABEL]: digestOf(owner) },
        annotations: metadata?.annotations,
        // A drain demands --force for a Pod that has no controller.
        ownerReferences: [{ ...reference, controller: true }],
      },
      spec: Object.assign({}, spec, { nodeName }),
    };
    await unlessStatus([409], this.api.core.createNamespacedPod({ namespace, body }));
    this.last = undefined;
  }

  async delete({ name, uid }: Gate): Promise<void> {
    const { namespace } = this;
    await unlessConflict(this.api.core.deleteNamespacedPod({ namespace, name, body: { preconditions: { uid } } }));
    this.last = undefined;
  }

  /** Read again when the watch has seen a change, or cannot tell. */
  private listing(): Promise<Listing | undefined> {
    const { last } = this;
    const { generation } = this.changes;
    const now = performance.now();
    if (last?.failedAt !== undefined) {
      if (now - last.failedAt < RETRY_MS) return last.listing;
    } else if (generation !== undefined && generation === last?.generation && now - last.readAt < MAX_AGE_MS) {
      return last.listing;
    }
    const next: NonNullable<typeof last> = { generation, readAt: now, listing: this.read() };
    const fail = (): number => (next.failedAt = performance.now());
    void next.listing.then((listing) => listing ?? fail(), fail);
    this.last = next;
    return next.listing;
  }

  private async read(): Promise<Listing | undefined> {
    const { api, namespace } = this;
    const [template, pods] = await Promise.all([readGateTemplate(api, namespace), readGatePods(api, namespace)]);
    if (!template) return undefined;
    const digest = digestOf(template);
    const gates = pods.map(({ metadata, spec, status }) => ({
      name: metadata?.name ?? '',
      uid: metadata?.uid ?? '',
      nodeName: spec?.nodeName ?? '',
      isOutdated:
        metadata?.labels?.[GATE_LABEL] !== digest ||
        metadata.ownerReferences?.[0]?.uid !== template.metadata?.uid ||
        ['Failed', 'Succeeded'].includes(status?.phase ?? ''),
    }));
    return { template, gates };
  }
}
