import type { Host } from '../../core/model.js';
import { LOCK_ANNOTATION } from '../../core/names.js';
import { overrideOf } from '../../core/nodes.js';
import { allow, type Question, type Verdict } from '../../core/verdict.js';
import type { Subject } from '../http/review.js';

function overrideSet(before: Host | undefined, after: Host): Verdict[] {
  const reason = overrideOf(after);
  const operation = after.kind === 'Node' ? 'update-node' : 'update-pod';
  return reason === undefined || reason === (before && overrideOf(before))
    ? []
    : [allow('OverrideSet', { operation, host: after })];
}

/** What is never refused, and always recorded: setting the override, and an unlock. It needs no look at etcd. */
export function notesOn(subject: Subject): Verdict[] {
  if (subject.action === 'register-node') return overrideSet(undefined, subject.node);
  if (subject.action !== 'update-node' && subject.action !== 'update-pod') return [];
  const { before, after } = subject;
  const isUnlock =
    after.kind === 'Node' && LOCK_ANNOTATION in before.annotations && !(LOCK_ANNOTATION in after.annotations);
  return [...(isUnlock ? [allow('Unlocked', { operation: 'stop', host: after })] : []), ...overrideSet(before, after)];
}

/** For a request about which there is nothing else to say. */
export function questionIn(subject: Subject): Question {
  const { action } = subject;
  if (action === 'request-removal' || action === 'alter-removal') return { operation: 'remove-member' };
  const host = 'node' in subject ? subject.node : 'after' in subject ? subject.before : undefined;
  return { operation: action === 'other' ? 'update-node' : action, host };
}
