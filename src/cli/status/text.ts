import { formatDuration } from '../../core/duration.js';
import { CONTROL_PLANE_QUORUM } from '../../core/names.js';
import { describeTopology } from '../../core/wording/cluster.js';
import { describeMaintenance } from '../../core/wording/maintenance.js';
import { count, plain, stepLine } from '../../core/wording/text.js';
import type { Paint } from '../output/printer.js';
import { findingLines, memberTable, paragraphs, vitalsTable } from '../output/report-text.js';
import type { GuardSummary, OverrideSummary, QuorumStatus, RemovalSummary, Status } from './summary.js';

function describeGuard({ state, mode, lastSeen, why }: GuardSummary, now: number): string {
  if (state === 'absent') return 'not installed';
  if (state !== 'running') return state === 'stopped' ? `not running: ${why ?? ''}` : 'unknown';
  if (why !== undefined) return why.replace(/^the guard runs/, 'running');
  const seen = `last seen ${formatDuration(now - Date.parse(lastSeen ?? ''))} ago`;
  return mode === 'warn'
    ? `running in warn mode, so it refuses nothing and removes nothing; ${seen}`
    : `running, ${seen}`;
}

export function removalLine({ name, memberId, node, requestedBy, phase, code, message }: RemovalSummary): string {
  const progress = code === undefined ? '' : ` ${code}: ${message ?? ''}`;
  return plain(
    `Removal ${name} of member ${memberId}${node ? ` (${node})` : ''}, in the name of ${requestedBy}, is ${phase}.${progress}`,
  );
}

function overrideLine({ kind, name, reason }: OverrideSummary, paint: Paint): string {
  return paint(
    'red',
    plain(`OVERRIDE: ${kind} ${name} can be taken out unchecked (${JSON.stringify(reason.slice(0, 200))}).`),
  );
}

function votersLine(status: QuorumStatus): string {
  const { topology, reachable, quorate, voters, healthyVoters, failuresToSpare, leader } = status;
  if (topology !== 'Stacked' && status.quorum !== CONTROL_PLANE_QUORUM)
    return 'It has never been read, and holds up nothing.';
  if (topology !== 'Stacked') return `${describeTopology(topology)}.`;
  if (!reachable) return 'etcd cannot be read.';
  const rest = quorate ? `${count(failuresToSpare, 'failure')} to spare, leader ${leader ?? 'unknown'}` : 'no quorum';
  return plain(`${healthyVoters} of ${count(voters, 'voter')} healthy, ${rest}.`);
}

function zoneLine({ survivesZoneLoss, criticalZones = [], quorate }: QuorumStatus): string[] {
  if (!quorate || survivesZoneLoss === undefined) return [];
  return survivesZoneLoss
    ? ['Quorum outlasts the loss of any one zone.']
    : [plain(`The loss of zone ${criticalZones.join(' or ')} ends quorum.`)];
}

function maintenanceLines({ maintenance = [], locks }: QuorumStatus, now: number): string[] {
  const lines = maintenance.map((entry) => {
    const { node, state, since } = entry;
    const lock = state === 'locked' ? locks.findLast((each) => each.node === node) : undefined;
    const rest = {
      cordoned: since === undefined ? '; the guard did not see by whom, or when' : '',
      drained: ', and has the turn until it is uncordoned and healthy',
      locked: lock ? `, for ${formatDuration(Date.parse(lock.until) - now)} more` : '',
    }[state];
    return plain(`${node} is ${describeMaintenance(entry, now)}${rest}.`);
  });
  // A lock is on each of a StatefulSet's members on its Node.
  return [...new Set(lines)];
}

function quorumLines(status: QuorumStatus, now: number, paint: Paint): string[] {
  const { quorum, system, clusterId, source, state, findings, members } = status;
  const facts = [
    system,
    clusterId && `cluster ID ${clusterId}`,
    source === 'guard' ? "from the guard's report" : 'probed directly',
  ];
  return paragraphs(
    [
      `${paint('bold', plain(quorum))}: ${paint(findings.length > 0 ? 'red' : state === 'NotGuarded' ? 'yellow' : 'green', plain(state))} (${plain(facts.filter(Boolean).join(', '))})`,
      votersLine(status),
      ...zoneLine(status),
    ],
    members.length > 0 ? memberTable(members, quorum === CONTROL_PLANE_QUORUM ? 'NODE' : 'POD', now, paint) : [],
    vitalsTable(members, paint),
    status.removals.map(removalLine),
    maintenanceLines(status, now),
    ...findings.map((finding) => findingLines(finding, paint)),
    status.notes.map(stepLine),
  );
}

export function statusLines(status: Status, paint: Paint): string[] {
  const now = Date.parse(status.observedAt);
  const { cluster, guard } = status;
  return paragraphs(
    cluster
      ? [`Cluster: ${cluster.context} (${cluster.server})`, `Guard:   ${describeGuard(guard, now)}`].map(plain)
      : [],
    [status, ...status.statefulSets].flatMap(({ overrides }) =>
      overrides.map((override) => overrideLine(override, paint)),
    ),
    ...[status, ...status.statefulSets].map((each) => quorumLines(each, now, paint)),
  );
}
