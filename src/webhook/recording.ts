import { auditedIn, eventOf } from '../core/audit.js';
import type { EventSink } from '../core/ports.js';
import type { TrailSink } from '../core/trail/entry.js';
import { entryOfRequest, entryOfVerdict } from '../core/trail/sources.js';
import type { Verdict } from '../core/verdict.js';
import type { View } from '../core/view.js';
import type { Reply } from './http/reply.js';
import type { Review } from './http/review.js';
import type { RouteParts } from './routes/route.js';

export interface RecordingParts extends Pick<RouteParts, 'plane' | 'sets' | 'clock' | 'mode'> {
  events: EventSink;
  trail: TrailSink;
}

/** The last view of the etcd that a verdict is about, for one that was given without a look. */
function lastSeen({ plane, sets }: RecordingParts, { host }: Verdict): View | undefined {
  if (host?.kind === 'Node') return plane.last;
  const isIt = ({ name, namespace }: { name: string; namespace?: string }): boolean =>
    name === host?.name && namespace === host.namespace;
  return sets.find(({ last }) => last?.hosts.some(isIt))?.last;
}

/** Puts an answered request in the audit trail, and in the Events. What goes there follows from its verdicts alone. */
export function recordReview(parts: RecordingParts, { subject, user }: Review, { decision, audited }: Reply): void {
  const { plane, sets, clock, mode, events, trail } = parts;
  const now = clock.now();
  for (const each of auditedIn(audited, mode === 'enforce')) {
    trail.record(entryOfVerdict(each, user, now, each.verdict.view ?? lastSeen(parts, each.verdict)));
    const event = eventOf(each, user);
    if (event) events.emit(event);
  }
  if (decision === 'denied' || (subject.action !== 'request-removal' && subject.action !== 'alter-removal')) return;
  // The other intents are the guard's own, and their claims have the user.
  if (subject.action === 'request-removal' && subject.spec.intent !== 'Requested') return;
  const view = [plane, ...sets].find(({ quorum }) => quorum === subject.spec.quorum)?.last;
  trail.record(entryOfRequest(subject, user, now, view));
}
