import { parseMemberId } from '../../core/addresses.js';
import { CodedError } from '../../core/errors.js';
import { ofMember } from '../../core/decide/disruption.js';
import { hostOf } from '../../core/members.js';
import type { Member } from '../../core/model.js';
import { isTerminating } from '../../core/nodes.js';
import { UsageError } from '../../core/runtime.js';
import { isControlPlane, type View } from '../../core/view.js';
import { memberRows, removeMemberCommand, stateOf } from '../../core/wording/members.js';
import { headlineOf, policyWarnings } from '../../core/wording/verdicts.js';
import { type Observation, sourceOf } from '../../observe/sources.js';
import type { Change } from '../change.js';
import type { ChangeFlags } from '../confirm.js';
import { type CommonFlags, type Context } from '../context.js';
import { printLine } from '../output/printer.js';
import { refusal } from '../output/verdict-text.js';
import { assertGuarded, confirmPlan, openForChange } from '../plan.js';
import { decideAsUser, recordedRefusal } from '../policy.js';
import { allowOtherApiServers } from '../removal/api-retry.js';
import { membersLike, membersNamed } from '../removal/member-choice.js';
import { assertGuardRemoves, describeRemover, Removal } from '../removal/removal.js';
import { snapshotPlan } from '../removal/snapshot-plan.js';

export interface RemoveMemberFlags extends CommonFlags, ChangeFlags {
  healthy?: boolean;
  reason?: string;
  quorum?: string;
  timeout: number;
}

function wasRemoved({ records }: Observation, typed: string): boolean {
  return records.some(({ spec, status }) => status.phase === 'Succeeded' && spec.memberId === parseMemberId(typed));
}

function chooseMember(view: View, typed: string, flags: CommonFlags): Member {
  const named = membersNamed(view.members, typed);
  const [only] = named;
  if (only && named.length === 1) return only;
  if (only) {
    const steps = named.map((member) => ({
      text: `For the one at ${member.peerURLs.join(', ')} (${stateOf(view, member)})`,
      command: removeMemberCommand(view, member),
    }));
    const message = `${named.length} members go by ${JSON.stringify(typed)}; only an ID selects one.`;
    throw refusal('MemberAmbiguous', message, steps, flags);
  }
  const like = membersLike(view.members, typed).map(({ id, name }) => (name === '' ? id : `${id} (${name})`));
  const summary = `etcd has no member ${JSON.stringify(typed)}${like.length > 0 ? `; did you mean ${like.join(' or ')}?` : '.'} Its members are:`;
  throw new UsageError(summary, { code: 'NoSuchMember', details: memberRows(view).map((row) => `  ${row}`) });
}

function whatStays(target: Member): string[] {
  const host = hostOf(target);
  if (!host || isTerminating(host)) return [];
  return [
    host.kind === 'Node'
      ? `Node ${host.name} stays, and is not drained; etcd-guard retire does both.`
      : `Pod ${host.name} stays, and cannot join again with its old data.`,
  ];
}

export async function removeMember(
  flags: RemoveMemberFlags,
  context: Context,
  [typed = '']: string[],
): Promise<Change> {
  if (typed.trim() === '') throw new UsageError("MEMBER is empty; give a member's ID or name");
  const session = await openForChange(flags, context);
  const viewSource = sourceOf(session, flags.quorum);
  let observation: Observation = await viewSource.observe({ beforeChange: true });
  const isMissing = (): boolean => membersNamed(observation.view.members, typed).length === 0;
  // A member that was added a moment ago is not in the guard's report yet.
  const mayBeNew = observation.source === 'guard' && parseMemberId(typed) !== undefined;
  if (isMissing() && mayBeNew && !wasRemoved(observation, typed))
    observation = await viewSource.observe({ afresh: true });
  const { view } = observation;
  assertGuarded(view);
  if (view.topology !== 'Stacked') throw refusal('NotAMember', "this cluster's Nodes host no etcd.", [], flags);
  if (!view.etcd.reachable) throw new CodedError('EtcdUnreachable', `etcd cannot be read: ${view.etcd.cause}`);
  const about = { cluster: session.cluster.api.identity, quorum: view.quorum };
  if (isMissing() && wasRemoved(observation, typed)) {
    printLine(context, `MemberRemoved: member ${parseMemberId(typed) ?? ''} has already left etcd.`);
    return { outcome: 'unchanged', ...about, nodes: [], memberId: parseMemberId(typed) };
  }
  const target = chooseMember(view, typed, flags);
  const allowHealthy = flags.healthy ?? false;
  const verdict = await decideAsUser(
    session,
    observation,
    ofMember(view, 'remove-member', target.id, { allowHealthy }),
  );
  if (verdict.outcome === 'refuse') throw await recordedRefusal(session, observation.guard, verdict);
  assertGuardRemoves(observation, session);
  const snapshot = await snapshotPlan(session, observation);
  const steps = [
    ...snapshot.steps,
    ...(target.leader ? ["Move etcd's leadership to a member that stays."] : []),
    `Remove member ${target.id} (${[target.name, ...target.peerURLs, stateOf(view, target)].filter(Boolean).join(', ')}) from etcd cluster ${view.etcd.clusterId}.`,
  ];
  const notes = [
    `${verdict.code}: ${headlineOf(verdict)}`,
    ...policyWarnings(verdict),
    ...whatStays(target),
    ...snapshot.notes,
    ...describeRemover(observation),
  ];
  const nodes = isControlPlane(view) ? [hostOf(target)?.name ?? []].flat() : [];
  const change = { ...about, nodes, memberId: target.id, plan: steps, notes };
  if (!(await confirmPlan({ steps, notes }, flags, context))) return { outcome: 'planned', ...change };
  if (isControlPlane(view)) allowOtherApiServers(session, view, target.match.hosts);
  const removal = await new Removal(session, viewSource, observation, {
    target,
    allowHealthy,
    reason: flags.reason ?? 'etcd-guard remove-member',
    timeoutMs: flags.timeout,
  }).run();
  return { outcome: 'changed', ...change, removal };
}
