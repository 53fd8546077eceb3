import { isLock } from '../../core/claims/claim.js';
import type { ClaimRequest } from '../../core/claims/grant.js';
import { lockOn } from '../../core/claims/locks.js';
import { decide } from '../../core/decide/decide.js';
import { ofNode } from '../../core/decide/disruption.js';
import type { NodeFacts } from '../../core/model.js';
import { LOCK_ANNOTATION } from '../../core/names.js';
import { cannotClaim, isRefusal, type Verdict, warn } from '../../core/verdict.js';
import { withNode } from '../../core/view-builder.js';
import { isControlPlane, type View } from '../../core/view.js';
import type { Observer } from '../../observe/observer.js';
import { isSteady } from '../../observe/stateful-set.js';
import { admit, type Caller } from '../admit.js';
import { setsOn } from './pods-on-node.js';
import type { RouteParts } from './route.js';

type LockClaimRequest = ClaimRequest & { intent: 'Lock' };

/** An unlock needs no judging. The leader ends a lock once the Node no longer shows it, which no review can fake. */
export function asksForLock(before: NodeFacts, after: NodeFacts): boolean {
  const value = after.annotations[LOCK_ANNOTATION];
  return value !== undefined && value !== before.annotations[LOCK_ANNOTATION];
}

function admitIn(parts: RouteParts, observer: Observer, request: LockClaimRequest, caller: Caller): Promise<Verdict> {
  const node = request.subject;
  return admit(
    parts,
    {
      observer,
      nodeName: node.name,
      withSubject: (view) => (isControlPlane(view) ? withNode(view, node) : view),
      decide: (view) => decide(view, ofNode(view, 'lock', node), parts.policy, caller.user),
      request: () => request,
    },
    caller,
  );
}

/**
 * Gives back what was claimed on this view, and nothing else: the API server may have sent the same lock again, to a
 * replica that granted it. One try. What it leaves is for an update that never commits, and lapses.
 */
async function giveBack(
  { store }: RouteParts,
  { quorum, now }: View,
  { lock, subject }: LockClaimRequest,
): Promise<void> {
  const stored = await store.read(quorum);
  const claims = stored?.claims.filter(
    (claim) =>
      !isLock(claim) ||
      claim.lockId !== lock.id ||
      claim.reservedAt !== now ||
      claim.nodeVersion !== subject.resourceVersion,
  );
  if (stored && claims?.length !== stored.claims.length) await store.write(stored, { claims });
}

/** Where a Pod is on its way, it may have come to this Node since it was last seen. All replicas take them in one order. */
function setsThatMayBeOn(parts: RouteParts, node: NodeFacts): Observer[] {
  const onNode = setsOn(parts, node);
  return parts.sets
    .filter((set) => onNode.includes(set) || (set.isGuarded && set.last && !isSteady(set.last)))
    .sort((a, b) => (a.quorum < b.quorum ? -1 : 1));
}

/** In every etcd or in none. All locks go through them in the same order, so two cannot each take a half. */
async function claimAll(parts: RouteParts, request: LockClaimRequest, caller: Caller): Promise<Verdict[]> {
  const observers: Observer[] = [parts.plane, ...setsThatMayBeOn(parts, request.subject)];
  const trial = await Promise.all(observers.map((each) => admitIn(parts, each, request, { ...caller, dryRun: true })));
  if (caller.dryRun || trial.some(isRefusal)) return trial;
  // The trial had the Nodes from the watch. That this one hosts no control-plane member takes a live read.
  const concerned = observers.filter((each, index) => each === parts.plane || trial[index]?.claim);
  const verdicts: Verdict[] = [];
  try {
    for (const observer of concerned)
      if (!verdicts.some(isRefusal)) verdicts.push(await admitIn(parts, observer, request, caller));
  } finally {
    if (verdicts.length < concerned.length || verdicts.some(isRefusal))
      await Promise.allSettled(verdicts.flatMap(({ view }) => (view ? giveBack(parts, view, request) : [])));
  }
  return verdicts;
}

export async function admitLock(
  parts: RouteParts,
  before: NodeFacts,
  after: NodeFacts,
  caller: Caller,
): Promise<Verdict[]> {
  const refusal = (cause: string): Verdict[] => [cannotClaim({ operation: 'stop', host: after }, cause)];
  if (parts.mode === 'warn') return refusal('it is in warn mode, which reserves nothing');
  const lock = lockOn(after);
  const node = await parts.readNode(before.name);
  if (node?.uid !== before.uid) return refusal('the Node in the request does not exist');
  const standing = lockOn(node);
  if (!lock || lock.id === standing?.id) return refusal(`only etcd-guard lock may set ${LOCK_ANNOTATION}`);
  const user = caller.user.username;
  // Where the Node has changed since, the update cannot commit, and the API server sends it again.
  const dryRun = caller.dryRun || node.resourceVersion !== before.resourceVersion;
  const verdicts = await claimAll(parts, { intent: 'Lock', subject: node, lock, user }, { ...caller, dryRun });
  if (verdicts.some(isRefusal)) return verdicts.filter(isRefusal);
  const claims = verdicts.flatMap(({ view }) => view?.claims ?? []);
  const replaces = claims.find((claim) => isLock(claim) && claim.lockId === standing?.id && claim.user !== user)?.user;
  const particulars = { lock: { ...lock, replaces } };
  return [
    warn('Locked', { ...verdicts[0], operation: 'stop', host: node, particulars, objections: undefined }),
    ...verdicts,
  ];
}
