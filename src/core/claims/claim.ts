import type { Claim, CordonClaim, DrainClaim, LockClaim, NodeFacts, RemovalClaim } from '../model.js';
import { lockOn } from './locks.js';

/** A claim that a Node's update asked for. Its member stops for a while, and comes back. */
export type NodeUpdateClaim = LockClaim | CordonClaim;

export function isLock(claim: Claim): claim is LockClaim {
  return claim.intent === 'Lock';
}

export function isNodeUpdate(claim: Claim): claim is NodeUpdateClaim {
  return claim.intent === 'Lock' || claim.intent === 'Cordon';
}

export function isRemoval(claim: Claim): claim is RemovalClaim {
  return claim.intent === 'NodeDeleted' || claim.intent === 'RemoveAnnotation' || claim.intent === 'Requested';
}

export function isDrain(claim: Claim): claim is DrainClaim {
  return claim.intent === 'Drain';
}

/** A lock or a drain. It can stand for hours, and its member comes back. */
export function isTurn(claim: Claim): claim is LockClaim | DrainClaim {
  return isLock(claim) || isDrain(claim);
}

export function drainOf(claims: Claim[], node: Pick<NodeFacts, 'uid'>): DrainClaim | undefined {
  return claims.filter(isDrain).find(({ object }) => object.uid === node.uid);
}

/** The removal that this Node's delete or annotation was admitted for. */
export function removalOf(claims: Claim[], node: Pick<NodeFacts, 'uid'>): RemovalClaim | undefined {
  return claims.filter(isRemoval).find(({ object }) => object.uid === node.uid);
}

/** A Node from a watch may be older than the claim, so a version that merely differs proves nothing. */
export function isNewerVersion(version: string, than: string): boolean {
  return /^\d+$/.test(version) && /^\d+$/.test(than) && BigInt(version) > BigInt(than);
}

/**
 * What became of the update. It can commit only on the version that was admitted, so any newer Node shows whether it
 * did. `pending`: it may still commit. `locked`: the Node shows the lock. `over`: it failed or was undone, or it is a
 * cordon that the Node shows by itself now.
 */
export function stateOfUpdate(claim: NodeUpdateClaim, node: NodeFacts | undefined): 'pending' | 'locked' | 'over' {
  if (node?.uid !== claim.object.uid) return 'over';
  if (!isNewerVersion(node.resourceVersion, claim.nodeVersion)) return 'pending';
  return isLock(claim) && lockOn(node)?.id === claim.lockId ? 'locked' : 'over';
}
