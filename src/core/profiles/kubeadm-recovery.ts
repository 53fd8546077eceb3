import { CONTROL_PLANE_LABEL } from '../names.js';
import { sh } from '../wording/text.js';
import {
  copyData,
  BUMP_FLAGS,
  etcdIsAtLeast,
  MANIFESTS,
  manifestsAside,
  requireData,
  setDataAside,
  startStaticPods,
  stopContainers,
  stopStaticPods,
  unpackSnapshot,
  untilStopped,
  useRestoredData,
} from './recovery-commands.js';
import { onOtherHosts, onSurvivor, type RecoveryPlan, type RecoveryStep } from './recovery-plan.js';

export const ADMIN_KUBECONFIG = '/etc/kubernetes/admin.conf';
const KUBECTL = `kubectl --kubeconfig ${ADMIN_KUBECONFIG}`;

/** It passes on a machine that is new, too. */
function setOthersAside(plan: RecoveryPlan): RecoveryStep[] {
  const command = `${stopStaticPods(plan)} && ${setDataAside(plan)}`;
  return onOtherHosts(
    plan,
    'now or before it is back on the network, stop the control plane and set its data aside',
    command,
  );
}

function forceNewCluster(plan: RecoveryPlan): RecoveryStep[] {
  const aside = manifestsAside(plan);
  const health = `${plan.layout.metricsUrl ?? 'http://127.0.0.1:2381'}/health`;
  // A forced start drops log entries that the database may have applied already, so a member that replayed that log would
  // get other data. With a raft snapshot taken at once, those that join are sent the database instead.
  const addFlag = String.raw`sed '/^ *- --snapshot-count=/d; s/^\( *- \)--data-dir=.*/&\n\1--force-new-cluster\n\1--snapshot-count=1/'`;
  return [
    onSurvivor(plan, 'stop the control plane and copy its data', `${stopStaticPods(plan)} && ${copyData(plan)}`),
    onSurvivor(
      plan,
      'start etcd once as a cluster of one',
      `${requireData(plan)} && ${addFlag} ${aside}/etcd.yaml > ${aside}/forced && sync && mv ${aside}/forced ${MANIFESTS}/etcd.yaml && sync`,
    ),
    onSurvivor(plan, 'wait until it is healthy', sh`until curl --noproxy '*' -fs ${health}; do sleep 1; done`),
    onSurvivor(
      plan,
      'stop it again: with that flag, every restart would throw the other members out',
      `rm -f ${MANIFESTS}/etcd.yaml && ${stopContainers()} && ${untilStopped(plan)} && sync`,
    ),
  ];
}

/** containerd knows an image that was pulled by its digest under that digest alone, without the tag. */
function imageOf({ layout: { image } }: RecoveryPlan): string {
  if (image !== undefined) return sh`${image.replace(/:[^:/@]+@/, '@')}`;
  return `"$(sed -n 's/:[^:/@]*@/@/; s/^ *image: //p' ${MANIFESTS}/etcd.yaml)"`;
}

/** An image that is pinned by digest may not tell its version. It is then asked which tool and which flags it has. */
function restoreTool(plan: RecoveryPlan): { before: string[]; tool: string; flags: string[] } {
  if ((plan.from.version ?? plan.layout.version) !== undefined)
    return { before: [], tool: etcdIsAtLeast(plan, 6, 0) ? 'etcdutl' : 'etcdctl', flags: [] };
  const run = `ctr --namespace k8s.io run --rm ${imageOf(plan)} etcd-tool-$(date +%s)`;
  return {
    before: [`tool=$(${run} etcdutl version >/dev/null 2>&1 && echo etcdutl || echo etcdctl) &&`],
    tool: '"$tool"',
    flags: [`$(${run} "$tool" snapshot restore --help | grep -q bump-revision && echo ${BUMP_FLAGS})`],
  };
}

function restoreSnapshot(plan: RecoveryPlan): RecoveryStep[] {
  const { layout, snapshot = '' } = plan;
  const { before, tool, flags } = restoreTool(plan);
  const restore = [
    ...before,
    'ctr --namespace k8s.io run --rm',
    sh`--mount ${`type=bind,src=${snapshot},dst=/snapshot.db,options=rbind:ro`}`,
    sh`--mount ${`type=bind,src=${layout.dataDir},dst=${layout.dataDir},options=rbind:rw`}`,
    imageOf(plan),
    // A container that a reboot has cut short keeps its name.
    `etcd-restore-$(date +%s) ${tool} snapshot restore /snapshot.db`,
    ...flags,
  ];
  return [
    onSurvivor(plan, "unpack the snapshot, with etcd's own image", unpackSnapshot(plan, restore.join(' '))),
    onSurvivor(
      plan,
      'stop the control plane and set its data aside',
      `${stopStaticPods(plan)} && ${setDataAside(plan)}`,
    ),
    onSurvivor(plan, 'put the restored data in its place', useRestoredData(plan)),
  ];
}

/** As far as a working API server on the hosts that stay. */
export function recoverOneHost(plan: RecoveryPlan): RecoveryStep[] {
  const start = onSurvivor(
    plan,
    'start the control plane',
    `${requireData(plan)} && ${startStaticPods(plan)} && sync && systemctl restart kubelet`,
  );
  return [
    ...setOthersAside(plan),
    ...{ force: [...forceNewCluster(plan), start], restore: [...restoreSnapshot(plan), start], keep: [] }[plan.method],
    onSurvivor(
      plan,
      "wait for the API server; the cluster's endpoint must lead here",
      `until ${KUBECTL} --request-timeout 5s get --raw /readyz; do sleep 2; done`,
    ),
  ];
}

export function kubeadmRecovery(plan: RecoveryPlan): RecoveryStep[] {
  const others = plan.staying.map((name) => `metadata.name!=${name.toLowerCase()}`).join();
  const nodes = sh`node --selector ${CONTROL_PLANE_LABEL} --field-selector ${others}`;
  return [
    ...recoverOneHost(plan),
    onSurvivor(
      plan,
      "delete the other control-plane Nodes, which waits for the guard's Pod; if that stays away, annotate those Nodes with etcdguard.dev/override=recovery",
      `until ${KUBECTL} delete ${nodes} --timeout 30s; do sleep 5; done`,
    ),
    ...onOtherHosts(
      plan,
      'or the machine that replaces it, start afresh',
      'kubeadm reset --force --skip-phases remove-etcd-member',
    ),
    onSurvivor(
      plan,
      'print the join command',
      'kubeadm token create --print-join-command --certificate-key "$(kubeadm init phase upload-certs --upload-certs | tail -n 1)"',
    ),
    ...onOtherHosts(
      plan,
      'run that join command, and let it finish before the next host; if it is cut short, reset that host again first',
    ),
    { text: 'Restart the kubelets and controllers on the workers, which may remember writes that were lost' },
  ];
}
