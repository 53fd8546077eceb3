import { formatDuration } from '../../core/duration.js';
import { plain, stepLine } from '../../core/wording/text.js';
import type { Paint } from '../output/printer.js';
import { findingLines, memberTable, paragraphs } from '../output/report-text.js';
import type { VerdictSummary } from '../output/verdict-text.js';
import { removalLine } from '../status/text.js';
import type { Explanation } from './summary.js';

function describeNode({ node, ready, cordoned, terminatingSince, memberIds }: Explanation, now: number): string {
  const state = [
    ready ? 'Ready' : 'not Ready',
    cordoned && 'cordoned',
    terminatingSince && `terminating for ${formatDuration(now - Date.parse(terminatingSince))}`,
  ];
  const hosts = !memberIds
    ? 'Whether it hosts an etcd member is not known'
    : memberIds.length === 0
      ? 'It hosts no etcd member'
      : `It hosts etcd member ${memberIds.join(' or ')}`;
  return plain(`Node ${node} is ${state.filter(Boolean).join(', ')}. ${hosts}.`);
}

function answerLines(label: string, verdict: VerdictSummary | undefined, paint: Paint, shown: string[] = []): string[] {
  if (!verdict) return [];
  const steps = verdict.nextSteps.map((step) => `  ${stepLine(step)}`).filter((line) => !shown.includes(line));
  return [
    `${label} ${verdict.safe ? paint('green', 'is allowed') : paint('red', 'is not safe')}. ${verdict.code}: ${verdict.message}`,
    ...steps,
  ];
}

function guardLines({ guard }: Explanation): string[] {
  if (guard.state === 'absent')
    return ['The guard is not installed, so nothing is refused, and no member is removed for you.'];
  if (guard.state === 'stopped') return [plain(`The guard is not running: ${guard.why ?? ''}.`)];
  return guard.mode === 'warn' ? ['The guard is in warn mode, so it refuses nothing and removes nothing.'] : [];
}

export function explanationLines(explanation: Explanation, paint: Paint): string[] {
  const { members, holds, nextSteps, removals, findings } = explanation;
  const now = Date.parse(explanation.observedAt);
  const deleting = answerLines('Deleting it', explanation.delete, paint);
  return paragraphs(
    [describeNode(explanation, now), ...guardLines(explanation)],
    deleting,
    answerLines('Stopping it', explanation.stop, paint, deleting),
    holds.length > 0 ? ['Its deletion is held up:', ...holds.map((hold) => `  - ${plain(hold)}`)] : [],
    removals.map(removalLine),
    nextSteps.map(stepLine),
    members.length > 0 ? memberTable(members, 'NODE', now, paint) : [],
    ...findings.map((finding) => findingLines(finding, paint)),
  );
}
