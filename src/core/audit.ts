import { isPod } from './nodes.js';
import type { AuditFacts, GuardEvent } from './ports.js';
import type { Verdict } from './verdict.js';
import { describeObjection, headlineOf } from './wording/verdicts.js';

/** The admissions that belong in the audit trail. An admitted removal has its own record. */
const NOTABLE: Verdict['code'][] = ['Overridden', 'OverrideSet', 'Locked', 'Unlocked'];
const OUTCOMES = { denied: 'was refused', 'would-deny': 'would have been refused', allowed: 'was allowed' };

export function policyNames({ objections = [] }: Verdict): string | undefined {
  return objections.map(({ rule }) => rule).join(',') || undefined;
}

function operationOf({ code, operation }: Verdict): string {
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

/** The audit trail's Events for one verdict on a real request. `enforced` is false in warn mode. */
export function auditEvents(verdict: Verdict, user: string, enforced: boolean): GuardEvent[] {
  const { host, outcome, code, objections = [] } = verdict;
  const about = subjectOf(verdict);
  const operation = operationOf(verdict);
  if (!about) return [];
  const pod = host?.kind === 'Pod' ? ` of ${host.namespace ?? ''}/${host.name}` : '';
  const event = (decision: AuditFacts['decision'], reason: string, why: string, policy?: string): GuardEvent => ({
    about,
    type: reason === 'Locked' || reason === 'Unlocked' ? 'Normal' : 'Warning',
    code: reason,
    message: `${operation}${pod} by ${user} ${OUTCOMES[decision]}: ${why}`,
    audit: { decision, operation, user, policy },
  });
  if (outcome === 'refuse')
    return [event(enforced ? 'denied' : 'would-deny', code, headlineOf(verdict), policyNames(verdict))];
  return [
    ...(NOTABLE.includes(code) ? [event('allowed', code, headlineOf(verdict))] : []),
    ...objections
      .filter(({ action }) => action === 'warn')
      .map((objection) => event('would-deny', 'PolicyDenied', `${describeObjection(objection)}.`, objection.rule)),
    ...objections
      .filter(({ action }) => action === 'overridden')
      .map((objection) =>
        event('allowed', 'Overridden', `but for the override, ${describeObjection(objection)}.`, objection.rule),
      ),
  ];
}
