import type { V1Lease } from '@kubernetes/client-node';
import { V1MicroTime } from '@kubernetes/client-node/dist/types.js';
import { HOST_STATES, type HostState } from '../core/departure.js';
import { FEATURES_ANNOTATION, GROUP } from '../core/names.js';
import { unlessConflict, unlessMissing } from './api-error.js';
import type { KubeApi } from './api.js';
import { ChangeWatch } from './change-watch.js';

const name = 'etcd-guard';
const BLIND_ANNOTATION = `${GROUP}/blind`;
const HOST_ANNOTATION = `${GROUP}/host-state`;
const OBSERVED_ANNOTATION = `${GROUP}/observed-after`;

export const RENEWALS_PER_LEASE = 5;

/** Why its holder would give the Lease to a replica that is better off. */
export interface Standing {
  /** It cannot read etcd. */
  blind: boolean;
  host?: HostState;
}

export interface Lease extends Standing {
  /** Absent when it was released. Whether it has run out takes watching it: its holder's clock may be wrong. */
  holder?: string;
  /** Has `policy` if its holder has one. A command that cannot read the policy learns from this that it lacks something. */
  features: string[];
  /** For each etcd, a renewal that its stored report was observed after. */
  observedAfter: Map<string, number>;
  resourceVersion: string;
  /** On its holder's clock. */
  renewedAt: number;
  durationMs: number;
}

function parseObserved(text = ''): Map<string, number> {
  return new Map([...text.matchAll(/([^,=]+)=(\d+)/g)].map(([, quorum = '', renewal]) => [quorum, Number(renewal)]));
}

function leaseIn({ metadata, spec }: V1Lease): Lease {
  return {
    holder: spec?.holderIdentity === '' ? undefined : spec?.holderIdentity,
    blind: metadata?.annotations?.[BLIND_ANNOTATION] !== undefined,
    host: HOST_STATES.find((state) => state === metadata?.annotations?.[HOST_ANNOTATION]),
    features: metadata?.annotations?.[FEATURES_ANNOTATION]?.split(',') ?? [],
    observedAfter: parseObserved(metadata?.annotations?.[OBSERVED_ANNOTATION]),
    resourceVersion: metadata?.resourceVersion ?? '',
    renewedAt: new Date(spec?.renewTime ?? 0).getTime() || 0,
    durationMs: 1000 * (spec?.leaseDurationSeconds ?? 0),
  };
}

/** The Lease that says which replica runs the companion. */
export class LeaseStore {
  readonly changes: ChangeWatch;
  private lastRenewal = 0;
  private readonly observedAfter = new Map<string, number>();

  constructor(
    private readonly api: KubeApi,
    private readonly namespace: string,
    private readonly features: string[] = [],
  ) {
    this.changes = new ChangeWatch(`/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`, name);
  }

  /** Call it before observing, and its result once the stored report matches. The next renewal then says so. */
  beginObservation(quorum: string): () => void {
    const { lastRenewal } = this;
    return () => this.observedAfter.set(quorum, lastRenewal);
  }

  async read(): Promise<Lease | undefined> {
    const lease = await unlessMissing(this.api.coordination.readNamespacedLease({ namespace: this.namespace, name }));
    return lease && leaseIn(lease);
  }

  /** A compare-and-swap on `base`: undefined when someone else wrote first. With no holder, it releases the Lease. */
  async write(
    base: Lease | undefined,
    claim: Standing & { holder?: string; durationMs: number },
  ): Promise<Lease | undefined> {
    const body = {
      metadata: {
        name,
        resourceVersion: base?.resourceVersion,
        annotations: {
          [FEATURES_ANNOTATION]: this.features.join(),
          [OBSERVED_ANNOTATION]: [...this.observedAfter].map((entry) => entry.join('=')).join(),
          ...(claim.blind && { [BLIND_ANNOTATION]: 'true' }),
          ...(claim.host && { [HOST_ANNOTATION]: claim.host }),
        },
      },
      spec: {
        holderIdentity: claim.holder,
        leaseDurationSeconds: Math.ceil(claim.durationMs / 1000),
        renewTime: new V1MicroTime(),
      },
    };
    const { api, namespace } = this;
    const write = base
      ? api.coordination.replaceNamespacedLease({ namespace, name, body })
      : api.coordination.createNamespacedLease({ namespace, body });
    const committed = await unlessConflict(write);
    if (committed) this.lastRenewal = body.spec.renewTime.getTime();
    return committed && leaseIn(committed);
  }
}
