import { cleanupPatch } from '../../core/node-patch.js';
import { poll } from '../../core/poll.js';
import { unlessMissing, unlessStatus } from '../../kube/api-error.js';
import { readGatePods } from '../../kube/gates.js';
import type { HeldLease } from '../../kube/lease-reader.js';
import { connectCluster } from '../../observe/connect.js';
import { systemClock } from '../../runtime/clock.js';
import type { Change } from '../change.js';
import { type ChangeFlags, confirm } from '../confirm.js';
import { type CommonFlags, type Context, Refusal } from '../context.js';
import { printLine } from '../output/printer.js';

export interface CleanupFlags extends CommonFlags, ChangeFlags {
  wait?: number;
}

const POLL_MS = 500;

export async function cleanup(flags: CleanupFlags, context: Context): Promise<Change> {
  const { api, nodes, lease } = connectCluster(flags, context);
  printLine(context, `Cluster: ${api.description}`);
  const options = { everyMs: POLL_MS, until: systemClock.now() + (flags.wait ?? 0), signal: context.signal };
  const read = (): Promise<HeldLease | undefined> => lease.held(flags.namespace);
  const held = await poll(systemClock, options, read, (each) => !each);
  if (held)
    throw new Refusal(
      'GuardRunning',
      `${held.holder} still holds the Lease, and would put its finalizers back. Stop the guard first.`,
    );
  const work = (await nodes.relevantTo([])).flatMap((node) => {
    const patch = cleanupPatch(node);
    return patch ? [{ node, patch }] : [];
  });
  // The garbage collector takes the gates with their template, but not while the chart's objects are still there.
  const { namespace } = flags;
  const gates = ((await unlessStatus([403], readGatePods(api, namespace))) ?? []).flatMap(
    ({ metadata }) => metadata?.name ?? [],
  );
  if (gates.length > 0) printLine(context, `Plan: delete the gate Pods ${gates.join(', ')}.`);
  printLine(
    context,
    work.length === 0
      ? "No Node has the guard's finalizer, label or annotations."
      : `Plan: take the guard's finalizer, label and annotations off ${work.map(({ node }) => node.name).join(', ')}.`,
  );
  const about = { cluster: api.identity, nodes: work.map(({ node }) => node.name) };
  if (work.length + gates.length === 0) return { outcome: 'unchanged', ...about };
  if (flags.dryRun) return { outcome: 'planned', ...about };
  if (!(await confirm('Go ahead?', flags, context))) throw new Refusal('Declined', 'nothing was changed.');
  for (const { node, patch } of work) await nodes.patchMetadata(node, patch);
  for (const name of gates) await unlessMissing(api.core.deleteNamespacedPod({ namespace, name }));
  printLine(context, 'Done.');
  return { outcome: 'changed', ...about };
}
