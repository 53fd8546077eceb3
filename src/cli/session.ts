import { loadSettings, parseSettings } from '../config/config-file.js';
import type { Settings } from '../config/settings.js';
import { CONTROL_PLANE_QUORUM } from '../core/names.js';
import { hasPolicy } from '../core/decide/policy.js';
import { ApiError, isForbidden } from '../kube/api-error.js';
import { readConfigMapKey } from '../kube/config-maps.js';
import type { Access } from '../observe/access.js';
import { type Cluster, connectCluster } from '../observe/connect.js';
import { parseYaml } from '../runtime/yaml.js';
import type { CommonFlags, Context } from './context.js';
import { printNote } from './output/printer.js';

/** One command's way to one cluster, and to its user. */
export interface Session extends Access {
  flags: CommonFlags & { dryRun?: boolean };
  context: Context;
}

/** The chart's ConfigMap. Undefined where it is missing, closed to this user, or from a version with other keys. */
export async function installedSettings(
  { api, quorums }: Cluster,
  fallbackNamespace: string,
): Promise<Settings | undefined> {
  try {
    const namespace = (await quorums.read(CONTROL_PLANE_QUORUM))?.heartbeat?.namespace ?? fallbackNamespace;
    const text = await readConfigMapKey(api, namespace, 'etcd-guard', 'config.yaml');
    return text === undefined ? undefined : parseSettings(parseYaml(text), '');
  } catch (error) {
    if (error instanceof ApiError && !isForbidden(error)) throw error;
    return undefined;
  }
}

/** With no config file, the installed guard's timing and policy apply, so that both come to the same answers. A file cannot switch its policy off. */
export async function openSession(flags: CommonFlags, context: Context): Promise<Session> {
  const own = loadSettings(flags);
  const cluster = connectCluster(flags, context);
  const found = await installedSettings(cluster, flags.namespace);
  const installed = flags.config ? undefined : found;
  const { timing, policy, webhook, certificates, system } = installed ?? own;
  const enforced = found && hasPolicy(found.policy) ? found.policy : undefined;
  if (enforced && flags.config && hasPolicy(own.policy))
    printNote(context, `warning: the installed guard's policy applies, and not the one in ${flags.config}`);
  const { minVoters, minHealthyFor, maxSnapshotAge, backupCronJob, rules } = enforced ?? policy;
  const { snapshots } = own.snapshots.dir === undefined ? (found ?? own) : own;
  // A running guard does the removing, and goes by its own folder.
  const takesSnapshots = (found ?? own).snapshots.dir !== undefined;
  const strict = { minVoters, minHealthyFor, maxSnapshotAge, backupCronJob, rules, takesSnapshots };
  const adopted = { timing, policy: { ...policy, ...strict }, snapshots, webhook, certificates };
  const settings = { ...own, ...adopted, system: own.system === 'auto' ? system : own.system };
  return { flags, context, cluster, settings, installed, hostRoot: flags.hostRoot, signal: context.signal };
}
