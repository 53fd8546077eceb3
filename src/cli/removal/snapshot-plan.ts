import { formatDuration } from '../../core/duration.js';
import { ageOf, newestSnapshot } from '../../core/snapshots.js';
import { isControlPlane } from '../../core/view.js';
import { snapshotStep } from '../../core/wording/next-steps.js';
import { stepLine } from '../../core/wording/text.js';
import { readBackups } from '../../kube/backups.js';
import type { Observation } from '../../observe/sources.js';
import { withConnectionFlags } from '../output/printer.js';
import type { Session } from '../session.js';

/** What a removal's plan says about snapshots: a step if one will be taken, and otherwise a note. */
export async function snapshotPlan(
  { cluster, settings, flags }: Session,
  { view, guard }: Observation,
): Promise<{ steps: string[]; notes: string[] }> {
  const { snapshots, policy } = settings;
  if (guard.state === 'running' ? policy.takesSnapshots : snapshots.dir !== undefined)
    return { steps: [`Save a snapshot in ${snapshots.dir ?? ''}.`], notes: [] };
  const backups = isControlPlane(view) ? await readBackups(cluster.api, view.profile, policy.backupCronJob) : undefined;
  const known = [...(view.snapshots?.known ?? []), ...(backups?.known ?? [])];
  const newest = newestSnapshot({ snapshots: { known }, now: view.now });
  const note = newest
    ? `The newest snapshot that is known is ${formatDuration(ageOf(newest, view.now))} old (${newest.source}).`
    : `No snapshot is known. ${stepLine(withConnectionFlags(snapshotStep(view), flags))}`;
  return { steps: [], notes: [note] };
}
