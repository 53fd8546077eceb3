import { auditedIn, eventOf } from '../core/audit.js';
import { CodedError } from '../core/errors.js';
import { decide } from '../core/decide/decide.js';
import type { Disruption } from '../core/decide/disruption.js';
import { hasPolicy, type User } from '../core/decide/policy.js';
import { entryOfVerdict } from '../core/trail/sources.js';
import type { Verdict } from '../core/verdict.js';
import { KubeEvents } from '../kube/events.js';
import { readNode } from '../kube/nodes.js';
import { TrailStore } from '../kube/trail-store.js';
import { TrailWriter } from '../kube/trail-writer.js';
import { whoami } from '../kube/whoami.js';
import { type GuardState, serverNow } from '../observe/guard-state.js';
import { withPodNodes } from '../observe/pods-node.js';
import type { Observation } from '../observe/sources.js';
import { systemClock } from '../runtime/clock.js';
import type { Refusal } from './context.js';
import { refusalOf } from './output/verdict-text.js';
import type { Session } from './session.js';

/** Who is asking, which matters to rules and to a Node's delete. Throws where the guard has a policy that this command has not seen. */
export async function policyUser({ cluster, settings }: Session, guard: GuardState): Promise<User> {
  if (guard.state === 'running' && guard.lease.features.includes('policy') && !hasPolicy(settings.policy))
    throw new CodedError(
      'PolicyUnknown',
      'the guard has a policy, and its ConfigMap etcd-guard cannot be read or lacks it; get that right, or give its values with --config',
    );
  return whoami(cluster.api);
}

/** A verdict as the webhook would give it to this command's user. */
export async function decideAsUser(
  session: Session,
  { view, guard }: Observation,
  disruption: Disruption,
): Promise<Verdict> {
  const { policy } = session.settings;
  const withNodes = await withPodNodes(disruption, policy, (name) => readNode(session.cluster.api, name));
  return decide(view, withNodes, policy, await policyUser(session, guard));
}

/** The webhook never sees what a command refuses by itself, so the command adds it to the audit trail, if it may. */
export async function recordedRefusal(
  { cluster, flags }: Session,
  guard: GuardState,
  verdict: Verdict,
): Promise<Refusal> {
  if (guard.state !== 'absent' && !flags.dryRun) {
    const log = { warn: () => undefined };
    const events = new KubeEvents(cluster.api, systemClock, log);
    const store = new TrailStore(cluster.api, guard.stored?.heartbeat?.namespace ?? flags.namespace);
    const trail = new TrailWriter({ store, clock: systemClock, log });
    const { username = '' } = await whoami(cluster.api).catch((): Partial<User> => ({}));
    for (const each of auditedIn([verdict], true)) {
      trail.record(entryOfVerdict(each, username, serverNow(cluster)));
      const event = eventOf(each, username);
      if (event) events.emit(event);
    }
    await Promise.all([events.flush(), trail.flush()]);
  }
  return refusalOf(verdict, flags);
}
