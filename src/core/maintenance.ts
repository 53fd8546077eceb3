import { isDrain, isLock, isNewerVersion } from './claims/claim.js';
import type { CordonNote, Member } from './model.js';
import { isNode } from './nodes.js';
import { nodesOf, type View } from './view.js';

/** A member's host is out of service. `drained` and `locked` hold a turn. `cordoned` alone holds up no drain. */
export interface Maintenance {
  node: string;
  memberId: string;
  state: (typeof MAINTENANCE_STATES)[number];
  /** Absent where no guard saw the request. */
  user?: string;
  /** RFC 3339. */
  since?: string;
}

export const MAINTENANCE_STATES = ['cordoned', 'drained', 'locked'] as const;

/** Its lock and its drain, or else its cordon. */
export function maintenanceOf(view: View, { id, leaving, match }: Member): Maintenance[] {
  const entry = (node: string, state: Maintenance['state'], user?: string, at?: number): Maintenance => ({
    node,
    memberId: id,
    state,
    user: user === '' ? undefined : user,
    since: at === undefined ? undefined : new Date(at).toISOString(),
  });
  const own = leaving === undefined ? [] : view.claims.filter(({ memberId }) => memberId === id);
  const lock = own.findLast(isLock);
  const drain = own.find(isDrain);
  const turns = [
    ...(lock ? [entry(lock.object.name, 'locked', lock.user, lock.reservedAt)] : []),
    ...(drain ? [entry(drain.object.name, 'drained', drain.user, drain.reservedAt)] : []),
  ];
  const node = match.hosts.filter(isNode).find(({ cordoned }) => cordoned);
  if (turns.length > 0 || !node) return turns;
  const note = view.cordons?.find(({ uid }) => uid === node.uid);
  return [entry(node.name, 'cordoned', note?.user, note?.at)];
}

/** The notes whose Nodes are still cordoned, or whose cordons may yet commit. */
export function standingCordons(view: View, notes: CordonNote[] = []): CordonNote[] {
  return notes.filter(({ uid, nodeVersion }) => {
    const node = nodesOf(view).find((each) => each.uid === uid);
    return node !== undefined && (node.cordoned || !isNewerVersion(node.resourceVersion, nodeVersion));
  });
}
