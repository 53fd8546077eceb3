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

/** Enough for a renewal that times out, and for its retry. client-go's `renewDeadline` is the same. */
const RENEW_DEADLINE_MS = 10_000;

/** A Lease is renewed after a third of its duration: every 5 s by default. A short one is renewed after as little as a fifth. */
export function renewalInterval(durationMs: number): number {
  return Math.max(durationMs / 5, Math.min(durationMs / 3, durationMs - RENEW_DEADLINE_MS));
}

/** How well placed a replica is to lead. A replica with a better standing takes the Lease from one with a worse. */
export interface Standing {
  /** It cannot read etcd. */
  blind: boolean;
  host?: HostState;
}

export interface Lease extends Standing {
  /** Absent when it was released. A Lease that has expired still names its holder; `LeaseReader` tells those apart. */
  holder?: string;
  /** Has `policy` if its holder has one. A command that cannot read the policy learns from this that it lacks something. */
  features: string[];
  /** For each etcd, the time of a renewal. Its stored report matches a probe that began after that renewal. */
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

/**
 * The Lease says which replica leads. It also tells commands how fresh the stored reports are.
 *
 * A report is written only when it changes or its heartbeat is due, so an old report may be accurate, or its update may
 * have failed. To tell these apart, each renewal carries the annotation `observed-after`, such as
 * `control-plane=1700000000000`. It means: the stored report of that etcd matches a probe that began after the renewal
 * with that time had committed. A command that needs a fresh report waits until it sees a new renewal, and then until a
 * later one names it. See `awaitFreshReport`.
 */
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

  /**
   * Call this before a probe begins. Call the function that it returns once the stored report matches that probe. The
   * next renewal then carries it in `observed-after`.
   */
  beginObservation(quorum: string): () => void {
    const { lastRenewal } = this;
    return () => this.observedAfter.set(quorum, lastRenewal);
  }

  forget(quorum: string): void {
    this.observedAfter.delete(quorum);
  }

  async read(): Promise<Lease | undefined> {
    const lease = await unlessMissing(this.api.coordination.readNamespacedLease({ namespace: this.namespace, name }));
    return lease && leaseIn(lease);
  }

  /** A compare-and-swap on `base`: undefined when someone else wrote first. With no holder, it releases the Lease. */
  async write(
    base: Lease | undefined,
    wanted: Standing & { holder?: string; durationMs: number },
  ): Promise<Lease | undefined> {
    const body = {
      metadata: {
        name,
        resourceVersion: base?.resourceVersion,
        annotations: {
          [FEATURES_ANNOTATION]: this.features.join(),
          [OBSERVED_ANNOTATION]: [...this.observedAfter].map((entry) => entry.join('=')).join(),
          ...(wanted.blind && { [BLIND_ANNOTATION]: 'true' }),
          ...(wanted.host && { [HOST_ANNOTATION]: wanted.host }),
        },
      },
      spec: {
        holderIdentity: wanted.holder,
        leaseDurationSeconds: Math.ceil(wanted.durationMs / 1000),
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
