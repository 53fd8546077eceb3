import { type ClaimRequest, withClaims } from '../core/claims/grant.js';
import type { User } from '../core/decide/policy.js';
import { CRD_OUTDATED, QUORUM_CRD } from '../core/findings/crds.js';
import type { QuorumContent, QuorumStore, StoredQuorum } from '../core/ports.js';
import { type Clock, describeError } from '../core/runtime.js';
import { cannotClaim, type Verdict } from '../core/verdict.js';
import type { View } from '../core/view.js';
import type { Observer } from '../observe/observer.js';

/** Who asks, and how long they will wait. */
export interface Caller {
  user: User;
  /** The address that the review came from. */
  apiServer?: string;
  /** Decide on a fresh probe, but claim nothing. */
  dryRun: boolean;
  /** When the answer is due, in milliseconds since the epoch. */
  deadline: number;
  /** Aborts once nobody waits for the answer. */
  signal?: AbortSignal;
}

export interface Admission<V extends View> {
  observer: Observer<V>;
  nodeName?: string;
  /** A dry run reads no Node live, so its view needs the one in the request. */
  withSubject?(view: V): V;
  decide(view: V): Verdict | Promise<Verdict>;
  /** What to claim, if the verdict asks for a claim. */
  request(view: V): ClaimRequest;
  /** Why what is claimed now would not be carried out, if it would not. */
  obstacle?(stored: QuorumContent): string | undefined;
}

/** What must be left of the caller's time for a last probe and the write. */
const MARGIN_MS = 2000;

export function probeLimits({ deadline, signal }: Caller): { until: number; signal?: AbortSignal } {
  return { until: deadline - MARGIN_MS, signal };
}

/** A write of no change comes first where it is not known yet whether the CRD would keep a claim whole. */
async function writeClaims(
  store: QuorumStore,
  stored: StoredQuorum,
  changes: Partial<QuorumContent>,
): Promise<'written' | 'conflict' | 'outdated'> {
  const base = stored.keepsClaims ? stored : await store.write(stored, {});
  if (base && !base.keepsClaims) return 'outdated';
  return base && (await store.write(base, changes)) ? 'written' : 'conflict';
}

/**
 * Read the EtcdQuorum, then probe, decide, and write the claim on the version that was read. Two replicas cannot both
 * give away the one spare member, because only one write can succeed. The loser starts again from the read: its probe
 * is older than the new version, and could miss a removal that has just finished.
 */
export async function admit<V extends View>(
  { store, clock }: { store: QuorumStore; clock: Clock },
  admission: Admission<V>,
  caller: Caller,
): Promise<Verdict> {
  const { observer, nodeName } = admission;
  const limits = probeLimits(caller);
  const decide = async (view: V, stored: QuorumContent | undefined): Promise<Verdict> => {
    const verdict = await admission.decide(view);
    const obstacle = verdict.claim && stored ? admission.obstacle?.(stored) : undefined;
    return obstacle === undefined ? verdict : cannotClaim(verdict, obstacle);
  };
  if (caller.dryRun) {
    const stored = store.read(observer.quorum);
    // It is awaited once the probe is done. Until then a failure must not count as unhandled.
    stored.catch(() => undefined);
    const view = await observer.observeCached(stored, limits);
    return decide(admission.withSubject?.(view) ?? view, await stored);
  }
  for (;;) {
    const stored = await store.read(observer.quorum);
    caller.signal?.throwIfAborted();
    const view = await observer.observeLive(stored, { ...limits, nodeName });
    caller.signal?.throwIfAborted();
    const verdict = await decide(view, stored);
    if (!verdict.claim) return verdict;
    // Nobody hears this answer, and the Node may since have been deleted with an override. A claim would undo that.
    if (clock.now() > caller.deadline) return cannotClaim(verdict, 'the request ran out of time');
    try {
      const claims = withClaims(view, verdict.members ?? [], admission.request(view));
      const result = stored ? await writeClaims(store, stored, { claims }) : await store.ensure(observer.quorum);
      if (result === 'written') return verdict;
      if (result === 'outdated')
        return cannotClaim({ ...verdict, view: { ...view, unusableCrds: [QUORUM_CRD] } }, CRD_OUTDATED);
    } catch (error) {
      return cannotClaim(verdict, describeError(error));
    }
    if (clock.now() >= limits.until) return cannotClaim(verdict, 'other requests kept writing first');
  }
}
