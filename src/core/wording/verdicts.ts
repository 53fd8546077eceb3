import { removalOf } from '../claims/claim.js';
import { formatDuration } from '../duration.js';
import { isSeenRunning } from '../health.js';
import { maintenanceOf } from '../maintenance.js';
import { isCordoned, membersOn } from '../members.js';
import type { Member } from '../model.js';
import { FINALIZER } from '../names.js';
import { isPod, overrideOf } from '../nodes.js';
import { countVotersAfter, isLeaving } from '../quorum.js';
import type { Objection, ReasonCode, Verdict } from '../verdict.js';
import { alarmsIn, isControlPlane, isStatefulSet, type View } from '../view.js';
import { describeAlarm, describeSplit } from './cluster.js';
import { describeMaintenance } from './maintenance.js';
import { labelOf, machineOwning, memberRows } from './members.js';
import { nextSteps } from './next-steps.js';
import { changeHeadline } from './stateful-set-change.js';
import { count, plain, stepLine } from './text.js';

/** A Node can carry several etcds, so an answer about a StatefulSet's says which. */
function etcdOf({ view, host }: Verdict): string {
  return isStatefulSet(view) && host?.kind === 'Node' ? `the etcd ${view.quorum}` : 'etcd';
}

function describeQuorum(verdict: Verdict, name: string): string {
  const { check, operation, view } = verdict;
  if (!check) return `${name} cannot be spared`;
  const needed = `${check.needed} ${check.needed === 1 ? 'is' : 'are'} needed`;
  const voters = etcdOf(verdict) === 'etcd' ? 'etcd voters' : `voters of ${etcdOf(verdict)}`;
  if (check.rule === 'quorum') return `${check.healthy} of ${check.voters} ${voters} are healthy; ${needed}`;
  const stopped = isControlPlane(view) && (operation === 'cordon' || operation === 'stop') ? ' and not cordoned' : '';
  return `without ${name}, ${check.others} of ${check.rule === 'stop' ? check.voters : `the remaining ${check.voters - 1}`} ${voters} would be healthy${stopped}; ${needed}`;
}

/** "cp1 has the turn (drained by alice): ", or nothing where no other host is drained. */
function turnOfOthers({ view, target }: Verdict): string {
  const drains = (view?.members ?? [])
    .flatMap((member) => (view && member !== target ? maintenanceOf(view, member) : []))
    .filter(({ state }) => state === 'drained');
  const holders = drains.map((drain) => `${drain.node} has the turn (${describeMaintenance(drain)})`);
  return holders.length === 0 ? '' : `${holders.join(', and ')}: `;
}

function inProgress(verdict: Verdict, name: string): string {
  const isLocked = verdict.view?.members.some((other) => other !== verdict.target && other.leaving === 'locked');
  const lead = turnOfOthers(verdict) || `another member is ${isLocked ? 'locked' : 'already leaving'}: `;
  return lead + describeQuorum(verdict, name);
}

function notCordoned({ operation, target }: Verdict, name: string, member: string): string {
  if (operation === 'drain') return `${name} is not cordoned, and its gate Pod goes only with a drain of the Node`;
  return target?.health === 'silent'
    ? `${member} is down, but Node ${name} is still Ready: its machine has only just gone off, or only its etcd has stopped`
    : `${name} is still in service, and deleting it removes ${member} for good; drain it first`;
}

/** A cordoned member does not count against a delete, but may be about to reboot. */
function cordonedOthers({ view, target }: Verdict): string {
  const members = view?.members ?? [];
  const names = members
    .filter((member) => member !== target && !member.learner && isCordoned(member) && !isLeaving(member))
    .map(labelOf);
  return names.length === 0
    ? ''
    : `; ${names.join(' and ')} ${names.length === 1 ? 'is' : 'are'} cordoned, and counted as staying up`;
}

function unreadable(verdict: Verdict, name: string): string {
  const etcd = verdict.view?.etcd;
  const cause =
    (etcd?.reachable === false ? etcd.cause : verdict.particulars?.cause) ??
    'no member serves reads, so its member list may be out of date';
  return `${etcdOf(verdict)} cannot be read, so there is no telling whether it can spare ${name}: ${cause}`;
}

function ambiguous(verdict: Verdict, name: string): string {
  const { view, host, outcome } = verdict;
  const members = view?.members ?? [];
  const [doubted] = host && !host.ready ? membersOn(members, host) : [];
  const others = (doubted?.match.lookAlikes ?? []).map((other) => other.name);
  const why = others.length > 0 ? `${others.join(' and ')} looks like the same machine` : 'it is not Ready';
  const head = `it is not certain which member of ${etcdOf(verdict)} ${name} hosts`.replace(
    'member of etcd',
    'etcd member',
  );
  if (doubted)
    return `${head}: member ${doubted.id} (${doubted.peerURLs.join(', ')}) may be running elsewhere, as ${why}`;
  return outcome === 'warn' && verdict.operation === 'delete-node' ? `${head}; no member will be removed` : head;
}

function corruption({ view }: Verdict, name: string): string {
  const alarm = alarmsIn(view, 'CORRUPT')[0];
  return `${name} may hold a sound copy of the data, and must stay while ${view && alarm ? describeAlarm(view, alarm) : 'an alarm is up'}`;
}

function toleranceLeft(view: View | undefined, target: Member | undefined): string {
  if (!view || !target) return '';
  const { voters, spare } = countVotersAfter(view.members, target);
  return `; ${count(voters, 'voter')} will remain, ${spare === 0 ? 'with no failure to spare' : `with ${count(spare, 'failure')} to spare`}`;
}

function overridden(verdict: Verdict, name: string): string {
  const head = `etcd's quorum was not checked for ${name} (${quotedOverride(verdict)})`;
  const profile = verdict.view?.profile;
  if (verdict.operation !== 'delete-node' && verdict.operation !== 'remove-annotation') return head;
  return profile?.remover === 'distribution'
    ? `${head}; ${profile.title} ignores the override and will still remove its member`
    : `${head}; the guard will not remove its member for this request`;
}

function notAMember({ view, host, particulars }: Verdict, name: string): string {
  if (isStatefulSet(view) && view.missing) return `the StatefulSet ${view.namespace}/${view.name} has been deleted`;
  if (isControlPlane(view) && view.topology === 'Unguarded')
    return `${name} has no control-plane role; the control plane's etcd is not guarded`;
  if (isControlPlane(view) && view.topology !== 'Stacked') return "this cluster's Nodes host no etcd";
  return host ? `${name} hosts no etcd member` : `etcd has no member ${particulars?.memberId ?? ''}`;
}

function managed(verdict: Verdict, name: string): string {
  const machine = machineOwning(verdict.view, verdict.host);
  const { profile } = verdict.view ?? {};
  const controller = profile?.remover === 'machine-controller' ? profile.title : 'a Machine controller';
  const owner = `${name} belongs to ${controller}${machine ? `'s Machine ${machine.namespace}/${machine.name}` : ''}`;
  return verdict.outcome === 'refuse' && verdict.target && isSeenRunning(verdict.target)
    ? `${owner}, and its etcd member is running`
    : `${owner}, which looks after its etcd member`;
}

function memberRemains({ view, host }: Verdict, name: string, member: string): string {
  const goesOn = view && host && removalOf(view.claims, host);
  return `${name} is losing its finalizers while ${member} is still in etcd; ${goesOn ? `the removal goes on without ${FINALIZER}` : 'the guard has no request to remove it'}`;
}

function locked({ particulars }: Verdict, name: string): string {
  const { ttlSeconds = 0, reason = '', replaces } = particulars?.lock ?? {};
  const why = reason === '' ? '' : ` (${JSON.stringify(reason.slice(0, 200))})`;
  const instead = replaces === undefined ? '' : `, in place of the lock of ${replaces}`;
  return `${name} is locked for ${formatDuration(1000 * ttlSeconds)}${why}${instead}`;
}

function automated({ particulars, target }: Verdict, name: string, member: string): string {
  const { user = 'a controller', mayDrainFirst = false, deadAfterMs } = particulars?.automation ?? {};
  const undrained = mayDrainFirst ? ' without draining it' : '';
  const asked = `${user} asked to delete ${name}${undrained}, but ${member}`;
  if (target?.health === 'healthy') return `${asked} is running`;
  const limit = deadAfterMs === undefined ? '' : ` until it has been unreachable for ${formatDuration(deadAfterMs)}`;
  return `${asked} is not taken for dead${limit}`;
}

export function describeObjection({ rule, message }: Objection): string {
  return `the rule ${rule} says: ${message.replace(/\.$/, '')}`;
}

function losesData({ host }: Verdict, name: string, member: string): string {
  const claim = host && isPod(host) ? host.terminatingClaim : undefined;
  const why = claim === undefined ? 'its data is on no lasting volume' : `its claim ${claim} has been deleted`;
  return `${member} loses its data when ${name} stops, because ${why}; it cannot simply start again`;
}

function scaledToZero({ view }: Verdict): string {
  const data =
    isStatefulSet(view) && view.set?.losesDataWithPod ? ', and its data, which is on no lasting volume, is lost' : '';
  return `the etcd ${view?.quorum ?? ''} stops altogether${data}`;
}

function objected({ objections = [] }: Verdict, name: string): string {
  return objections
    .slice(0, 1)
    .map(({ rule, message }) => `policy.${rule} keeps ${name}: ${message}`)
    .join('');
}

function quotedOverride({ host, particulars }: Verdict): string {
  return JSON.stringify((particulars?.override ?? (host && overrideOf(host)) ?? '').slice(0, 80));
}

const HEADLINES: Record<ReasonCode, (verdict: Verdict, name: string, member: string) => string> = {
  Allowed: (verdict, name) => (verdict.check ? describeQuorum(verdict, name) : 'nothing here affects etcd'),
  Overridden: overridden,
  AlreadyDeleting: ({ host }, name) => `${host ? name : 'its namespace'} is already being deleted`,
  ManagedByClusterAPI: managed,
  NotAMember: notAMember,
  NotGuarded: ({ view }, name) =>
    isStatefulSet(view)
      ? `the guard has never read the etcd ${view.quorum}, so nothing was checked`
      : `${name} may host a member of the control plane's etcd, which is not guarded, so nothing was checked`,
  EtcdUnreachable: unreadable,
  EtcdClusterSplit: ({ view }, name) =>
    `there is no telling whether ${name} can be spared, because ${view ? describeSplit(view) : ''}`,
  EtcdAlarm: corruption,
  MemberAmbiguous: ambiguous,
  LastControlPlane: (_, name) => `${name} is the last Ready Node with an API server; only etcd Nodes would remain`,
  LastMember: (_, name) => `${name} hosts etcd's only voter; the cluster's data would go with it`,
  OperationInProgress: inProgress,
  BelowMinimumVoters: objected,
  MemberRecovering: objected,
  SnapshotTooOld: objected,
  PreStopRemovesMember: (verdict, name, member) =>
    verdict.objections?.some(({ rule }) => rule === 'refuseEvictionWithPreStop')
      ? objected(verdict, name)
      : `the preStop hook of ${name} removes ${member}, which etcd can spare; the Pod has to join again afterwards`,
  MemberLosesData: losesData,
  ScaledToZero: scaledToZero,
  QuorumLost: (verdict, name) =>
    `${etcdOf(verdict)} has no quorum to lose, so the delete of ${name} is taken for a repair`,
  PolicyDenied: ({ objections = [] }) => objections.map(describeObjection).join('; '),
  OverrideSet: (verdict, name) =>
    `${name} has the override (${quotedOverride(verdict)}), so it can be taken out unchecked`,
  Probed: ({ view }) => `${view?.quorum ?? 'etcd'} was probed, as a dry run asked`,
  Locked: locked,
  Unlocked: (_, name) => `${name} is unlocked`,
  HoldsLock: (_, name) => `${name} is locked by the same user, and so has the turn already`,
  QuorumAtRisk: (verdict, name) => turnOfOthers(verdict) + describeQuorum(verdict, name),
  AutomatedDelete: automated,
  NodeNotCordoned: notCordoned,
  CannotReserve: ({ particulars }, name) =>
    `the guard could not record this request for ${name}: ${particulars?.cause ?? 'unknown cause'}`,
  CannotDecide: ({ particulars }) => `the guard cannot judge this request: ${particulars?.cause ?? 'unknown cause'}`,
  MemberWillBeRemoved: (verdict, name, member) =>
    `${member} (${name}) will be removed${toleranceLeft(verdict.view, verdict.target)}${cordonedOthers(verdict)}`,
  MemberWillStop: describeQuorum,
  MemberIsLive: ({ target }, name, member) =>
    `${member} (${name}) ${target?.health === 'healthy' ? 'is healthy' : 'may be running'}`,
  MemberSilent: (_, name, member) => `${member} (${name}) is already down`,
  NoFaultTolerance: (verdict, name) =>
    `${etcdOf(verdict)} has ${isControlPlane(verdict.view) ? 'one voter' : 'fewer than 3 voters'}, so it is unavailable until ${name} is back`,
  RoleLabelProtected: ({ particulars }, name, member) =>
    `${name} hosts ${member}, and is known as an etcd host by its label ${particulars?.key ?? ''}`,
  RoleTaintRemoved: ({ particulars }, name) =>
    `without the taint ${particulars?.key ?? ''}, ordinary Pods can run on ${name} and compete with etcd`,
  IdentityProtected: (verdict, name, member) =>
    `${verdict.view?.profile.title ?? 'the system'} needs the annotation ${verdict.particulars?.key ?? ''} to remove ${member} when ${name} is deleted`,
  MemberRemains: memberRemains,
  StaleMember: (_, name, member) =>
    `unreachable ${member} has the name or address of ${name}, which cannot join etcd until it is removed`,
};

/** The reason in one sentence, with no ages in it, so that it can be stored without changing every minute. */
export function headlineOf(verdict: Verdict): string {
  const { host, target, view, operation, waived } = verdict;
  const name =
    host?.name ?? (target ? labelOf(target) : isStatefulSet(view) ? `${view.namespace}/${view.name}` : 'the member');
  const headline =
    changeHeadline(verdict) ??
    HEADLINES[verdict.code](verdict, name, target ? `etcd member ${target.id}` : 'an etcd member');
  return plain(`${operation === 'rollout' && waived ? 'the rollout will wait: ' : ''}${headline}.`);
}

const LET_PASS = { warn: 'PolicyDenied: only as a warning', overridden: 'Overridden: but for the override' };

/** The policy's objections that did not refuse. */
export function policyWarnings({ objections = [] }: Verdict): string[] {
  return objections.flatMap((objection) =>
    objection.action === 'deny' ? [] : plain(`${LET_PASS[objection.action]}, ${describeObjection(objection)}.`),
  );
}

/** The lines after the steps: the policy's warnings, and a row for each member. */
export function detailsOf(verdict: Verdict): string[] {
  const rows = verdict.view ? memberRows(verdict.view).map((row) => `  ${row}`) : [];
  return [...policyWarnings(verdict), ...rows];
}

/** What happened, what to type, and a row for each member. */
export function describeVerdict(verdict: Verdict, steps = nextSteps(verdict)): string {
  return [`${verdict.code}: ${headlineOf(verdict)}`, ...steps.map(stepLine), ...detailsOf(verdict)].join('\n');
}

/**
 * All that there is to say about one etcd, as one warning. The API server drops a warning that has a line break, and
 * nothing may follow a command that is to be pasted. So the steps end with the first that has a command.
 */
export function warningOf(verdicts: Verdict[], caveat = ''): string {
  const reasons = verdicts.flatMap((each) => [`${each.code}: ${headlineOf(each)}`, ...policyWarnings(each)]);
  const steps = verdicts.flatMap(nextSteps);
  const shown = steps.slice(0, steps.findIndex(({ command }) => command !== undefined) + 1 || steps.length);
  return [...new Set([...reasons, caveat, ...shown.map(stepLine)])].filter((part) => part !== '').join(' ');
}
