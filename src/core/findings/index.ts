import { ordinalIn } from '../matching.js';
import type { RemovalRecord, Seat, View } from '../model.js';
import { type DeletionHolds, stuckDeletionFinding, stuckNodes } from './deletion-holds.js';
import { clusterFindings, memberFinding, removalFindings } from './etcd.js';
import { type Finding, gravestFirst } from './finding.js';
import { nodeFindings } from './nodes.js';
import { statefulSetFindings } from './stateful-set.js';

export interface FindingInputs {
  stuckLearnerAfter: number;
  stuckDeletionAfter: number;
  records?: RemovalRecord[];
  /** By Node name. */
  holds?: ReadonlyMap<string, DeletionHolds>;
  /** The Nodes could not be read, so a member that matches none proves nothing. */
  nodesUnknown?: boolean;
}

/** Everything that needs an operator, the gravest first. */
export function findingsOf(view: View, inputs: FindingInputs): Finding[] {
  if (view.kind === 'ControlPlane' && view.topology !== 'Stacked') return [];
  const seats: Seat[] = view.seats;
  const hostMayReturn = (seat: Seat): boolean =>
    view.kind === 'StatefulSet'
      ? (ordinalIn(view.name, seat.name) ?? Infinity) < (view.set?.replicas ?? 0)
      : (inputs.nodesUnknown ?? false);
  const findings = [
    ...clusterFindings(view),
    ...seats.flatMap((seat) => memberFinding(view, seat, inputs.stuckLearnerAfter, hostMayReturn(seat)) ?? []),
    ...removalFindings((inputs.records ?? []).filter(({ spec }) => spec.quorum === view.quorum)),
  ];
  if (view.kind === 'StatefulSet') findings.push(...statefulSetFindings(view));
  else if (!inputs.nodesUnknown) {
    const stuck = stuckNodes(view, inputs.stuckDeletionAfter).map((node) =>
      stuckDeletionFinding(view, node, inputs.holds?.get(node.name)),
    );
    findings.push(...nodeFindings(view), ...stuck);
  }
  return findings.sort(gravestFirst);
}
