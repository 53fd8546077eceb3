import { formatDuration } from '../duration.js';
import type { Member } from '../model.js';
import { isPod } from '../nodes.js';
import { countVotersAfter } from '../quorum.js';
import { ageOf, newestSnapshot } from '../snapshots.js';
import { refuse, type Verdict } from '../verdict.js';
import { isStatefulSet, type View } from '../view.js';
import { labelOf } from '../wording/members.js';
import { count } from '../wording/text.js';

/** The part of the policy that depends on etcd's state alone, and not on who asks. */
export interface PolicySettings {
  minVoters?: number;
  minHealthyFor?: number;
  maxSnapshotAge?: number;
  /** Each removal of ours begins with a snapshot. */
  takesSnapshots?: boolean;
  refuseEvictionWithPreStop?: boolean;
}

function belowMinimum(
  verdict: Verdict,
  view: View,
  target: Member,
  { minVoters = 0 }: PolicySettings,
): Verdict | undefined {
  const { voters } = countVotersAfter(view.members, target);
  if (voters >= minVoters) return undefined;
  const message = `${count(voters, 'voter')} would remain, and the minimum is ${minVoters}`;
  return refuse('BelowMinimumVoters', { ...verdict, objections: [{ rule: 'minVoters', message, action: 'deny' }] });
}

function recovering(verdict: Verdict, { now }: View, { minHealthyFor = 0 }: PolicySettings): Verdict | undefined {
  const { check, counted = [] } = verdict;
  const recent = counted.filter(({ healthySince = now }) => minHealthyFor > 0 && now - healthySince < minHealthyFor);
  if (!check?.holds || counted.length - recent.length >= check.needed) return undefined;
  const names = `${recent.map(labelOf).join(' and ')} ${recent.length === 1 ? 'has' : 'have'}`;
  const message = `${names} not been seen healthy for ${formatDuration(minHealthyFor)}, and quorum would rest on that`;
  return refuse('MemberRecovering', { ...verdict, objections: [{ rule: 'minHealthyFor', message, action: 'deny' }] });
}

function withoutSnapshot(verdict: Verdict, view: View, policy: PolicySettings): Verdict | undefined {
  const { maxSnapshotAge = 0, takesSnapshots } = policy;
  const isOurs = verdict.operation === 'remove-member' || view.profile.remover === 'companion';
  if (maxSnapshotAge === 0 || (takesSnapshots && isOurs)) return undefined;
  const newest = newestSnapshot(view);
  if (newest && ageOf(newest, view.now) <= maxSnapshotAge) return undefined;
  const message = [
    `no snapshot of the last ${formatDuration(maxSnapshotAge)} is known`,
    newest && `the newest is of ${newest.takenAt} (${newest.source})`,
    view.snapshots?.unread,
  ]
    .filter(Boolean)
    .join('; ');
  return refuse('SnapshotTooOld', { ...verdict, objections: [{ rule: 'maxSnapshotAge', message, action: 'deny' }] });
}

function hookRemovesMember(verdict: Verdict, view: View, policy: PolicySettings): Verdict | undefined {
  const { operation, host } = verdict;
  if (!policy.refuseEvictionWithPreStop || operation !== 'evict-pod' || !host || !isPod(host)) return undefined;
  if (!(host.preStopRemovesMember ?? (isStatefulSet(view) && view.set?.preStopRemovesMember))) return undefined;
  const message = 'its preStop hook would remove its member, and it could not join again';
  const objections = [{ rule: 'refuseEvictionWithPreStop', message, action: 'deny' as const }];
  return refuse('PreStopRemovesMember', { ...verdict, objections });
}

/** The first setting that is against it. None holds up a dead member: etcd takes no replacement until it is gone. */
export function checkSettings(verdict: Verdict, isRemoval: boolean, policy: PolicySettings): Verdict | undefined {
  const { view, target } = verdict;
  if (!view || !target || target.health === 'silent' || target.learner) return undefined;
  if (!isRemoval) return recovering(verdict, view, policy) ?? hookRemovesMember(verdict, view, policy);
  return (
    belowMinimum(verdict, view, target, policy) ??
    recovering(verdict, view, policy) ??
    withoutSnapshot(verdict, view, policy)
  );
}
