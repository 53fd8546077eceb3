import type { Site } from '../site.js';
import { until } from '../until.js';
import type { Rest } from './rest.js';

export interface Taint {
  key: string;
  value?: string;
  effect: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
}

export interface NodeSpec {
  name: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  taints?: Taint[];
  /** InternalIPs, all on loopback. Default: a new one. */
  addresses?: string[];
  /** Default: true. */
  ready?: boolean;
  cordoned?: boolean;
}

export const NODES = '/api/v1/nodes';
export const nodePath = (name: string): string => `${NODES}/${name}`;

/** Node objects, with the lab in the kubelet's place. */
export class Nodes {
  constructor(
    private readonly api: Rest,
    private readonly site: Site,
    private readonly kubeletVersion: string,
  ) {}

  manifest(spec: NodeSpec): object {
    const { name, labels, annotations, finalizers, taints, ready = true } = spec;
    const addresses = (spec.addresses ?? [this.site.nextAddress()]).map((address) => ({ type: 'InternalIP', address }));
    return {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: {
        name,
        labels: { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', ...labels },
        annotations,
        finalizers,
      },
      spec: { taints, unschedulable: spec.cordoned },
      status: { addresses, conditions: [readiness(ready)], nodeInfo: { kubeletVersion: `v${this.kubeletVersion}` } },
    };
  }

  create(spec: NodeSpec): Promise<any> {
    return this.api.create(NODES, this.manifest(spec));
  }

  /** Undefined once it is gone. */
  find(name: string): Promise<any> {
    return this.api.find(nodePath(name));
  }

  async names(): Promise<string[]> {
    return (await this.api.list(NODES)).map((node) => node.metadata.name);
  }

  cordon(name: string): Promise<any> {
    return this.api.patch(nodePath(name), { spec: { unschedulable: true } });
  }

  uncordon(name: string): Promise<any> {
    return this.api.patch(nodePath(name), { spec: { unschedulable: null } });
  }

  /** A null value removes the label. */
  label(name: string, labels: Record<string, string | null>): Promise<any> {
    return this.api.patch(nodePath(name), { metadata: { labels } });
  }

  /** A null value removes the annotation. */
  annotate(name: string, annotations: Record<string, string | null>): Promise<any> {
    return this.api.patch(nodePath(name), { metadata: { annotations } });
  }

  setReady(name: string, ready: boolean): Promise<void> {
    return this.setCondition(name, readiness(ready));
  }

  async setCondition(name: string, condition: { type: string; status: string; reason?: string }): Promise<void> {
    const { status } = await this.api.get(nodePath(name));
    const others = (status.conditions ?? []).filter(({ type }: { type: string }) => type !== condition.type);
    await this.api.patch(`${nodePath(name)}/status`, { status: { conditions: [...others, condition] } });
  }

  async untilGone(name: string): Promise<void> {
    await until(async () => (await this.find(name)) === undefined, `the Node ${name} to go`);
  }

  /** Gets rid of a Node whatever guards it, by the override and by dropping all finalizers. */
  async purge(name: string): Promise<void> {
    const metadata = { annotations: { 'etcdguard.dev/override': 'lab clean-up' }, finalizers: null };
    await until(async () => {
      if ((await this.find(name)) === undefined) return true;
      await this.api.patch(nodePath(name), { metadata });
      await this.api.delete(nodePath(name));
      return false;
    }, `the Node ${name} to be purged`);
  }
}

function readiness(ready: boolean): { type: string; status: string } & Record<string, string> {
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const state = ready ? { status: 'True', reason: 'KubeletReady' } : { status: 'Unknown', reason: 'NodeStatusUnknown' };
  return { type: 'Ready', ...state, lastHeartbeatTime: now, lastTransitionTime: now };
}
