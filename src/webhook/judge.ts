import type { Disruption } from '../core/decide/disruption.js';
import { allow, isRefusal, type Verdict } from '../core/verdict.js';
import type { Caller } from './admit.js';
import { answerBlind, judgeInTime } from './fallback.js';
import { MAX_WAITING_REVIEWS } from './http/limits.js';
import type { Subject } from './http/review.js';
import { deleteNode } from './routes/delete-node.js';
import { notesOn, questionIn } from './routes/notes.js';
import { deletePod, evictPod } from './routes/pods.js';
import { registerNode } from './routes/register-node.js';
import { alterRemoval, requestRemoval } from './routes/removal-records.js';
import type { Route, RouteParts } from './routes/route.js';
import { deleteVolumeClaim, updateSet } from './routes/stateful-sets.js';
import { updateNode } from './routes/update-node.js';

const disruptsNothing = { disruptions: () => [], judge: () => Promise.resolve([]) } satisfies Route<Subject['action']>;

const ROUTES: { [Action in Subject['action']]: Route<Action> } = {
  'delete-node': deleteNode,
  'register-node': registerNode,
  'update-node': updateNode,
  'evict-pod': evictPod,
  'delete-pod': deletePod,
  'update-pod': disruptsNothing,
  'update-set': updateSet,
  'delete-claim': deleteVolumeClaim,
  'request-removal': requestRemoval,
  'alter-removal': alterRemoval,
  other: disruptsNothing,
};

const QUEUE_FULL = `${MAX_WAITING_REVIEWS} requests of this kind are already being judged; try again`;

interface Waiting {
  disruptions: Disruption[];
  isRefusedBlind?: boolean;
}

/** Each namespace has its own queues, so that a tenant's hung etcd crowds out nobody else. */
function queueOf(subject: Subject): string {
  const { namespace = '' } = 'pod' in subject ? subject.pod : 'namespace' in subject ? subject : {};
  return `${subject.action}/${namespace}`;
}

/** Sends each request down its route, within the limits of time and of how many may wait. It never rejects. */
export class Judge {
  /** Those that are being judged, by `queueOf`. */
  private readonly waiting = new Map<string, Set<Waiting>>();

  constructor(private readonly parts: RouteParts) {}

  async verdictsOn(subject: Subject, caller: Caller): Promise<[Verdict, ...Verdict[]]> {
    const [first = allow('Allowed', questionIn(subject)), ...rest] = [
      ...(await this.withinLimits(subject, caller)),
      ...notesOn(subject),
    ];
    return [first, ...rest];
  }

  private withinLimits(subject: Subject, caller: Caller): Promise<Verdict[]> | Verdict[] {
    const { parts, waiting } = this;
    const route: Route<Subject['action']> = ROUTES[subject.action];
    const disruptions = route.disruptions(parts, subject, caller);
    const arrival: Waiting = { disruptions };
    const key = queueOf(subject);
    const queue = waiting.get(key) ?? new Set();
    if (this.isFull(queue, arrival)) return answerBlind(parts, disruptions, QUEUE_FULL);
    waiting.set(key, queue.add(arrival));
    const leave = (): void => {
      if (queue.delete(arrival) && queue.size === 0) waiting.delete(key);
    };
    return judgeInTime(parts, caller, disruptions, {
      late: 'the API server or etcd did not answer in time',
      work: (timed) => route.judge(parts, subject, timed).finally(leave),
    });
  }

  /** Those that would pass unjudged are counted apart, so that they crowd out no other. Only a long queue is sorted. */
  private isFull(queue: Set<Waiting>, arrival: Waiting): boolean {
    if (queue.size < MAX_WAITING_REVIEWS) return false;
    const isRefusedBlind = (each: Waiting): boolean =>
      (each.isRefusedBlind ??= answerBlind(this.parts, each.disruptions, QUEUE_FULL).some(isRefusal));
    return [...queue].filter((each) => isRefusedBlind(each) === isRefusedBlind(arrival)).length >= MAX_WAITING_REVIEWS;
  }
}
