import { CONTROL_PLANE_QUORUM } from '../core/names.js';
import { describeError } from '../core/runtime.js';
import { isForbidden } from '../kube/api-error.js';
import { alarmIn } from '../kube/dry-runs.js';
import { readGuardPods } from '../kube/guard-pods.js';
import type { Access } from '../observe/access.js';
import { readGuard, serverNow, unableToPublish } from '../observe/guard-state.js';
import { controlPlaneSource } from '../observe/sources.js';
import { judgeCall, sendDryRuns } from './call.js';
import { checkCaller } from './caller.js';
import { checkCertificate } from './certificate.js';
import { type CheckResult, skipped } from './check-result.js';
import { checkGates } from './gates.js';
import { checkCrds, checkInstallation, readInstallation } from './installation.js';
import { checkEtcdAccess, checkRunning } from './liveness.js';
import { checkPermissions } from './permissions.js';
import { checkProtections, checkSnapshot } from './protections.js';
import { checkStatefulSets } from './stateful-sets.js';
import { checkEveryPod, checkPods, diagnoseWorkload } from './workload.js';

/** What this user may not look at is skipped, and says so. */
function ifPermitted<T>(check: CheckResult['check'], attempt: Promise<T>): Promise<T | CheckResult> {
  return attempt.catch((error: unknown) => {
    if (isForbidden(error)) return skipped(check, describeError(error));
    throw error;
  });
}

export async function examine(access: Access, fallbackNamespace: string): Promise<CheckResult[]> {
  const { cluster, settings } = access;
  const { api } = cluster;
  const { configurationName } = settings.webhook;
  const installation = await readInstallation(cluster, configurationName);
  if (installation.missing.length > 0) return [checkInstallation(installation, false)];
  const { webhooks } = installation;
  // What matters is what the guard can see, so this never probes etcd itself.
  const { view, guard: published } = await controlPlaneSource(access, { throughGuard: true }).observe({
    evenBlind: true,
  });
  const heartbeat = published.stored?.heartbeat;
  const service = webhooks[0]?.clientConfig.service;
  const namespace = service?.namespace ?? heartbeat?.namespace ?? fallbackNamespace;
  const sets = (await cluster.quorums.list()).valid
    .filter((each) => each.heartbeat && each.name !== CONTROL_PLANE_QUORUM)
    .map(({ name }) => name);
  const names = { namespace, configurationName, secretName: settings.certificates.secretName };
  const pods = await readGuardPods(api, namespace);
  const caller = checkCaller(webhooks, settings.webhook.clientCAFile !== undefined, published.state === 'running');
  const [permissions, certificate, calls, unreached, setAccess, workloads, ownPods, gates, snapshot] =
    await Promise.all([
      ifPermitted('permissions', checkPermissions(api, namespace, access.installed ?? settings)),
      ifPermitted('certificate', checkCertificate(api, names, serverNow(cluster))),
      // Without the secret path, a dry run would only be told to try again.
      caller.result === 'failed' ? undefined : sendDryRuns(api, view, webhooks),
      checkEveryPod(api, service ? pods : []),
      Promise.all(sets.map(async (name) => checkEtcdAccess(name, await readGuard(cluster, name)))),
      ifPermitted('workloads', checkStatefulSets(api, sets, access.installed ?? settings)),
      checkPods(api, namespace, pods),
      ifPermitted('gates', checkGates(api, view, { namespace, settings: access.installed ?? settings, webhooks })),
      checkSnapshot(api, view, settings, published.stored?.report?.lastSnapshot),
    ]);
  const alarm = alarmIn(calls?.registration);
  const denial = calls?.deletion?.outcome === 'answered' ? calls.deletion.denial : undefined;
  const guard = alarm === undefined ? published : unableToPublish(published, alarm);
  const workload = service && guard.state !== 'running' ? await diagnoseWorkload(api, namespace, pods) : undefined;
  const called = calls
    ? judgeCall(calls, webhooks, certificate, guard.state === 'running')
    : skipped('called', 'No dry run is judged without the secret path.');
  return [
    checkCrds(published) ?? checkInstallation(installation, heartbeat?.mode === 'warn'),
    permissions,
    checkRunning(guard, namespace, workload),
    ...(ownPods ? [ownPods] : []),
    certificate,
    caller,
    unreached ?? called,
    checkEtcdAccess(CONTROL_PLANE_QUORUM, guard, denial),
    ...setAccess,
    ...[workloads].flat(),
    gates,
    checkProtections(access.installed, view),
    snapshot,
  ];
}
