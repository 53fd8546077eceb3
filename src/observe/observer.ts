import { unusableCrdsIn } from '../core/findings/crds.js';
import type { QuorumContent } from '../core/ports.js';
import type { View } from '../core/view.js';

export interface ObserveOptions {
  /** Until when to keep probing while there is no healthy majority. By default, for one election. */
  until?: number;
  /** Nobody waits for the answer any more, so there is no need to probe again. */
  signal?: AbortSignal;
  /** A Node that the view must hold, if it exists. */
  nodeName?: string;
  /** Other Nodes at a member's address may be looked up in an earlier list. Never for a decision to take a member out. */
  oldAddresses?: boolean;
}

/** The EtcdQuorum, or a read of it that is still under way. */
export type PendingQuorum = QuorumContent | undefined | Promise<QuorumContent | undefined>;

/** The part of a view that comes from the EtcdQuorum. */
export function storedFacts(stored: QuorumContent | undefined): Pick<View, 'claims' | 'cordons' | 'unusableCrds'> {
  return { claims: stored?.claims ?? [], cordons: stored?.cordons, unusableCrds: unusableCrdsIn(stored?.report) };
}

/** Observes one etcd and the objects that host it. Every observation probes afresh. */
export interface Observer<V extends View = View> {
  readonly quorum: string;
  /** The last observation, however old. */
  readonly last?: V;
  /**
   * For a decision that is written back on the version of `stored`. It takes the EtcdQuorum and not a promise of it: a
   * probe that began before the read could miss a removal that has just finished. The hosts are read live.
   */
  observeLive(stored: QuorumContent | undefined, options?: ObserveOptions): Promise<V>;
  /** For an answer that claims nothing. The read may overlap the probe, and the Nodes come from the watch. */
  observeCached(stored: PendingQuorum, options?: Pick<ObserveOptions, 'until' | 'signal'>): Promise<V>;
  /** For a reconcile with nothing under way. Hosts that are not watched may be remembered while etcd shows no change. */
  observeIdle?(stored: QuorumContent): Promise<V>;
  /** A new probe beside the hosts as they last were, for when the API server does not answer. Never for a decision. */
  observeEtcdAlone?(): Promise<V | undefined>;
}
