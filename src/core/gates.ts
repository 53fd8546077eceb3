import { drainOf } from './claims/claim.js';
import { membersOn, suspectedOn, unplacedVoters } from './members.js';
import type { NodeFacts } from './model.js';
import { MEMBER_LABEL } from './names.js';
import { isTerminating } from './nodes.js';
import { hasMemberRole } from './profiles/profile.js';
import { type ControlPlaneView, isListCurrent, nodeNamed } from './view.js';

/**
 * `kubectl drain` skips static Pods and ignores a refused cordon, but it waits for an eviction. So each member's Node
 * has a gate: a Pod that only sleeps, and whose eviction is judged as a stop of that member.
 *
 * An Eviction carries only a name, so a gate's name says which Node it is on. Each Node has two names, so that a gate
 * can be replaced with no moment in which a drain would find none.
 */

export const GATE_TEMPLATE = 'etcd-guard-gate';
const PREFIX = `${GATE_TEMPLATE}-`;
const MAX_NODE_NAME = 253 - PREFIX.length - '-a'.length;

export interface Gate {
  name: string;
  uid: string;
  nodeName: string;
  /** It has ended, or was made from an earlier template. It still gates. */
  isOutdated: boolean;
}

export function gateNames(nodeName: string): [string, string] {
  const stem = PREFIX + nodeName.slice(0, MAX_NODE_NAME).replace(/\.$/, '');
  return [`${stem}-a`, `${stem}-b`];
}

/** Undefined for a Pod that is no gate. `known` is for a Node whose name was too long to fit. */
export function nodeOfGate(podName: string, known: Pick<NodeFacts, 'name'>[] = []): string | undefined {
  if (!podName.startsWith(PREFIX) || !/.-[ab]$/.test(podName.slice(PREFIX.length))) return undefined;
  return known.find(({ name }) => gateNames(name).includes(podName))?.name ?? podName.slice(PREFIX.length, -2);
}

/** A member runs on it, or may. While the members cannot be read, the label says what was last known. */
export function needsGate(view: ControlPlaneView, node: NodeFacts): boolean {
  const { members, profile, topology } = view;
  if (topology !== 'Stacked') return false;
  if (membersOn(members, node).length > 0 || suspectedOn(members, node).length > 0) return true;
  if (!isListCurrent(view)) return MEMBER_LABEL in node.labels;
  return hasMemberRole(profile, node) && unplacedVoters(members).length > 0;
}

/** The Node is uncordoned, and its member healthy. That ends a drain's turn. */
export function isBackInService(view: ControlPlaneView, node: NodeFacts): boolean {
  const isHealthy = membersOn(view.members, node).every(({ health }) => health === 'healthy');
  return !node.cordoned && isListCurrent(view) && isHealthy;
}

export interface GatePlan {
  create: { name: string; nodeName: string }[];
  /** Only once those have been created. */
  remove: Gate[];
  /** Cordoned Nodes whose gates went with no claim, as happens when the API server cannot reach the guard. */
  drainedUnseen: NodeFacts[];
  /** The UIDs to pass as `hadGate` next time, once the plan has been carried out. */
  hasGate: string[];
}

/**
 * `hadGate` has the UIDs of the Nodes that have been seen with a gate. It tells a cordoned Node that was drained from
 * one that has yet to get its first gate. A drained Node gets no new gate, or a controller that drains until the Node
 * is empty would never finish.
 */
export function planGates(view: ControlPlaneView, gates: Gate[], hadGate: string[]): GatePlan {
  const plan: GatePlan = { create: [], remove: [], drainedUnseen: [], hasGate: [] };
  for (const node of view.hosts.filter((each) => needsGate(view, each))) {
    const own = gates.filter(({ nodeName }) => nodeName === node.name);
    const isClaimed = drainOf(view.claims, node) !== undefined;
    const isDrained = own.length === 0 && node.cordoned && hadGate.includes(node.uid);
    if (isDrained && !isClaimed && !isTerminating(node)) plan.drainedUnseen.push(node);
    const mustWait = isDrained || isTerminating(node) || (isClaimed && !isBackInService(view, node));
    const current = own.find(({ isOutdated }) => !isOutdated);
    const name = gateNames(node.name).find((each) => !own.some((gate) => gate.name === each));
    const creates = !current && !mustWait && name !== undefined;
    if (creates) plan.create.push({ name, nodeName: node.name });
    if (creates || isDrained || own.length > 0) plan.hasGate.push(node.uid);
    const kept = creates ? undefined : (current ?? own[0]);
    plan.remove.push(...own.filter((gate) => gate !== kept));
  }
  const isCertain = isListCurrent(view) || view.topology !== 'Stacked';
  const isSurplus = ({ nodeName }: Gate): boolean => {
    const node = nodeNamed(view, nodeName);
    return isCertain && !(node && needsGate(view, node));
  };
  plan.remove.push(...gates.filter(isSurplus));
  return plan;
}
