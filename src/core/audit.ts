import { isNode, isPod, looksLikeEtcdHost } from './nodes.js';
import type { AuditFacts, GuardEvent } from './ports.js';
import type { Verdict } from './verdict.js';
import { describeObjection, headlineOf } from './wording/verdicts.js';

/** The admissions that are always recorded, and get an Event too. */
const NOTABLE: Verdict['code'][] = ['Overridden', 'OverrideSet', 'Locked', 'Unlocked'];
const OUTCOMES = { denied: 'was refused', 'would-deny': 'would have been refused', allowed: 'was allowed' };

export function policyNames({ objections = [] }: Verdict): string | undefined {
  return objections.map(({ rule }) => rule).join(',') || undefined;
}

export function operationOf({ code, operation }: Verdict): string {
  if (code === 'OverrideSet') return 'override';
  if (code === 'Unlocked') return 'unlock';
  // The only stop that anyone asks the webhook for is a lock.
  return operation === 'stop' ? 'lock' : operation;
}

/** The Node, also for a Pod on it. kubectl finds an Event that has the Node's name for its UID, as a kubelet's do. */
function subjectOf({ host, view }: Verdict): GuardEvent['about'] | undefined {
  if (host?.kind === 'Node') return { kind: 'Node', name: host.name, uid: host.uid };
  const nodeName = host && isPod(host) ? host.nodeName : undefined;
  if (nodeName !== undefined) return { kind: 'Node', name: nodeName, uid: nodeName };
  return view && { kind: 'EtcdQuorum', name: view.quorum, uid: '' };
}

/** One thing about a real request that the audit trail takes. */
export interface Audited {
  verdict: Verdict;
  decision: AuditFacts['decision'];
  code: Verdict['code'];
  why: string;
  policy?: string;
}

/** It was admitted, and stops a member or is not known to be safe. It goes by the verdict, so new kinds of disruption count too. */
function matters({ outcome, code, claim, waived, operation, host }: Verdict): boolean {
  // Its member has left already, as in a recovery. This is then the only record of who took the host out.
  if (code === 'NotAMember' && operation === 'delete-node' && host && isNode(host) && looksLikeEtcdHost(host))
    return true;
  // `Allowed` comes with a warning only where a rule objects, and the objection has an entry of its own.
  return (
    NOTABLE.includes(code) || claim !== undefined || waived !== undefined || (outcome === 'warn' && code !== 'Allowed')
  );
}

function objectionsIn(verdict: Verdict): Audited[] {
  return (verdict.objections ?? []).flatMap((objection): Audited | [] => {
    const { action, rule: policy } = objection;
    const says = `${describeObjection(objection)}.`;
    if (action === 'warn') return { verdict, decision: 'would-deny', code: 'PolicyDenied', why: says, policy };
    return action === 'overridden'
      ? { verdict, decision: 'allowed', code: 'Overridden', why: `but for the override, ${says}`, policy }
      : [];
  });
}

/** `verdicts` are those of one request that took effect. `enforced` is false in warn mode. */
export function auditedIn(verdicts: Verdict[], enforced: boolean): Audited[] {
  const all: Audited[] = [];
  for (const verdict of verdicts) {
    const { outcome, code, view, operation } = verdict;
    if (outcome === 'refuse') {
      const decision = enforced ? 'denied' : 'would-deny';
      all.push({ verdict, decision, code, why: headlineOf(verdict), policy: policyNames(verdict) });
      continue;
    }
    // A lock has one verdict that announces it and one that claims it.
    const isSaid =
      code === 'Allowed' && all.some((said) => said.verdict.view === view && said.verdict.operation === operation);
    if (matters(verdict) && !isSaid) all.push({ verdict, decision: 'allowed', code, why: headlineOf(verdict) });
    all.push(...objectionsIn(verdict));
  }
  return all;
}

/** For `kubectl describe`. Undefined for an ordinary admission, and for what is about no object. */
export function eventOf({ verdict, decision, code, why, policy }: Audited, user: string): GuardEvent | undefined {
  const about = subjectOf(verdict);
  if (!about || (decision === 'allowed' && !NOTABLE.includes(code))) return undefined;
  const { host } = verdict;
  const operation = operationOf(verdict);
  const pod = host?.kind === 'Pod' ? ` of ${host.namespace ?? ''}/${host.name}` : '';
  return {
    about,
    type: code === 'Locked' || code === 'Unlocked' ? 'Normal' : 'Warning',
    code,
    message: `${operation}${pod} by ${user} ${OUTCOMES[decision]}: ${why}`,
    audit: { decision, operation, user, policy },
  };
}
