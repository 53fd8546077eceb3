import type { NodeFacts } from '../model.js';
import {
  CONTROL_PLANE_LABEL,
  FINALIZER,
  MASTER_LABEL,
  OVERRIDE_ANNOTATION,
  ROLE_LABELS,
  ROLE_TAINTS,
} from '../names.js';
import { isTerminating, overrideOf } from '../nodes.js';
import { asksForRemoval, type Profile } from '../profiles/profile.js';
import type { View } from '../view.js';
import { type Disruption, type DisruptionKind, ofNode } from './disruption.js';
import type { Policy } from './policy.js';

/** What an update does that could matter to etcd. Telling needs no look at etcd. */
export interface NodeChange {
  before: NodeFacts;
  after: NodeFacts;
  lostLabel?: string;
  lostTaint?: string;
  alteredIdentity?: string;
  /** A role label or taint that it had is lost or altered, even one that it can spare. */
  relabelled: boolean;
  cordoned: boolean;
  strippedFinalizers: boolean;
  askedForRemoval: boolean;
}

function losesLabel(label: string, before: NodeFacts, after: NodeFacts, profile: Profile): boolean {
  if (!(label in before.labels)) return false;
  if (label in after.labels)
    return before.labels[label] === profile.roleLabelValue && after.labels[label] !== profile.roleLabelValue;
  return !(label === MASTER_LABEL && CONTROL_PLANE_LABEL in after.labels);
}

export function changeBetween(before: NodeFacts, after: NodeFacts, user: string, profile: Profile): NodeChange {
  const { distribution } = profile;
  const byDistribution = distribution?.users.includes(user) ?? false;
  const identity = distribution && !byDistribution ? [distribution.nameAnnotation, distribution.addressAnnotation] : [];
  const roleTaints = (node: NodeFacts): string[] =>
    node.taints.map(({ key }) => key).filter((key) => ROLE_TAINTS.includes(key));
  const dropped = before.finalizers.filter((finalizer) => !after.finalizers.includes(finalizer));
  return {
    before,
    after,
    lostLabel: byDistribution ? undefined : ROLE_LABELS.find((label) => losesLabel(label, before, after, profile)),
    lostTaint: roleTaints(after).length === 0 ? roleTaints(before)[0] : undefined,
    alteredIdentity: identity.find(
      (key) => key in before.annotations && before.annotations[key] !== after.annotations[key],
    ),
    relabelled:
      !byDistribution &&
      (ROLE_LABELS.some((label) => label in before.labels && before.labels[label] !== after.labels[label]) ||
        roleTaints(before).some((key) => !roleTaints(after).includes(key))),
    cordoned: after.cordoned && !before.cordoned,
    strippedFinalizers:
      isTerminating(before) && (dropped.includes(FINALIZER) || (dropped.length > 0 && after.finalizers.length === 0)),
    askedForRemoval: asksForRemoval(profile, after) && !asksForRemoval(profile, before),
  };
}

/** One disruption for each change to labels, taints, identity annotations and finalizers. */
export function ofMetadataChange(view: View | undefined, change: NodeChange, { rules }: Policy): Disruption[] {
  const { before, after, lostLabel, lostTaint, alteredIdentity } = change;
  // An override counts whether the update finds it or brings it.
  const reason = overrideOf(after);
  const subject =
    reason === undefined
      ? before
      : { ...before, annotations: { ...before.annotations, [OVERRIDE_ANNOTATION]: reason } };
  const of = (kind: DisruptionKind, key?: string): Disruption => ({
    ...ofNode(view, kind, subject),
    particulars: { key },
  });
  const identity = alteredIdentity === undefined ? undefined : of('alter-identity', alteredIdentity);
  const correctsName =
    identity?.target !== undefined &&
    alteredIdentity === view?.profile.distribution?.nameAnnotation &&
    after.annotations[alteredIdentity ?? ''] === identity.target.name;
  return [
    lostLabel !== undefined && of('drop-role-label', lostLabel),
    !correctsName && (identity ?? false),
    lostTaint !== undefined && of('drop-role-taint', lostTaint),
    change.strippedFinalizers && of('strip-finalizers'),
    change.relabelled && rules?.covers('relabel') === true && of('relabel'),
  ].filter((each) => each !== false);
}
