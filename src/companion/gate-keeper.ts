import { isDeepStrictEqual } from 'node:util';
import { withClaims } from '../core/claims/grant.js';
import { type GatePlan, planGates } from '../core/gates.js';
import { membersOn } from '../core/members.js';
import type { Claim, Mode } from '../core/model.js';
import type { GateStore, QuorumStore, StoredQuorum } from '../core/ports.js';
import type { ControlPlaneView } from '../core/view.js';
import { aboutNode, announce, type Announcer } from './announce.js';

export interface GateKeeperOptions extends Announcer {
  gates: GateStore;
  quorums: QuorumStore;
  mode: Mode;
}

/** A drain that passed unjudged takes the turn all the same, so that the next one waits for it. */
function withUnseenDrains(view: ControlPlaneView, { drainedUnseen }: GatePlan): Claim[] {
  return drainedUnseen.reduce(
    (claims, subject) =>
      withClaims({ ...view, claims }, membersOn(view.members, subject), { intent: 'Drain', subject, user: '' }),
    view.claims,
  );
}

/**
 * Keeps a gate on each member's Node. It must run before claims are ended: a gate comes back before its Node's turn
 * ends, so that no drain finds neither. True when it has written the EtcdQuorum, or tried to.
 */
export async function keepGates(
  options: GateKeeperOptions,
  { stored, view }: { stored: StoredQuorum; view: ControlPlaneView },
): Promise<boolean> {
  const { gates, quorums, mode } = options;
  const found = await gates.list();
  if (!found) return false;
  const { template } = found;
  // Gates go with their template. After a new install, a missing one says nothing about a drain.
  const hadGate = stored.gated?.template === template ? stored.gated.nodes : [];
  const plan = planGates(view, found.gates, hadGate);
  await Promise.all(plan.create.map(({ name, nodeName }) => gates.create(name, nodeName)));
  await Promise.all(plan.remove.map((gate) => gates.delete(gate)));
  const claims = mode === 'enforce' && view.etcd.reachable ? withUnseenDrains(view, plan) : view.claims;
  const added = claims.filter((claim) => !view.claims.includes(claim));
  if (!stored.keepsClaims || (added.length === 0 && isDeepStrictEqual(plan.hasGate, hadGate))) return false;
  const changes = { claims: [...stored.claims, ...added], gated: { template, nodes: plan.hasGate } };
  if (!(await quorums.write(stored, changes))) return true;
  for (const node of plan.drainedUnseen.filter(({ uid }) => added.some(({ object }) => object.uid === uid))) {
    const message = `Node ${node.name} was drained while the guard could not be asked. It has the turn until it is uncordoned.`;
    const audit = { decision: 'allowed', operation: 'drain', user: 'etcd-guard' } as const;
    announce(options, { about: aboutNode(node), type: 'Warning', code: 'DrainNotJudged', message, audit });
  }
  return true;
}
