import type { Settings } from '../config/settings.js';
import { formatDuration } from '../core/duration.js';
import type { KnownSnapshot } from '../core/model.js';
import { ageOf, newestSnapshot } from '../core/snapshots.js';
import type { ControlPlaneView } from '../core/view.js';
import { snapshotStep } from '../core/wording/next-steps.js';
import type { KubeApi } from '../kube/api.js';
import { readBackups } from '../kube/backups.js';
import { type CheckResult, passed, skipped, warned } from './check-result.js';

interface Protection {
  setting: string;
  isOff: boolean;
  /** What can happen without it. Absent for one that is off by default. */
  risk?: string;
}

function protectionsIn(settings: Settings, view: ControlPlaneView): Protection[] {
  const { policy, guardControlPlane, stopDepartingApiServer, snapshots } = settings;
  const isStacked = view.topology === 'Stacked';
  const isGuarded = isStacked && guardControlPlane;
  // Where etcd is a service of the host, the chart leaves this off.
  const stopsByDefault = view.profile.etcdEnvFile === undefined;
  return [
    {
      setting: 'guardControlPlane',
      isOff: isStacked && !guardControlPlane,
      risk: "any control-plane Node can be deleted or drained (the chart's preset none turns it off too)",
    },
    { setting: 'policy.gateDrains', isOff: isGuarded && !policy.gateDrains, risk: 'a drain does not wait for etcd' },
    {
      setting: 'stopDepartingApiServer',
      isOff: isGuarded && view.profile.remover === 'companion' && !stopDepartingApiServer,
      risk: stopsByDefault ? "other clients' writes can fail while a healthy host leaves" : undefined,
    },
    {
      setting: 'policy.refuseUnsafeScale',
      isOff: !policy.refuseUnsafeScale,
      risk: "a scale-down can end a StatefulSet's quorum, and its claims can be deleted",
    },
    {
      setting: 'policy.refuseUnsafePodDelete',
      isOff: !policy.refuseUnsafePodDelete,
      risk: "a Pod's delete or a rollout can end a StatefulSet's quorum",
    },
    {
      setting: 'discovery.enabled',
      isOff: !settings.discovery.enabled,
      risk: 'only the StatefulSets that are listed are guarded',
    },
    { setting: 'policy.refuseUnsafeCordon', isOff: !policy.refuseUnsafeCordon },
    { setting: 'policy.refuseEvictionWithPreStop', isOff: !policy.refuseEvictionWithPreStop },
    { setting: 'snapshots.dir', isOff: snapshots.dir === undefined },
  ];
}

/** `installed` is the chart's settings, where this user may read them. */
export function checkProtections(installed: Settings | undefined, view: ControlPlaneView): CheckResult {
  if (!installed) return skipped('protections', "The guard's ConfigMap cannot be read, so its settings are not known.");
  const off = protectionsIn(installed, view).filter(({ isOff }) => isOff);
  const risks = off.flatMap(({ setting, risk }) => (risk === undefined ? [] : `${setting} is off, so ${risk}.`));
  const optional = off.filter(({ risk }) => risk === undefined).map(({ setting }) => setting);
  const rest = optional.length === 0 ? [] : [`Off, as by default: ${optional.join(', ')}.`];
  return risks.length === 0
    ? passed('protections', ['Every default protection is on.', ...rest].join(' '))
    : warned('protections', 'ProtectionOff', [...risks, ...rest].join(' '), {
        text: "Unless that is meant, set it to true in the chart's values",
      });
}

/** The guard prevents what it can see coming. For everything else there has to be a snapshot. */
export async function checkSnapshot(
  api: KubeApi,
  view: ControlPlaneView,
  { policy }: Settings,
  published: KnownSnapshot | undefined,
): Promise<CheckResult> {
  if (view.topology !== 'Stacked') return passed('snapshot', "The control plane's etcd is not the guard's concern.");
  const { known, unread } = await readBackups(api, view.profile, policy.backupCronJob);
  const newest = newestSnapshot({ snapshots: { known: [...known, ...(published ? [published] : [])] }, now: view.now });
  if (newest)
    return passed('snapshot', `The newest is ${formatDuration(ageOf(newest, view.now))} old: ${newest.source}.`);
  const message = `No snapshot of the control plane's etcd is known${unread === undefined ? '' : `; ${unread}`}.`;
  return warned('snapshot', 'NoSnapshot', message, snapshotStep(view), {
    text: 'If a CronJob takes them, name it in policy.backupCronJob',
  });
}
