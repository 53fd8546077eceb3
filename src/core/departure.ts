import { isRemoval } from './claims/claim.js';
import { machinesIn } from './matching.js';
import { hostOf, memberOn, membersOn } from './members.js';
import type { Member, NodeFacts, RemovalRecord, RemovalStatus, RemovalClaim } from './model.js';
import { FINALIZER } from './names.js';
import { hasRoleLabel, isTerminating, primaryAddress, runsApiServer } from './nodes.js';
import { isFinished, isRecordOf, type RemovalCall } from './removal/records.js';
import { type ControlPlaneView, nodeNamed } from './view.js';

/** An API server that uses only its host's member hangs once that is removed. These rules keep everyone away from it. */

/** From bad to worse, as a place to work from. */
export const HOST_STATES = ['cordoned', 'departing'] as const;
export type HostState = (typeof HOST_STATES)[number];

export const STOPPING_API_SERVER = 'StoppingApiServer';

/** Undefined for a host that stays in service. */
export function hostStateOf(view: ControlPlaneView, nodeName: string): HostState | undefined {
  const node = nodeNamed(view, nodeName);
  if (!node || isTerminating(node) || membersOn(view.members, node).some(({ leaving }) => leaving)) return 'departing';
  return node.cordoned ? 'cordoned' : undefined;
}

function stayingNodes(view: ControlPlaneView): NodeFacts[] {
  return view.hosts.filter((node) => node.ready && hasRoleLabel(node) && hostStateOf(view, node.name) !== 'departing');
}

/** The addresses of the API servers that stay, the best first. A replica's own shares its fate, and so adds no risk. */
export function stayingApiServers(view: ControlPlaneView, ownNode: string): string[] {
  const rank = (node: NodeFacts): number =>
    4 * Number(memberOn(view.members, node)?.health !== 'healthy') +
    2 * Number(node.cordoned) +
    Number(node.name !== ownNode);
  return stayingNodes(view)
    .filter(runsApiServer)
    .sort((a, b) => rank(a) - rank(b))
    .flatMap(primaryAddress);
}

/** By the match, or else by the Node whose delete was admitted. A record's `nodeName` is only a claim. */
function nodeNameOf(member: Member, { object }: RemovalClaim): string | undefined {
  return hostOf(member)?.name ?? (object.kind === 'Node' ? object.name : undefined);
}

/** The replica is about to remove its own host's member, and there is another to do that. */
export function mustHandOver(view: ControlPlaneView, { target, claim }: RemovalCall, ownNode: string): boolean {
  return nodeNameOf(target, claim) === ownNode && stayingNodes(view).length > 0;
}

/** The Node to release ahead of the removal, because whoever deleted it could not see it go afterwards. */
export function nodeToReleaseFirst(view: ControlPlaneView, { target, claim }: RemovalCall): NodeFacts | undefined {
  const node = view.hosts.find(({ uid }) => uid === claim.object.uid);
  const isHeld = node && isTerminating(node) && node.finalizers.includes(FINALIZER);
  return isHeld && claim.callerOnHost && target.health !== 'silent' ? node : undefined;
}

/** The address of the API server to stop ahead of the removal. A dead host has none. */
export function apiServerToStop(view: ControlPlaneView, { target, claim }: RemovalCall): string | undefined {
  const name = nodeNameOf(target, claim);
  if (!view.profile.apiServerManifest || name === undefined || target.health === 'silent') return undefined;
  if (!stayingNodes(view).some(runsApiServer)) return undefined;
  const node = nodeNamed(view, name);
  return (node ? primaryAddress(node) : machinesIn(target.peerURLs))[0];
}

export function stoppingApiServer({ target, claim }: RemovalCall): RemovalStatus {
  return {
    phase: claim.phase === 'Removing' ? 'Removing' : 'Pending',
    code: STOPPING_API_SERVER,
    message: `Waiting for the API server on ${nodeNameOf(target, claim) ?? ''} to stop.`,
  };
}

/** The removal of this host's member, while it is reserved and nothing blocks it. */
export function removalOn(
  view: ControlPlaneView,
  records: RemovalRecord[],
  nodeName: string,
): { memberId: string; record: RemovalRecord } | undefined {
  for (const claim of view.claims.filter(isRemoval)) {
    const member = view.members.find(({ id }) => id === claim.memberId);
    const record = records.find((each) => isRecordOf(claim, each));
    if (
      member &&
      record &&
      nodeNameOf(member, claim) === nodeName &&
      !isFinished(record) &&
      record.status.phase !== 'Blocked'
    )
      return { memberId: member.id, record };
  }
  return undefined;
}
