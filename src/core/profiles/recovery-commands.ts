/**
 * The shell commands that several systems' recoveries share. A host may reboot during any step, so each command can be
 * run again after it was cut short, and ends with `sync`: what a finished step did must outlast a power cut.
 */
import { sh } from '../wording/text.js';
import type { RecoveryPlan } from './recovery-plan.js';

export const MANIFESTS = '/etc/kubernetes/manifests';
const STATIC_PODS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
/** As etcd's guide has it for Kubernetes: more than a week of writes at 1,500 a second. */
export const BUMP_FLAGS = '--bump-revision 1000000000 --mark-compacted';

export const manifestsAside = ({ stamp }: RecoveryPlan): string => `/etc/kubernetes/before-recovery-${stamp}`;
const backupOf = ({ layout, stamp }: RecoveryPlan): string => `${layout.dataDir}-before-recovery-${stamp}`;
const restoredOf = ({ layout, stamp }: RecoveryPlan): string => `${layout.dataDir}/restored-${stamp}`;
export const memberOf = ({ layout }: RecoveryPlan): string => `${layout.dataDir}/member`;

/** etcd holds a lock on its database file for as long as it runs. */
export const untilStopped = (plan: RecoveryPlan): string => sh`flock ${`${memberOf(plan)}/snap/db`} true`;

/** Comes before each start of the survivor, which would found an empty cluster if an earlier step had failed. */
export const requireData = (plan: RecoveryPlan): string => sh`ls -d ${`${memberOf(plan)}/wal`}`;

export function etcdIsAtLeast({ from, layout }: RecoveryPlan, minor: number, patch: number): boolean {
  const [, ownMinor = 0, ownPatch = 0] = /^v?3\.(\d+)\.(\d+)/.exec(from.version ?? layout.version ?? '') ?? [];
  return Number(ownMinor) > minor || (Number(ownMinor) === minor && Number(ownPatch) >= patch);
}

/**
 * Comes after their manifests have gone. A kubelet that has not reached an API server since it started, as after a reboot
 * without quorum, stops no Pod, and starts no other of the same name. So it is restarted, and the runtime is asked instead.
 */
export function stopContainers(): string {
  const names = `^(${STATIC_PODS.join('|')})$`;
  const byCrictl = `crictl ps --quiet --label io.kubernetes.pod.namespace=kube-system --name '${names}' | xargs -r crictl stop --timeout 10`;
  const filter = `labels."io.kubernetes.pod.namespace"==kube-system,labels."io.kubernetes.container.name"~="${names}"`;
  // The list has containers that have ended, too.
  const byCtr = `for id in $(ctr -n k8s.io containers list -q '${filter}'); do ctr -n k8s.io tasks kill -s KILL "$id" 2>/dev/null || true; done`;
  return `systemctl restart kubelet && if command -v crictl >/dev/null; then ${byCrictl} || true; else ${byCtr}; fi`;
}

/** The API server and the controllers too, since their caches hold what etcd may no longer have. A host may run none. */
export function stopStaticPods(plan: RecoveryPlan): string {
  const manifest = `${MANIFESTS}/$pod.yaml`;
  const move = `[ ! -e ${manifest} ] || mv ${manifest} ${manifestsAside(plan)}/ || exit`;
  const moveAll = `mkdir -p ${manifestsAside(plan)} && (for pod in ${STATIC_PODS.join(' ')}; do ${move}; done)`;
  return `${moveAll} && if [ -n "$(ls ${manifestsAside(plan)})" ]; then ${stopContainers()}; fi`;
}

export function startStaticPods(plan: RecoveryPlan): string {
  return `find ${manifestsAside(plan)} -name '*.yaml' -exec mv -t ${MANIFESTS} {} +`;
}

/** The copy has its final name only once it is whole. */
export function copyOnce(folder: string, backup: string): string {
  const partial = `${backup}.partial`;
  const copied = `${partial}/${folder.split('/').at(-1) ?? ''}`;
  const copy = sh`mkdir -p ${partial} && cp -a ${folder} ${partial} && sync && mv ${copied} ${backup} && rmdir ${partial}`;
  return `if [ ! -e ${sh`${backup}`} ]; then ${copy}; fi && sync`;
}

export function copyData(plan: RecoveryPlan): string {
  return `${untilStopped(plan)} && ${copyOnce(memberOf(plan), backupOf(plan))}`;
}

export function setDataAside(plan: RecoveryPlan): string {
  const member = memberOf(plan);
  const wait = `if [ -e ${sh`${`${member}/snap/db`}`} ]; then ${untilStopped(plan)}; fi`;
  return `${wait} && ${sh`if [ -e ${member} ]; then mv ${member} ${backupOf(plan)}; fi`} && sync`;
}

/**
 * `restore` is etcd's tool with its snapshot. It refuses a folder that an earlier try has left. The new token gives the
 * cluster a new ID, so that no old member is let in, and no removal which the snapshot remembers is carried out.
 */
export function unpackSnapshot(plan: RecoveryPlan, restore: string): string {
  const { name, peerURL = '' } = plan.from;
  const restored = restoredOf(plan);
  return [
    sh`if [ -e ${restored} ]; then mv ${restored} ${restored}-cut-short-$(date +%s); fi &&`,
    restore,
    sh`--data-dir ${restored} --name ${name} --initial-cluster ${`${name}=${peerURL}`}`,
    sh`--initial-advertise-peer-urls ${peerURL} --initial-cluster-token ${`recovered-${plan.stamp}`}`,
    ...(etcdIsAtLeast(plan, 5, 10) ? [BUMP_FLAGS] : []),
    '&& sync',
  ].join(' ');
}

export function useRestoredData(plan: RecoveryPlan): string {
  const restored = restoredOf(plan);
  const move = sh`mv -T ${`${restored}/member`} ${memberOf(plan)} && rmdir ${restored}`;
  return `if [ -e ${sh`${`${restored}/member`}`} ]; then ${move}; fi && ${requireData(plan)} && sync`;
}
