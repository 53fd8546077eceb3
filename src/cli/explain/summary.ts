import { nodeSafety, type SetOnNode } from '../../core/decide/node-safety.js';
import type { Policy, User } from '../../core/decide/policy.js';
import { type DeletionHolds, describeHolds } from '../../core/findings/deletion-holds.js';
import type { Finding } from '../../core/findings/finding.js';
import { membersOn, suspectedOn, unplacedVoters } from '../../core/members.js';
import type { NodeFacts } from '../../core/model.js';
import { isTerminating, looksLikeEtcdHost } from '../../core/nodes.js';
import { type MemberReport, reportOf } from '../../core/report.js';
import { type ControlPlaneView, isListCurrent } from '../../core/view.js';
import { stepsOut } from '../../core/wording/stuck-node.js';
import type { Step } from '../../core/wording/text.js';
import type { Observation } from '../../observe/sources.js';
import type { CommonFlags } from '../context.js';
import { findingWithConnectionFlags, withConnectionFlags } from '../output/printer.js';
import { summariseVerdict, type VerdictSummary } from '../output/verdict-text.js';
import { type GuardSummary, type RemovalSummary, summariseGuard, summariseRemovals } from '../status/summary.js';

export interface Explanation {
  node: string;
  ready: boolean;
  cordoned: boolean;
  terminatingSince?: string;
  source: Observation['source'];
  guard: GuardSummary;
  observedAt: string;
  /** The control plane's members that are, or may be, on it. Absent when that is not known. */
  memberIds?: string[];
  /** The guarded StatefulSets that have, or may have, Pods on it. */
  statefulSets: string[];
  members: MemberReport[];
  /** For a Node that is not terminating. */
  delete?: VerdictSummary;
  stop?: VerdictSummary;
  /** For one that is. */
  holds: string[];
  nextSteps: Step[];
  removals: RemovalSummary[];
  findings: Finding[];
}

export interface NodeEvidence {
  observation: Observation<ControlPlaneView>;
  node: NodeFacts;
  holds?: DeletionHolds;
  findings: Finding[];
  sets: SetOnNode[];
  user: User;
}

export function summariseExplanation(evidence: NodeEvidence, policy: Policy, flags: CommonFlags): Explanation {
  const { observation, node, holds, findings, sets, user } = evidence;
  const { view, guard } = observation;
  const guardFault =
    guard.state === 'running' ? undefined : guard.alarm === undefined ? 'is not running' : 'cannot write';
  const terminating = isTerminating(node);
  const memberIds = [...membersOn(view.members, node), ...suspectedOn(view.members, node)].map(({ id }) => id);
  const provenEmpty =
    view.topology === 'Stacked'
      ? isListCurrent(view) && !(looksLikeEtcdHost(node) && unplacedVoters(view.members).length > 0)
      : nodeSafety('stop', { node, plane: view, sets: [] }, policy, user).code === 'NotAMember';
  // What holds this Node is spelt out above its findings, and other Nodes' labels have no bearing on it.
  const bears = ({ code, subject }: Finding): boolean =>
    code !== 'NodeDeletionStuck' && (code !== 'RoleDrift' || subject === node.name);
  const answerTo = (kind: 'delete-node' | 'stop'): VerdictSummary =>
    summariseVerdict(nodeSafety(kind, { node, plane: view, sets }, policy, user), flags);
  return {
    node: node.name,
    ready: node.ready,
    cordoned: node.cordoned,
    terminatingSince: node.deletedAt === undefined ? undefined : new Date(node.deletedAt).toISOString(),
    source: observation.source,
    guard: summariseGuard(observation.guard),
    observedAt: new Date(view.now).toISOString(),
    memberIds: memberIds.length > 0 || provenEmpty ? memberIds : undefined,
    statefulSets: sets.flatMap((set) => ('view' in set ? set.quorum : [])),
    members: reportOf(view, []).members,
    delete: terminating ? undefined : answerTo('delete-node'),
    stop: terminating ? undefined : answerTo('stop'),
    holds: terminating ? describeHolds(view, node, holds) : [],
    nextSteps: terminating
      ? stepsOut(view, node, holds, observation.records, guardFault).map((step) => withConnectionFlags(step, flags))
      : [],
    removals: summariseRemovals(observation.records).filter(
      (removal) => removal.node === node.name || memberIds.includes(removal.memberId),
    ),
    findings:
      observation.source === 'none'
        ? []
        : findings.filter(bears).map((finding) => findingWithConnectionFlags(finding, flags)),
  };
}
