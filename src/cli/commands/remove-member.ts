import { parseMemberId } from '../../core/addresses.js';
import type { Seat, View } from '../../core/model.js';
import { isTerminating } from '../../core/nodes.js';
import { decideMemberRemoval } from '../../core/rules/member-removal.js';
import { hostOf } from '../../core/seats.js';
import { memberRows, removeMemberCommand, stateOf } from '../../core/wording/members.js';
import { headlineOf } from '../../core/wording/verdicts.js';
import { lookoutOn, type Sight } from '../access/lookout.js';
import type { ChangeFlags } from '../confirm.js';
import { type CommonFlags, type Context, EXIT, type ExitCode, Refusal, UsageError } from '../context.js';
import { say } from '../output/printer.js';
import { refusal, refusalOf } from '../output/verdict-text.js';
import { agreeOn, openForChange } from '../plan.js';
import { membersLike, membersNamed } from '../removal/member-choice.js';
import { allowOtherApiServers } from '../removal/patience.js';
import { assertGuardRemoves, describeRemover, Removal } from '../removal/removal.js';

export interface RemoveMemberFlags extends CommonFlags, ChangeFlags {
  healthy?: boolean;
  quorum?: string;
  timeout: number;
}

function wasRemoved({ records }: Sight, typed: string): boolean {
  return records.some(({ spec, status }) => status.phase === 'Succeeded' && spec.memberId === parseMemberId(typed));
}

function chooseMember(view: View, typed: string, flags: CommonFlags): Seat {
  const named = membersNamed(view.seats, typed);
  const [only] = named;
  if (only && named.length === 1) return only;
  if (only) {
    const steps = named.map((seat) => ({
      text: `For the one at ${seat.peerURLs.join(', ')} (${stateOf(seat, view.now)})`,
      command: removeMemberCommand(view, seat),
    }));
    throw refusal(
      'MemberAmbiguous',
      `${named.length} members go by ${JSON.stringify(typed)}; only an ID selects one.`,
      steps,
      flags,
    );
  }
  const like = membersLike(view.seats, typed).map(({ id, name }) => (name === '' ? id : `${id} (${name})`));
  const head = `error: etcd has no member ${JSON.stringify(typed)}${like.length > 0 ? `; did you mean ${like.join(' or ')}?` : '.'} Its members are:`;
  throw new Refusal([head, ...memberRows(view).map((row) => `  ${row}`)].join('\n'), EXIT.usage);
}

function whatStays(target: Seat): string[] {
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
): Promise<ExitCode> {
  if (typed.trim() === '') throw new UsageError("MEMBER is empty; give a member's ID or name");
  const session = await openForChange(flags, context);
  const lookout = lookoutOn(session, flags.quorum);
  let sight: Sight = await lookout.look({ beforeChange: true });
  const isMissing = (): boolean => membersNamed(sight.view.seats, typed).length === 0;
  // A member that was added a moment ago is not in the guard's report yet.
  if (isMissing() && sight.source === 'guard' && parseMemberId(typed) !== undefined && !wasRemoved(sight, typed))
    sight = await lookout.look({ afresh: true });
  const { view } = sight;
  if (view.kind === 'ControlPlane' && view.topology !== 'Stacked')
    throw refusal('NotAMember', "this cluster's Nodes host no etcd.", [], flags);
  if (!view.etcd.reachable) throw new Error(`EtcdUnreachable: etcd cannot be read: ${view.etcd.cause}`);
  if (isMissing() && wasRemoved(sight, typed)) {
    say(context, `MemberRemoved: member ${parseMemberId(typed) ?? ''} has already left etcd.`);
    return EXIT.ok;
  }
  const target = chooseMember(view, typed, flags);
  const allowHealthy = flags.healthy ?? false;
  const verdict = decideMemberRemoval(view, target.id, allowHealthy);
  if (verdict.outcome === 'refuse') throw refusalOf(verdict, flags);
  assertGuardRemoves(sight, session);
  const steps = [
    ...(target.leader ? ["Move etcd's leadership to a member that stays."] : []),
    `Remove member ${target.id} (${[target.name, ...target.peerURLs, stateOf(target, view.now)].filter(Boolean).join(', ')}) from etcd cluster ${view.etcd.clusterId}.`,
  ];
  const notes = [`${verdict.code}: ${headlineOf(verdict)}`, ...whatStays(target), ...describeRemover(sight)];
  if (!(await agreeOn({ steps, notes }, flags, context))) return EXIT.ok;
  if (view.kind === 'ControlPlane')
    allowOtherApiServers(session, view, view.seats.find(({ id }) => id === target.id)?.match.hosts ?? []);
  await new Removal(session, lookout, sight, {
    target,
    allowHealthy,
    reason: 'etcd-guard remove-member',
    timeoutMs: flags.timeout,
  }).run();
  return EXIT.ok;
}
