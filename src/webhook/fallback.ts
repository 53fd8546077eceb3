import { decideBlind } from '../core/decide/decide.js';
import type { Disruption, DisruptionKind } from '../core/decide/disruption.js';
import { describeError } from '../core/runtime.js';
import type { Verdict } from '../core/verdict.js';
import type { Caller } from './admit.js';
import type { RouteParts } from './routes/route.js';

/** The requests about a Node that may concern a StatefulSet, which is guarded even where the control plane is not. */
const OF_STATEFUL_SETS: DisruptionKind[] = ['delete-node-of-pods', 'cordon-node-of-pods', 'lock'];

/**
 * The one place where a fault, a deadline or a full queue becomes an answer. It is always a verdict, and never an HTTP
 * error or silence: the advisory webhook would take either for a yes.
 */
export function answerBlind({ policy, plane }: RouteParts, disruptions: Disruption[], cause: string): Verdict[] {
  return disruptions.map((disruption) => {
    const isOfPlane = disruption.subject?.kind === 'Node' && !OF_STATEFUL_SETS.includes(disruption.kind);
    const code = isOfPlane && plane.unguarded ? 'NotGuarded' : 'CannotDecide';
    return decideBlind(disruption, policy, { code, cause });
  });
}

interface Work {
  work(caller: Caller): Promise<Verdict[]>;
  /** The cause to give when the deadline passes. */
  late: string;
}

/** The verdicts of the work, or else the blind answer. At the deadline the work is cancelled. It never rejects. */
export function judgeInTime(
  parts: RouteParts,
  caller: Caller,
  disruptions: Disruption[],
  work: Work,
): Promise<Verdict[]> {
  const { signal: hungUp, ...asking } = caller;
  const cancel = new AbortController();
  const passOn = (): void => cancel.abort(hungUp?.reason);
  const timed: Caller = {
    ...asking,
    // A signal is slow to make, and a review that is answered from the last view never asks for it.
    get signal() {
      if (hungUp?.aborted) passOn();
      else hungUp?.addEventListener('abort', passOn);
      return cancel.signal;
    },
  };
  return new Promise((resolve) => {
    const stopTimer = parts.after(caller.deadline - parts.clock.now(), () => {
      resolve(answerBlind(parts, disruptions, work.late));
      cancel.abort();
    });
    const finish = (verdicts: Verdict[]): void => {
      stopTimer();
      hungUp?.removeEventListener('abort', passOn);
      resolve(verdicts);
    };
    work.work(timed).then(finish, (error: unknown) => finish(answerBlind(parts, disruptions, describeError(error))));
  });
}
