import { formatDuration } from '../core/duration.js';
import { CONTROL_PLANE_QUORUM } from '../core/names.js';
import { describeTopology, stepAgainst } from '../core/wording/cluster.js';
import { sh, type Step } from '../core/wording/text.js';
import type { GuardMessage } from '../kube/guard-messages.js';
import type { GuardState } from '../observe/guard-state.js';
import { type CheckResult, failed, passed, skipped, warned } from './check-result.js';
import type { Diagnosis } from './workload.js';

/** `workload` is absent for a guard that runs outside the cluster. */
export function checkRunning(guard: GuardState, namespace: string, workload?: Diagnosis): CheckResult {
  if (guard.state !== 'running' && guard.alarm !== undefined) {
    const message = `The guard runs, but cannot publish its report or reserve anything, because ${guard.alarm.description}.`;
    return failed('running', 'EtcdAlarm', message, stepAgainst(guard.alarm));
  }
  if (guard.state !== 'running') {
    const fix: Step = workload
      ? {
          text: 'Look at its Pods and their logs',
          command: sh`kubectl get pods --namespace ${namespace} --output wide`,
        }
      : { text: 'Start etcd-guard serve where webhook.url points, and read its log' };
    const causes = workload?.causes.length ? ` Its Pods do not start: ${workload.causes.join('; ')}.` : '';
    return failed(
      'running',
      'GuardNotRunning',
      `The guard is not at work: ${guard.why}.${causes}`,
      ...(workload?.fix ?? []),
      fix,
    );
  }
  const { holder, mode } = guard.heartbeat;
  if (guard.skewMs !== 0) {
    const skew = `${formatDuration(Math.abs(guard.skewMs) + 1000)} ${guard.skewMs > 0 ? 'behind' : 'ahead of'}`;
    const message = `${holder} leads in ${mode} mode, and its clock is ${skew} the API server's.`;
    return warned('running', 'ClockSkew', message, { text: 'Check the time service on both hosts' });
  }
  return mode === 'warn'
    ? warned('running', 'WarnMode', `${holder} leads, in warn mode: it refuses nothing and removes nothing.`)
    : passed('running', `The guard on ${holder.replace(/\/.*/, '')} is leading, and its report is current.`);
}

/**
 * Whether the guard can see etcd. A member that is down is etcd's trouble, and no fault of the guard.
 * `denial` is its answer to a dry run. That is newer than the report, which may date from before a restart.
 */
export function checkEtcdAccess(quorum: string, guard: GuardState, denial?: GuardMessage): CheckResult {
  if (guard.state !== 'running') return skipped('etcd', `There is no current report on ${quorum}.`);
  const { topology, reachable, cause, members, findings } = guard.report;
  const unread = findings.find(({ code }) => code === 'NotGuarded');
  if (unread) return warned('etcd', 'NotGuarded', unread.message, ...unread.fix);
  if (topology === 'Unguarded') return warned('etcd', 'NotGuarded', `${describeTopology(topology)}.`);
  if (topology !== 'Stacked') return passed('etcd', `${describeTopology(topology)}.`);
  const blindness = denial?.code === 'EtcdUnreachable' ? denial.summary.replace(/\.$/, '') : undefined;
  if (!reachable || blindness !== undefined) {
    const advice = findings.find(({ code }) => code === 'EtcdUnreachable')?.fix ?? [];
    const message = `The guard cannot read ${quorum}: ${cause ?? blindness ?? 'no answer'}.`;
    const renewal = findings.find(({ code }) => code === 'EtcdCertificateExpired')?.fix;
    if (renewal) return failed('etcd', 'EtcdUnreachable', message, ...renewal);
    if (quorum !== CONTROL_PLANE_QUORUM) return failed('etcd', 'EtcdUnreachable', message, ...advice);
    const text = "Check its etcd endpoints and credentials, the chart's preset, and the firewall on port 2379";
    return failed('etcd', 'EtcdUnreachable', message, ...(advice.length > 1 ? advice : []), { text });
  }
  const hidden = members.filter(({ contact, health }) => health === 'unknown' && contact !== 'partial');
  if (hidden.length === 0) return passed('etcd', `The guard reads ${quorum}.`);
  const list = hidden.map(({ name, detail }) => `${name} (${detail ?? 'no answer'})`).join(', ');
  return warned('etcd', 'MemberUnreachable', `The guard reads ${quorum}, but cannot probe ${list}.`, {
    text: 'If that member is running, look at its load, open port 2379 to the guard, and check the certificates',
  });
}
