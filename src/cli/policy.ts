import { auditEvents } from '../core/audit.js';
import { CodedError } from '../core/errors.js';
import { applyPolicy, hasPolicy, hasRules, type User } from '../core/policy.js';
import type { Verdict } from '../core/verdict.js';
import { KubeEvents } from '../kube/events.js';
import { readNode } from '../kube/nodes.js';
import { whoami } from '../kube/whoami.js';
import type { GuardState } from '../observe/guard-state.js';
import { podsNodeOf } from '../observe/pods-node.js';
import { systemClock } from '../runtime/clock.js';
import type { Refusal } from './context.js';
import { refusalOf } from './output/verdict-text.js';
import type { Session } from './session.js';

/** Who the policy is to be asked about. Throws where the guard has a policy that this command has not seen. */
export async function policyUser({ cluster, settings }: Session, guard: GuardState): Promise<User> {
  if (guard.state === 'running' && guard.lease.features.includes('policy') && !hasPolicy(settings.policy))
    throw new CodedError(
      'PolicyUnknown',
      'the guard has a policy, and its ConfigMap etcd-guard cannot be read or lacks it; get that right, or give its values with --config',
    );
  return hasRules(settings.policy) ? whoami(cluster.api) : { username: '', groups: [] };
}

/** A verdict as the webhook would give it to this command's user. */
export async function underPolicy(session: Session, guard: GuardState, verdict: Verdict): Promise<Verdict> {
  const { cluster, settings } = session;
  const node = await podsNodeOf(verdict.host, settings.policy, (name) => readNode(cluster.api, name));
  return applyPolicy(verdict, settings.policy, await policyUser(session, guard), node);
}

/** The webhook never sees what a command refuses by itself, so the command adds it to the audit trail, if it may. */
export async function recordedRefusal(
  { cluster, flags }: Session,
  guard: GuardState,
  verdict: Verdict,
): Promise<Refusal> {
  if (guard.state !== 'absent' && !flags.dryRun) {
    const events = new KubeEvents(cluster.api, systemClock, { warn: () => undefined });
    const { username = '' } = await whoami(cluster.api).catch((): Partial<User> => ({}));
    for (const event of auditEvents(verdict, username, true)) events.emit(event);
    await events.flush();
  }
  return refusalOf(verdict, flags);
}
