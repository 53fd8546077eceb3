import type { PodFacts, StatefulSetView } from '../model.js';
import { isTerminating, overrideOf } from '../nodes.js';
import { seatsOn } from '../seats.js';
import { allow, asWarning, type Question, refuse, type Verdict, warn } from '../verdict.js';
import { checkQuorum } from './quorum.js';

/** Fewer voters than this cannot spare one, so guarding them would block every drain for ever. */
const SMALLEST_GUARDED_SET = 3;

export function decideEviction(
  view: StatefulSetView,
  pod: PodFacts,
  operation: 'evict-pod' | 'delete-pod' = 'evict-pod',
): Verdict {
  const candidates = seatsOn(view.seats, pod);
  // Of two members with this Pod's name, the one that may be running is the one that would stop.
  const target = candidates.find((seat) => seat.health !== 'silent') ?? candidates[0];
  const asked: Question = { operation, view, host: pod, target };
  if (overrideOf(pod) !== undefined) return warn('Overridden', asked);
  if (isTerminating(pod)) return allow('AlreadyDeleting', asked);
  if (view.missing) return allow('NotAMember', asked);
  if (view.set && view.set.replicas < SMALLEST_GUARDED_SET) return warn('NoFaultTolerance', asked);
  if (!view.etcd.reachable) return refuse('EtcdUnreachable', asked);
  if (!target) return allow('NotAMember', asked);
  if (target.health === 'silent') return allow('MemberSilent', asked);
  const { question, refusal } = checkQuorum('stop', view.seats, target, asked);
  return refusal ?? allow('MemberWillStop', { ...question, reserve: operation === 'evict-pod' });
}

/** A direct delete is how a StatefulSet rolls and how an operator repairs, so it is never refused. */
export function decidePodDelete(view: StatefulSetView, pod: PodFacts): Verdict {
  return asWarning(decideEviction(view, pod, 'delete-pod'));
}
