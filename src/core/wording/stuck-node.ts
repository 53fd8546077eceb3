import { removalOf } from '../claims/claim.js';
import { type DeletionHolds, hasStranded, stepsToFree } from '../findings/deletion-holds.js';
import type { NodeFacts, RemovalRecord } from '../model.js';
import { FINALIZER } from '../names.js';
import { isOutOfService, overrideOf } from '../nodes.js';
import { isFinished } from '../removal/records.js';
import type { ControlPlaneView } from '../view.js';
import { overrideCommand } from './members.js';
import { sh, type Step } from './text.js';

/** It names our finalizer, so that no other controller's goes with it. */
function dropFinalizerCommand(node: NodeFacts): string {
  const patch = JSON.stringify({ metadata: { '$deleteFromPrimitiveList/finalizers': [FINALIZER] } });
  return sh`kubectl patch node ${node.name} --patch ${patch}`;
}

/** A claim outlives its Node, and an override does not. So only a guard that sees the override keeps a dead member. */
function stepsPastOurFinalizer(view: ControlPlaneView, node: NodeFacts): Step[] {
  const claim = removalOf(view.claims, node);
  const command = dropFinalizerCommand(node);
  if (!claim) return [{ text: 'Or let the Node go, and keep its member in etcd', command }];
  if (claim.phase === 'Removing')
    return [{ text: 'Or let the Node go; the guard still removes its member when it is back', command }];
  return [
    overrideOf(node) === undefined
      ? {
          text: 'To keep the member, set the override, and leave the finalizer to the guard',
          command: overrideCommand(node),
        }
      : { text: 'To keep the member, leave the finalizer to the guard: it has yet to see the override' },
    { text: 'Or let the Node go; when the guard is back, it removes the member only if that is down', command },
  ];
}

/** How a terminating Node gets to go. `guardFault` says why the guard will not drop its finalizer, if it will not. */
export function stepsOut(
  view: ControlPlaneView,
  node: NodeFacts,
  holds: DeletionHolds | undefined,
  records: RemovalRecord[],
  guardFault?: string,
): Step[] {
  const ours = node.finalizers.includes(FINALIZER);
  const steps: Step[] = [];
  if (ours && guardFault !== undefined)
    steps.push(
      {
        text: `The guard ${guardFault}, so nothing will drop its finalizer. Find out why`,
        command: 'etcd-guard doctor',
      },
      ...stepsPastOurFinalizer(view, node),
    );
  else if (
    ours &&
    records.some(
      (record) => record.spec.nodeName === node.name && !isFinished(record) && record.status.phase !== 'Pending',
    )
  )
    steps.push({ text: 'The removal goes on by itself once the findings below are fixed' });
  else if (ours) steps.push({ text: 'The guard drops its finalizer as soon as the member is gone' });
  const stranded = hasStranded(holds);
  if (stranded && isOutOfService(node))
    return [
      ...steps,
      { text: 'It is marked out of service; if its Pods stay, check kube-controller-manager and their own finalizers' },
    ];
  return stranded || node.finalizers.some((name) => name !== FINALIZER)
    ? [...steps, ...stepsToFree(view, node, holds)]
    : steps;
}
