import { isLock } from '../../core/claims/claim.js';
import { bySeverity, type Finding } from '../../core/findings/finding.js';
import { memberlessNodes } from '../../core/findings/nodes.js';
import type { Host, Member, Mode, RemovalPhase, RemovalRecord } from '../../core/model.js';
import { overrideOf } from '../../core/nodes.js';
import { isFinished } from '../../core/removal/records.js';
import type { Report } from '../../core/report.js';
import { isStatefulSet, type View } from '../../core/view.js';
import { removeMemberCommand } from '../../core/wording/members.js';
import type { Step } from '../../core/wording/text.js';
import type { GuardState } from '../../observe/guard-state.js';
import type { Observation } from '../../observe/sources.js';
import { type CommonFlags, EXIT, type ExitCode } from '../context.js';
import { findingWithConnectionFlags, withConnectionFlags } from '../output/printer.js';

export interface RemovalSummary {
  name: string;
  memberId: string;
  node?: string;
  requestedBy: string;
  phase: RemovalPhase;
  code?: string;
  message?: string;
}

export interface OverrideSummary {
  kind: Host['kind'] | 'StatefulSet';
  name: string;
  reason: string;
}

export interface LockSummary {
  node: string;
  memberId: string;
  user: string;
  until: string;
}

export interface QuorumStatus extends Report {
  quorum: string;
  source: Observation['source'];
  /** Those under way. */
  removals: RemovalSummary[];
  notes: Step[];
  overrides: OverrideSummary[];
  locks: LockSummary[];
}

export interface GuardSummary {
  state: GuardState['state'] | 'unknown';
  mode?: Mode;
  leader?: string;
  lastSeen?: string;
  why?: string;
}

export interface Status extends QuorumStatus {
  cluster?: { context: string; server: string };
  guard: GuardSummary;
  observedAt: string;
  /** The gravest `state` of all, the StatefulSets' included. */
  worstState: string;
  statefulSets: QuorumStatus[];
  /** What could not be found out. */
  unknown: string[];
}

export function summariseGuard(guard: GuardState): GuardSummary {
  if (guard.state !== 'running') return { state: guard.alarm === undefined ? guard.state : 'running', why: guard.why };
  const { mode, holder } = guard.heartbeat;
  return { state: 'running', mode, leader: holder, lastSeen: new Date(guard.seenAt).toISOString() };
}

export function summariseRemovals(records: RemovalRecord[]): RemovalSummary[] {
  return records
    .filter((record) => !isFinished(record))
    .map(({ name, spec: { memberId, nodeName, requestedBy }, status: { phase, code, message } }) => ({
      name,
      memberId,
      node: nodeName,
      requestedBy,
      phase,
      code,
      message,
    }));
}

/** One probe cannot tell a join from a failed one. Only a running guard knows how long it has been. */
function joinsOfUnknownAge({ view, guard }: Observation, findings: Finding[]): Step[] {
  const members: Member[] = guard.state === 'running' ? [] : view.members;
  return members
    .filter(({ id, joiningSince }) => joiningSince !== undefined && !findings.some(({ subject }) => subject === id))
    .map((member) => ({
      text: `Member ${member.id} is joining, and no guard is running to say for how long. If its join has failed, remove it`,
      command: removeMemberCommand(view, member),
    }));
}

/** A Node that may still be joining, or leaving, is no finding yet. */
function nodesAwaitingMembers({ view }: Observation, findings: Finding[]): Step[] {
  return memberlessNodes(view)
    .filter(({ name }) => !findings.some(({ subject }) => subject === name))
    .map(({ name }) => ({ text: `Node ${name} has an etcd role and no member; it may be joining or leaving` }));
}

function overridesIn(view: View): OverrideSummary[] {
  const all = [
    ...(isStatefulSet(view) ? [{ kind: 'StatefulSet' as const, name: view.name, reason: view.set?.override }] : []),
    ...view.hosts.map((host) => ({ kind: host.kind, name: host.name, reason: overrideOf(host) })),
  ];
  return all.flatMap(({ reason, ...object }) => (reason === undefined ? [] : { ...object, reason }));
}

export function summariseQuorum(observation: Observation, report: Report, flags: CommonFlags): QuorumStatus {
  const { findings } = report;
  const { claims } = observation.view;
  return {
    quorum: observation.view.quorum,
    source: observation.source,
    ...report,
    findings: findings.map((each) => findingWithConnectionFlags(each, flags)),
    removals: summariseRemovals(observation.records),
    overrides: overridesIn(observation.view),
    locks: claims.filter(isLock).map(({ object: node, memberId, user, reservedAt, ttlSeconds }) => ({
      node: node.name,
      memberId,
      user,
      until: new Date(reservedAt + 1000 * ttlSeconds).toISOString(),
    })),
    notes: [...joinsOfUnknownAge(observation, findings), ...nodesAwaitingMembers(observation, findings)].map((step) =>
      withConnectionFlags(step, flags),
    ),
  };
}

/** `unread`: some etcd could not be observed, which is not the same as healthy. */
export function worstStateOf(first: Report, others: Report[], unread = false): string {
  const [gravest] = [first, ...others].flatMap(({ findings }) => findings).sort(bySeverity);
  return gravest?.code ?? (unread ? 'Unknown' : first.state);
}

export function exitCodeOf(status: Status): ExitCode {
  // Of an etcd that cannot be read, a certificate's date does not say how it is.
  const codes = [status, ...status.statefulSets].flatMap(({ findings, reachable }) =>
    findings.map(({ code }) => code).filter((code) => reachable || !code.startsWith('EtcdCertificate')),
  );
  if (codes.some((code) => code !== 'EtcdUnreachable' && code !== 'NotGuarded')) return EXIT.refused;
  return codes.length + status.unknown.length > 0 ? EXIT.unknown : EXIT.ok;
}
